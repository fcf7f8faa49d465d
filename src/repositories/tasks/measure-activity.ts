import { Type } from 'typebox'
import { repositoryActivity } from '../../history/activity.js'
import { defineTool } from '../../tools/define.js'
import { RepoPath } from '../../tools/schemas.js'

export const measureActivity = defineTool({
  name: 'task:activity',
  description: "Count HEAD's commits, authors and changed lines in the last days, for the gauges.",
  effect: 'read',
  input: Type.Object({ repo_path: RepoPath, days: Type.Integer() }),
  output: Type.Object({
    commits: Type.Integer(),
    additions: Type.Integer(),
    deletions: Type.Integer(),
    authors: Type.Integer(),
    complete: Type.Boolean(),
  }),
  run: ({ days }, context) => repositoryActivity(context, Math.floor(Date.now() / 1000) - days * 86_400),
})
