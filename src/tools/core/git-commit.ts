import { Type } from 'typebox'
import { defineTool } from '../define.js'
import { planCommit } from '../plan-commit.js'
import { RepoPath, text } from '../schemas.js'

export const gitCommit = defineTool({
  name: 'git_commit',
  description: 'Commit what is staged. To stage and commit in one call use commit.',
  effect: 'write',
  input: Type.Object({ repo_path: RepoPath, message: text('Commit message') }),
  async run({ message }, context) {
    const { changes, apply } = await planCommit(message, context)
    return { changes, apply: async (snapshot) => `Changes committed successfully with hash ${await apply(snapshot)}` }
  },
})
