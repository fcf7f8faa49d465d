import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { pathspecOf, planStaging, stage } from '../../git/add.js'
import { defineTool } from '../define.js'
import { RepoPath } from '../schemas.js'

export const gitAdd = defineTool({
  name: 'git_add',
  description: 'Stage files for git_commit. ["."] stages everything.',
  effect: 'write',
  hints: { idempotent: true },
  input: Type.Object({
    repo_path: RepoPath,
    files: Type.Array(Type.String(), { description: 'Paths in the repository' }),
  }),
  async run({ files }, { repo }) {
    if (files.length === 0) throw new GatewayError('invalid_value', 'No files given. Name some, or pass ["."] for all.')
    const staging = await planStaging(
      repo,
      files.map((file) => pathspecOf(repo, file)),
    )
    return {
      changes: { index: true, staged: staging.files },
      // Git stages the rest before it fails on an ignored file.
      rollback: true,
      async apply() {
        await stage(repo, staging.pathspecs)
        return 'Files staged successfully'
      },
    }
  },
})
