import { Type } from 'typebox'
import { listTags as readTags } from '../../git/tag.js'
import { defineTool } from '../define.js'
import { optionalCount, optionalText, RepoPath } from '../schemas.js'

export const listTags = defineTool({
  name: 'list_tags',
  description: 'List tags, newest version first.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    prefix: optionalText('Such as v2.'),
    max_count: optionalCount('Default 50', 100_000),
  }),
  output: Type.Object({
    total: Type.Integer(),
    tags: Type.Array(
      Type.Object({ name: Type.String(), commit: Type.String(), date: Type.String(), subject: Type.String() }),
    ),
  }),
  async run({ prefix = '', max_count = 50 }, { repo }) {
    const all = (await readTags(repo)).filter(({ name }) => name.startsWith(prefix))
    const tags = all
      .slice(0, max_count)
      .map(({ name, id, peeled, date, subject }) => ({ name, commit: peeled || id, date, subject }))
    return { total: all.length, tags, ...(all.length > tags.length && { truncated: true }) }
  },
})
