import { Type } from 'typebox'
import { planStashRestore } from '../../operations/committing/stash.js'
import { count } from '../../output/text.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalNonEmpty, RepoPath } from '../schemas.js'

export const restoreStash = defineTool({
  name: 'restore_stash',
  description: 'Bring back work that you put away in a stash, and drop that stash.',
  effect: 'write',
  input: Type.Object({ repo_path: RepoPath, stash: optionalNonEmpty('Its id; default your latest in this worktree') }),
  async run({ stash }, context) {
    // The `ref` of stash_and_isolate has the position after the id.
    const plan = await planStashRestore(context, stash?.replace(/^([0-9a-f]{40,}) .*/, '$1'))
    return worded(plan, ({ id, files }) => `Restored stash ${id}: ${count(files, 'file')}.`)
  },
})
