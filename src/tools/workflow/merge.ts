import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { currentBranch } from '../../git/refs.js'
import { planMerge } from '../../operations/committing/integrate.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalText, text } from '../schemas.js'
import { ownBranch, requireSessionRepository } from './shared.js'

export const merge = defineTool({
  name: 'merge',
  description: "Merge this session's branch with a merge commit. One that would conflict is refused.",
  related: { git_merge: 'git_merge stops at a conflict instead.' },
  effect: 'write',
  session: 'required',
  hints: { destructive: true },
  input: Type.Object({
    branch: text('A branch of your own'),
    into_branch: text('It must be checked out in working_dir'),
    working_dir: optionalText("Default the session's repository"),
  }),
  async run({ branch, into_branch }, context) {
    const { repo } = context
    requireSessionRepository(context)
    const tip = await ownBranch(context, branch)
    const current = await currentBranch(repo)
    if (current !== into_branch) {
      throw new GatewayError(
        'wrong_state',
        `must be on branch '${into_branch}' to merge, currently on '${current ?? ''}'`,
      )
    }
    const plan = await planMerge(repo, {
      commit: tip,
      message: `merge: ${branch}`,
      how: 'commit',
      stopsAtConflict: false,
    })
    return worded(plan, ({ report }) => `Merged '${branch}' into '${into_branch}'.\n${report}`)
  },
})
