import { listCommitIds } from '../../../git/log.js'
import { countChanges, totalLines } from '../../../git/numstat.js'
import type { Repository } from '../../../git/repository/repository.js'
import { emptyTree } from '../../../git/revisions.js'
import { ofKind } from '../../../journal/changes.js'
import { mergedTips } from '../../../operations/reading/merged.js'
import type { ToolContext } from '../../../tools/context.js'
import { nameOf } from '../shared.js'
import { eventsOf, type Task } from './events.js'
import { refreshPulls } from './pulls.js'
import { type Span, spanOf, trunkOf } from './span.js'

const IDLE_DAYS = 14

type State = 'in progress' | 'waiting for approval' | 'pushed' | 'in review' | 'merged' | 'abandoned'

export type TaskView = Awaited<ReturnType<typeof viewOf>>

export interface Standing {
  task: Task
  span: Span
  /** Newest first. */
  commits: string[]
  view: TaskView
}

/** How these tasks of one repository stand now. */
export async function standingsOf(context: ToolContext, repo: Repository, tasks: Task[]): Promise<Standing[]> {
  await refreshPulls(context, repo, tasks)
  const trunk = await trunkOf(repo)
  const spans: [Task, Span][] = []
  for (const task of tasks) spans.push([task, await spanOf(task, trunk)])
  const mayBeMerged = ([{ branch }, { tip, base }]: [Task, Span]): boolean => tip !== base && branch !== trunk?.name
  const tips = spans.filter(mayBeMerged).flatMap(([, { tip }]) => tip ?? [])
  const merged = trunk ? await mergedTips(repo, tips, trunk.id) : new Map()
  const standings: Standing[] = []
  for (const [task, span] of spans) {
    const { tip, base } = span
    const revisions = tip && base && tip !== base && [tip, ...(base === emptyTree(repo) ? [] : [`^${base}`])]
    const commits = revisions ? await listCommitIds(repo, { revisions: ['--topo-order', ...revisions] }) : []
    const isDefault = task.branch === trunk?.name
    const state = stateOf(task, span, mayBeMerged([task, span]) && merged.has(tip), isDefault)
    standings.push({
      task,
      span,
      commits,
      view: await viewOf(task, span, commits, { ...state, is_default: isDefault }),
    })
  }
  return standings
}

async function viewOf(
  task: Task,
  { tip, base, waiting }: Span,
  commits: string[],
  state: { state: State; remark?: string | undefined; is_default: boolean },
) {
  const { repo, branch, principals, started, updated } = task
  const changes = tip && base && commits.length > 0 ? await countChanges(repo, { revisions: [base, tip] }) : []
  return {
    repository: nameOf(repo),
    branch,
    principals,
    started,
    updated,
    ...state,
    size: commits.length > 0 ? { commits: commits.length, files: changes.length, ...totalLines(changes) } : undefined,
    approval: waiting?.id,
    pull_request: latestPull(task),
  }
}

function latestPull(task: Task) {
  const pulls = eventsOf(task, 'pull').map(({ pull }) => pull)
  return pulls.findLast(({ state }) => state === 'open') ?? pulls.at(-1)
}

function stateOf(
  task: Task,
  { local, remote, waiting, tip }: Span,
  isInTrunk: boolean,
  isDefault: boolean,
): { state: State; remark?: string | undefined } {
  const pull = latestPull(task)
  const isGone = !local && !remote
  const last = task.events.at(-1)
  const remark =
    last?.kind === 'refusal' ? `Its last push was refused by the rule ${last.refusal.rule}.` : rejection(task)
  const lastWork = task.events.findLast(
    (event) => event.kind === 'push' || (event.kind === 'write' && ofKind(event.record.changes, 'file').length > 0),
  )
  const isMergedOnHost =
    (pull?.state === 'merged' && (isGone || pull.head === tip)) ||
    eventsOf(task, 'merge').some(({ record }) => record.merged?.head === tip)
  if (waiting) return { state: 'waiting for approval' }
  if (isInTrunk || isMergedOnHost) return { state: 'merged' }
  if (pull?.state === 'open') return { state: 'in review', remark }
  if (pull?.state === 'closed' && pull.head === tip)
    return { state: 'abandoned', remark: 'Its pull request was closed.' }
  if (isGone && task.events.some(({ kind }) => kind === 'write' || kind === 'push'))
    return { state: 'abandoned', remark: 'Its branch was deleted.' }
  if (!remote && lastWork?.kind === 'push' && tip === (lastWork.sent.after ?? lastWork.sent.before))
    return { state: 'abandoned', remark: 'Its branch was deleted on the remote.' }
  if (!isDefault && Date.now() - Date.parse(task.updated) > IDLE_DAYS * 86_400_000)
    return { state: 'abandoned', remark: `Nothing has happened for ${IDLE_DAYS} days.` }
  const isPushed = lastWork?.kind === 'push' && (isDefault ? tip === lastWork.sent.after : tip === remote)
  return { state: isPushed ? 'pushed' : 'in progress', remark }
}

function rejection({ events }: Task): string | undefined {
  const last = events.at(-1)
  const approval = last?.kind === 'approval' ? last.approval : undefined
  return approval?.status === 'rejected' ? `${approval.decision?.by} rejected its last request.` : undefined
}
