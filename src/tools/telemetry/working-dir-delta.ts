import { extname } from 'node:path'
import { Type } from 'typebox'
import type { Repository } from '../../git/repository/repository.js'
import { isStaged, isUnstaged, isUntracked, type StatusEntry } from '../../git/status.js'
import { diffOf } from '../../operations/reading/diff.js'
import { statusOf } from '../../operations/reading/status.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalFlag } from '../schemas.js'
import { Cuts } from './cuts.js'

const MAX_FILES = 500

export const workingDirDelta = defineTool({
  name: 'working_dir_delta',
  description: 'Staged, unstaged and untracked files with their stats, as JSON.',
  effect: 'read',
  input: Type.Object({
    include_diff: optionalFlag('Add the patches'),
    exclude_patterns: Type.Optional(Type.Array(Type.String(), { description: 'Globs to leave out of patches' })),
    repo_path: OptionalRepoPath,
  }),
  run: ({ include_diff, exclude_patterns = [] }, context) =>
    describeDelta(context, { patches: include_diff ?? false, exclude: exclude_patterns.filter(Boolean) }),
})

interface DeltaOptions {
  patches: boolean
  exclude?: string[]
  /** Lists only this many files of each kind, and only the totals of the stats. */
  brief?: number
}

export async function describeDelta(
  context: ToolContext,
  { patches, exclude = [], brief }: DeltaOptions,
): Promise<object> {
  const { repo } = context
  const stat = brief ? 'totals' : 'stat'
  const [{ entries }, stagedStat, unstagedStat, density] = await Promise.all([
    statusOf(repo, { presented: isUnstaged }),
    diffOf(repo, { staged: true })[stat](),
    diffOf(repo, {})[stat](),
    changeDensity(repo, exclude),
  ])
  const staged = entries.filter(isStaged)
  const unstaged = entries.filter(isUnstaged)
  const untracked = entries.filter(isUntracked)
  const conflicted = entries.filter((entry) => entry.conflicted)
  const cuts = new Cuts(context)
  const paths = (field: string, list: StatusEntry[]): string[] =>
    cuts.first(field, list, brief ?? MAX_FILES).map(({ path }) => path)
  return {
    summary: `${staged.length} staged, ${unstaged.length} unstaged, ${untracked.length} untracked`,
    staged: { files: paths('staged.files', staged), stat: stagedStat },
    unstaged: { files: paths('unstaged.files', unstaged), stat: unstagedStat },
    untracked: paths('untracked', untracked).map((file) => ({ file, type: extname(file).slice(1) || 'unknown' })),
    ...(conflicted.length > 0 && { conflicted: paths('conflicted', conflicted) }),
    change_entropy: density,
    ...(patches && {
      hunk_diffs: {
        unstaged: await cuts.patch('hunk_diffs.unstaged', { exclude }),
        staged: await cuts.patch('hunk_diffs.staged', { staged: true, exclude }),
      },
    }),
    ...cuts.flag,
  }
}

/** The share of changed lines among all lines of the two patches. */
async function changeDensity(repo: Repository, exclude: string[]): Promise<number> {
  let [changed, all] = [0, 0]
  const scans = [false, true].map((staged) =>
    diffOf(repo, { staged, exclude }).scan(3, ({ kind }) => {
      all++
      if (kind !== 'other') changed++
    }),
  )
  await Promise.all(scans)
  return all === 0 ? 0 : Number((changed / all).toFixed(4))
}
