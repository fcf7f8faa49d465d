import type { Socket } from 'node:net'
import { LRUCache } from 'lru-cache'
import { listingStamp } from '../../files/stamps.js'
import { spawnGit } from '../process/launch.js'
import type { Child } from '../process/posix-spawn.js'
import type { Repository } from '../repository/repository.js'

export interface ObjectReply {
  /** `<id> <type> <size>`, or the name and why it was not found. */
  line: string
  /** One character for each byte. */
  content?: string
}

type Question = 'info' | 'contents'

const IDLE_MS = 30_000
const PATIENCE_MS = 500
/** Nothing watches this git's memory, and a small blob can be stored as a change to a large one. */
const MAX_ALLOCATION = 32 * 1024 * 1024

/** One `cat-file` that keeps running. It sees refs as they are now, and answers in a tenth of a process start. */
class SharedReader {
  readonly #child: Child
  readonly #waiting: { question: Question; answer(reply: ObjectReply | undefined): void }[] = []
  readonly #idle = setTimeout(() => this.close(), IDLE_MS).unref()
  /** Also what keeps the thread alive while an answer is due. */
  readonly #stalled = setTimeout(() => this.#waiting.length > 0 && this.close(), PATIENCE_MS)
  #received = ''
  /** The stamp of the pack folders when it started. */
  readonly packs: string
  closed = false

  constructor(repo: Repository, packs: string) {
    this.packs = packs
    this.#child = spawnGit(
      repo.launch('cat-file', ['--batch-command'], {
        input: '',
        isShared: true,
        maxAllocation: MAX_ALLOCATION,
        overrides: [['core.deltaBaseCacheLimit', '1m']],
      }),
    )
    this.#child.on('error', () => this.close()).on('close', () => this.close())
    this.#child.stdin?.on('error', () => this.close())
    this.#child.stderr?.resume()
    this.#child.stdout?.setEncoding('latin1').on('data', (chunk: string) => this.#receive(chunk))
    // It must not hold up the exit, and ends by itself when its input closes.
    for (const handle of [this.#child, ...(this.#child.stdio as (Socket | null)[])]) handle?.unref()
  }

  ask(question: Question, name: string): Promise<ObjectReply | undefined> {
    this.#idle.refresh()
    this.#stalled.refresh()
    this.#child.stdin?.write(`${question} ${name}\n`)
    return new Promise((answer) => this.#waiting.push({ question, answer }))
  }

  close(): void {
    this.closed = true
    clearTimeout(this.#idle)
    this.#child.kill()
    for (const { answer } of this.#waiting.splice(0)) answer(undefined)
  }

  #receive(chunk: string): void {
    this.#received += chunk
    for (let end = this.#received.indexOf('\n'); end >= 0; end = this.#received.indexOf('\n')) {
      const line = this.#received.slice(0, end)
      const size = this.#waiting[0]?.question === 'contents' ? / (\d+)$/.exec(line)?.[1] : undefined
      // A newline follows the content.
      const last = size === undefined ? end : end + 1 + Number(size)
      if (last >= this.#received.length) return
      this.#waiting.shift()?.answer({ line, ...(size && { content: this.#received.slice(end + 1, last) }) })
      this.#received = this.#received.slice(last + 1)
    }
  }
}

// Keyed by reading, because git loads configuration and the shallow boundary only when it starts.
const readers = new LRUCache<number, SharedReader>({ max: 64, dispose: (reader) => reader.close() })

/** Changes with the packs of the repository and of its alternates; undefined while they may yet. */
function packStamp({ layout }: Repository): string | undefined {
  const stamps = [`${layout.commonDir}/objects`, ...layout.alternates].map((store) => listingStamp(`${store}/pack`))
  return stamps.includes(undefined) ? undefined : stamps.join()
}

/** Undefined when the shared process cannot answer now. The caller then starts a git of its own. */
export async function askShared(repo: Repository, question: Question, name: string): Promise<ObjectReply | undefined> {
  // Git goes on reading a pack that has been deleted, with whatever was pruned from it.
  const packs = packStamp(repo)
  if (packs === undefined || repo.hasQuarantine || !repo.context.host.accelerators) return undefined
  let reader = readers.get(repo.layout.serial)
  if (!reader || reader.closed || reader.packs !== packs) {
    reader = new SharedReader(repo, packs)
    readers.set(repo.layout.serial, reader)
  }
  return reader.ask(question, name)
}
