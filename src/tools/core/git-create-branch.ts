import { Type } from 'typebox'
import { currentBranch } from '../../git/refs.js'
import { resolveCommit } from '../../git/revisions.js'
import { planBranch, requireNewBranch } from '../../operations/committing/branch.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalText, RepoPath, text } from '../schemas.js'

export const gitCreateBranch = defineTool({
  name: 'git_create_branch',
  description: 'Create a branch without switching to it.',
  related: { worktree_add: 'For a branch with a folder of its own use worktree_add.' },
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    branch_name: text('The new name'),
    base_branch: optionalText('Any commit; default the current branch'),
  }),
  async run({ branch_name, base_branch }, { repo }) {
    await requireNewBranch(repo, branch_name)
    const base = base_branch ?? (await currentBranch(repo)) ?? 'HEAD'
    const commit = await resolveCommit(repo, base_branch ?? 'HEAD', 'base branch')
    return worded(planBranch(branch_name, commit), () => `Created branch '${branch_name}' from '${base}'`)
  },
})
