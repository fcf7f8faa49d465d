import { GatewayError } from '../../errors.js'
import type { Commit } from '../../git/log.js'
import { listCommits } from '../../git/log.js'
import { isAncestor } from '../../git/merge.js'
import { headRef, shortName } from '../../git/refs.js'
import { remoteNames } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { resolveCommit } from '../../git/revisions.js'
import { defaultBranchOf, remoteDefaultRef } from '../remotes/defaults.js'
import { describeCommit } from './sequence.js'

export const MOST_REPLAYED = 1000

/** History that the remote's default branch has is everyone's. */
export async function requireUnpublished(repo: Repository, commit: string): Promise<void> {
  for (const ref of await remoteDefaults(repo)) {
    if (!(await isAncestor(repo, commit, await resolveCommit(repo, ref)))) continue
    throw new GatewayError(
      'wrong_state',
      `${await describeCommit(repo, commit)} is on ${shortName(ref)}, so it may not be rewritten. Add a new commit instead.`,
    )
  }
}

async function remoteDefaults(repo: Repository): Promise<string[]> {
  const refs = await Promise.all(remoteNames(repo).map((remote) => remoteDefaultRef(repo, remote)))
  return refs.filter((ref) => ref !== undefined)
}

/** The checked-out branch's commits that `onto`, or else the default branch, lacks. Oldest first, and without merges. */
export async function ownCommits(repo: Repository, head: string, onto?: string): Promise<Commit[]> {
  const local = (await defaultBranchOf(repo))?.ref
  const bases = onto
    ? [onto]
    : [...(await remoteDefaults(repo)), ...(local && local !== (await headRef(repo)) ? [local] : [])]
  if (bases.length === 0)
    throw new GatewayError(
      'invalid_value',
      "Nothing tells where this branch's own commits begin. Pass onto, such as HEAD~3.",
    )
  const excluded = await Promise.all(bases.map(async (base) => `^${await resolveCommit(repo, base)}`))
  return requireLinear(
    await listCommits(repo, { revisions: ['--topo-order', head, ...excluded], maxCount: MOST_REPLAYED + 1 }),
  )
}

/** The same commits, oldest first. */
export function requireLinear(newestFirst: Commit[]): Commit[] {
  if (newestFirst.length > MOST_REPLAYED)
    throw new GatewayError('too_large', `That would rewrite more than ${MOST_REPLAYED} commits.`)
  const merge = newestFirst.find(({ parents }) => parents.includes(' '))
  if (merge)
    throw new GatewayError(
      'wrong_state',
      `The merge ${merge.shortId} (${merge.subject}) cannot be rewritten. Rebase without steps first, which drops merges.`,
    )
  return newestFirst.toReversed()
}
