import { listCommitIds, readCommit } from '../../../git/log.js'
import { isAncestor } from '../../../git/merge.js'
import { mergeBase } from '../../../git/merge-base.js'
import { findBranch } from '../../../git/refs.js'
import type { Repository } from '../../../git/repository/repository.js'
import { emptyTree, findCommit } from '../../../git/revisions.js'
import { type Approval, stateOf } from '../../../journal/approvals.js'
import { ORIGIN } from '../../../operations/managed/purged.js'
import { freshestDefault } from '../../../operations/reading/comparison-base.js'
import { defaultBranchOf, remoteDefaultRef } from '../../../operations/remotes/defaults.js'
import { beginsAnew, eventsOf, moveOf, type Task } from './events.js'

/** The default branch, into which tasks are merged. */
export interface Trunk {
  name: string
  id: string
}

/** Where a task's commits are. */
export interface Span {
  local: string | undefined
  remote: string | undefined
  waiting: Approval | undefined
  /** Its newest commit. Undefined when git no longer has it. */
  tip: string | undefined
  /** The other side of its diff. It equals `tip` while there is no commit. */
  base: string | undefined
}

export async function trunkOf(repo: Repository): Promise<Trunk | undefined> {
  const name = (await defaultBranchOf(repo))?.name.replace(`${ORIGIN}/`, '')
  // The checkout of a managed clone may be held back.
  const fetched = repo.settings.url && (await remoteDefaultRef(repo, ORIGIN))
  const id = fetched ? await findCommit(repo, fetched) : (await freshestDefault(repo))?.id
  return name && id ? { name, id } : undefined
}

export async function spanOf(task: Task, trunk: Trunk | undefined): Promise<Span> {
  const { repo, branch } = task
  const lastPush = eventsOf(task, 'push').at(-1)?.sent
  const local = await findBranch(repo, branch)
  const remote = await findCommit(repo, `refs/remotes/${lastPush?.remote ?? ORIGIN}/${branch}`)
  const waiting = eventsOf(task, 'approval').findLast(({ approval }) =>
    ['pending', 'approved', 'sending'].includes(stateOf(approval)),
  )?.approval
  const isAhead = local && !(remote && (local === remote || (await isAncestor(repo, local, remote))))
  const unsent = isAhead ? local : await kept(repo, waiting?.pull ? undefined : waiting?.commit)
  const places = { local, remote, waiting }
  if (branch === trunk?.name) {
    // Everyone's work is on it, so only what is not sent yet counts, or else the last push.
    const [tip, from] = unsent
      ? [unsent, remote]
      : [await kept(repo, lastPush?.after), await kept(repo, lastPush?.before)]
    return { ...places, tip, base: tip && from && (await mergeBase(repo, tip, from)) }
  }
  const tip = unsent ?? remote ?? (await kept(repo, lastTip(task)))
  if (!tip) return { ...places, tip, base: undefined }
  let base = await baseOf(task, tip, trunk)
  for (const other of await otherBases(task, tip, trunk))
    if (other !== base && (base === emptyTree(repo) || (await isAncestor(repo, base, other)))) base = other
  return { ...places, tip, base }
}

/** Where a task left a branch other than the default one, as in a stack or a backport. */
async function otherBases(task: Task, tip: string, trunk: Trunk | undefined): Promise<string[]> {
  const { repo, branch, events } = task
  const name = eventsOf(task, 'pull').at(-1)?.pull.base
  const id = name && name !== trunk?.name && (await findCommit(repo, `refs/remotes/${ORIGIN}/${name}`))
  const bases = name && id ? [await baseOf(task, tip, { name, id })] : []
  const first = events.find((event) => beginsAnew(event, branch)) ?? eventsOf(task, 'push')[0]
  const sent = first?.kind === 'push' && !first.sent.before && first.sent.commits ? first.sent : undefined
  const start = await kept(
    repo,
    first?.kind === 'write' ? moveOf(first.record, branch)?.after : sent && `${sent.after}~${sent.commits}`,
  )
  return start && (await isAncestor(repo, start, tip)) ? [...bases, start] : bases
}

const kept = async (repo: Repository, id: string | null | undefined): Promise<string | undefined> =>
  id ? findCommit(repo, id) : undefined

/** Of a branch that is gone, or that never got past the gate. */
function lastTip({ events, branch }: Task): string | undefined {
  const tips = events.flatMap((event) => {
    if (event.kind === 'approval') return event.approval.commit ?? []
    const move = event.kind === 'push' ? event.sent : event.kind === 'write' ? moveOf(event.record, branch) : undefined
    return move?.after ?? move?.before ?? []
  })
  return tips.at(-1)
}

async function baseOf(task: Task, tip: string, trunk: Trunk | undefined): Promise<string> {
  const { repo } = task
  const fork = trunk && (await mergeBase(repo, tip, trunk.id))
  if (trunk && fork !== tip) return fork ?? emptyTree(repo)
  const start = await startOf(task)
  if (!start || !trunk) return start ?? tip
  // Once the default branch has the tip, the fork shows only from the commit before the merge.
  const range = [trunk.id, `^${tip}`]
  const descendants = new Set(await listCommitIds(repo, { revisions: ['--ancestry-path', ...range] }))
  const line = await listCommitIds(repo, { revisions: ['--first-parent', ...range] })
  const merge = line.findLast((id) => descendants.has(id))
  const before = merge && (await findCommit(repo, `${merge}^`))
  return (before && before !== tip && (await mergeBase(repo, tip, before))) || start
}

/** The commit before the task's own, as its pushes or else its writes tell. Undefined when it has made none. */
async function startOf(task: Task): Promise<string | undefined> {
  const { repo, branch } = task
  let start: string | undefined
  for (const { sent } of eventsOf(task, 'push').reverse())
    if (sent.after && sent.commits && (start ?? sent.after) === sent.after)
      start = await findCommit(repo, `${sent.after}~${sent.commits}`)
  if (start) return start
  for (const { record } of eventsOf(task, 'write')) {
    const move = moveOf(record, branch)
    const after = move?.before && (await kept(repo, move.after))
    // A branch that only caught up with others' commits has none of its own.
    if (after && 1000 * (Number((await readCommit(repo, after)).committerTime) + 1) > Date.parse(record.time))
      return kept(repo, move.before)
  }
  return undefined
}
