import { Type } from 'typebox'
import { planUnstage } from '../../operations/committing/commit.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { RepoPath } from '../schemas.js'

export const gitReset = defineTool({
  name: 'git_reset',
  description: 'Unstage everything; HEAD and files stay.',
  related: { safe_git_reset: 'To move HEAD use safe_git_reset.' },
  effect: 'write',
  hints: { destructive: true, idempotent: true },
  input: Type.Object({ repo_path: RepoPath }),
  run: async (_, { repo }) => worded(planUnstage(repo), () => 'All staged changes reset'),
})
