import { LONG_LINE, type PatchLine, patchLines } from '../../git/patch-lines.js'

export const ROWS_A_PAGE = 800
const LONGEST_ROW = 4000
const PAGES_AHEAD = 50

export interface PatchRow {
  kind: 'hunk' | 'added' | 'removed' | 'context' | 'remark'
  text: string
  /** Its number in the old file and in the new one. */
  before?: number
  after?: number
}

export interface PatchFile {
  path: string
  /** What git says of it besides its lines, such as `new file mode 100644`. */
  facts: string[]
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

type RedactLines = (chunks: AsyncIterable<string>) => AsyncIterable<string>

/** One page of a patch as rows, with a list of all its files. `folders` is how many leading folders its names have. */
export async function readPatchPage(
  patch: AsyncIterable<string>,
  redactLines: RedactLines,
  page: number,
  folders = 1,
): Promise<PatchPage> {
  const result: PatchPage = { page, pages: 1, hasMore: false, isRedacted: false, files: [] }
  let [rows, before, after, isBinary] = [0, 0, 0, false]
  const nameIn = (text: string): string => unquoted(text).split('/').slice(folders).join('/')
  const advance = (): boolean => {
    result.pages = Math.floor(rows++ / ROWS_A_PAGE) + 1
    return result.pages === page
  }
  for await (const { kind, signs, text, isChanged } of redacted(patch, redactLines)) {
    if (kind === 'header' && text.startsWith('diff --git ')) {
      result.hasMore = result.pages > page + PAGES_AHEAD
      if (result.hasMore) break
      const names = text.slice('diff --git '.length)
      const isShown = advance()
      const path = nameIn(names.slice(Math.ceil(names.length / 2)))
      result.files.push({
        path,
        facts: [],
        additions: 0,
        deletions: 0,
        page: result.pages,
        ...(isShown && { rows: [] }),
      })
      isBinary = false
      continue
    }
    const file = result.files.at(-1)
    if (!file || isBinary) continue
    if (kind === 'header') {
      if (text.startsWith('rename to ')) file.path = unquoted(text.slice('rename to '.length))
      else if (!/^(index|similarity|---|\+\+\+) /.test(text)) file.facts.push(text)
      continue
    }
    isBinary = text.includes('\0')
    if (isBinary) {
      Object.assign(file, { additions: 0, deletions: 0, rows: file.rows && [] })
      file.facts.push('binary, not shown')
      continue
    }
    if (kind === 'hunk') [before = 0, after = 0] = /-(\d+).*? \+(\d+)/.exec(text)?.slice(1).map(Number) ?? []
    if (kind === 'added') file.additions++
    if (kind === 'removed') file.deletions++
    const row: PatchRow = { kind: signs === '\\' ? 'remark' : (kind as PatchRow['kind']), text: shortened(text) }
    if (row.kind === 'context' || kind === 'removed') row.before = before++
    if (row.kind === 'context' || kind === 'added') row.after = after++
    if (!advance()) continue
    file.rows ??= []
    file.rows.push(row)
    result.isRedacted ||= isChanged
  }
  return result
}

/** The text of each line goes through redaction without its sign, which a secret of several lines would swallow. */
async function* redacted(
  patch: AsyncIterable<string>,
  redactLines: RedactLines,
): AsyncGenerator<PatchLine & { text: string; isChanged: boolean }> {
  const waiting: PatchLine[] = []
  const contentOf = ({ raw, signs }: PatchLine): string => raw.slice(signs.length).replace(/\n$/, '')
  async function* contents(): AsyncGenerator<string> {
    for await (const batch of patchLines(patch, LONG_LINE)) {
      const lines = batch.filter(({ kind }) => kind !== 'rest')
      for (const line of lines) waiting.push(line)
      yield lines.map((line) => `${contentOf(line)}\n`).join('')
    }
  }
  let unfinished = ''
  for await (const chunk of redactLines(contents())) {
    const texts = (unfinished + chunk).split('\n')
    unfinished = texts.pop() ?? ''
    for (const [at, line] of waiting.splice(0, texts.length).entries()) {
      // A header shapes the page, so it is read as git wrote it. Its names are redacted with the whole result.
      const text = line.kind === 'header' ? contentOf(line) : (texts[at] ?? '')
      yield { ...line, text, isChanged: text !== contentOf(line) }
    }
  }
}

const unquoted = (name: string): string => name.replace(/^"(.*)"$/, '$1')

function shortened(text: string): string {
  if (text.length <= LONGEST_ROW) return text
  return `${text.slice(0, LONGEST_ROW).toWellFormed()} [the rest of this long line is not shown]`
}
