import { objectSizes } from './caches/resolver.js'
import { type FileDiff, GITLINK_MODE, parseChanges } from './diff.js'
import { stagedChanges } from './diff-index.js'
import { patchLines } from './patch-lines.js'
import type { Repository } from './repository/repository.js'

/** What a commit or a push would add: the index against a tree, or the commits of a range. */
export type Additions = ({ against: string; pathspecs?: string[] | undefined } | { range: string[] }) & {
  /** Path patterns to leave out. */
  except: string[]
}

export interface AddedBlock {
  commit: string | undefined
  path: string
  firstLine: number
  text: string
}

function command(additions: Additions, merges: string, flags: string[]): ['diff' | 'log', string[]] {
  // With `glob`, `**/x` works; without it, `*.pem` reaches into folders.
  const excluded = additions.except.flatMap((pattern) => [`:(exclude,glob)${pattern}`, `:(exclude)${pattern}`])
  if ('range' in additions) {
    return [
      'log',
      ['--full-history', `--diff-merges=${merges}`, '--find-renames', ...flags, ...additions.range, '--', ...excluded],
    ]
  }
  return [
    'diff',
    ['--cached', '--find-renames', ...flags, additions.against, '--', ...(additions.pathspecs ?? []), ...excluded],
  ]
}

export async function addedFiles(repo: Repository, additions: Additions): Promise<(FileDiff & { size: number })[]> {
  const [name, args] = command(additions, 'off', [
    '--raw',
    '-z',
    '--no-abbrev',
    ...('range' in additions ? ['--format='] : []),
  ])
  const all =
    'against' in additions && additions.except.length === 0
      ? await stagedChanges(repo, additions.against, '--find-renames', additions.pathspecs)
      : parseChanges(await repo.text(name, args))
  const changes = all.filter(({ id, oldId, mode }) => id !== oldId && /[^0]/.test(id) && mode !== GITLINK_MODE)
  const sizes = await objectSizes(
    repo,
    changes.map(({ id }) => id),
  )
  return changes.map((change, index) => ({ ...change, size: Number(sizes[index]) }))
}

/** Each run of added lines. In a merge, those that no parent has. `--text` sees through a `-diff` attribute. */
export async function* addedBlocks(repo: Repository, additions: Additions): AsyncGenerator<AddedBlock> {
  const [name, args] = command(additions, 'dense-combined', [
    '--patch',
    '--text',
    '--unified=0',
    ...('range' in additions ? ['--format=commit %h'] : []),
  ])
  let commit: string | undefined
  let block: AddedBlock | undefined
  for await (const lines of patchLines(repo.stream(name, args))) {
    for (const { raw, signs, path, number } of lines) {
      if (/^\++$/.test(signs)) {
        block ??= { commit, path, firstLine: number, text: '' }
        block.text += raw.slice(signs.length)
        continue
      }
      if (block) yield block
      block = undefined
      if (raw.startsWith('commit ')) commit = raw.slice('commit '.length, -1)
    }
  }
  if (block) yield block
}
