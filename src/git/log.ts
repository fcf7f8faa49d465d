import { withCommitGraph } from './caches/commit-graph.js'
import { followByFilters, followThroughMerges } from './follow.js'
import { recordFormat, splitLines } from './process/records.js'
import type { PathChoice } from './repository/paths.js'
import { pathspec } from './repository/paths.js'
import type { Repository, RunOptions } from './repository/repository.js'

export const COMMIT_FORMAT = recordFormat(
  {
    id: '%H',
    shortId: '%h',
    parents: '%P',
    authorName: '%an',
    authorEmail: '%ae',
    /** Strict ISO 8601. */
    authorDate: '%aI',
    /** `2026-08-14 09:30:00 +0200` */
    committerDate: '%ci',
    committerTime: '%ct',
    /** `3 days ago` */
    age: '%cr',
    subject: '%s',
    message: '%B',
  },
  '%x00',
)

export type Commit = ReturnType<typeof COMMIT_FORMAT.parse>[number]

export interface LogQuery {
  /** Object ids, `^id` to leave out, or switches such as `--branches`. */
  revisions: string[]
  maxCount?: number | undefined
  /** Bounds on the committer date, in Unix seconds. */
  since?: number | undefined
  until?: number | undefined
  firstParent?: boolean
  paths?: PathChoice[]
  /** Texts that the author and the message must hold, in any case. */
  author?: string | undefined
  message?: string | undefined
}

export function walkArguments({
  revisions,
  maxCount,
  since,
  until,
  firstParent,
  author,
  message,
  paths = [],
}: LogQuery): string[] {
  return [
    ...(maxCount === undefined ? [] : [`--max-count=${maxCount}`]),
    // Plain `--since` stops at the first older commit and misses whatever lies behind a skewed date.
    ...(since === undefined ? [] : [`--since-as-filter=@${since} +0000`]),
    ...(until === undefined ? [] : [`--until=@${until} +0000`]),
    ...(firstParent ? ['--first-parent'] : []),
    ...(author || message ? ['--fixed-strings', '--regexp-ignore-case'] : []),
    ...(author ? [`--author=${author}`] : []),
    ...(message ? [`--grep=${message}`] : []),
    ...revisions,
    '--',
    ...paths.map(pathspec),
  ]
}

/** A walk for a path can cover all history to find a few commits. */
export function walkOptions(repo: Repository, { paths = [] }: LogQuery): RunOptions {
  return paths.length > 0 ? withCommitGraph(repo) : {}
}

const PRINTED = [`--format=${COMMIT_FORMAT.format}`, '--no-mailmap']

/** Commits, newest first, in batches as git finds them. `follow` traces the query's one file across renames. */
export function streamCommits(repo: Repository, query: LogQuery, follow = false): AsyncGenerator<Commit[]> {
  const following = follow ? ['--follow', '--find-renames'] : []
  const read = (walk: LogQuery): AsyncGenerator<Commit[]> =>
    COMMIT_FORMAT.read(repo.stream('log', [...PRINTED, ...following, ...walkArguments(walk)], walkOptions(repo, walk)))
  const [path] = query.paths ?? []
  // Along first parents git compares merges too, and so sees their renames.
  if (!follow || query.firstParent || typeof path !== 'string') return read(query)
  // The filters serve a walk that only a time narrows.
  const graph = query.maxCount === undefined && !query.author && !query.message ? withCommitGraph(repo) : {}
  return followThroughMerges(repo, { revisions: query.revisions, path }, async function* ({ revisions, path }) {
    if (!graph.env) return yield* read({ ...query, revisions, paths: [path] })
    const walk = walkArguments({ ...query, revisions, paths: [] })
    for await (const ids of followByFilters(repo, walk, path, graph)) yield* streamListed(repo, ids)
  })
}

/** Just these commits, in this order. */
export async function* streamListed(repo: Repository, ids: string[]): AsyncGenerator<Commit[]> {
  if (ids.length === 0) return
  const input = `${ids.join('\n')}\n`
  yield* COMMIT_FORMAT.read(repo.stream('log', [...PRINTED, '--no-walk=unsorted', '--stdin'], { input }))
}

export async function listCommits(repo: Repository, query: LogQuery): Promise<Commit[]> {
  const commits: Commit[] = []
  for await (const batch of streamCommits(repo, query)) commits.push(...batch)
  return commits
}

export async function readCommit(repo: Repository, id: string): Promise<Commit> {
  const [commit] = await listCommits(repo, { revisions: [id], maxCount: 1 })
  if (!commit) throw new Error(`git log printed nothing for ${id}`)
  return commit
}

export async function countCommits(repo: Repository, query: LogQuery): Promise<number> {
  return Number(await repo.text('rev-list', ['--count', ...walkArguments(query)], walkOptions(repo, query)))
}

export async function listCommitIds(repo: Repository, query: LogQuery): Promise<string[]> {
  return splitLines(await repo.text('rev-list', walkArguments(query), walkOptions(repo, query)))
}
