import { createHash } from 'node:crypto'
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
const CURSOR = /^([0-9a-z]{1,9})\.([0-9a-z]{1,9})\.([\w-]{16})$/

/**
 * Cuts one page out of a stream, keeping only that page in memory. A cursor holds an offset and a digest of
 * the content up to a horizon beyond it, so that any replica can continue it and notice a change.
 */
export async function readPage(chunks: AsyncIterable<string>, request: PageRequest): Promise<Page> {
  const { offset, horizon, digest } = parseCursor(request.cursor)
  const room = request.maxBytes - RESERVED_BYTES
  const nextHorizon = offset + room + 1 + (request.version === undefined ? LOOK_AHEAD : 0)
  const [before, after] = [new PrefixDigest(horizon, request.version), new PrefixDigest(nextHorizon, request.version)]
  let text = ''
  let position = 0
  for await (const chunk of chunks) {
    before.update(chunk)
    after.update(chunk)
    text += chunk.slice(Math.max(0, offset - position), Math.max(0, offset + room + 1 - position))
    position += chunk.length
    if (position >= nextHorizon) break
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

class PrefixDigest {
  readonly #hash = createHash('sha1')
  #remaining: number

  constructor(length: number, version = '') {
    this.#remaining = length
    this.#hash.update(`${version}\0`)
  }

  update(chunk: string): void {
    if (this.#remaining > 0) this.#hash.update(chunk.slice(0, this.#remaining))
    this.#remaining -= chunk.length
  }

  digest(): string {
    return this.#hash.digest('base64url').slice(0, 16)
  }
}
