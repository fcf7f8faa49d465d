import type { ErrorCode, GatewayError } from '../../errors.js'
import type { ForgeSettings } from '../../forge/settings.js'
import { listPushTargets } from '../../git/ls-remote.js'
import { openRemote } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { type Approval, advanceApproval, stateOf } from '../../journal/approvals.js'
import { describeState } from '../../outgoing/approval-text.js'
import type { GateContext } from '../../outgoing/context.js'
import { nothingToDo, type Plan } from '../../writes/plan.js'
import { getPullRequest, getSettled } from '../pull-requests/find.js'
import { openHosted } from '../pull-requests/hosted.js'
import { planMerge } from '../pull-requests/merge.js'
import { planApprovedPush } from './push.js'

/** After these, the same request may well succeed later. */
const PASSING: ErrorCode[] = [
  'approval_pending',
  'busy',
  'timeout',
  'stalled',
  'cancelled',
  'io_failed',
  'git_failed',
  'forge_unavailable',
  'forge_rate_limited',
  'forge_bad_reply',
]

/** Plans exactly what was approved. Under its lock, `sending` is what a failure or a crash left. */
export async function planApproved(
  context: GateContext,
  approval: Approval,
  forge: ForgeSettings | undefined,
): Promise<Plan<unknown>> {
  const { repo } = context
  if (approval.status === 'sending') {
    const outcome: Partial<Approval> = (await hasArrived(repo, approval, forge))
      ? { status: 'sent', problem: undefined }
      : {
          status: 'failed',
          problem: `${approval.problem ?? 'The sending was broken off.'}\nThe remote is not at this commit.`,
        }
    await advanceApproval(repo, approval.id, ['sending'], outcome)
  }
  if (stateOf(approval) !== 'approved') return nothingToDo(describeState(approval))
  if (!approval.pull) return planApprovedPush(context, approval)
  const hosted = await openHosted(repo, forge)
  const pull = await getSettled(hosted, approval.pull.number)
  return planMerge(context, hosted, pull, {
    head: approval.commit ?? '',
    method: approval.pull.method,
    resumed: approval,
  })
}

async function hasArrived(repo: Repository, approval: Approval, forge: ForgeSettings | undefined): Promise<boolean> {
  const { pull, remote, ref, commit } = approval
  if (!pull) {
    const targets = await listPushTargets(repo, await openRemote(repo, remote, 'push'))
    return targets.every(({ refs }) => (refs.get(ref) ?? null) === commit)
  }
  const { state, head } = await getPullRequest(await openHosted(repo, forge), pull.number)
  return state === 'merged' && head === commit
}

/** Notes a failure that came before anything was sent. Unless its cause may pass, it ends the approval. */
export async function noteUnsent(repo: Repository, id: string, { code, message }: GatewayError): Promise<void> {
  const problem = code === 'approval_pending' ? 'Its push is atomic, and another of its refs still waits.' : message
  await advanceApproval(repo, id, ['approved'], { problem, ...(!PASSING.includes(code) && { status: 'failed' }) })
}
