import { Type } from 'typebox'
import { walkOf } from '../../git/ranges.js'
import { logRange, selectCommits } from '../../operations/reading/log.js'
import { defineTool } from '../define.js'
import { commitLine, logCutNote } from '../listings.js'
import { optionalCount, optionalText } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const log = defineTool({
  name: 'log',
  description: 'List commits of any branch or range, one line each.',
  related: { git_log: 'git_log adds author, date, body and filters.' },
  effect: 'read',
  input: Type.Object({
    working_dir: WorkingDir,
    range: optionalText('A revision, a..b or a...b; default HEAD'),
    max_count: optionalCount('Default 20', 100_000),
  }),
  async run({ range: given, max_count }, { repo, redact, note }) {
    const range = await logRange(repo, given)
    if (!range) return 'No commits.'
    const selection = { revisions: walkOf(range), maxCount: max_count ?? 20, counted: range.from !== undefined }
    const onCut = (total: number | undefined): void => {
      if (selection.counted || max_count === undefined) note(logCutNote(selection.maxCount, total))
    }
    const batches: string[][] = []
    for await (const commits of selectCommits(repo, selection, { redact, onCut })) batches.push(commits.map(commitLine))
    return batches.flat().join('\n') || 'No commits.'
  },
})
