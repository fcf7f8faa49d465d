import type { Repository } from '../../../git/repository/repository.js'
import { type Approval, readApprovals } from '../../../journal/approvals.js'
import { ofKind } from '../../../journal/changes.js'
import { changedAnything, type OperationRecord, readOperations, type Sent } from '../../../journal/operation-log.js'
import { type KnownPull, knownPulls, type Refused, refusals } from '../../../journal/stories.js'
import { pushesOf } from '../../../outgoing/pushed-by.js'
import { branchesAmong, branchesAtWork } from './checked-out.js'

export type TaskEvent = { time: string; principal: string } & (
  | { kind: 'write'; record: OperationRecord }
  | { kind: 'push'; record: OperationRecord; sent: Sent }
  | { kind: 'merge'; record: OperationRecord }
  | { kind: 'refusal'; refusal: Refused }
  | { kind: 'approval'; approval: Approval }
  | { kind: 'pull'; pull: KnownPull }
)

/** All that was done to one branch through the gateway. */
export interface Task {
  repo: Repository
  branch: string
  /** Oldest first. */
  events: TaskEvent[]
  /** Those who worked on it, in the order in which they began. */
  principals: string[]
  started: string
  updated: string
}

export function eventsOf<Kind extends TaskEvent['kind']>(task: Task, kind: Kind): (TaskEvent & { kind: Kind })[] {
  return task.events.filter((event): event is TaskEvent & { kind: Kind } => event.kind === kind)
}

export async function tasksIn(repo: Repository): Promise<Task[]> {
  const byBranch = new Map<string, TaskEvent[]>()
  const add = (branches: string[], event: TaskEvent): void => {
    for (const branch of new Set(branches)) byBranch.get(branch)?.push(event) ?? byBranch.set(branch, [event])
  }
  const pulls = knownPulls.read(repo).all
  const pushedAs = new Map<string | null, string>()
  const branchOfPull = (number: number, head: string | null): string[] =>
    [pulls.find((pull) => pull.number === number)?.branch ?? pushedAs.get(head) ?? []].flat()
  const records = [...readOperations(repo)].reverse()
  const atWork = await branchesAtWork(repo, records)

  for (const record of records) {
    const { time, principal, merged } = record
    const branches = [...branchesChangedBy(record), ...[atWork.get(record.id) ?? []].flat()]
    for (const sent of pushesOf(record)) {
      add(branchesAmong([sent.ref]), { kind: 'push', time, principal, record, sent })
      for (const branch of branchesAmong([sent.ref])) pushedAs.set(sent.after, branch)
    }
    if (merged) add(branchOfPull(merged.number, merged.head), { kind: 'merge', time, principal, record })
    else if (!record.pushes && record.tool !== 'task:fetch' && changedAnything(record))
      add(branches, { kind: 'write', time, principal, record })
  }
  for (const approval of readApprovals(repo)) {
    const { pull, commit, ref, source, requested: time, requester } = approval
    const branches = pull ? branchOfPull(pull.number, commit) : branchesAmong([ref, source])
    add(branches, { kind: 'approval', time, principal: requester.principal, approval })
  }
  for (const refusal of refusals.read(repo).all) {
    const { rule, commit, ref, time, principal } = refusal
    // A branch outside the grant is nobody's task, so the try counts for the branch that has its commit.
    const own = rule === 'grant' && commit ? pushedAs.get(commit) : undefined
    add(own ? [own] : branchesAmong([ref]), { kind: 'refusal', time, principal, refusal })
  }
  for (const pull of pulls) add([pull.branch], pullEvent(pull))
  return [...byBranch].flatMap(([branch, events]) => taskOf(repo, branch, events) ?? [])
}

export const pullEvent = (pull: KnownPull): TaskEvent => ({ kind: 'pull', time: pull.opened, principal: pull.by, pull })

/** Undefined for a branch that only operators and upkeep have touched. */
function taskOf(repo: Repository, branch: string, all: TaskEvent[]): Task | undefined {
  all.sort((a, b) => a.time.localeCompare(b.time))
  const events = all.slice(startOfLastJob(all, branch))
  const work = events.filter((event) =>
    event.kind === 'write' ? !/^(oversight|task):/.test(event.record.tool) : event.kind !== 'pull',
  )
  const [first] = work
  const principals = [...new Set(work.map(({ principal }) => principal))]
  const last = events.findLast((event) => event.kind === 'pull' || event === work.at(-1))
  return first && last && { repo, branch, events, principals, started: first.time, updated: last.time }
}

/** A name can be used again for another job. Plain git shows that only by making the remote's branch once more. */
function startOfLastJob(events: TaskEvent[], branch: string): number {
  const made = events.findLastIndex(
    (event) => event.kind === 'push' && event.record.tool === 'git:push' && !event.sent.before,
  )
  const earlierEnd = events
    .slice(0, Math.max(0, made))
    .findLastIndex(({ kind }) => kind === 'push' || kind === 'merge' || kind === 'pull')
  return Math.max(
    earlierEnd + 1,
    events.findLastIndex((event) => beginsAnew(event, branch)),
  )
}

/** A branch that goes on from the remote's gets an upstream at once. */
export function beginsAnew(event: TaskEvent, branch: string): boolean {
  if (event.kind !== 'write' || event.record.undoes || ofKind(event.record.changes, 'config').length > 0) return false
  return moveOf(event.record, branch)?.before === null
}

function branchesChangedBy({ changes }: OperationRecord): string[] {
  const owned = ofKind(changes, 'owner').flatMap(({ name }) => /^(?:branch|pushed\/[^/]+)\/(.*)/s.exec(name)?.[1] ?? [])
  return [...branchesAmong(ofKind(changes, 'ref').map(({ name }) => name)), ...owned]
}

/** How a write moved a local branch. */
export function moveOf({ changes }: OperationRecord, branch: string) {
  return ofKind(changes, 'ref').find(({ name }) => name === `refs/heads/${branch}`)
}
