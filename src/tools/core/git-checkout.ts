import { Type } from 'typebox'
import { remoteBranchesNamed } from '../../git/branch.js'
import { shortName } from '../../git/refs.js'
import { resolveCommit } from '../../git/revisions.js'
import { requireNewBranch } from '../../operations/committing/branch.js'
import { planCheckout, resolveCheckoutTarget } from '../../operations/committing/checkout.js'
import { defineTool } from '../define.js'
import { optionalFlag, RepoPath, text } from '../schemas.js'

export const gitCheckout = defineTool({
  name: 'git_checkout',
  description: 'Switch to a branch or commit. Never forced: local changes in the way are an error.',
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    branch_name: text('Branch, tag or commit'),
    create: optionalFlag('Make the branch at HEAD first'),
  }),
  async run({ branch_name: name, create }, { repo, note }) {
    if (!create) return planCheckout(repo, await resolveCheckoutTarget(repo, name, 'branch name'))
    repo.requireWorkTree()
    await requireNewBranch(repo, name)
    const [namesake] = await remoteBranchesNamed(repo, name)
    if (namesake)
      note(`${shortName(namesake.name)} exists too. This branch does not start from it; without create it would have.`)
    return planCheckout(repo, { commit: await resolveCommit(repo, 'HEAD'), branch: name, isNew: true })
  },
})
