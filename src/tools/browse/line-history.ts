import { type Static, Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { BlamedRun } from '../../git/blame.js'
import { ignoredCommits } from '../../git/files/ignored-commits.js'
import { lineLog } from '../../git/line-log.js'
import { looksBinary, readBlob } from '../../git/objects.js'
import { repositoryPath } from '../../git/repository/paths.js'
import { headCommit, resolveCommit } from '../../git/revisions.js'
import { notePassedOver, writersOf } from '../../operations/reading/authorship.js'
import { statusOf } from '../../operations/reading/status.js'
import { isoUtc } from '../../time.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { optionalCount, optionalText, RepoPath, text } from '../schemas.js'
import { fileInCommit, pastTheEnd, requireLineOrder } from './revision.js'
import { findDefinitions } from './symbol-range.js'

const COMMIT = { commit: Type.String(), author: Type.String(), date: Type.String(), subject: Type.String() }
const Blamed = Type.Object({ ...COMMIT, lines: Type.Integer(), ranges: Type.String() })

export const lineHistory = defineTool({
  name: 'line_history',
  description: 'Blame for a file, some lines or a function, then the commits that shaped them.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    path: text('The file'),
    start_line: optionalCount('From 1', 1e9, 1),
    end_line: optionalCount('Included', 1e9, 1),
    symbol: optionalText('A function or class, in place of lines'),
    revision: optionalText('Default HEAD'),
    max_count: optionalCount('Commits in history; default 20', 1000),
  }),
  output: Type.Object({
    start_line: Type.Integer(),
    end_line: Type.Integer(),
    blame: Type.Array(Blamed),
    history: Type.Array(Type.Object(COMMIT)),
  }),
  async run({ path: given, revision, max_count = 20, ...selection }, context) {
    const { repo, note } = context
    const commit = await resolveCommit(repo, revision ?? 'HEAD')
    const { path, id } = await fileInCommit(repo, commit, repositoryPath(repo, given), revision)
    const lines = await linesOf(context, id)
    const range = selectLines(context, lines, selection)
    // A commit is listed only after it was made, so an old revision needs HEAD's list too.
    const ignored = await ignoredCommits(repo, [commit, await headCommit(repo)])
    const [{ runs, passedOver }, { history, skipped }] = await Promise.all([
      writersOf(repo, { commit, path, range }, ignored),
      newestExcept(ignored, max_count + 1, (most) => lineLog(repo, commit, path, range, most)),
    ])
    notePassedOver(repo, new Set([...passedOver, ...skipped]).size)
    if (repo.layout.shallow) note('This is a shallow clone: its oldest commit takes the blame for all older lines.')
    if (!revision && (await statusOf(repo, { paths: [path], allowBare: true })).entries.length > 0) {
      note("The file has uncommitted changes; line numbers are HEAD's.")
    }
    return {
      start_line: range?.[0] ?? Math.min(1, lines.length),
      end_line: range?.[1] ?? lines.length,
      blame: groupByCommit(runs, path),
      history: history
        .slice(0, max_count)
        .map(({ id, time, ...entry }) => ({ commit: id, ...entry, date: isoUtc(Number(time)) })),
      ...(history.length > max_count && { truncated: true }),
    }
  },
})

/** Asks for more only when ignored commits took up places: a longer log can cost a walk of all history. */
async function newestExcept<Entry extends { id: string }>(
  ignored: ReadonlySet<string>,
  wanted: number,
  log: (most: number) => Promise<Entry[]>,
): Promise<{ history: Entry[]; skipped: string[] }> {
  for (let most = wanted; ; ) {
    const entries = await log(most)
    const history = entries.filter(({ id }) => !ignored.has(id))
    const skipped = entries.map(({ id }) => id).filter((id) => ignored.has(id))
    if (entries.length < most || history.length >= wanted) return { history, skipped }
    most = wanted + 2 * skipped.length
  }
}

async function linesOf({ repo, redactLines }: ToolContext, blob: string): Promise<string[]> {
  let content = ''
  for await (const chunk of redactLines([await readBlob(repo, blob)])) content += chunk
  if (looksBinary(content))
    throw new GatewayError('invalid_value', 'That is a binary file, which has no lines.', 'file-history')
  return content === '' ? [] : content.replace(/\n$/, '').split('\n')
}

/** Undefined for the whole file. */
function selectLines(
  { note }: ToolContext,
  lines: string[],
  { start_line, end_line, symbol }: { start_line?: number; end_line?: number; symbol?: string },
): [number, number] | undefined {
  const byNumber = start_line !== undefined || end_line !== undefined
  if (symbol !== undefined) {
    if (byNumber) throw new GatewayError('invalid_value', 'Pass symbol or line numbers, not both.')
    const [range, ...others] = findDefinitions(lines, symbol)
    if (range && others.length > 0) {
      const elsewhere = others.map((other) => other.join('-')).join(', ')
      note(`This is '${lines[range[0] - 1]?.trim()}'. The name is also defined in lines ${elsewhere}.`)
    }
    if (range) return range
    throw new GatewayError('not_found', `Found no definition of '${symbol}' in that file.`, 'find-lines')
  }
  const start = start_line ?? 1
  if (!byNumber) return undefined
  if (start > lines.length) throw pastTheEnd(start, lines.length)
  requireLineOrder(start, end_line ?? lines.length)
  return [start, Math.min(end_line ?? lines.length, lines.length)]
}

/** Those who wrote most come first. */
function groupByCommit(runs: BlamedRun[], currentPath: string): Static<typeof Blamed>[] {
  const groups = new Map<string, { first: BlamedRun; lines: number; ranges: [number, number][] }>()
  for (const run of runs.toSorted((a, b) => a.firstLine - b.firstLine)) {
    const group = groups.get(run.commit) ?? { first: run, lines: 0, ranges: [] }
    groups.set(run.commit, group)
    group.lines += run.lines
    const previous = group.ranges.at(-1)
    if (previous?.[1] === run.firstLine - 1) previous[1] += run.lines
    else group.ranges.push([run.firstLine, run.firstLine + run.lines - 1])
  }
  return [...groups.values()]
    .sort((a, b) => b.lines - a.lines)
    .map(({ first: { commit, author, time, subject, path }, lines, ranges }) => ({
      commit,
      author,
      date: isoUtc(time),
      subject,
      lines,
      ranges: ranges.map(([from, to]) => (from === to ? from : `${from}-${to}`)).join(', '),
      ...(path !== currentPath && { old_path: path }),
    }))
}
