import { GatewayError } from '../../errors.js'
import { configuredUpstream } from '../../git/branch.js'
import { trackingPrefix } from '../../git/fetch.js'
import { isTrue } from '../../git/files/config.js'
import { countCommits } from '../../git/log.js'
import { isAncestor } from '../../git/merge.js'
import { pushRef } from '../../git/push.js'
import { branchRef, currentBranch, findBranch, listRefs, requireRefName, shortName } from '../../git/refs.js'
import { openRemote, remoteNames } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit } from '../../git/revisions.js'
import { unpushedSubmodules } from '../../git/submodule-pointers.js'
import type { Approval } from '../../journal/approvals.js'
import type { Change } from '../../journal/changes.js'
import { keepAlive } from '../../journal/keep.js'
import { readRef } from '../../journal/present.js'
import { applyChanges } from '../../journal/steps.js'
import { listSome } from '../../output/text.js'
import { type RemoteState, withDecision } from '../../writes/approval.js'
import { checkPush, checkTag } from '../../writes/checks.js'
import { requirePermission } from '../../writes/permission.js'
import type { Plan } from '../../writes/plan.js'
import { upstreamChange } from '../committing/branch.js'
import type { WriteContext } from '../context.js'
import { requireNothingJustPurged } from '../managed/just-purged.js'
import { ORIGIN, requireNothingPurged } from '../managed/purged.js'
import { pushRemoteOf } from './defaults.js'
import type { Lease, PushedBranch } from './lease.js'
import { isOwnTip, takeLease } from './lease.js'
import { inspectForPush } from './remote-state.js'

export interface PushRequest {
  remote?: string | undefined
  branch?: string | undefined
  tag?: string | undefined
  /** Replace the remote's branch, or delete it, if its tip is the caller's own. */
  mode: 'add' | 'replace' | 'delete'
}

export interface Pushed {
  remote: string
  /** The branch's or tag's name there. */
  name: string
  /** How many commits it gained. */
  commits: number
  /** The tip that was replaced or deleted. */
  dropped: string | undefined
  /** Git's own account; empty when there was nothing to send. */
  report: string
}

/** Sends one branch or one new tag, or deletes one branch. */
export async function planPush(context: WriteContext, request: PushRequest): Promise<Plan<Pushed>> {
  const { repo } = context
  const { tag, mode } = request
  const branch = request.branch ?? (await currentBranch(repo))
  const name = request.remote ?? (await pushRemoteOf(repo, branch))
  const pushable =
    tag === undefined ? await branchToPush(repo, name, branch, mode) : await tagToPush(repo, tag, request)
  return planSending(context, name, pushable, mode)
}

/** Sends the commit that was approved, wherever its branch is now. */
export function planApprovedPush(context: WriteContext, approval: Approval): Promise<Plan<Pushed>> {
  const { remote, ref, source = ref, commit: id, action } = approval
  return planSending(context, remote, { source, ref, id }, action === 'replace' || action === 'delete' ? action : 'add')
}

