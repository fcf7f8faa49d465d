import { OvertakenError } from '../../errors.js'
import { checkout } from '../../git/checkout.js'
import { branchRef, currentBranch, findBranch, isValidRefName, shortName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit, requirePlain, resolveCommit } from '../../git/revisions.js'
import type { Change } from '../../journal/changes.js'
import { SYMBOLIC } from '../../journal/changes.js'
import { runInScratchTree } from '../../journal/scratch-tree.js'
import type { Plan } from '../../writes/plan.js'
import { filesToReach } from './affected-files.js'
import { createBranch, onlyRemoteBranchNamed } from './branch.js'
import { discardAllInTheWay, locallyChangedFiles } from './discard.js'

export interface CheckoutTarget {
  commit: string
  /** Undefined when HEAD will be detached. */
  branch?: string
  /** The remote-tracking ref from which the branch is to be created. */
  track?: string
  /** The branch is to be created at the commit. */
  isNew?: boolean
}

/** Decides what a name means before git sees it: to git it could also be a path, whose changes it would discard. */
export async function resolveCheckoutTarget(repo: Repository, name: string, what: string): Promise<CheckoutTarget> {
  requirePlain(what, name)
  repo.requireWorkTree()
  const branch = name === 'HEAD' ? undefined : await findBranch(repo, name)
  if (branch) return { commit: branch, branch: name }
  if (isValidRefName(name) && !(await findCommit(repo, name))) {
    const remote = await onlyRemoteBranchNamed(repo, name)
    if (remote) return { commit: remote.id, branch: name, track: remote.name }
  }
  const commit = await resolveCommit(repo, name, what)
  const current = /^(HEAD|@)$/.test(name) ? await currentBranch(repo) : undefined
  return current ? { commit, branch: current } : { commit }
}

/** With `force` it discards the local changes first. The result says where HEAD is. */
export async function planCheckout(repo: Repository, target: CheckoutTarget, force = false): Promise<Plan<string>> {
  const { commit, branch, track, isNew = track !== undefined } = target
  const ref = branch === undefined ? undefined : branchRef(branch)
  const changed = force ? await locallyChangedFiles(repo) : []
  return {
    changes: {
      ...(ref && (isNew ? { refs: [ref] } : { reliesOn: [ref] })),
      checksOut: ref ?? 'HEAD',
      index: true,
      files: [...(await filesToReach(repo, commit)), ...changed],
      incoming: [commit],
    },
    async apply(operation) {
      if (ref && !isNew && (operation.ref(ref) ?? commit) !== commit) throw new OvertakenError(ref)
      if (branch && isNew) await createBranch(operation, branch, commit, track)
      if (force) await discardAllInTheWay(operation, changed)
      const head: Change = {
        kind: 'ref',
        name: 'HEAD',
        before: operation.ref('HEAD'),
        after: ref ? SYMBOLIC + ref : commit,
      }
      await runInScratchTree(
        operation,
        (git) => operation.step([head], () => checkout(git, branch ?? commit, !branch)),
        { work: ['checkout'] },
      )
      if (branch === undefined) return `HEAD is now detached at ${commit}`
      return `Switched to branch '${branch}'${track ? `, newly created to track '${shortName(track)}'` : isNew ? `, newly created at ${commit}` : ''}`
    },
  }
}
