import type { CountedChange } from '../../git/numstat.js'
import type { Repository } from '../../git/repository/repository.js'
import { diffOf } from '../../operations/reading/diff.js'
import { type FileKind, kindOf } from '../file-kinds.js'
import { Declarations } from './declarations.js'

/** What can be told of the staged change from its paths and the look of its lines. */
export interface StagedChange {
  files: (CountedChange & { kind: FileKind })[]
  /** Of source files alone, like the counts below. */
  declarations: Declarations
  /** Lines that are not comments, blank, a version number, or the same as one on the other side. */
  addedCode: number
  removedCode: number
  changesComments: boolean
  /** The version that a manifest or a constant now states. */
  version: string | undefined
}

const COMMENT = /^(\/\/|\/\*|\*( |\/|$)|#( |$)|<!--|-- )/
const VERSION = /^(?:(?:export )?const )?["'_]*version["'_]* ?[:=] ?["'](v?\d+\.\d+[\w.+-]*)["'][,;]?$/i
const MAX_COMPARED_LINES = 100_000

export async function readStagedChange(repo: Repository): Promise<StagedChange> {
  const declarations = new Declarations()
  // Additions less removals of each line, so that moved and re-indented lines cancel out.
  const balance = new Map<string, number>()
  let changesComments = false
  let version: string | undefined
  let file = { path: '', kind: kindOf('') }
  const staged = diffOf(repo, { staged: true })
  const [changes] = await Promise.all([
    staged.files(),
    staged.scan(0, (line) => {
      const text = line.text.trim()
      if (line.kind === 'other' || text === '') return
      if (line.path !== file.path) file = { path: line.path, kind: kindOf(line.path) }
      const stated = /lock|shrinkwrap/.test(file.path) ? undefined : VERSION.exec(text)?.[1]
      if (stated && line.kind === 'added') version ??= stated
      if (stated || file.kind !== 'source') return
      if (COMMENT.test(text)) changesComments = true
      else {
        declarations.see(line)
        const key = balance.size < MAX_COMPARED_LINES ? text : line.kind
        balance.set(key, (balance.get(key) ?? 0) + (line.kind === 'added' ? 1 : -1))
      }
    }),
  ])
  const surplus = (sign: number): number => [...balance.values()].reduce((sum, n) => sum + Math.max(0, sign * n), 0)
  return {
    files: changes.map((change) => ({ ...change, kind: kindOf(change.path) })),
    declarations,
    addedCode: surplus(1),
    removedCode: surplus(-1),
    changesComments,
    version,
  }
}
