import { streamObjects } from '../git/cat-file.js'
import type { Repository } from '../git/repository/repository.js'
import { findPrivateKeys } from '../output/private-keys.js'
import { findTokens } from '../output/secret-formats.js'

/** Something in a text that must not be committed or pushed. */
export type Find = { line: number; text: string } & (
  | { what: 'secret'; kind: string }
  | { what: 'marker'; size: number }
  | { what: 'pointer' }
)

// A row of `=` alone also underlines a Markdown heading, so only the outer markers count.
const CONFLICT_MARKER = /(?<=^|\n)(<{7,}|>{7,})(?: [^\n]{0,200}|\r?(?=\n|$))/g
const LFS_POINTER = /^version https:\/\/git-lfs\S+\n(?:ext-\S+ \S+\n)*oid sha256:([0-9a-f]{64})$/my
const WIDE_TEXT = /(?:\0{1,3}[ -~]){12}/
const WINDOW = 512 * 1024
/** Longer than any secret, so that one which a window cuts is whole in the next. */
const OVERLAP = 16 * 1024
const MOST_FINDS = 10_000

/** Only the formats that are sure count, since a guess must not stop a commit. */
export function secretsIn(text: string): { start: number; end: number; kind: string }[] {
  return [...findPrivateKeys(text), ...findTokens(text)].filter(({ sure }) => sure)
}

/** Reads a text of any length, a piece at a time. */
export class Scanner {
  readonly #finds: Find[] = []
  #text = ''
  #line = 1
  /** How much of the text only leads up to what is new. */
  #seen = 0

  add(piece: string): void {
    this.#text += piece
    if (this.#text.length > WINDOW) this.#scan(this.#text.length - OVERLAP)
  }

  end(): Find[] {
    this.#scan(this.#text.length)
    return this.#finds
  }

  #scan(until: number): void {
    const text = this.#text
    const pointer = this.#seen === 0 && text.length < 1024 ? new RegExp(LFS_POINTER).exec(text) : null
    if (pointer) this.#finds.push({ what: 'pointer', line: 1, text: pointer[1] as string })
    this.#search(text, this.#seen, until)
    if (text.includes('\0') && WIDE_TEXT.test(text)) {
      // UTF-16 and UTF-32 have NULs beside each letter.
      const narrow = (end?: number): string => text.slice(0, end).replaceAll('\0', '')
      this.#search(narrow(), narrow(this.#seen).length, narrow(until).length)
    }
    if (until === text.length) return
    const kept = until - OVERLAP
    this.#line += linesIn(text, 0, kept)
    this.#text = text.slice(kept)
    this.#seen = OVERLAP
  }

  #search(text: string, from: number, until: number): void {
    const hasMarker = text.includes('<<<<<<<') || text.includes('>>>>>>>')
    const found = [
      ...secretsIn(text).map(({ start, end, kind }) => ({
        start,
        what: 'secret' as const,
        kind,
        text: text.slice(start, end),
      })),
      ...[...(hasMarker ? text.matchAll(CONFLICT_MARKER) : [])].map(({ index, 0: row, 1: signs = '' }) => ({
        start: index,
        what: 'marker' as const,
        size: signs.length,
        text: row,
      })),
    ]
    let [line, counted] = [this.#line, 0]
    for (const { start, ...find } of found.sort((a, b) => a.start - b.start)) {
      if (start < from || start >= until) continue
      if (this.#finds.length >= MOST_FINDS && find.what === 'marker') continue
      line += linesIn(text, counted, start)
      counted = start
      // A slice would keep its whole window in memory.
      this.#finds.push({ ...find, line, text: Buffer.from(find.text.trimEnd(), 'latin1').toString('latin1') })
    }
  }
}

function linesIn(text: string, from: number, to: number): number {
  let lines = 0
  for (let at = text.indexOf('\n', from); at >= 0 && at < to; at = text.indexOf('\n', at + 1)) lines++
  return lines
}

/** What each object holds. One that holds nothing of note has no entry. */
export async function scanObjects(repo: Repository, ids: string[]): Promise<Map<string, Find[]>> {
  const found = new Map<string, Find[]>()
  let scanner = new Scanner()
  for await (const { id, text, isLast } of streamObjects(repo, [...new Set(ids)])) {
    scanner.add(text)
    if (!isLast) continue
    const finds = scanner.end()
    if (finds.length > 0) found.set(id, finds)
    scanner = new Scanner()
  }
  return found
}
