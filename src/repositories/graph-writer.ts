import { LRUCache } from 'lru-cache'
import type { Logger } from 'pino'
import type { Gateway } from '../gateway/gateway.js'
import { Queues } from '../gateway/queues.js'
import type { Trace } from '../tools/task.js'
import { runTask } from './task.js'

const RETRY_AFTER_MS = 600_000

/** Has the commit-graphs that calls wished for written in the background, one at a time. No call waits for one. */
export class GraphWriter {
  readonly #gateway: Gateway
  readonly #logger: Logger
  readonly #asked = new LRUCache<string, true>({ max: 1000, ttl: RETRY_AFTER_MS })
  readonly #stop = new AbortController()
  readonly #turns = new Queues()

  constructor(gateway: Gateway, logger: Logger) {
    this.#gateway = gateway
    this.#logger = logger
  }

  onCall({ repository, wantsCommitGraph }: Trace): void {
    if (!wantsCommitGraph || !repository || this.#asked.has(repository.commonDir)) return
    this.#asked.set(repository.commonDir, true)
    const { root } = repository
    const work = {
      task: 'commit_graph',
      repository: root,
      args: { repo_path: root },
      signal: this.#stop.signal,
    } as const
    this.#turns.inTurn('all', undefined, () => runTask(this.#gateway, this.#logger, work)).catch(() => {})
  }

  stop(): void {
    this.#stop.abort()
  }
}
