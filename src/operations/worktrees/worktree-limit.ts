import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { openRepository } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { WORKTREES_FOLDER } from '../../git/repository/scope.js'
import { readOwners } from '../../journal/owners.js'
import { count, listSome } from '../../output/text.js'
import type { WriteContext } from '../context.js'
import { findRepositories } from '../reading/repositories.js'

/** Refuses a principal that has as many worktrees as it may, in all the repositories where it may make one. */
export async function requireRoomForWorktree({ repo, caller }: WriteContext): Promise<void> {
  const { principal, maxWorktrees } = caller
  if (maxWorktrees === undefined) return
  const owned = worktreesOf(repo, principal)
  for (const { name, path } of findRepositories(repo.context.scope).found) {
    if (path === repo.root || !entryAt(join(path, WORKTREES_FOLDER))) continue
    const other = await openRepository(path, repo.context).catch((error) => {
      if (!(error instanceof GatewayError)) throw error
    })
    if (other?.root === path) owned.push(...worktreesOf(other, principal).map((worktree) => `${worktree} in ${name}`))
  }
  if (owned.length < maxWorktrees) return
  throw new GatewayError(
    'too_large',
    `You have ${count(owned.length, 'worktree')}, and your limit is ${maxWorktrees} (max_worktrees)` +
      (owned.length > 0 ? `: ${listSome(owned)}. Remove one that you no longer need.` : '.'),
  )
}

/** One that it has released still takes its room. */
function worktreesOf(repo: Repository, principal: string): string[] {
  return [...readOwners(repo)]
    .filter(([key, owner]) => key.startsWith('worktree/') && owner.principal === principal)
    .map(([key]) => key.slice('worktree/'.length))
    .filter((name) => entryAt(join(repo.root, WORKTREES_FOLDER, name)))
}
