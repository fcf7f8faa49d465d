import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Comparison } from '../../git/diff.js'
import { resolveRange, sidesOf } from '../../git/ranges.js'
import type { Repository } from '../../git/repository/repository.js'
import { headOrEmptyTree } from '../../git/revisions.js'
import { diffOf, explainEmptyDiff, narrowed } from '../../operations/reading/diff.js'
import { headed } from '../../output/text.js'
import { defineTool } from '../define.js'
import { notingHiddenText } from '../hidden-text.js'
import { changeTable } from '../listings.js'
import { pagedDiff } from '../paged-diff.js'
import { ReadPaths, StatOnly } from '../read-schemas.js'
import { optionalCount, optionalFlag, optionalText, RepoPath } from '../schemas.js'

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
    stat: StatOnly,
    context_lines: ContextLines,
  }),
  async run({ target, paths = [], staged, stat, context_lines }, { repo }) {
    const revisions = target
      ? await sidesOf(repo, await resolveRange(repo, target, 'target'))
      : [await headOrEmptyTree(repo)]
    const isRange = revisions.length === 2
    if (isRange && staged) throw new GatewayError('invalid_value', 'staged takes one revision as target, not a range.')
    const comparison = await narrowed(repo, { revisions, staged }, paths)
    const heading = `${staged ? 'Staged diff' : 'Diff'} ${isRange ? 'of' : 'with'} ${target ?? 'HEAD'}:\n`
    if (stat) {
      const changes = await diffOf(repo, comparison).files()
      if (changes.length === 0) await explainEmptyDiff(repo, comparison)
      return heading + changeTable(changes)
    }
    return pagedDiff(repo, comparison, async function* () {
      let length = 0
      for await (const chunk of headed(heading, patch(repo, comparison, context_lines))) {
        length += chunk.length
        yield chunk
      }
      if (length === heading.length) await explainEmptyDiff(repo, comparison)
    })
  },
})

function patch(repo: Repository, comparison: Comparison, contextLines: number | undefined): AsyncIterable<string> {
  const diff = diffOf(repo, comparison)
  return notingHiddenText(repo, diff.patch(contextLines), diff.names)
}
