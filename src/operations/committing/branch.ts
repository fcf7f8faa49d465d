import { GatewayError } from '../../errors.js'
import { remoteBranchesNamed, remoteOfTrackingRef, upstreamOf } from '../../git/branch.js'
import { trackingPrefix } from '../../git/fetch.js'
import { isAncestor } from '../../git/merge.js'
import { branchRef, findBranch, listRefs, requireRefName, shortName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit, headCommit } from '../../git/revisions.js'
import { isBeingRebased, listWorktrees } from '../../git/worktree.js'
import type { Change } from '../../journal/changes.js'
import { differs } from '../../journal/changes.js'
import type { Operation } from '../../journal/operation.js'
import { type Owner, ownerChange } from '../../journal/owners.js'
import { readBranchConfig } from '../../journal/present.js'
import { applyChanges } from '../../journal/steps.js'
import { listSome } from '../../output/text.js'
import type { Plan } from '../../writes/plan.js'
import { mergedHow } from '../reading/merged.js'
import { defaultBranchOf } from '../remotes/defaults.js'

export function planBranch(name: string, commit: string): Plan<void> {
  return { changes: { refs: [branchRef(name)] }, apply: (operation) => createBranch(operation, name, commit) }
}

export async function requireNewBranch(repo: Repository, name: string): Promise<void> {
  requireRefName('branch name', name)
  if (await findBranch(repo, name)) throw new GatewayError('wrong_state', `branch already exists: ${name}`)
}

/** `track` is a remote-tracking ref for its upstream. Any earlier owner of the name lost its branch to plain git. */
export async function createBranch(
  operation: Operation,
  name: string,
  commit: string,
  track?: string,
  owner: Owner | null = null,
): Promise<void> {
  const { repo } = operation
  const changes: Change[] = [
    { kind: 'ref', name: branchRef(name), before: null, after: commit },
    ownerChange(repo, `branch/${name}`, owner),
  ]
  const remote = track && remoteOfTrackingRef(repo, track)
  if (remote)
    changes.push(await upstreamChange(repo, name, remote, branchRef(track.slice(trackingPrefix(remote).length))))
  await applyChanges(operation, changes.filter(differs), `branch: Created from ${track ?? commit}`)
}

/** The change that makes a branch follow a remote's ref, and keeps its other settings. */
export async function upstreamChange(
  repo: Repository,
  branch: string,
  remote: string,
  ref: string,
): Promise<Change<'config'>> {
  const before = await readBranchConfig(repo, branch)
  const key = (name: string): string => `branch.${branch}.${name}`
  const wanted = new Map([
    [key('remote'), remote],
    [key('merge'), ref],
  ])
  if (/^(always|remote)$/.test(repo.config.get('branch.autosetuprebase') ?? '')) wanted.set(key('rebase'), 'true')
  return {
    kind: 'config',
    name: branch,
    before,
    after: [...(before ?? []).filter(([name]) => !wanted.has(name)), ...wanted],
  }
}

/** The remote-tracking ref for a branch name, if one remote has it. */
export async function onlyRemoteBranchNamed(
  repo: Repository,
  name: string,
): Promise<{ name: string; id: string } | undefined> {
  const found = await remoteBranchesNamed(repo, name)
  if (found.length < 2) return found[0]
  const choices = listSome(found.map((ref) => shortName(ref.name)))
  throw new GatewayError('invalid_value', `Several remotes have '${name}': ${choices}. Create the branch from one.`)
}

/** `needs` says what must be true of its commits: they are on the default branch, on some branch that stays, or nothing. */
export async function planBranchDeletion(
  repo: Repository,
  branch: string,
  tip: string,
  needs: 'merged' | 'kept' | 'nothing',
): Promise<Plan<void>> {
  const ref = branchRef(branch)
  const holder = (await listWorktrees(repo)).find((worktree) => worktree.branch === ref)
  if (holder)
    throw new GatewayError('wrong_state', `The branch '${branch}' is checked out at ${holder.path}.`, 'remove-worktree')
  if (needs === 'merged' && !(await isMerged(repo, ref, tip)))
    throw new GatewayError(
      'wrong_state',
      `The branch '${branch}' is nobody's, so it is deleted only once it is merged into the default branch.`,
    )
  if (needs === 'kept' && !(await livesElsewhere(repo, tip)) && !(await isMerged(repo, ref, tip))) {
    throw new GatewayError(
      'wrong_state',
      `The branch '${branch}' is not fully merged, and no remote has it. Merge or push it, or pass force.`,
    )
  }
  return {
    changes: { refs: [ref], freesSpace: true },
    async apply(operation) {
      // A rebase detaches HEAD, so the list above does not show that it needs the branch.
      if (isBeingRebased(repo, ref)) throw new GatewayError('wrong_state', `The branch '${branch}' is being rebased.`)
      const changes: Change[] = [
        { kind: 'ref', name: ref, before: tip, after: null },
        { kind: 'config', name: branch, before: await readBranchConfig(repo, branch), after: null },
        ownerChange(repo, `branch/${branch}`, null),
      ]
      await applyChanges(operation, changes.filter(differs), 'branch: Deleted')
    },
  }
}

async function livesElsewhere(repo: Repository, tip: string): Promise<boolean> {
  const head = await headCommit(repo)
  return (
    (head !== undefined && (await isAncestor(repo, tip, head))) ||
    (await listRefs(repo, ['refs/remotes/'], tip)).length > 0
  )
}

/** Into the default branch, here or on its remote, by any means. The default branch itself never counts. */
async function isMerged(repo: Repository, ref: string, tip: string): Promise<boolean> {
  const main = await defaultBranchOf(repo)
  if (!main || main.ref === ref) return false
  const upstream = await upstreamOf(repo, main.name)
  for (const name of [main.ref, ...(upstream ? [upstream.name] : [])]) {
    const into = await findCommit(repo, name)
    if (into && (await mergedHow(repo, tip, into))) return true
  }
  return false
}
