import { GatewayError } from '../errors.js'
import { branchRef, findBranch, shortName } from '../git/refs.js'
import { workingBranch } from '../git/repository/in-progress.js'
import type { Repository } from '../git/repository/repository.js'
import { worktreeExists } from '../git/worktree.js'
import { readOwners } from '../journal/owners.js'
import { type PlannedChanges, touchesWorkingTree } from '../journal/planned-changes.js'
import { anyAllows } from '../patterns.js'
import type { Actor } from './ownership.js'
import { actsAs, requireOwner, worktreeName } from './ownership.js'
import { requireDistinctRefs } from './ref-spelling.js'

/** Holds a write to the caller's branch patterns and to other sessions' ownership. */
export async function requirePermission(repo: Repository, planned: PlannedChanges, actor: Actor): Promise<void> {
  await requirePatterns(repo, planned)
  await requireDistinctRefs(repo, planned.refs)
  if (planned.overridesOwners) return
  const owners = readOwners(repo)
  for (const path of [touchesWorkingTree(planned) ? repo.top : undefined, planned.worktree]) {
    const name = path && worktreeName(repo, path)
    // A worktree that plain git removed is nobody's any more.
    if (name && worktreeExists(repo, path)) requireOwner(actor, `worktree '${name}'`, owners.get(`worktree/${name}`))
  }
  for (const branch of namesUnder('refs/heads/', planned.refs)) {
    const owner = owners.get(`branch/${branch}`)
    if (!owner || owner.released || actsAs(actor, owner)) continue
    // A branch that plain git deleted is nobody's any more.
    if (await findBranch(repo, branch)) requireOwner(actor, `branch '${branch}'`, owner)
  }
}

async function requirePatterns(repo: Repository, planned: PlannedChanges): Promise<void> {
  const { branches } = repo.grant
  for (const ref of [...(planned.refs ?? []), ...(planned.pushes ?? []).map(branchRef)]) {
    const problem = patternProblem(repo, ref)
    if (problem) throw new GatewayError('ref_not_allowed', problem)
  }
  if (!branches) return
  if (!touchesWorkingTree(planned)) return
  // Checking out another branch would leave the caller in a tree that it may no longer write to.
  for (const ref of [(await workingBranch(repo)) ?? 'HEAD', planned.checksOut].filter((name) => name !== undefined)) {
    const name = ref === 'HEAD' ? undefined : shortName(ref)
    requireMatch(
      'branches',
      branches,
      name,
      `write to a working tree with ${name ? `'${name}'` : 'a detached HEAD'} checked out`,
    )
  }
}

/** For a change that is made on the repository's host, where the write path cannot see it. */
export function requireBranch(repo: Repository, branch: string, action: string): void {
  requireMatch('branches', repo.grant.branches, branch, action)
}

export function mayChangeBranch(repo: Repository, branch: string): boolean {
  return anyAllows(repo.grant.branches, branch)
}

/** Why the caller's patterns do not let it change a ref, here or on a remote. */
export function patternProblem({ grant }: Repository, ref: string): string | undefined {
  const [[tag], [branch]] = [namesUnder('refs/tags/', [ref]), namesUnder('refs/heads/', [ref])]
  if (tag !== undefined) return mismatch('tags', grant.tags, tag, `change the tag '${tag}'`)
  return branch && mismatch('branches', grant.branches, branch, `create, move, delete or push the branch '${branch}'`)
}

function requireMatch(...rule: Parameters<typeof mismatch>): void {
  const problem = mismatch(...rule)
  if (problem) throw new GatewayError('ref_not_allowed', problem)
}

function mismatch(
  rule: string,
  lists: string[][] | undefined,
  name: string | undefined,
  action: string,
): string | undefined {
  if (!lists || (name !== undefined && anyAllows(lists, name))) return undefined
  const shown = new Set(lists.filter((patterns) => patterns.length > 0).map((patterns) => JSON.stringify(patterns)))
  return `You may not ${action}: your grant has ${rule}: ${[...shown].join(' or ') || '[]'}.`
}

/** A prefix, as in a fetch's plan, names no ref of the caller's choosing. */
function namesUnder(prefix: string, refs: string[] = []): string[] {
  return refs.filter((ref) => ref.startsWith(prefix) && !ref.endsWith('/')).map((ref) => ref.slice(prefix.length))
}
