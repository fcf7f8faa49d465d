import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { streamBranchList } from '../../git/branch.js'
import { resolveCommit } from '../../git/revisions.js'
import { headed } from '../../output/text.js'
import { defineTool } from '../define.js'
import { optionalText, RepoPath } from '../schemas.js'

export const gitBranch = defineTool({
  name: 'git_branch',
  description: 'List branches; * marks the current one.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    branch_type: optionalText('local (default), remote or all'),
    contains: optionalText('Only branches that contain this commit'),
    not_contains: optionalText('Only branches that lack this commit'),
  }),
  async run({ branch_type: type = 'local', contains, not_contains }, { repo }) {
    if (type !== 'local' && type !== 'remote' && type !== 'all') {
      throw new GatewayError('invalid_value', `Invalid branch type: ${type}. Use local, remote or all.`)
    }
    const filter = {
      contains: contains && (await resolveCommit(repo, contains, 'contains value')),
      notContains: not_contains && (await resolveCommit(repo, not_contains, 'not_contains value')),
    }
    return headed('', streamBranchList(repo, { type, ...filter }))
  },
})
