import { presentAmong } from '../git/brought.js'
import { listCommits } from '../git/log.js'
import { commitsBeyond } from '../git/rev-list.js'
import { mergedTips } from '../operations/reading/merged.js'
import type { Brought, Update } from './brought.js'
import type { GateContext } from './context.js'
import { identityOf, keptIn, onlyJoins } from './kept.js'
import { pushedBy } from './pushed-by.js'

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
  const own = left.length > 0 ? await pushedBy(repo, caller.principal, brought.remote.name, ref, keeping) : []
  without(own.map(({ id }) => id))
  // A commit stays the caller's when someone else has only rebased it.
  const originals = new Map(own.map((one) => [identityOf(one), one]))
  for (const one of left) {
    const original = originals.get(identityOf(one))
    if (original && (await keptIn(repo, [one], [`${original.id}^!`])).size > 0) without([one.id])
  }
  // The whole branch counts too, since a later commit may have changed the same lines again.
  for (const trunk of left.length > 0 ? trunks : []) {
    const merged = await mergedTips(repo, [before, ...left.map(({ id }) => id)], trunk)
    without(await commitsBeyond(repo, [...merged.keys()], { commits: keeping }))
  }
  const copies =
    left.length > 0 && commit ? await keptIn(repo, left, [commit, `^${before}`]) : new Map<string, string>()
  without(copies.keys())
  for (const merge of left) if (await onlyJoins(repo, merge)) without([merge.id])
  return { foreign: left.map(({ id }) => id), carried: [...copies.values()].filter((id) => brought.commits.has(id)) }
}
