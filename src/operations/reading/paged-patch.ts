import type { PatchLine } from '../../git/patch-lines.js'

export const ROWS_A_PAGE = 800
/** A longer line takes several rows, so that none is cut and a page stays small. */
const LONGEST_ROW = 2000
const PAGES_AHEAD = 50
/** Redaction reads this many lines beyond a page, since a secret can span its edge. */
const LINES_AROUND = 200

export interface PatchRow {
  kind: 'hunk' | 'added' | 'removed' | 'context' | 'remark'
  /** It goes on with the line of the row before. */
  rest?: true
  text: string
  /** Its number in the old file and in the new one. */
  before?: number
  after?: number
}

export interface FileHeading {
  path: string
  /** What there is to say besides its lines, such as `new file`. */
  facts: string[]
  /** The blob of a binary, for a download. */
  blob?: string | undefined
}

export interface PatchFile extends FileHeading {
  additions: number
  deletions: number
  /** The page on which it begins. */
  page: number
  /** Those on the page that was asked for; undefined when nothing of the file is there. */
  rows?: PatchRow[]
}

export interface PatchPage {
  page: number
  pages: number
  /** The patch goes on beyond `pages` and `files`. */
  hasMore: boolean
  /** Something on this page was hidden as a secret. */
  isRedacted: boolean
  files: PatchFile[]
}

/** A patch is a file's heading, then its lines, and so on. */
export type PatchItem = FileHeading | PatchRow

type RedactLines = (chunks: AsyncIterable<string> | Iterable<string>) => AsyncIterable<string>

export interface Paging {
  page: number
  redactLines: RedactLines
  /** Reads to the end however long that is, so that the list of files is complete. */
  isComplete?: boolean
  /** Leaves added lines unredacted, for someone who must judge them. */
  showsAdded?: boolean
}

/** A line near the page, and the row at which it begins. */
type Placed = { line: PatchRow; row: number }

/** One page of a patch as rows, with a list of its files. */
export async function pagePatch(items: AsyncIterable<PatchItem[]>, paging: Paging): Promise<PatchPage> {
  const { page, isComplete } = paging
  const [first, end] = [(page - 1) * ROWS_A_PAGE, page * ROWS_A_PAGE]
  const pageOf = (row: number): number => Math.floor(row / ROWS_A_PAGE) + 1
  const result: PatchPage = { page, pages: 1, hasMore: false, isRedacted: false, files: [] }
  const near = new Map<PatchFile, Placed[]>()
  let [row, before, after] = [0, 0, 0]
  reading: for await (const batch of items) {
    for (const item of batch) {
      if ('path' in item) {
        result.hasMore = !isComplete && pageOf(row) > page + PAGES_AHEAD
        if (result.hasMore) break reading
        // The heading itself, since its maker may add to it until the next one.
        const rows = pageOf(row) === page && { rows: [] }
        result.files.push(Object.assign(item, { additions: 0, deletions: 0, page: pageOf(row++) }, rows))
        continue
      }
      const file = result.files.at(-1) as PatchFile
      const { kind, text } = item
      if (kind === 'hunk') [before = 0, after = 0] = /-(\d+).*? \+(\d+)/.exec(text)?.slice(1).map(Number) ?? []
      if (kind === 'added') file.additions++
      if (kind === 'removed') file.deletions++
      if (kind === 'context' || kind === 'removed') item.before = before++
      if (kind === 'context' || kind === 'added') item.after = after++
      const next = row + rowsFor(text)
      if (next > first - LINES_AROUND && row < end + LINES_AROUND) {
        if (!near.has(file)) near.set(file, [])
        near.get(file)?.push({ line: item, row })
      }
      row = next
    }
  }
  result.pages = pageOf(Math.max(0, row - 1))
  for (const [file, lines] of near) {
    for (const { row: at, piece, isHidden } of await redactedRows(lines, paging)) {
      if (at < first || at >= end) continue
      file.rows ??= []
      file.rows.push(piece)
      result.isRedacted ||= isHidden
    }
  }
  return result
}

const rowsFor = (text: string): number => Math.max(1, Math.ceil(text.length / LONGEST_ROW))

/** The text of each line goes through redaction without its sign, which a secret of several lines would swallow. */
async function redactedRows(
  lines: Placed[],
  { redactLines, showsAdded }: Paging,
): Promise<{ row: number; piece: PatchRow; isHidden: boolean }[]> {
  let all = ''
  for await (const chunk of redactLines(lines.map(({ line }) => `${line.text}\n`))) all += chunk
  const redacted = all.split('\n')
  return lines.flatMap(({ line, row }, at) => {
    const text = showsAdded && line.kind === 'added' ? line.text : (redacted[at] ?? '')
    const rows = rowsFor(line.text)
    // A cut between two halves of a character would lose it.
    const cut = (part: number): number => {
      const place = part === rows ? text.length : part * LONGEST_ROW
      return /[\udc00-\udfff]/.test(text[place] ?? '') ? place - 1 : place
    }
    return Array.from({ length: rows }, (_, part) => ({
      row: row + part,
      piece: {
        ...(part === 0 ? line : { kind: line.kind, rest: true as const }),
        text: text.slice(cut(part), cut(part + 1)),
      },
      isHidden: text !== line.text,
    }))
  })
}

/** A line inside a hunk, without its sign and its newline. */
export function rowOf({ kind, raw, signs }: PatchLine): PatchRow {
  return {
    kind: signs === '\\' ? 'remark' : (kind as PatchRow['kind']),
    text: raw.slice(signs.length).replace(/\n$/, ''),
  }
}
