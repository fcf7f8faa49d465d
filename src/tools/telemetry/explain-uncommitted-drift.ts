import { dirname } from 'node:path'
import { Type } from 'typebox'
import { noteDisabledFilters } from '../../git/attributes.js'
import { totalLines } from '../../git/numstat.js'
import { headOrEmptyTree } from '../../git/revisions.js'
import { isUntracked } from '../../git/status.js'
import { diffOf } from '../../operations/reading/diff.js'
import { statusOf } from '../../operations/reading/status.js'
import { count } from '../../output/text.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath } from '../schemas.js'
import { Cuts } from './cuts.js'
import { Declarations } from './declarations.js'

const MAX_LISTED = 20
const MAX_NAMED = 5
const MAX_DIRECTORIES = 100

export const explainUncommittedDrift = defineTool({
  name: 'explain_uncommitted_drift',
  description: 'What uncommitted work amounts to, without its patch: size, new functions and imports, directories.',
  effect: 'read',
  input: Type.Object({ repo_path: OptionalRepoPath }),
  async run(_, context) {
    const { repo } = context
    const sinceHead = diffOf(repo, { revisions: [await headOrEmptyTree(repo)] })
    const declarations = new Declarations()
    const [{ entries }, changes, stat, stagedStat] = await Promise.all([
      statusOf(repo),
      sinceHead.files(),
      sinceHead.stat(),
      diffOf(repo, { staged: true }).stat(),
      sinceHead.scan(0, (line) => declarations.see(line)),
    ])
    if (changes.length > 0) noteDisabledFilters(repo)
    const { additions, deletions } = totalLines(changes)
    const [functions, imports] = [declarations.functions.added, declarations.imports.added]
    const directories = new Map<string, number>()
    for (const { path } of changes) directories.set(dirname(path), (directories.get(dirname(path)) ?? 0) + 1)
    const busiest = [...directories].sort(([, a], [, b]) => b - a)
    const parts = [
      character(additions, deletions),
      functions.length > 0 && `New functions: ${functions.slice(0, MAX_NAMED).join(', ')}`,
      imports.length > 0 && `New dependencies: ${count(imports.length, 'import')}`,
    ]
    const cuts = new Cuts(context)
    return {
      drift_summary: parts.filter(Boolean).join('; ') || 'Minimal changes',
      analysis: {
        files_changed: changes.length,
        additions,
        deletions,
        net_change: additions - deletions,
        new_functions: cuts.first('new_functions', functions, MAX_LISTED),
        new_imports: cuts.first('new_imports', imports, MAX_LISTED),
        directories_touched: Object.fromEntries(cuts.first('directories_touched', busiest, MAX_DIRECTORIES)),
      },
      // They are in none of the figures above, yet new work often starts as new files.
      untracked_files: cuts.first('untracked_files', entries.filter(isUntracked), MAX_LISTED).map(({ path }) => path),
      stat,
      staged_stat: stagedStat,
      ...cuts.flag,
    }
  },
})

function character(additions: number, deletions: number): string | undefined {
  if (additions > 2 * deletions) return 'Mostly additive (new code)'
  if (deletions > 2 * additions) return 'Mostly subtractive (removing/cleaning)'
  return additions > 0 ? 'Refactoring (balanced add/remove)' : undefined
}
