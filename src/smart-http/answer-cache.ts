import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { readSync, writeFileSync } from 'node:fs'
import { type FileHandle, mkdir, open, rename, rm, utimes } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { GatewayError, systemErrorCode } from '../errors.js'
import { trimCache } from '../files/cache-size.js'

const READ_BYTES = 512 * 1024
/** Clients are woken this seldom, or each would pay for every small piece that git writes. */
const WAKE_MS = 40
/** How far git may run ahead of the quickest client. */
const AHEAD_BYTES = 32 * 1024 ** 2
const PRIVATE_FOLDER = { recursive: true, mode: 0o700 }

export type CacheResult = 'hit' | 'shared' | 'miss'

export interface Answer {
  /** Where it is kept. Its name must follow from all that shapes it. */
  path: string
  /** It ends early when the signal says that no client is left. */
  produce(signal: AbortSignal): AsyncIterable<Buffer>
  /** The buffer is used again once this resolves. */
  consume(bytes: Buffer): Promise<void>
  /** The client's. */
  signal: AbortSignal
  onResult(result: CacheResult): void
}

/** An answer that git is writing to a file, which any number of clients read behind it. */
class Spool extends EventEmitter {
  readonly readers = new Set<{ position: number }>()
  readonly abandoned = new AbortController()
  file: FileHandle | undefined
  written = 0
  end: { error?: unknown } | undefined

  get lead(): number {
    return this.written - Math.max(0, ...[...this.readers].map(({ position }) => position))
  }

  async closeIfUnused(): Promise<void> {
    if (this.readers.size > 0) return
    this.abandoned.abort()
    if (this.end) await this.file?.close()
  }
}

/** Gives equal requests one answer. Most are never asked for again, so one stays on disk only from the second time. */
export class AnswerCache {
  readonly #root: string
  readonly #maxBytes: number
  readonly #spools = new Map<string, Spool>()
  readonly #asked = new LRUCache<string, number>({ max: 10_000 })
  #turn: Promise<void> = Promise.resolve()

  constructor(root: string, maxBytes: number) {
    this.#root = root
    this.#maxBytes = maxBytes
  }

  async serve(answer: Answer): Promise<void> {
    const { path, onResult } = answer
    this.#asked.set(path, (this.#asked.get(path) ?? 0) + 1)
    const kept = this.#spools.has(path) ? undefined : await open(path).catch(() => undefined)
    if (kept) {
      onResult('hit')
      return this.#replay(kept, answer).finally(() => kept.close())
    }
    const running = this.#spools.get(path)
    const spool = running && !running.abandoned.signal.aborted ? running : new Spool().setMaxListeners(0)
    onResult(spool === running ? 'shared' : 'miss')
    const reading = this.#follow(spool, answer)
    if (spool !== running) void this.#fill(spool, answer)
    return reading
  }

  /** One client sends in each round of the event loop, so a tool call waits for one piece and not for one of each. */
  #awaitTurn(): Promise<void> {
    this.#turn = this.#turn.then(() => setImmediate())
    return this.#turn
  }

  async #replay(file: FileHandle, { path, consume }: Answer): Promise<void> {
    // The folder's time decides what the cache drops first.
    void utimes(dirname(path), new Date(), new Date()).catch(() => {})
    const { size } = await file.stat()
    const buffer = Buffer.allocUnsafe(Math.min(size, READ_BYTES))
    for (let position = 0; position < size; ) {
      const { bytesRead } = await file.read(buffer, 0, buffer.length, position)
      if (bytesRead === 0) throw new Error(`${path} was cut short while it was read`)
      await this.#awaitTurn()
      await consume(buffer.subarray(0, bytesRead))
      position += bytesRead
    }
  }

  async #follow(spool: Spool, { consume, signal }: Answer): Promise<void> {
    const reader = { position: 0 }
    spool.readers.add(reader)
    const buffer = Buffer.allocUnsafe(READ_BYTES)
    try {
      while (reader.position < spool.written || !spool.end) {
        if (reader.position === spool.written || !spool.file) {
          await once(spool, 'written', { signal })
          continue
        }
        await this.#awaitTurn()
        // Just written, so it comes from memory, which is cheaper than a trip to the thread pool.
        const bytesRead = readSync(
          spool.file.fd,
          buffer,
          0,
          Math.min(buffer.length, spool.written - reader.position),
          reader.position,
        )
        await consume(buffer.subarray(0, bytesRead))
        reader.position += bytesRead
        spool.emit('read')
      }
      if (spool.end.error) throw spool.end.error
    } finally {
      spool.readers.delete(reader)
      await spool.closeIfUnused()
    }
  }

  async #fill(spool: Spool, { path, produce }: Answer): Promise<void> {
    const { signal } = spool.abandoned
    // In a folder of its own, so that tidying up after it never crosses the next answer for this path.
    const draft = join(this.#root, `draft-${randomUUID()}`, 'answer')
    this.#spools.set(path, spool)
    let isKept = false
    let waking: NodeJS.Timeout | undefined
    let error: unknown
    try {
      await mkdir(dirname(draft), PRIVATE_FOLDER)
      spool.file = await open(draft, 'wx+', 0o600)
      for await (const bytes of produce(signal)) {
        writeFileSync(spool.file.fd, bytes)
        spool.written += bytes.length
        waking ??= setTimeout(() => {
          waking = undefined
          spool.emit('written')
        }, WAKE_MS)
        while (spool.lead > AHEAD_BYTES) await once(spool, 'read', { signal })
      }
      if ((this.#asked.get(path) ?? 0) > 1 && spool.written <= this.#maxBytes) {
        // A power cut must not leave half an answer under its name.
        await spool.file.datasync()
        await mkdir(dirname(path), PRIVATE_FOLDER)
        isKept = await rename(draft, path).then(
          () => true,
          () => false,
        )
      }
    } catch (thrown) {
      const code = systemErrorCode(thrown)
      const cause = code === 'ENOSPC' ? 'its disk is full' : code
      error = code ? new GatewayError('io_failed', `The gateway cannot write to its cache: ${cause}.`) : thrown
    }
    if (this.#spools.get(path) === spool) this.#spools.delete(path)
    clearTimeout(waking)
    spool.end = { error }
    spool.emit('written')
    await Promise.allSettled([spool.closeIfUnused(), rm(dirname(draft), { recursive: true, force: true })])
    if (isKept) await trimCache(this.#root, this.#maxBytes)
  }
}
