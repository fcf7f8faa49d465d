import { GatewayError } from '../../errors.js'
import { findObject } from '../../git/caches/resolver.js'
import { trackingPrefix } from '../../git/fetch.js'
import { readReflogs } from '../../git/files/reflog.js'
import { lookAtRemote } from '../../git/ls-remote.js'
import { isAncestor } from '../../git/merge.js'
import { shortName } from '../../git/refs.js'
import { openRemote } from '../../git/remote.js'
import { anyReaches } from '../../git/rev-list.js'
import { ofKind } from '../../journal/changes.js'
import { readOperations } from '../../journal/operation-log.js'
import type { WriteContext } from '../context.js'
import { remoteDefaultRef } from './defaults.js'

const REFLOG_ENTRIES = 2000

export interface PushedBranch {
  remote: string
  /** The local ref, and the remote's. */
  source: string
  ref: string
  /** Undefined for a deletion. */
  commit: string | undefined
}

export interface Lease {
  /** What the remote has now. */
  tip: string | undefined
  /** Whether the push takes commits away from it. */
  drops: boolean
}

/** Asks the remote for its branch's tip, and refuses unless the caller may throw that away. */
export async function takeLease(context: WriteContext, push: PushedBranch): Promise<Lease> {
  const { repo } = context
  const { remote, ref, commit } = push
  const { tip, defaultRef } = await lookAtRemote(repo, await openRemote(repo, remote, 'fetch'), ref)
  const shown = `'${shortName(ref)}' on ${remote}`
  if (!tip && !commit) throw new GatewayError('not_found', `There is no branch ${shown}.`)
  const isKnown = tip !== undefined && (await findObject(repo, tip)) !== undefined
  if (!tip || (commit && isKnown && (await isAncestor(repo, tip, commit)))) return { tip, drops: false }
  const isDefault = defaultRef
    ? ref === defaultRef
    : (await remoteDefaultRef(repo, remote)) === trackingPrefix(remote) + shortName(ref)
  if (isDefault)
    throw new GatewayError('ref_not_allowed', `${shown} is its default branch, which is never replaced or deleted.`)
  if (isKnown && (await isOwnTip(context, push, tip))) return { tip, drops: true }
  throw new GatewayError(
    'would_lose_work',
    `${shown} is at ${tip}, which you did not push and which was never part of this local branch. It holds someone else's work.`,
    commit ? 'catch-up' : undefined,
  )
}

/** Having fetched a tip is not enough, since fetches also happen on a schedule. */
export async function isOwnTip(
  { repo, caller }: WriteContext,
  { remote, source, ref }: PushedBranch,
  tip: string,
): Promise<boolean> {
  const earlier = (await findObject(repo, source))
    ? [source, ...(await readReflogs(repo, [source], REFLOG_ENTRIES)).map(({ id }) => id)]
    : []
  if (await anyReaches(repo, earlier, tip)) return true
  // A deleted branch has no reflog, and a bare repository keeps none.
  const logged: string[] = []
  for (const { principal, sent, changes } of readOperations(repo)) {
    if (principal !== caller.principal) continue
    if (sent?.remote === remote && sent.ref === ref && sent.after === tip) return true
    for (const move of ofKind(changes, 'ref')) if (move.name === source && move.before) logged.push(move.before)
  }
  return anyReaches(repo, logged, tip)
}
