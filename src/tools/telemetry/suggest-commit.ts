import { basename } from 'node:path'
import { GatewayError } from '../../errors.js'
import { totalLines } from '../../git/numstat.js'
import { diffOf } from '../../operations/reading/diff.js'
import { oneLine } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { type CommitType, chooseType } from './commit-type.js'
import { readStagedChange, type StagedChange } from './staged-change.js'

export interface CommitSuggestion {
  suggested_message: string
  type: CommitType
  /** Why that type, so that the caller can judge the guess. */
  type_reason: string
  scope: string
  files: string[]
  stat: string
  additions: number
  deletions: number
}

const SOURCE_ROOTS = ['src', 'lib', 'app']

/** A Conventional Commits subject for what is staged. */
export async function suggestCommit({ repo, has }: ToolContext): Promise<CommitSuggestion> {
  const [change, stat] = await Promise.all([readStagedChange(repo), diffOf(repo, { staged: true }).stat()])
  const files = change.files.map(({ path }) => path)
  if (files.length === 0)
    throw new GatewayError(
      'wrong_state',
      `No staged changes. Stage files${has('git_add') ? ' with git_add' : ''} first.`,
    )
  const { type, reason } = chooseType(change)
  const scope = sharedScope(files)
  // `docs(docs)` says nothing twice.
  const label = scope === '' || scope.replace(/s$/, '') === type.replace(/s$/, '') ? type : `${type}(${oneLine(scope)})`
  return {
    suggested_message: `${label}: ${describe(change, type)}`,
    type,
    type_reason: reason,
    scope,
    ...totalLines(change.files),
    files,
    stat,
  }
}

/** The top directory of all files that have one; under `src` and the like, the next one if they share that too. */
function sharedScope(paths: string[]): string {
  const folders = paths.map((path) => path.split('/').slice(0, -1)).filter((parts) => parts.length > 0)
  const shared = (depth: number): string =>
    folders.every((parts) => parts[depth] === folders[0]?.[depth]) ? (folders[0]?.[depth] ?? '') : ''
  const top = shared(0)
  return (SOURCE_ROOTS.includes(top) && shared(1)) || top
}

function describe({ files, declarations, version }: StagedChange, type: CommitType): string {
  const source = files.filter(({ kind }) => kind === 'source')
  const main = (source.length > 0 ? source : files).toSorted(
    (a, b) => b.additions + b.deletions - a.additions - a.deletions,
  )
  const names = [...new Set(main.map(({ path }) => oneLine(basename(path))))]
  const subject = names.slice(0, 2).join(', ') + (names.length > 2 ? ` and ${names.length - 2} more` : '')
  const all = (wanted: string): boolean => main.every(({ status }) => status === wanted)
  const added = [...declarations.types.added, ...declarations.functions.added]
  const removed = [...declarations.types.removed, ...declarations.functions.removed]
  const { additions, deletions } = totalLines(main)
  const [first] = main
  if (type === 'chore' && version && !all('A')) return `bump version to ${version}`
  if (added.length > 0) return `add ${added.slice(0, 3).join(', ')}`
  if (all('A')) return `add ${subject}`
  if (all('D')) return `remove ${subject}`
  if (all('R') && first && main.length === 1) return `rename ${oneLine(first.oldPath)} to ${oneLine(first.path)}`
  if (all('R')) return `move ${subject}`
  if (deletions > 2 * additions) return `remove ${removed.slice(0, 3).join(', ') || `lines from ${subject}`}`
  return `${additions > 2 * deletions ? 'add to' : 'update'} ${subject}`
}