async function planSending(
  context: WriteContext,
  name: string,
  { source, ref, id }: Pushable,
  mode: PushRequest['mode'],
): Promise<Plan<Pushed>> {
  const { repo, caller } = context
  const isBranch = ref.startsWith('refs/heads/')
  const remote = await openRemote(repo, name, 'push')
  // A folder is a repository of this gateway too, with patterns and owners of its own.
  for (const folder of remote.folders) await requirePermission(folder, { refs: [ref] }, caller)
  const tracking = isBranch ? trackingPrefix(name) + shortName(ref) : undefined
  const commit = id && (await findCommit(repo, id))
  const push = { remote: name, source, ref, commit: commit ?? undefined }
  const request = { remote: name, source, ref, commit: id }
  let lease: Lease | undefined
  let inspected: RemoteState | undefined
  return {
    outgoing: {
      ...request,
      async inspect() {
        inspected = await inspectForPush(repo, { remote: name, ref, id }, lease).catch(async (error) => {
          throw await explainRejection(error, context, push, tracking ? await readRef(repo, tracking) : null)
        })
        return inspected
      },
    },
    changes: {
      refs: [tracking ?? ref, ...(mode === 'add' ? [] : [source])],
      pushes: isBranch ? [shortName(ref)] : [],
    },
    async prepare() {
      if (commit) await requireNothingPurged(repo, commit)
      if (commit) await checkPush(repo, context, commit, name)
      if (commit) await checkSubmodules(repo, [commit, '--not', `--remotes=${name}`])
      if (id && id !== commit) await checkTag(repo, context, id)
      if (commit && name === ORIGIN) await requireNothingJustPurged(repo, commit)
      if (mode === 'add') return
      lease = await takeLease(context, push).catch((error) => {
        throw withDecision(repo, caller, request, error)
      })
    },
    async apply(operation) {
      const known = tracking ? operation.ref(tracking) : null
      const isForward = commit && known && !lease?.drops && (await isAncestor(repo, known, commit))
      const commits = commit
        ? await countCommits(repo, { revisions: [commit, '--not', isForward ? known : `--remotes=${name}`] })
        : 0
      const dropped = lease?.drops ? lease.tip : undefined
      if (dropped) await keepAlive(repo, operation.record.id, [dropped], { evenIfReachable: true })
      const expected = inspected ? (inspected.tip ?? '') : dropped
      const text = await pushRef(repo, remote, { id, ref, expected }).catch(async (error) => {
        throw await explainRejection(error, context, push, known)
      })
      operation.record.sent = {
        remote: name,
        ref,
        before: inspected ? inspected.tip : (lease?.tip ?? known),
        after: id,
      }
      const changes: Change[] = []
      if (tracking && (await readRef(repo, tracking)) === id)
        await operation.claim([{ kind: 'ref', name: tracking, before: known, after: id }])
      if (tracking && id && !configuredUpstream(repo, shortName(source)) && (await readRef(repo, source))) {
        changes.push(await upstreamChange(repo, shortName(source), name, ref))
        if (name !== ORIGIN && remoteNames(repo).includes(ORIGIN))
          repo.context.note(
            `The branch now tracks ${name}, so a fetch on it goes there. Pass remote "${ORIGIN}" to fetch from ${ORIGIN}.`,
          )
      }
      await applyChanges(operation, changes, 'push').catch((error) => {
        // The push has happened, and must not be tried again for this.
        if (!(error instanceof GatewayError)) throw error
        repo.context.note(`The upstream was not set: ${error.message}`)
      })
      return { remote: name, name: shortName(ref), commits, dropped, report: text }
    },
  }
}

/** Whoever fetched the push could not check these submodules out. Git refuses only if it is configured to look. */
async function checkSubmodules(repo: Repository, revisions: string[]): Promise<void> {
  const unpushed = await unpushedSubmodules(repo, revisions)
  if (unpushed.length === 0) return
  const text = `These submodules are recorded at commits that none of their remotes has: ${listSome(unpushed)}. Name each as the repository, and push it.`
  const setting = repo.config.get('push.recursesubmodules') ?? repo.config.get('submodule.recurse')
  if (isTrue(setting) || /^(check|on-demand|only)$/.test(setting ?? '')) throw new GatewayError('wrong_state', text)
  repo.context.note(text)
}

interface Pushable {
  /** The local ref, and the remote's. */
  source: string
  ref: string
  /** Null to delete. */
  id: string | null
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
  if (mode === 'delete') return { source, ref: source, id: null }
  const id = await findBranch(repo, branch)
  if (!id) throw new GatewayError('not_found', `branch not found: ${branch}`)
  if (repo.config.get(`remote.${remote}.push`))
    repo.context.note(
      `The refspecs in remote.${remote}.push were not used: the gateway pushes one branch, under its own name.`,
    )
  const upstream = configuredUpstream(repo, branch)
  const followsUpstream =
    /^(upstream|tracking)$/.test(repo.config.get('push.default') ?? '') && upstream?.remote === remote
  if (!followsUpstream) return { source, ref: source, id }
  requireRefName('upstream', shortName(upstream.ref))
  return { source, ref: branchRef(shortName(upstream.ref)), id }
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
  return { source: found.name, ref: found.name, id: found.id }
}

/** Git's own advice is to pull, which is wrong for a branch that was rewritten on purpose. */
async function explainRejection(
  error: unknown,
  context: WriteContext,
  push: PushedBranch,
  known: string | null,
): Promise<unknown> {
  if (!(error instanceof GatewayError) || !/\((non-fast-forward|fetch first|stale info)\)/.test(error.message))
    return error
  const isRewritten =
    error.message.includes('(non-fast-forward)') && known !== null && (await isOwnTip(context, push, known))
  const cause = isRewritten
    ? 'The branch was rewritten after it was pushed.'
    : "The remote's branch has commits that this one lacks."
  return new GatewayError(error.code, `${error.message}\n${cause}`, isRewritten ? 'lease' : 'catch-up')
}
