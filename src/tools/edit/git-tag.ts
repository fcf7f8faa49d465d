import { Type } from 'typebox'
import { planTag } from '../../operations/committing/tag.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalNonEmpty, optionalText, RepoPath, text } from '../schemas.js'

export const gitTag = defineTool({
  name: 'git_tag',
  description: 'Create a tag. It never moves an existing one.',
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    name: text('Such as v1.2.0'),
    revision: optionalNonEmpty('Default HEAD'),
    message: optionalText('Makes it annotated'),
  }),
  run: async ({ name, revision = 'HEAD', message }, { repo }) =>
    worded(await planTag(repo, name, revision, message), (commit) => `Created tag '${name}' at ${commit}`),
})
