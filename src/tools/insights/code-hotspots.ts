import { FileTally } from '../../history/file-tally.js'
import { isoUtc } from '../../time.js'
import { defineTool } from '../define.js'
import { byName, DEFAULT_LIMIT, InsightInput, insightOutput, visitEvidence } from './evidence.js'

export const codeHotspots = defineTool({
  name: 'code_hotspots',
  description: 'Rank files by how often they change. Follows renames; skips bots and bulk commits.',
  effect: 'read',
  input: InsightInput,
  output: insightOutput('files'),
  async run(args, context) {
    const tally = new FileTally()
    const basis = await visitEvidence(context, args, ({ changes, time }, { isAsked, exists }) => {
      tally.add({ time, changes: changes.filter(({ file }) => isAsked(file) && exists(file)) })
    })
    const ranked = tally.files.sort(
      (a, b) =>
        b.commits - a.commits || b.additions + b.deletions - a.additions - a.deletions || byName(a.file, b.file),
    )
    const files = ranked
      .slice(0, args.limit ?? DEFAULT_LIMIT)
      .map(({ lastTime, ...totals }) => ({ ...totals, last_changed: isoUtc(lastTime) }))
    return { ...basis, total_files: ranked.length, files }
  },
})
