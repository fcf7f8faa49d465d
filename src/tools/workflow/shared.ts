import { type Static, Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { findBranch } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { requirePlain } from '../../git/revisions.js'
import { readOwners } from '../../journal/owners.js'
import { logOf } from '../../operations/reading/log.js'
import { requireOwner } from '../../writes/ownership.js'
import type { ToolContext } from '../context.js'

export const WorkingDir = Type.String({ description: 'Repository name or path, or a worktree' })
export const CommitList = Type.Array(Type.Object({ hash: Type.String(), message: Type.String() }))

const MOST_LISTED = 100

/** Newest first. The list is capped; the total is not. */
export async function someCommits(repo: Repository, revisions: string[]): Promise<[Static<typeof CommitList>, number]> {
  const { commits, total } = await logOf(repo, { revisions }).sample(MOST_LISTED)
  return [commits.map(({ id, subject }) => ({ hash: id, message: subject })), total]
}

export function requireSessionRepository({ repo, caller }: ToolContext): void {
  if (!caller.session?.root || repo.root === caller.session.root) return
  throw new GatewayError(
    'invalid_value',
    `working_dir is neither the session's repository, ${caller.session?.root}, nor one of its worktrees.`,
  )
}

/** The tip of a branch that this session made, or that was released. Any other spelling of it does not count. */
export async function ownBranch({ repo, caller }: ToolContext, branch: string): Promise<string> {
  requirePlain('branch', branch)
  const tip = await findBranch(repo, branch)
  if (!tip) throw new GatewayError('not_found', `branch not found: ${branch}`)
  const owner = readOwners(repo).get(`branch/${branch}`)
  if (!owner) {
    throw new GatewayError(
      'not_owner',
      `No session created the branch '${branch}', so this tool leaves it alone. It takes a branch that was made with its own worktree.`,
    )
  }
  requireOwner(caller, `branch '${branch}'`, owner)
  return tip
}
