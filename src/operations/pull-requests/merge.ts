import { GatewayError } from '../../errors.js'
import { HostError } from '../../forge/failures.js'
import type { MergeMethod, PullRequest } from '../../forge/forge.js'
import { existingObjects } from '../../git/caches/resolver.js'
import { fetchRemote } from '../../git/fetch.js'
import { branchRef } from '../../git/refs.js'
import { openRemote } from '../../git/remote.js'
import type { Approval } from '../../journal/approvals.js'
import { guardsBranch } from '../../outgoing/approval-rules.js'
import { broughtByMerge } from '../../outgoing/brought.js'
import type { GateContext } from '../../outgoing/context.js'
import { judge, type Verdict } from '../../outgoing/gate.js'
import { PushRefused, underApprovals } from '../../outgoing/send.js'
import { requireBranch } from '../../writes/permission.js'
import type { Plan } from '../../writes/plan.js'
import type { Hosted } from './hosted.js'

/** Why an open pull request cannot merge now. */
export async function obstaclesOf({ forge }: Hosted, pull: PullRequest): Promise<string[]> {
  return [...(pull.isDraft ? ['it is a draft'] : []), ...(await forge.obstacles(pull))]
}

/** The result is the commit that the base moved to, if the host says. */
export async function planMerge(
  context: GateContext,
  hosted: Hosted,
  pull: PullRequest,
  { head: expectedHead, method, resumed }: { head: string; method: MergeMethod | undefined; resumed?: Approval },
): Promise<Plan<string | undefined>> {
  await requireMergeable(hosted, pull, expectedHead)
  const { repo, forge, remote } = hosted
  const { number, title, url, base, head } = pull
  const ref = branchRef(base)
  const tip = (await forge.branchTip(base)) ?? null
  let cleared: Verdict & { kind: 'cleared' }
  return {
    changes: { pushes: [base] },
    async prepare() {
      if (resumed && resumed.ref !== ref) throw new GatewayError('wrong_state', `#${number} has another base now.`)
      const rules = repo.settings.approval
      // Only a person's view needs the commits here.
      const isFetched = Boolean(rules?.paths) || guardsBranch(rules, ref)
      if (isFetched) {
        const objectsOf = [forge.headRef(number), ref]
        await fetchRemote(repo, await openRemote(repo, remote, 'fetch'), { refspecs: [], objectsOf })
        if (!tip || (await existingObjects(repo, [head, tip])).size !== new Set([head, tip]).size)
          throw new GatewayError('wrong_state', `Nothing was merged: #${number} or its base has just moved. Retry.`)
      }
      const merge = { ref, before: tip, after: head, expected: resumed?.tip, pull: { number, title, url, method } }
      const [verdict] = (await judge(await broughtByMerge(repo, remote, merge, isFetched), context, resumed)) as [
        Verdict,
      ]
      if (verdict.kind !== 'cleared') throw new PushRefused({ fates: [verdict], messages: [] })
      cleared = verdict
    },
    async apply(operation) {
      const commit = await underApprovals(context, [cleared], operation, () => sendMerge(hosted, pull, method))
      operation.record.merged = { number, head, remote, ref, before: tip, after: commit ?? null }
      return commit
    },
  }
}

/** All that is checked before a merge. It sends nothing. */
async function requireMergeable(hosted: Hosted, pull: PullRequest, expectedHead: string): Promise<void> {
  const { number, base, head, state } = pull
  if (!/^[0-9a-f]{40}([0-9a-f]{24})?$/i.test(expectedHead))
    throw new GatewayError('invalid_value', "expected_head must be the head commit's full id.", 'read-pull-request')
  requireBranch(hosted.repo, base, `merge into the branch '${base}'`)
  if (state !== 'open') {
    const ending = pull.mergeCommit ? `, as ${pull.mergeCommit}` : ''
    throw new GatewayError('wrong_state', `Pull request #${number} is already ${state}${ending}.`)
  }
  if (head !== expectedHead.toLowerCase()) {
    throw new GatewayError(
      'wrong_state',
      `Nothing was merged: the head of #${number} is ${head}, not ${expectedHead}. Review what has changed.`,
      'read-pull-request',
    )
  }
  // An administrator's token gets past GitHub's protection without asking, so the host is not left to refuse.
  const obstacles = await obstaclesOf(hosted, pull)
  if (obstacles.length > 0) throw refused(pull, obstacles.join('; '))
}

/** Has the host merge exactly `pull.head`. Gives the commit that its base moved to, if the host says. */
async function sendMerge(
  { forge }: Hosted,
  pull: PullRequest,
  method: MergeMethod | undefined,
): Promise<string | undefined> {
  await forge.merge(pull, method).catch((error) => {
    throw error instanceof HostError && error.code === 'forge_refused'
      ? refused(pull, error.said || `it answered ${error.status}`)
      : error
  })
  // The merge has happened, and must not look as if it had failed.
  const after = await forge.get(pull.number).catch(() => undefined)
  if (!after || after.state === 'merged') return after?.mergeCommit
  throw new GatewayError(
    'wrong_state',
    `The host took the request, but #${pull.number} is not merged yet. It may be in a queue.`,
    'read-pull-request',
  )
}

function refused({ number, base }: PullRequest, reason: string): GatewayError {
  return new GatewayError(
    'forge_refused',
    `The host refuses to merge #${number} into ${base}: ${reason.replace(/\.$/, '')}.`,
  )
}
