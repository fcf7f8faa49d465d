import { setTimeout as sleep } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import type { Logger } from 'pino'
import type { Gateway } from '../gateway/gateway.js'
import { Queues } from '../gateway/queues.js'
import type { CacheWish, Trace } from '../tools/task.js'
import { runTask } from './task.js'

const REST_MS = 600_000
const CONTINUE_AFTER_MS = 2000

/** Has the commit-graphs and text indexes that calls wished for written in the background. No call waits for one. */
export class CacheKeeper {
  readonly #gateway: Gateway
  readonly #logger: Logger
  readonly #waiting = new Set<string>()
  /** Work that would only repeat itself, or its failure. */
  readonly #resting = new LRUCache<string, true>({ max: 1000, ttl: REST_MS })
  readonly #stop = new AbortController()
  /** One of each kind is written at a time. */
  readonly #turns = new Queues()

  constructor(gateway: Gateway, logger: Logger) {
    this.#gateway = gateway
    this.#logger = logger
  }

  onCall({ cacheWishes }: Trace): void {
    for (const wish of cacheWishes ?? []) this.#grant(wish)
  }

  stop(): void {
    this.#stop.abort()
  }

  #grant(wish: CacheWish): void {
    const key = `${wish.cache} ${wish.path}`
    if (this.#waiting.has(key)) return
    this.#waiting.add(key)
    this.#write(wish, key).catch(() => {})
  }

  async #write(wish: CacheWish, key: string): Promise<void> {
    const { cache, path } = wish
    const { signal } = this.#stop
    // The wish is kept through the rest, since it may be the one that follows a purge.
    if (this.#resting.has(key)) await sleep(this.#resting.getRemainingTTL(key), undefined, { signal, ref: false })
    const reply = await this.#turns.inTurn(cache, undefined, () => {
      // A wish from now on may be about commits that this run does not see.
      this.#waiting.delete(key)
      if (cache === 'commit_graph') this.#resting.set(key, true)
      return runTask(this.#gateway, this.#logger, { task: cache, repository: path, args: { repo_path: path }, signal })
    })
    const state = reply.kind === 'result' ? reply.structured?.state : 'failed'
    if (state === 'failed' || state === 'stuck') this.#resting.set(key, true)
    if (state !== 'unfinished') return
    await sleep(CONTINUE_AFTER_MS, undefined, { signal, ref: false })
    this.#grant(wish)
  }
}
