import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { planStage } from '../../operations/committing/commit.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { RepoPath } from '../schemas.js'

export const gitAdd = defineTool({
  name: 'git_add',
  description: 'Stage files for a commit. ["."] stages everything.',
  effect: 'write',
  hints: { idempotent: true },
  input: Type.Object({
    repo_path: RepoPath,
    files: Type.Array(Type.String(), { description: 'Paths in the repository' }),
  }),
  async run({ files }, { repo }) {
    if (files.length === 0) throw new GatewayError('invalid_value', 'No files given. Name some, or pass ["."] for all.')
    return worded(await planStage(repo, files), () => 'Files staged successfully')
  },
})
