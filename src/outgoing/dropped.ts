import { presentAmong } from '../git/brought.js'
import { findObject } from '../git/caches/resolver.js'
import { changeDigests } from '../git/change-digests.js'
import { type Commit, listCommits } from '../git/log.js'
import { tryMerge } from '../git/merge-tree.js'
import type { Repository } from '../git/repository/repository.js'
import { commitsBeyond } from '../git/rev-list.js'
import { readOperations } from '../journal/operation-log.js'
import { mergedTips } from '../operations/reading/merged.js'
import type { Brought, Update } from './brought.js'
import type { GateContext } from './context.js'
import { pushesOf } from './owners.js'

export interface Dropped {
  /** The commits that would be lost and that are not the caller's, newest first. */
  foreign: string[]
  /** The new tip's commits that stand for someone else's. Pushing them does not make them the caller's. */
  carried: string[]
}

const known = new WeakMap<Update, Promise<Dropped>>()

/** What an update takes off its branch. */
export function droppedBy(update: Update, brought: Brought, context: GateContext): Promise<Dropped> {
  const dropped = known.get(update) ?? workOut(update, brought, context)
  known.set(update, dropped)
  return dropped
}

async function workOut(
  { action, ref, before, commit }: Update,
  brought: Brought,
  { caller }: GateContext,
): Promise<Dropped> {
  if (action === 'push' || action === 'merge' || before === null) return { foreign: [], carried: [] }
  const { repo } = brought
  if (!(await presentAmong(repo, [before])).has(before)) return { foreign: [before], carried: [] }
  const trunks = await brought.trunks()
  const keeping = [...(commit ? [commit] : []), ...trunks]
  let left = await listCommits(repo, { revisions: [before, ...keeping.map((id) => `^${id}`)] })
  const without = (ids: Iterable<string>): void => {
    const excused = new Set(ids)
    left = left.filter(({ id }) => !excused.has(id))
  }
  const email = repo.context.host.user && repo.identity?.email.toLowerCase()
  without(left.filter(({ authorEmail }) => authorEmail.toLowerCase() === email).map(({ id }) => id))
  if (left.length > 0) without(await pushedBy(repo, caller.principal, brought.remote.name, ref, keeping))

  const copies =
    left.length > 0 && commit ? await copiesIn(repo, left, [commit, `^${before}`]) : new Map<string, string>()
  without(copies.keys())
  for (const trunk of trunks) {
    const merged = await mergedTips(
      repo,
      left.map(({ id }) => id),
      trunk,
    )
    without(await commitsBeyond(repo, [...merged.keys()], { commits: keeping }))
  }
  for (const merge of left) if (await onlyJoins(repo, merge)) without([merge.id])
  return { foreign: left.map(({ id }) => id), carried: [...copies.values()] }
}

/** The commits that a principal's own pushes put on a ref, as far as the operation log goes back. */
async function pushedBy(
  repo: Repository,
  principal: string,
  remote: string,
  ref: string,
  keeping: string[],
): Promise<string[]> {
  const runs: { before: string | null; after: string }[] = []
  const carried = new Set<string>()
  for (const record of readOperations(repo)) {
    for (const sent of pushesOf(record)) {
      for (const id of sent.carried ?? []) carried.add(id)
      if (record.principal !== principal || sent.remote !== remote || sent.ref !== ref || sent.after === null) continue
      const later = runs.at(-1)
      if (later?.before === sent.after) later.before = sent.before
      else runs.push({ before: sent.before, after: sent.after })
    }
  }
  const present = await presentAmong(
    repo,
    runs.flatMap(({ before }) => before ?? []),
  )
  const own: string[][] = []
  for (const { before, after } of runs) {
    // Without what the ref held before, nothing tells the caller's commits from those below them.
    if (before === null || present.has(before))
      own.push(await commitsBeyond(repo, [after], { commits: before ? [before, ...keeping] : keeping }))
  }
  return own.flat().filter((id) => !carried.has(id))
}

/** For each of these commits, one of the range that changes the same lines. */
async function copiesIn(repo: Repository, commits: Commit[], range: string[]): Promise<Map<string, string>> {
  const isSingle = ({ parents }: Commit): boolean => !parents.includes(' ')
  const [originals, others] = [
    commits.filter(isSingle),
    (await listCommits(repo, { revisions: range })).filter(isSingle),
  ]
  const all = [...originals, ...others]
  const digests = await changeDigests(
    repo,
    all.map(({ id }) => ({ id })),
    'lines',
  )
  // An empty commit is only its message.
  const keys = new Map(all.map(({ id, subject }, at) => [id, digests[at] ?? subject]))
  const byKey = new Map(others.map(({ id }) => [keys.get(id), id]))
  return new Map(
    originals.flatMap(({ id }) => {
      const copy = byKey.get(keys.get(id))
      return copy ? [[id, copy] as const] : []
    }),
  )
}

/** A merge that git would make again from its parents holds no work, as after the host's "Update branch". */
async function onlyJoins(repo: Repository, { id, parents }: Commit): Promise<boolean> {
  const [first, second, third] = parents.split(' ')
  if (!first || !second || third) return false
  const { clean, tree } = await tryMerge(repo, first, second)
  return clean && tree === (await findObject(repo, `${id}^{tree}`))?.id
}
