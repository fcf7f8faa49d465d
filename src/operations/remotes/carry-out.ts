import { type ErrorCode, GatewayError } from '../../errors.js'
import type { ForgeSettings } from '../../forge/settings.js'
import { lookAtRemote } from '../../git/ls-remote.js'
import { openRemote } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { type Approval, advanceApproval, readApproval, stateOf } from '../../journal/approvals.js'
import { describeState } from '../../writes/approval-text.js'
import { nothingToDo, type Plan } from '../../writes/plan.js'
import type { WriteContext } from '../context.js'
import { getPullRequest, getSettled } from '../pull-requests/find.js'
import { openHosted } from '../pull-requests/hosted.js'
import { planMerge } from '../pull-requests/merge.js'
import { planApprovedPush } from './push.js'

/** After these, the same request may well succeed later. */
const PASSING: ErrorCode[] = [
  ...(['busy', 'timeout', 'stalled', 'cancelled', 'io_failed', 'git_failed'] as const),
  ...(['forge_unavailable', 'forge_rate_limited', 'forge_bad_reply'] as const),
]

/** Plans exactly what was approved. Under its lock, `sending` is what a failure or a crash left. */
export async function planApproved(
  context: WriteContext,
  id: string,
  forge: ForgeSettings | undefined,
): Promise<Plan<unknown>> {
  const { repo, caller } = context
  const approval = readApproval(repo, id)
  if (approval?.requester.principal !== caller.principal)
    throw new GatewayError('not_found', `${caller.principal} has no approval '${id}'.`)
  if (approval.status === 'sending') {
    const outcome: Partial<Approval> = (await hasArrived(repo, approval, forge))
      ? { status: 'sent', problem: undefined }
      : {
          status: 'failed',
          problem: `${approval.problem ?? 'The sending was broken off.'}\nThe remote is not at this commit.`,
        }
    await advanceApproval(repo, id, ['sending'], outcome)
  }
  if (stateOf(approval) !== 'approved') return nothingToDo(describeState(approval))
  if (!approval.pull) return planApprovedPush(context, approval)
  const hosted = await openHosted(repo, forge)
  return planMerge(hosted, await getSettled(hosted, approval.pull.number), approval.commit ?? '', approval.pull.method)
}

async function hasArrived(repo: Repository, approval: Approval, forge: ForgeSettings | undefined): Promise<boolean> {
  const { pull, remote, ref, commit } = approval
  if (!pull) return ((await lookAtRemote(repo, await openRemote(repo, remote, 'fetch'), ref)).tip ?? null) === commit
  const { state, head } = await getPullRequest(await openHosted(repo, forge), pull.number)
  return state === 'merged' && head === commit
}

/** Notes a failure that came before anything was sent. Unless its cause may pass, it ends the approval. */
export async function noteUnsent(repo: Repository, id: string, { code, message }: GatewayError): Promise<void> {
  const mayPass = PASSING.includes(code) && !message.includes('[rejected]')
  await advanceApproval(repo, id, ['approved'], { problem: message, ...(!mayPass && { status: 'failed' }) })
}
