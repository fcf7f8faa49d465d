import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { upstreamOf } from '../../git/branch.js'
import { findBranch } from '../../git/refs.js'
import { noteUnderWay, statusOf } from '../../operations/reading/status.js'
import { defineTool } from '../define.js'
import { NullableText, optionalText } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const worktreeState = defineTool({
  name: 'worktree_state',
  description: 'Count uncommitted files, and the commits by which a branch is ahead of and behind its upstream.',
  effect: 'read',
  input: Type.Object({ working_dir: WorkingDir, branch: optionalText('Default the current branch') }),
  output: Type.Object({
    clean: Type.Boolean(),
    ahead: Type.Integer(),
    behind: Type.Integer(),
    tracking: NullableText,
    uncommitted: Type.Integer(),
    under_way: Type.Optional(Type.String()),
  }),
  async run({ branch: given }, { repo }) {
    if (given && !(await findBranch(repo, given))) throw new GatewayError('not_found', `branch not found: ${given}`)
    const { branch: current, entries } = await statusOf(repo)
    const branch = given ?? current
    const { name = null, ahead = 0, behind = 0 } = (branch && (await upstreamOf(repo, branch))) || {}
    const under_way = await noteUnderWay(repo)
    return {
      clean: entries.length === 0,
      ahead,
      behind,
      tracking: name,
      uncommitted: entries.length,
      ...(under_way && { under_way }),
    }
  },
})
