import { GatewayError } from '../../errors.js'
import { HostError } from '../../forge/failures.js'
import type { Merge, MergeMethod, PullRequest, Readiness } from '../../forge/forge.js'
import { listCommits } from '../../git/log.js'
import { branchRef } from '../../git/refs.js'
import type { Approval } from '../../journal/approvals.js'
import { guardsBranch } from '../../outgoing/approval-rules.js'
import { underApprovals } from '../../outgoing/approved.js'
import { broughtByMerge } from '../../outgoing/brought.js'
import type { GateContext } from '../../outgoing/context.js'
import { judge, type Verdict } from '../../outgoing/gate.js'
import { PushRefused } from '../../outgoing/send.js'
import { requireBranch } from '../../writes/permission.js'
import type { Plan } from '../../writes/plan.js'
import { coAuthorTrailers } from '../committing/co-authors.js'
import { requireCommits } from './commits.js'
import { getPullRequest } from './find.js'
import type { Hosted } from './hosted.js'

export interface MergeResult {
  /** It has joined a merge queue or train, and the base has not moved yet. */
  isQueued: boolean
  /** The commit that the base moved to, if the host says. */
  commit: string | undefined
}

/** Whether an open pull request can merge now. */
export async function readinessOf({ forge }: Hosted, pull: PullRequest): Promise<Readiness> {
  const { obstacles, ...rest } = await forge.readiness(pull)
  return { ...rest, obstacles: [...(pull.isDraft ? ['it is a draft'] : []), ...obstacles] }
}

export async function planMerge(
  context: GateContext,
  hosted: Hosted,
  pull: PullRequest,
  { head: expectedHead, method, resumed }: { head: string; method: MergeMethod | undefined; resumed?: Approval },
): Promise<Plan<MergeResult>> {
  await requireMergeable(hosted, pull, expectedHead)
  const { repo, forge, remote } = hosted
  const { number, title, url, base, head } = pull
  const ref = branchRef(base)
  const onHost = await forge.prepareMerge(pull, method)
  const tip = await forge.branchTip(base)
  if (!tip) throw refused(pull, 'its base is gone')
  let cleared: Verdict & { kind: 'cleared' }
  return {
    changes: { pushes: [base] },
    async prepare() {
      if (resumed && resumed.ref !== ref) throw new GatewayError('wrong_state', `#${number} has another base now.`)
      const rules = repo.settings.approval
      // Only a person's view needs the commits here.
      const isFetched = Boolean(rules?.paths) || guardsBranch(rules, ref)
      const { defaultBranch } = await forge.project()
      const tips = new Map(isFetched ? [[base, tip]] : [])
      const trunk = isFetched && base !== defaultBranch && (await forge.branchTip(defaultBranch))
      if (trunk) tips.set(defaultBranch, trunk)
      if (isFetched) await requireCommits(hosted, pull, tips)
      const merge = { ref, before: tip, after: head, expected: resumed?.tip, pull: { number, title, url, method } }
      const host = { defaultRef: branchRef(defaultBranch), tips: [...tips.values()] }
      const [verdict] = (await judge(await broughtByMerge(repo, remote, merge, host), context, resumed)) as [Verdict]
      if (verdict.kind !== 'cleared') throw new PushRefused({ fates: [verdict], messages: [] })
      cleared = verdict
    },
    async apply(operation) {
      const result = await underApprovals(context, [cleared], operation, () => sendMerge(hosted, pull, onHost, tip))
      if (result.isQueued) operation.record.pushes = []
      else operation.record.merged = { number, head, remote, ref, before: tip, after: result.commit ?? null }
      return result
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
  const { obstacles } = await readinessOf(hosted, pull)
  if (obstacles.length > 0) throw refused(pull, obstacles.join('; '))
}

/** Has the host merge exactly `pull.head`. The lock of merges must be held, which a change of base takes too. */
async function sendMerge(hosted: Hosted, pull: PullRequest, merge: Merge, tip: string): Promise<MergeResult> {
  const trailers = merge.method === 'squash' && !merge.isQueued ? await creditsOf(hosted, pull, tip) : []
  if ((await getPullRequest(hosted, pull.number)).base !== pull.base)
    throw new GatewayError(
      'forge_refused',
      `Nothing was merged: #${pull.number} has just got another base.`,
      'read-pull-request',
    )
  await merge.send(trailers).catch((error) => {
    throw error instanceof HostError && error.code === 'forge_refused'
      ? refused(pull, error.said || `it answered ${error.status}`)
      : error
  })
  // The host has taken the request, which must not look as if it had failed.
  const after = await hosted.forge.get(pull.number).catch(() => undefined)
  if (after?.state === 'merged') return { isQueued: false, commit: after.mergeCommit }
  if (!after || merge.isQueued) return { isQueued: merge.isQueued, commit: undefined }
  throw new GatewayError(
    'wrong_state',
    `The host took the request, but #${pull.number} is not merged yet.`,
    'read-pull-request',
  )
}

/** The host makes the account that opened a pull request the author of its squash, and a local user is that account. */
async function creditsOf(hosted: Hosted, pull: PullRequest, tip: string): Promise<string[]> {
  const { repo, forge } = hosted
  await requireCommits(hosted, pull, new Map([[pull.base, tip]]))
  const commits = await listCommits(repo, { revisions: ['--no-merges', '--reverse', pull.head, `^${tip}`] })
  const isOwn = repo.context.host.user && (await forge.roleIn(pull)) === 'author'
  return coAuthorTrailers(commits, isOwn ? repo.identity?.email : undefined)
}

function refused({ number, base }: PullRequest, reason: string): GatewayError {
  return new GatewayError(
    'forge_refused',
    `The host refuses to merge #${number} into ${base}: ${reason.replace(/\.$/, '')}.`,
  )
}
