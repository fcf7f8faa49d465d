import {
  type Commit,
  countCommits,
  type LogQuery,
  listCommitIds,
  listCommits,
  streamCommits,
  streamListed,
} from '../../git/log.js'
import { mayHaveMailmap } from '../../git/mailmap.js'
import { listTree } from '../../git/objects.js'
import type { Range } from '../../git/ranges.js'
import { resolveRange } from '../../git/ranges.js'
import type { PathChoice } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { headCommit } from '../../git/revisions.js'
import { choosePaths } from '../paths.js'
import { authorFilter } from './authors.js'

/** The views of one walk, newest first. Each starts git when it is asked for. */
export interface Log {
  batches(): AsyncIterable<Commit[]>
  newest(most: number): Promise<Commit[]>
  count(): Promise<number>
  /** The newest commits, and how many there are in all. */
  sample(most: number): Promise<{ commits: Commit[]; total: number }>
}

export function logOf(repo: Repository, query: LogQuery): Log {
  const newest = (maxCount: number): Promise<Commit[]> => listCommits(repo, { ...query, maxCount })
  const count = (): Promise<number> => countCommits(repo, query)
  return {
    batches: () => streamCommits(repo, query),
    newest,
    count,
    sample: (most) => Promise.all([newest(most), count()]).then(([commits, total]) => ({ commits, total })),
  }
}

/** A caller's revision or range, which errors call `what`. Undefined for a HEAD with no commit. */
export async function logRange(repo: Repository, range = 'HEAD', what = 'range'): Promise<Range | undefined> {
  if (range !== 'HEAD') return resolveRange(repo, range, what)
  const to = await headCommit(repo)
  return to ? { to } : undefined
}

/** A log's paths. A file that is gone still has a history, so it does not count as unmatched. */
export function logPaths(repo: Repository, given: string[], range: Range): Promise<PathChoice[]> {
  const ends = range.from === undefined ? [range.to] : [range.to, range.from]
  return choosePaths(repo, given, ends, async (path) => {
    return (await listCommitIds(repo, { revisions: ends, paths: [path], maxCount: 1 })).length > 0
  })
}

/** Whether these paths are one file of a commit, which git can follow across renames. */
export async function isOneFile(repo: Repository, [path, ...others]: PathChoice[], commit: string): Promise<boolean> {
  if (typeof path !== 'string' || path === '' || others.length > 0) return false
  return (await listTree(repo, commit, false, path))[0]?.type === 'blob'
}

export interface Selection extends LogQuery {
  maxCount: number
  follow?: boolean
  /** As in git, it turns the list round after the cut. */
  reverse?: boolean | undefined
  /** Whether to count the commits beyond a cut. */
  counted: boolean
}

interface SelectionHooks {
  redact(text: string): string
  /** Called last, if `maxCount` left commits out. */
  onCut(total: number | undefined): void
}

/** The commits that a caller's filters select, in batches. */
export async function* selectCommits(
  repo: Repository,
  selection: Selection,
  hooks: SelectionHooks,
): AsyncGenerator<Commit[]> {
  if (!selection.reverse) return yield* newestSelected(repo, selection, hooks)
  const ids: string[] = []
  // A copy, since a slice would keep all of git's output in memory.
  for await (const batch of newestSelected(repo, selection, hooks))
    for (const { id } of batch) ids.push(Buffer.from(id).toString())
  yield* streamListed(repo, ids.reverse())
}

async function* newestSelected(
  repo: Repository,
  selection: Selection,
  { redact, onCut }: SelectionHooks,
): AsyncGenerator<Commit[]> {
  const { maxCount, follow, counted, author, message, until } = selection
  const holds = (text: string, part: string): boolean => text.toLowerCase().includes(part.toLowerCase())
  // A match inside a secret must not show, not even in a count.
  const passes = (commit: Commit): boolean =>
    (!message || holds(redact(commit.message), message)) &&
    (until === undefined || Number(commit.committerTime) <= until)
  const byAuthor = author && authorFilter(repo, redact, author)
  const contactOf = ({ authorName, authorEmail }: Commit): string => `${authorName} <${authorEmail}>`
  const gitDecides = !follow && !author && !message
  const query = {
    ...selection,
    maxCount: gitDecides ? maxCount + 1 : undefined,
    // Git matches either the recorded name or the mapped one, never both.
    author: mayHaveMailmap(repo) ? undefined : author,
    // Git loses track of a file at a rename that a filter hides.
    ...(follow && { author: undefined, message: undefined, until: undefined }),
  }
  let seen = 0
  for await (const batch of streamCommits(repo, query, follow)) {
    const passed = (byAuthor ? await byAuthor(batch, contactOf) : batch).filter(passes)
    yield passed.slice(0, Math.max(0, maxCount - seen))
    seen += passed.length
    if (seen > maxCount && !counted) return onCut(undefined)
  }
  if (seen > maxCount) onCut(gitDecides ? await countCommits(repo, { ...query, maxCount: undefined }) : seen)
}
