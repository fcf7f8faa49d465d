import { GatewayError } from '../../errors.js'
import { configuredUpstream } from '../../git/branch.js'
import { branchRef, currentBranch, findBranch, listRefs, requireRefName, shortName } from '../../git/refs.js'
import { remoteNames } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit } from '../../git/revisions.js'
import type { Approval } from '../../journal/approvals.js'
import type { Operation } from '../../journal/operation.js'
import { readRef } from '../../journal/present.js'
import { applyChanges } from '../../journal/steps.js'
import type { Wanted } from '../../outgoing/brought.js'
import type { GateContext } from '../../outgoing/context.js'
import type { Fate } from '../../outgoing/gate.js'
import { planSending } from '../../outgoing/send.js'
import type { Plan } from '../../writes/plan.js'
import { upstreamChange } from '../committing/branch.js'
import { ORIGIN } from '../managed/purged.js'
import { pushRemoteOf } from './defaults.js'

export interface PushRequest {
  remote?: string | undefined
  branch?: string | undefined
  tag?: string | undefined
  /** Replace the remote's branch, or delete it, if no work of another's is lost. */
  mode: 'add' | 'replace' | 'delete'
}

export interface Pushed {
  remote: string
  /** Where that is. */
  urls: string[]
  /** A refusal is thrown. */
  fate: Exclude<Fate, { kind: 'refused' }>
  /** What the remote's hooks printed. */
  messages: string[]
}

type Pushable = Pick<Wanted, 'source' | 'ref' | 'after'>

/** Sends one branch or one new tag, or deletes one branch. */
export async function planPush(context: GateContext, request: PushRequest): Promise<Plan<Pushed>> {
  const { repo } = context
  const { tag, mode } = request
  const branch = request.branch ?? (await currentBranch(repo))
  const name = request.remote ?? (await pushRemoteOf(repo, branch))
  const pushable =
    tag === undefined ? await branchToPush(repo, name, branch, mode) : await tagToPush(repo, tag, request)
  return planFor(context, name, [{ ...pushable, force: mode !== 'add' }])
}

/** Sends the commit that was approved, wherever its branch is now. */
export function planApprovedPush(context: GateContext, approval: Approval): Promise<Plan<Pushed>> {
  const { remote, source, along = [] } = approval
  const wanted = [approval, ...along].map(({ ref, commit, tip }) => ({
    ref,
    after: commit,
    expected: tip,
    force: true,
    source,
  }))
  return planFor(context, remote, wanted, approval)
}

async function planFor(
  context: GateContext,
  remote: string,
  wanted: Wanted[],
  resumed?: Approval,
): Promise<Plan<Pushed>> {
  const plan = await planSending(context, remote, { wanted, atomic: true }, resumed)
  return {
    ...plan,
    async apply(operation) {
      const { fates, messages, urls } = await plan.apply(operation)
      const fate = fates[0] as Pushed['fate']
      await setUpstream(operation, remote, fate.update)
      return { remote, urls, fate, messages }
    },
  }
}

async function setUpstream(operation: Operation, remote: string, { source, ref, after }: Wanted): Promise<void> {
  const { repo } = operation
  if (!source?.startsWith('refs/heads/') || !after) return
  if (configuredUpstream(repo, shortName(source)) || !(await readRef(repo, source))) return
  if (remote !== ORIGIN && remoteNames(repo).includes(ORIGIN))
    repo.context.note(
      `The branch now tracks ${remote}, so a fetch on it goes there. Pass remote "${ORIGIN}" to fetch from ${ORIGIN}.`,
    )
  await applyChanges(operation, [await upstreamChange(repo, shortName(source), remote, ref)], 'push').catch((error) => {
    // The push has happened, and must not be tried again for this.
    if (!(error instanceof GatewayError)) throw error
    repo.context.note(`The upstream was not set: ${error.message}`)
  })
}

async function branchToPush(
  repo: Repository,
  remote: string,
  branch: string | undefined,
  mode: PushRequest['mode'],
): Promise<Pushable> {
  if (branch === undefined) throw new GatewayError('wrong_state', 'HEAD is detached. Say which branch to push.')
  requireRefName('branch', branch)
  const source = branchRef(branch)
  if (mode === 'delete') return { source, ref: source, after: null }
  const id = await findBranch(repo, branch)
  if (!id) throw new GatewayError('not_found', `branch not found: ${branch}`)
  if (repo.config.get(`remote.${remote}.push`))
    repo.context.note(
      `The refspecs in remote.${remote}.push were not used: the gateway pushes one branch, under its own name.`,
    )
  const upstream = configuredUpstream(repo, branch)
  const followsUpstream =
    /^(upstream|tracking)$/.test(repo.config.get('push.default') ?? '') && upstream?.remote === remote
  if (!followsUpstream) return { source, ref: source, after: id }
  requireRefName('upstream', shortName(upstream.ref))
  return { source, ref: branchRef(shortName(upstream.ref)), after: id }
}

async function tagToPush(repo: Repository, tag: string, { branch, mode }: PushRequest): Promise<Pushable> {
  if (branch !== undefined || mode !== 'add')
    throw new GatewayError(
      'invalid_value',
      'A tag is pushed by itself, without a branch, and is never replaced or deleted.',
    )
  requireRefName('tag', tag)
  const [found] = await listRefs(repo, [`refs/tags/${tag}`])
  if (!found || !(await findCommit(repo, found.id)))
    throw new GatewayError('not_found', `tag not found: no tag '${tag}' names a commit.`)
  return { source: found.name, ref: found.name, after: found.id }
}
