import { createHash } from 'node:crypto'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Repository } from '../../git/repository/repository.js'
import {
  type Approval,
  type ApprovalState,
  advanceApproval,
  readApproval,
  readApprovals,
  stateOf,
} from '../../journal/approvals.js'
import { MERGES, TRANSFERS } from '../../journal/locks.js'
import { noteUnsent, planApproved } from '../../operations/remotes/carry-out.js'
import { describeRequest, describeState } from '../../outgoing/approval-text.js'
import type { ToolContext } from '../../tools/context.js'
import { defineJob } from '../../tools/job.js'
import { optionalCount, optionalFlag, optionalText, RepoPath, text } from '../../tools/schemas.js'
import { labelOf } from '../../writes/ownership.js'
import { defineAction } from './define.js'
import { plainFailure } from './failures.js'
import { fromEach, nameOf, RepositoryFilter } from './shared.js'

const OPEN: ApprovalState[] = ['pending', 'approved', 'sending']
export const Id = text("The approval's id")

export type ApprovalView = ReturnType<typeof viewOf>

export function viewOf(repo: Repository, approval: Approval) {
  const { id, requester, decision, action, remote, ref, commit, tip, pull, reasons, requested, expires } = approval
  const { problem, detail } = approval.problem === undefined ? {} : plainFailure(approval.problem)
  return {
    id,
    repository: nameOf(repo),
    status: stateOf(approval),
    summary: describeRequest(approval),
    state: describeState({ ...approval, problem }),
    principal: requester.principal,
    session: requester.session && labelOf(requester),
    token_id: requester.tokenId,
    groups: requester.groups,
    tool: approval.tool,
    ...{ action, remote, ref, commit, remote_tip: tip, pull_request: pull, reasons, requested, expires },
    decided_by: decision?.by,
    decided: decision?.time,
    reason: decision?.reason,
    problem,
    detail,
    successor: approval.successor,
    along: approval.along,
    binding: bindingOf(approval),
  }
}

/** Stands for all that a person consents to. */
function bindingOf({ id, requester, action, remote, ref, commit, tip, pull }: Approval): string {
  const bound = [id, requester.principal, action, remote, ref, commit, tip, pull?.number, pull?.method]
  return createHash('sha256').update(JSON.stringify(bound)).digest('hex').slice(0, 32)
}

export function requireApproval(repo: Repository, id: string): Approval {
  const approval = readApproval(repo, id)
  if (approval) return approval
  throw new GatewayError('not_found', `There is no approval '${id}' in ${nameOf(repo)}.`)
}

/** List the approvals that are open, and then the latest of the others. */
export const listApprovals = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({
    repository: RepositoryFilter,
    id: Type.Optional(Id),
    max_past: optionalCount('How many of the others', 1e6),
  }),
  async run({ repository, id, max_past = 0 }, context) {
    const found = await fromEach(context, { only: repository, folder: 'mcp-gateway/approvals' }, (repo) =>
      (id === undefined ? readApprovals(repo) : [readApproval(repo, id) ?? []].flat()).map((one) => viewOf(repo, one)),
    )
    const all = found.sort((a, b) => (b.decided ?? b.requested).localeCompare(a.decided ?? a.requested))
    const past = all.filter(({ status }) => !OPEN.includes(status))
    return {
      open: all.filter(({ status }) => OPEN.includes(status)),
      past: past.slice(0, max_past),
      past_count: past.length,
    }
  },
})

/** Approve or reject a request. This sends nothing. */
export const decideApproval = defineAction({
  effect: 'request',
  oversight: 'approve',
  input: Type.Object({
    repo_path: RepoPath,
    id: Id,
    approve: optionalFlag('Without it, the request is rejected'),
    reason: Type.Optional(Type.String({ maxLength: 2000 })),
    binding: optionalText('From the page that the person saw'),
  }),
  async run({ id, approve, reason, binding }, context) {
    const { repo, caller } = context
    const request = requireApproval(repo, id)
    if (approve) requireApprovable(request, context, binding)
    else if (!reason?.trim()) throw new GatewayError('invalid_value', 'Give a reason, so that the agent can act on it.')
    const decision = { by: caller.principal, time: new Date().toISOString(), reason: reason && context.redact(reason) }
    const status = approve ? 'approved' : 'rejected'
    const { approval, isChanged } = await advanceApproval(repo, id, ['pending'], { status, decision })
    context.onApproval(approval)
    // An approver may try again when the sending was broken off.
    const isRetry = approve && OPEN.includes(stateOf(approval)) && approval.decision?.by === caller.principal
    if (isChanged || isRetry) return describeState(approval)
    throw new GatewayError('wrong_state', `It can no longer be decided. ${describeState(approval)}`)
  },
})

function requireApprovable(request: Approval, { caller }: ToolContext, binding: string | undefined): void {
  if (request.requester.principal === caller.principal)
    throw new GatewayError('not_owner', 'Nobody approves their own request. Ask another approver.')
  if (binding !== undefined && binding !== bindingOf(request))
    throw new GatewayError('not_confirmed', 'This is not the request that you were shown. Look at it again.')
}

/** Give up an approved request whose requester may no longer make it. */
export const closeApproval = defineAction({
  effect: 'request',
  oversight: 'admin',
  input: Type.Object({ repo_path: RepoPath, id: Id, problem: Type.String() }),
  async run({ id, problem }, { repo, onApproval }) {
    requireApproval(repo, id)
    const { approval } = await advanceApproval(repo, id, ['approved'], { status: 'failed', problem })
    onApproval(approval)
    return describeState(approval)
  },
})

/** Send what was approved. It runs as a call of the requester's, with the rights that the request needed. */
export const sendApproval = defineJob({
  effect: 'request',
  async run({ id }: { id: string }, context) {
    const { repo, settings, caller } = context
    const { requester, pull } = requireApproval(repo, id)
    if (requester.principal !== caller.principal)
      throw new GatewayError('not_found', `${caller.principal} has no approval '${id}'.`)
    try {
      await context.transfer(
        () => planApproved(context, requireApproval(repo, id), settings.forge),
        pull ? MERGES : TRANSFERS,
      )
      return 'Done.'
    } catch (error) {
      if (error instanceof GatewayError) await noteUnsent(repo, id, error)
      throw error
    } finally {
      context.onApproval(requireApproval(repo, id))
    }
  },
})
