import { createReadStream } from 'node:fs'
import { join } from 'node:path'
import { hasLink } from '../../files/paths.js'
import { withScratchFolder } from '../../files/scratch.js'
import { entryAt } from '../../files/stamps.js'
import { filesInCommit } from '../../git/diff.js'
import type { Search } from '../../git/grep.js'
import { filesMatching } from '../../git/grep.js'
import { extractBlobs } from '../../git/objects.js'
import { splitStream } from '../../git/process/records.js'
import type { PathChoice } from '../../git/repository/paths.js'
import { grantedRoot } from '../../git/repository/scope.js'
import { finderOf, type LineQuery, openFinderOf } from '../../output/finder.js'
import { oneLine } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { isOwnFile } from '../working-file.js'

const FILES_PER_BATCH = 50
const MOST_SHOWN_CHARACTERS = 300

/** The lines that one search finds, in git grep's layout, over one repository or several. */
export class MatchingLines {
  readonly lines: string[] = []
  /** One more than `most` when the list is cut. */
  matches = 0
  readonly #find: (line: string) => number
  readonly #most: number
  readonly #around: number

  constructor(query: LineQuery, most: number, contextLines: number) {
    this.#find = query.regex ? outsideMarkers(query) : finderOf(query)
    this.#most = most
    this.#around = contextLines
  }

  get isFull(): boolean {
    return this.matches > this.#most
  }

  /** Git only narrows the files. Lines are matched after redaction, so that nothing inside a secret is found. */
  async search(context: ToolContext, search: Search, commit: string | undefined, prefix = ''): Promise<void> {
    const candidates = await filesMatching(context.repo, search, commit)
    const scan: Scan = (name, file) => this.#scan(context, oneLine(prefix + name), file)
    const isFull = (): boolean => this.isFull
    await (commit
      ? eachInCommit(context, commit, search.path, candidates, scan, isFull)
      : eachOnDisk(context, candidates, scan, isFull))
  }

  async #scan({ repo, redactLines }: ToolContext, name: string, file: string): Promise<void> {
    let [number, lastMatch, lastShown] = [0, -Infinity, -Infinity]
    const before: string[] = []
    const nearby = (line: string, at: number): string => `${name}-${at}- ${excerpt(line, 0)}`.trimEnd()
    for await (const lines of splitStream(withFinalNewline(redactLines(createReadStream(file, 'utf8'))), '\n')) {
      repo.context.control.throwIfStopped()
      for (const line of lines) {
        const at = this.#find(line)
        number++
        if (at >= 0) {
          if (++this.matches > this.#most) return
          const first = number - before.length
          if (this.#around > 0 && this.lines.length > 0 && first > lastShown + 1) this.lines.push('--')
          this.lines.push(...before.splice(0).map((text, index) => nearby(text, first + index)))
          this.lines.push(`${name}:${number}: ${excerpt(line, at)}`)
          lastMatch = lastShown = number
        } else if (number <= lastMatch + this.#around) {
          this.lines.push(nearby(line, number))
          lastShown = number
        } else if (before.push(line) > this.#around) before.shift()
      }
    }
  }
}

type Scan = (name: string, file: string) => Promise<void>

async function eachOnDisk(context: ToolContext, names: string[], scan: Scan, isFull: () => boolean): Promise<void> {
  for (const name of names) {
    const file = join(context.repo.top, name)
    // Git follows a link that has replaced a tracked folder.
    const isSafe = !hasLink('/', file) && grantedRoot(context.scope, file) && !isOwnFile(context, context.repo, file)
    if (!isFull() && isSafe && entryAt(file)?.isFile()) await scan(name, file)
  }
}

async function eachInCommit(
  { repo }: ToolContext,
  commit: string,
  path: PathChoice,
  names: string[],
  scan: Scan,
  isFull: () => boolean,
): Promise<void> {
  const wanted = new Set(names)
  const entries =
    names.length > 0 ? (await filesInCommit(repo, commit, path)).filter((entry) => wanted.has(entry.path)) : []
  while (entries.length > 0 && !isFull()) {
    const batch = entries.splice(0, FILES_PER_BATCH)
    await withScratchFolder(async (folder) => {
      await extractBlobs(repo, [...new Set(batch.map(({ id }) => id))], folder)
      for (const entry of batch) if (!isFull()) await scan(entry.path, join(folder, entry.id))
    })
  }
}

/** Git has seen the secrets and this has seen their markers, so a pattern that matched both could spell a secret out. */
function outsideMarkers(query: LineQuery): (line: string) => number {
  const [find, holds] = [finderOf(query), openFinderOf(query)]
  return (line) => {
    const at = find(line)
    if (at < 0) return at
    const markers = [...line.matchAll(/<REDACTED:\w+>/g)].map(({ index, 0: { length } }) => ({
      start: index,
      end: index + length,
    }))
    return markers.length === 0 || holds(line, { start: 0, end: line.length }, markers) ? at : -1
  }
}

async function* withFinalNewline(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let last = '\n'
  for await (const chunk of chunks) {
    last = chunk.at(-1) ?? last
    yield chunk
  }
  if (last !== '\n') yield '\n'
}

function excerpt(line: string, at: number): string {
  if (line.length <= MOST_SHOWN_CHARACTERS) return line.trimEnd()
  const start = Math.max(0, at - MOST_SHOWN_CHARACTERS / 3)
  return `${start > 0 ? '...' : ''}${line.slice(start, start + MOST_SHOWN_CHARACTERS).toWellFormed()}...`
}
