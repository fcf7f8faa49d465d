import { Type } from 'typebox'
import { unstageAll } from '../../git/reset.js'
import { defineTool } from '../define.js'
import { RepoPath } from '../schemas.js'

export const gitReset = defineTool({
  name: 'git_reset',
  description: 'Unstage everything; HEAD and files stay. To move HEAD use safe_git_reset.',
  effect: 'write',
  hints: { destructive: true, idempotent: true },
  input: Type.Object({ repo_path: RepoPath }),
  async run(_, { repo }) {
    repo.requireWorkTree()
    return {
      changes: { index: true },
      async apply() {
        await unstageAll(repo)
        return 'All staged changes reset'
      },
    }
  },
})
