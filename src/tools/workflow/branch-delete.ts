import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { findBranch } from '../../git/refs.js'
import { readOwners } from '../../journal/owners.js'
import { planBranchDeletion } from '../../operations/committing/branch.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalFlag, optionalText } from '../schemas.js'
import { ownBranch, requireSessionRepository } from './shared.js'

export const branchDelete = defineTool({
  name: 'branch_delete',
  description: 'Delete your own branch once it is merged or pushed. Remove its worktree first.',
  effect: 'write',
  session: 'preferred',
  hints: { destructive: true },
  input: Type.Object({
    repo_path: OptionalRepoPath,
    branch: Type.String(),
    working_dir: optionalText('The same as repo_path'),
    force: optionalFlag('Delete your own even so'),
    unowned: optionalFlag('Also take a merged branch that nobody owns'),
  }),
  async run({ branch, force, unowned }, context) {
    const { repo } = context
    requireSessionRepository(context)
    const nobodys = readOwners(repo).has(`branch/${branch}`) ? undefined : await findBranch(repo, branch)
    if (nobodys && !unowned)
      throw new GatewayError(
        'not_owner',
        `No session created the branch '${branch}', nor any other caller. If it is merged, pass unowned to delete it.`,
      )
    const plan = await planBranchDeletion(
      repo,
      branch,
      nobodys ?? (await ownBranch(context, branch)),
      nobodys ? 'merged' : force ? 'nothing' : 'kept',
    )
    return worded(plan, () => `Branch '${branch}' deleted.`)
  },
})
