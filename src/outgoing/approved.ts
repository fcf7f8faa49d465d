import { GatewayError } from '../errors.js'
import { type Approval, advanceApproval } from '../journal/approvals.js'
import type { Operation } from '../journal/operation.js'
import { describeState } from './approval-text.js'
import type { Update } from './brought.js'
import type { GateContext } from './context.js'
import type { Verdict } from './gate.js'
import type { Refusal } from './refusal.js'

/** Sends under the approvals that the cleared refs have, which this uses up. */
export async function underApprovals<Result>(
  { repo, onApproval }: GateContext,
  cleared: (Verdict & { kind: 'cleared' })[],
  operation: Operation,
  send: () => Promise<Result>,
  refusalOf: (result: Result, update: Update) => Refusal | undefined = () => undefined,
): Promise<Result> {
  const approved = cleared.flatMap(({ update, approval }) => (approval ? { update, id: approval.id } : []))
  for (const { id } of approved) {
    const { approval, isChanged } = await advanceApproval(repo, id, ['approved'], { status: 'sending' })
    if (!isChanged) throw new GatewayError('wrong_state', describeState(approval))
    operation.record.approval ??= { id, approver: approval.decision?.by ?? '' }
  }
  const conclude = async (id: string, change: Partial<Approval>): Promise<void> => {
    const { approval } = await advanceApproval(repo, id, ['sending'], change)
    onApproval(approval)
    if (approval.status === 'sent') repo.context.note(describeState(approval))
  }
  const result = await send().catch(async (error) => {
    // After any failure but the host's refusal, only the remote can tell whether it arrived.
    const isRefusal = error?.code === 'forge_refused' || error?.code === 'forge_denied'
    for (const { id } of error instanceof GatewayError ? approved : [])
      await conclude(id, { problem: error.message, ...(isRefusal && { status: 'failed' }) })
    throw error
  })
  for (const { id, update } of approved) {
    const refusal = refusalOf(result, update)
    const status = !refusal ? 'sent' : refusal.code === 'unavailable' ? 'sending' : 'failed'
    await conclude(id, { status, problem: refusal?.text })
  }
  return result
}
