import { createHash, type Hash } from 'node:crypto'
import { GatewayError } from '../errors.js'

export interface Page {
  text: string
  /** Set when more follows. */
  cursor?: string
}

export interface PageRequest {
  maxBytes: number
  cursor?: string | undefined
  /** Names the content when object ids fix it, which saves reading past the page. */
  version?: string | undefined
}

/** Room for the untrusted markers and the closing lines. */
const RESERVED_BYTES = 200
/** How far past its page a cursor vouches for the content. */
const LOOK_AHEAD = 1024 * 1024
const HASH_BATCH = 64 * 1024
const CURSOR = /^([0-9a-z]{1,9})\.([0-9a-z]{1,9})\.([\w-]{16})$/

/**
 * Cuts one page out of a stream, keeping only that page in memory. A cursor holds an offset and a digest of
 * the source up to a horizon beyond it, so that any replica can continue it and notice a change. The offset counts
 * in the text as `clean` gives it, which is not run past the page.
 */
export async function readPage(
  chunks: AsyncIterable<string>,
  request: PageRequest,
  clean: (source: AsyncIterable<string>) => AsyncIterable<string> = (source) => source,
): Promise<Page> {
  const { offset, horizon, digest } = parseCursor(request.cursor)
  const room = request.maxBytes - RESERVED_BYTES
  const nextHorizon = offset + room + 1 + (request.version === undefined ? LOOK_AHEAD : 0)
  const [before, after] = [new PrefixDigest(horizon, request.version), new PrefixDigest(nextHorizon, request.version)]
  const source = chunks[Symbol.asyncIterator]()
  const next = async (): Promise<IteratorResult<string>> => {
    const step = await source.next()
    if (!step.done) for (const prefix of [before, after]) prefix.update(step.value)
    return step
  }
  let text = ''
  let position = 0
  try {
    // Without `return`, so that leaving the loop leaves the source open.
    for await (const chunk of clean({ [Symbol.asyncIterator]: () => ({ next }) })) {
      text += chunk.slice(Math.max(0, offset - position), Math.max(0, offset + room + 1 - position))
      position += chunk.length
      if (text.length > room) break
    }
    while (!after.isComplete && !(await next()).done);
  } finally {
    await source.return?.()
  }
  if (digest !== undefined && digest !== before.digest()) {
    throw new GatewayError('stale_cursor', 'The content changed since that cursor was issued. Call again without it.')
  }
  const page = fitText(text, room)
  if (page.length === text.length) return { text }
  return { text: page, cursor: `${(offset + page.length).toString(36)}.${nextHorizon.toString(36)}.${after.digest()}` }
}

/** The lines that close a cut page. They follow a newline that is the page's own unless its last line was split. */
export function pageFooter({ text, cursor }: Page, continuable: boolean): string {
  if (cursor === undefined) return ''
  const split = text.endsWith('\n') ? '' : '\n[the line above continues]\n'
  return split + (continuable ? `[truncated: call again with cursor="${cursor}"]` : '[truncated]')
}

/** The longest run of whole lines within `maxBytes`, or else the start of the first line. */
export function fitText(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes))
  return text.slice(0, text.lastIndexOf('\n', read - 1) + 1 || read)
}

function parseCursor(cursor: string | undefined): { offset: number; horizon: number; digest?: string } {
  if (cursor === undefined) return { offset: 0, horizon: 0 }
  const [, offset, horizon, digest] = CURSOR.exec(cursor) ?? []
  if (!offset || !horizon || !digest) {
    throw new GatewayError('invalid_value', 'Invalid cursor: pass the one from the last line of the previous page.')
  }
  return { offset: Number.parseInt(offset, 36), horizon: Number.parseInt(horizon, 36), digest }
}

/** Hashes late, since most results fit on one page and need no digest. */
class PrefixDigest {
  #hash: Hash | undefined
  #unhashed: string
  #remaining: number

  constructor(length: number, version = '') {
    this.#remaining = length
    this.#unhashed = `${version}\0`
  }

  get isComplete(): boolean {
    return this.#remaining <= 0
  }

  update(chunk: string): void {
    if (this.#remaining > 0) this.#unhashed += chunk.slice(0, this.#remaining)
    this.#remaining -= chunk.length
    if (this.#unhashed.length > HASH_BATCH) this.#flush()
  }

  digest(): string {
    return this.#flush().digest('base64url').slice(0, 16)
  }

  #flush(): Hash {
    this.#hash = (this.#hash ?? createHash('sha1')).update(this.#unhashed)
    this.#unhashed = ''
    return this.#hash
  }
}
