import { Type } from 'typebox'
import { noteDisabledFilters } from '../../git/attributes.js'
import { streamLongStatus } from '../../git/status.js'
import { headed } from '../../output/text.js'
import { defineTool } from '../define.js'
import { RepoPath } from '../schemas.js'

export const gitStatus = defineTool({
  name: 'git_status',
  description: "Show the branch and the staged, unstaged and untracked files, in git's long form.",
  effect: 'read',
  input: Type.Object({ repo_path: RepoPath }),
  async run(_, { repo }) {
    noteDisabledFilters(repo)
    return headed('Repository status:\n', streamLongStatus(repo))
  },
})
