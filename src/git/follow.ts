import { withCommitGraph } from './caches/commit-graph.js'
import { parseChanges } from './diff.js'
import { splitLines, splitStream } from './process/records.js'
import { literal } from './repository/paths.js'
import type { Repository, RunOptions } from './repository/repository.js'

const SMALLEST_BATCH = 2000

/** A stretch of a file's history that one `git log --follow` can cover. */
export interface Stretch {
  /** Object ids and ranges of them. */
  revisions: string[]
  path: string
}

/**
 * The batches of `read`, a `git log --follow`. Git looks for no rename in a merge, so where a merge gave the file
 * its name this goes on under the old one. That is looked into only if the caller reads to the end.
 */
export async function* followThroughMerges<Entry extends { id: string }>(
  repo: Repository,
  start: Stretch,
  read: (stretch: Stretch) => AsyncIterable<Entry[]>,
): AsyncGenerator<Entry[]> {
  const seen = new Set<string>()
  for (let stretch: Stretch | undefined = start; stretch; stretch = await beforeRenamingMerge(repo, stretch)) {
    for await (const batch of read(stretch)) {
      yield batch.filter(({ id }) => !seen.has(id))
      for (const { id } of batch) seen.add(id)
    }
  }
}

/** The first `most` entries of the same. */
export async function newestFollowed<Entry extends { id: string }>(
  repo: Repository,
  start: Stretch,
  most: number,
  read: (stretch: Stretch) => AsyncIterable<Entry[]>,
): Promise<Entry[]> {
  const entries: Entry[] = []
  for await (const batch of followThroughMerges(repo, start, read)) if (entries.push(...batch) >= most) break
  return entries.slice(0, most)
}

/**
 * The commits that `git log --follow` would list for a walk, which is given as `rev-list` takes it. With `--follow`
 * git ignores the filters of a commit-graph and compares every commit's tree. It uses them for one name at a time.
 */
export async function* followByFilters(
  repo: Repository,
  walk: string[],
  newestName: string,
  graph: RunOptions,
): AsyncGenerator<string[]> {
  let path = newestName
  for await (let ids of growing(splitStream(repo.stream('rev-list', ['--no-merges', ...walk], graph), '\n'))) {
    while (ids.length > 0) {
      const args = ['--no-walk=unsorted', '--stdin', '--format=%x00%H', '--raw', '--no-renames', '--', literal(path)]
      const entries = (await repo.text('log', args, { ...graph, input: `${ids.join('\n')}\n` })).split('\0').slice(1)
      const adding = entries.findIndex((entry) => entry.includes('\n:000000 '))
      const found = entries.slice(0, adding + 1 || undefined).map((entry) => entry.slice(0, entry.indexOf('\n')))
      yield found
      const added = found[adding]
      if (!added) break
      path = (await sourceOf(repo, added, path))?.path ?? path
      ids = ids.slice(ids.indexOf(added) + 1)
    }
  }
}

/** Each batch is as long as all before it, which keeps both the starts of git and the work past the last find small. */
async function* growing(batches: AsyncIterable<string[]>): AsyncGenerator<string[]> {
  let held: string[] = []
  let given = 0
  for await (const batch of batches) {
    held = held.concat(batch)
    if (held.length < Math.max(SMALLEST_BATCH, given)) continue
    given += held.length
    yield held
    held = []
  }
  yield held
}

async function beforeRenamingMerge(repo: Repository, { revisions, path }: Stretch): Promise<Stretch | undefined> {
  const args = ['--remove-empty', '--topo-order', ...revisions, '--', literal(path)]
  const first = splitLines(await repo.text('rev-list', args, withCommitGraph(repo))).at(-1)
  const source = first && (await sourceOf(repo, first, path))
  if (!source) return undefined
  const excluded = splitLines(await repo.text('rev-parse', revisions)).filter((id) => id.startsWith('^'))
  const earlier = { revisions: [...source.parents, ...excluded], path: source.path }
  if (!source.byMerge) return beforeRenamingMerge(repo, earlier)
  repo.context.note(
    `The merge ${first.slice(0, 8)} renamed '${source.path}' to '${path}'; older commits use that name.`,
  )
  return earlier
}

interface Source {
  path: string
  /** Those that have the file under that name. */
  parents: string[]
  byMerge: boolean
}

/** Where a commit took a file from that none of its parents has. */
export async function sourceOf(repo: Repository, commit: string, path: string): Promise<Source | undefined> {
  const parents = splitLines(await repo.text('rev-parse', [`${commit}^@`]))
  const found = []
  for (const parent of parents) {
    const args = ['-r', '-z', '--raw', '--follow', '--find-renames', parent, commit, '--', literal(path)]
    const change = parseChanges(await repo.text('diff-tree', args)).find((one) => one.path === path)
    if (!change || !'ACR'.includes(change.status)) return undefined
    if (change.status !== 'A') found.push({ parent, ...change })
  }
  // A copy is a subtree's file whose name the first parent uses too, so only the merged side's history is its own.
  const best = found.findLast(({ status }) => status === 'R') ?? found.at(-1)
  if (!best) return undefined
  const alike = found.filter((one) => one === best || (one.status === 'R' && one.oldPath === best.oldPath))
  return { path: best.oldPath, parents: alike.map(({ parent }) => parent), byMerge: parents.length > 1 }
}
