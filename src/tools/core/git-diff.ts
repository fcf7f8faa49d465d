import { join } from 'node:path'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Comparison } from '../../git/diff.js'
import { listUntrackedFiles } from '../../git/ls-files.js'
import { resolveRange, sidesOf } from '../../git/ranges.js'
import type { Repository } from '../../git/repository/repository.js'
import { headOrEmptyTree } from '../../git/revisions.js'
import { asIfAdded } from '../../git/untracked-diff.js'
import { diffOf, explainEmptyDiff, narrowed, noteUntracked } from '../../operations/reading/diff.js'
import { headed } from '../../output/text.js'
import { defineTool } from '../define.js'
import { notingHiddenText } from '../hidden-text.js'
import { changeTable } from '../listings.js'
import { pagedDiff } from '../paged-diff.js'
import { ReadPaths, StatOnly } from '../read-schemas.js'
import { optionalCount, optionalFlag, optionalText, RepoPath } from '../schemas.js'
import { isOwnFile } from '../working-file.js'

const ContextLines = optionalCount('Default 3', 1_000_000)

export const gitDiffUnstaged = defineTool({
  name: 'git_diff_unstaged',
  description: 'Show the patch of changes that are not staged yet.',
  effect: 'read',
  input: Type.Object({ repo_path: RepoPath, context_lines: ContextLines }),
  async run({ context_lines }, { repo }) {
    const comparison = await narrowed(repo, {}, [])
    return pagedDiff(repo, comparison, () => headed('Unstaged changes:\n', patch(repo, comparison, context_lines)))
  },
})

export const gitDiffStaged = defineTool({
  name: 'git_diff_staged',
  description: 'Show the patch of staged changes.',
  related: { git_commit: 'This is what git_commit would commit.' },
  effect: 'read',
  input: Type.Object({ repo_path: RepoPath, context_lines: ContextLines }),
  async run({ context_lines }, { repo }) {
    const comparison = { staged: true }
    return pagedDiff(repo, comparison, () => headed('Staged changes:\n', patch(repo, comparison, context_lines)))
  },
})

export const gitDiff = defineTool({
  name: 'git_diff',
  description: 'Show the patch from a revision to the working tree, or of a range.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    target: optionalText('A revision, a..b or a...b; default HEAD'),
    paths: ReadPaths,
    staged: optionalFlag('To the index instead'),
    untracked: optionalFlag('Include new files'),
    stat: StatOnly,
    context_lines: ContextLines,
  }),
  async run({ target, paths = [], staged, untracked, stat, context_lines }, context) {
    const { repo } = context
    const revisions = target
      ? await sidesOf(repo, await resolveRange(repo, target, 'target'))
      : [await headOrEmptyTree(repo)]
    const isRange = revisions.length === 2
    if (isRange && staged) throw new GatewayError('invalid_value', 'staged takes one revision as target, not a range.')
    if (untracked && (isRange || staged))
      throw new GatewayError(
        'invalid_value',
        'untracked is for the working tree, and goes with neither a range nor staged.',
      )
    const comparison = await narrowed(repo, { revisions, staged }, paths)
    const heading = `${staged ? 'Staged diff' : 'Diff'} ${isRange ? 'of' : 'with'} ${target ?? 'HEAD'}:\n`
    const newFiles = isRange || staged ? Promise.resolve([]) : listUntrackedFiles(repo, comparison.paths ?? [])
    // The listing runs beside the diff, and its failure surfaces where it is awaited.
    newFiles.catch(() => {})
    const isShown = (path: string): boolean => !path.endsWith('/') && !isOwnFile(context, repo, join(repo.top, path))
    const added = new Set(untracked ? (await newFiles).filter(isShown) : [])
    async function* changes(side: Repository): AsyncGenerator<string> {
      let isEmpty = true
      if (stat) {
        const files = await diffOf(side, comparison).files()
        isEmpty = files.length === 0
        yield heading + changeTable(files)
      } else {
        for await (const chunk of headed(heading, patch(side, comparison, context_lines))) {
          isEmpty &&= chunk === heading || chunk === ''
          yield chunk
        }
      }
      const advice = untracked || staged ? '' : ' Pass untracked to see them.'
      const listed = await newFiles
      const leftOut = listed.filter((path) => !added.has(path))
      if (isEmpty) await explainEmptyDiff(repo, comparison, advice, staged ? undefined : listed)
      else noteUntracked(repo, leftOut, advice)
    }
    // No stamp vouches for a new file, so its pages are not kept.
    if (stat || added.size > 0) return asIfAdded(repo, [...added], changes)
    return pagedDiff(repo, comparison, () => changes(repo), newFiles)
  },
})

function patch(repo: Repository, comparison: Comparison, contextLines: number | undefined): AsyncIterable<string> {
  const diff = diffOf(repo, comparison)
  return notingHiddenText(repo, diff.patch(contextLines), diff.names)
}
