import { noteDisabledFilters } from '../../git/attributes.js'
import { type Comparison, listChanges, readsWorkingTree, streamPatch } from '../../git/diff.js'
import { listUntrackedFiles } from '../../git/ls-files.js'
import { type CountedChange, countChanges, diffStat, shortStat } from '../../git/numstat.js'
import { LONG_LINE, patchLines } from '../../git/patch-lines.js'
import { pathspec } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { headOrEmptyTree } from '../../git/revisions.js'
import { listSome } from '../../output/text.js'
import { choosePaths, passedOver } from '../paths.js'
import { noteUnseenChanges } from './status.js'

export interface DiffLine {
  kind: 'added' | 'removed' | 'other'
  /** Without its sign, and cut if it is very long. */
  text: string
  path: string
}

/** The views of one comparison. Each starts git when it is asked for. */
export interface Diff {
  files(): Promise<CountedChange[]>
  /** The same files, more cheaply. */
  names(): Promise<{ path: string }[]>
  stat(): Promise<string>
  totals(): Promise<string>
  patch(contextLines?: number): AsyncIterable<string>
  /** Visits each line of the patch, headers included, in bounded memory. */
  scan(contextLines: number, visit: (line: DiffLine) => void): Promise<void>
}

const MAX_LINE = 500

export function diffOf(repo: Repository, comparison: Comparison): Diff {
  return {
    files: () => countChanges(repo, comparison),
    names: () =>
      readsWorkingTree(comparison) ? countChanges(repo, comparison) : listChanges(repo, comparison, '--find-renames'),
    stat: () => diffStat(repo, comparison),
    totals: () => shortStat(repo, comparison),
    patch: (contextLines) => streamPatch(repo, comparison, contextLines),
    async scan(contextLines, visit) {
      for await (const lines of patchLines(streamPatch(repo, comparison, contextLines), LONG_LINE)) {
        for (const { kind, raw, signs, path } of lines) {
          const text = raw.slice(signs.length, MAX_LINE).replace(/\n$/, '')
          if (kind !== 'rest') visit({ kind: kind === 'added' || kind === 'removed' ? kind : 'other', text, path })
        }
      }
    },
  }
}

/** A comparison narrowed to a caller's paths, which are looked for on both of its sides. It notes what it cannot show. */
export async function narrowed(repo: Repository, comparison: Comparison, given: string[]): Promise<Comparison> {
  const { revisions = [], staged } = comparison
  const head = staged && revisions.length === 0 ? [await headOrEmptyTree(repo)] : []
  const places = revisions.length === 2 ? revisions.toReversed() : [undefined, ...revisions, ...head]
  const paths = await choosePaths(repo, given, places)
  if (readsWorkingTree(comparison)) {
    noteDisabledFilters(repo)
    await noteUnseenChanges(repo, paths.map(pathspec))
  }
  return { ...comparison, paths }
}

/** Says what an empty comparison with the working tree or the index cannot have shown. */
export async function explainEmptyDiff(
  repo: Repository,
  { revisions = [], paths = [] }: Comparison,
  advice = '',
  untracked?: string[],
): Promise<void> {
  if (revisions.length === 2) return
  noteUntracked(repo, untracked ?? (await listUntrackedFiles(repo, paths)), advice)
  for (const path of paths) for (const sentence of await passedOver(repo, path, undefined)) repo.context.note(sentence)
}

export function noteUntracked(repo: Repository, files: string[], advice: string): void {
  if (files.length > 0) repo.context.note(`A diff leaves out untracked files: ${listSome(files)}.${advice}`)
}
