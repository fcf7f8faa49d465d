import { Type } from 'typebox'
import { createBranch, requireNewBranch } from '../../git/branch.js'
import { branchRef, currentBranch, findBranch } from '../../git/refs.js'
import { resolveCommit } from '../../git/revisions.js'
import { readOwners, updateOwners } from '../../journal/owners.js'
import { defineTool } from '../define.js'
import { optionalText, RepoPath, text } from '../schemas.js'

export const gitCreateBranch = defineTool({
  name: 'git_create_branch',
  description: 'Create a branch without switching to it. For a branch with a folder of its own use worktree_add.',
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    branch_name: text('The new name'),
    base_branch: optionalText('Any commit; default the current branch'),
  }),
  async run({ branch_name, base_branch }, { repo }) {
    await requireNewBranch(repo, branch_name)
    const base = base_branch ?? (await currentBranch(repo)) ?? 'HEAD'
    const commit = (await findBranch(repo, base)) ?? (await resolveCommit(repo, base_branch ?? 'HEAD', 'base branch'))
    // Left over when plain git deleted a session's branch of this name.
    const hasStaleOwner = readOwners(repo).has(`branch/${branch_name}`)
    return {
      changes: { refs: [branchRef(branch_name)], owners: hasStaleOwner },
      async apply() {
        await createBranch(repo, branch_name, commit)
        if (hasStaleOwner) updateOwners(repo, { [`branch/${branch_name}`]: undefined })
        return `Created branch '${branch_name}' from '${base}'`
      },
    }
  },
})
