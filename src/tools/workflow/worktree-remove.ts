import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Repository } from '../../git/repository/repository.js'
import { readOwners } from '../../journal/owners.js'
import { planWorktreeRemoval, worktreePath } from '../../operations/worktrees/worktree.js'
import { listSome } from '../../output/text.js'
import { worktreeName } from '../../writes/ownership.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalFlag, optionalNonEmpty } from '../schemas.js'

export const worktreeRemove = defineTool({
  name: 'worktree_remove',
  description: 'Remove your own worktree and keep its branch.',
  related: { undo_operation: 'undo_operation brings it back with all its files.' },
  effect: 'write',
  session: 'preferred',
  hints: { destructive: true },
  input: Type.Object({
    repo_path: OptionalRepoPath,
    name: optionalNonEmpty('Its name, path or branch; default the one at repo_path'),
    discard_ignored: optionalFlag('Delete bulky ignored files for good'),
  }),
  worktree: ({ name }, { repo }) => worktreePath(repo, nameOf(repo, name)),
  async run({ name: given, discard_ignored = false }, context) {
    const name = nameOf(context.repo, given)
    // The worktree that the call names may be the one that goes.
    const repo = await context.open(context.repo.root)
    return worded(
      { ...(await planWorktreeRemoval({ ...context, repo }, name, { discardsIgnored: discard_ignored })), repo },
      (changed) => {
        if (changed.length > 0) context.note(`It had uncommitted changes in ${listSome(changed)}.`, 'undo')
        return `Worktree '${name}' removed.`
      },
    )
  },
})

function nameOf(repo: Repository, given: string | undefined): string {
  const owners = readOwners(repo)
  const byPath = given === undefined || given.startsWith('/') ? worktreeName(repo, given ?? repo.top) : undefined
  const name = byPath || (owners.has(`worktree/${given}`) ? given : (owners.get(`branch/${given}`)?.worktree ?? given))
  if (name === undefined)
    throw new GatewayError('invalid_value', 'Say which worktree: pass its name, or its path as repo_path.')
  return name
}
