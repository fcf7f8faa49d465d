import { Type } from 'typebox'
import { listCommits } from '../../git/log.js'
import { resolveRange, walkOf } from '../../git/ranges.js'
import { headCommit } from '../../git/revisions.js'
import { hangingIndent } from '../../output/text.js'
import { defineTool } from '../define.js'
import { optionalCount, optionalText } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const log = defineTool({
  name: 'log',
  description: 'List commits of any branch or range, one line each. git_log adds author, date and body.',
  effect: 'read',
  input: Type.Object({
    working_dir: WorkingDir,
    range: optionalText('A revision, a..b or a...b; default HEAD'),
    max_count: optionalCount('Default 20', 100_000),
  }),
  async run({ range = 'HEAD', max_count = 20 }, { repo }) {
    if (range === 'HEAD' && !(await headCommit(repo))) return 'No commits.'
    const commits = await listCommits(repo, {
      revisions: walkOf(await resolveRange(repo, range, 'range')),
      maxCount: max_count,
    })
    return commits.map(({ shortId, subject }) => `${shortId} ${hangingIndent(subject)}`).join('\n') || 'No commits.'
  },
})
