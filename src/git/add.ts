import { join } from 'node:path'
import { foldersOf } from '../files/paths.js'
import { entryAt } from '../files/stamps.js'
import { listSome } from '../output/text.js'
import { mayHaveFilter } from './attributes.js'
import { GITLINK_MODE } from './diff.js'
import { encodeName, IndexFile } from './files/index-file.js'
import { describeHiddenChanges, describeSubmoduleEdits } from './hidden-changes.js'
import { joinFields } from './process/records.js'
import { literal, literalPath, repositoryPath } from './repository/paths.js'
import type { Repository } from './repository/repository.js'
import { requirePlain } from './revisions.js'
import { describeWithheld, isUnstaged, isUntracked, readStatus } from './status.js'
import { holdsNewWork } from './submodule-pointers.js'

export interface Staging {
  pathspecs: string[]
  /** They name tracked files and nothing else. */
  areTracked?: boolean
  /** What may differ from the index. */
  changed: string[]
  /** Those of them whose content git will read. */
  files: string[]
  conflicted: string[]
  /** Sentences on the changes that are not taken. */
  leftOut: string[]
}

/** A caller's path for git. A name with `*` or `?` is a pattern unless a file has it. */
export function pathspecOf(repo: Repository, name: string): string {
  if (name.startsWith('-')) requirePlain(`path (write it as ./${name})`, name)
  const path = repositoryPath(repo, name)
  return /[*?]/.test(path) && !entryAt(join(repo.top, path)) ? `:(top)${path}` : literal(path)
}

/** Works out what `git add` would take for these pathspecs; with none, for everything. */
export async function planStaging(repo: Repository, pathspecs: string[]): Promise<Staging> {
  const named = pathspecs.flatMap((pathspec) => literalPath(pathspec) ?? [])
  if (named.length === pathspecs.length && (await areOrdinaryFiles(repo, named)))
    return { pathspecs, areTracked: true, changed: named, files: named, conflicted: [], leftOut: [] }
  const { entries: listed, withheld } = await readStatus(repo, pathspecs)
  const all = listed.filter((entry) => isUntracked(entry) || isUnstaged(entry))
  // Git would record a nested repository as a submodule that nobody can clone.
  const nested = all.map(({ path }) => path).filter((path) => path.endsWith('/'))
  const stayed: string[] = []
  for (const { path, code, submodule } of all) {
    const isMoved = submodule && code[1] === 'M' && !pathspecs.includes(literal(path))
    if (isMoved && !(await holdsNewWork(repo, path))) stayed.push(path)
  }
  const leftOut = [
    nested.length > 0 && `Left out, being repositories of their own: ${listSome(nested)}`,
    stayed.length > 0 &&
      `Left out, since nothing new was committed in these submodules: ${listSome(stayed)}. To move one's pointer to what it has checked out, name it.`,
    withheld.length > 0 && describeWithheld(withheld),
    await describeHiddenChanges(repo, pathspecs),
    await describeSubmoduleEdits(repo, pathspecs),
  ].filter((sentence) => typeof sentence === 'string')
  for (const sentence of leftOut) repo.context.note(sentence)
  const entries = all.filter(({ path }) => !path.endsWith('/') && !stayed.includes(path))
  const changed = entries.map(({ path }) => path)
  return {
    // A private folder can hold too many files to exclude each, so the others are named instead.
    pathspecs:
      withheld.length > 0
        ? changed.map(literal)
        : [
            ...(pathspecs.length > 0 ? pathspecs : ['.']),
            ...[...nested.map((path) => path.slice(0, -1)), ...stayed].map((path) => `:(exclude,literal)${path}`),
          ],
    leftOut,
    conflicted: entries.filter((entry) => entry.conflicted).map(({ path }) => path),
    changed,
    files: entries.filter(({ code }) => code[1] !== 'D').map(({ path }) => path),
  }
}

/** Tracked files with no conflict, mark or filter, in plain folders. Git's status would add nothing about those. */
async function areOrdinaryFiles(repo: Repository, paths: string[]): Promise<boolean> {
  if (paths.length === 0 || !repo.layout.workTree) return false
  const index = await IndexFile.read(repo)
  const onDisk = (...parts: string[]) => entryAt(join(repo.top, ...parts))
  const isOrdinary = (path: string): boolean => {
    const [entry] = index.at(encodeName(path)) ?? []
    if (entry?.stage !== 0 || entry.mode === GITLINK_MODE || entry.assumed || entry.skipped) return false
    const isPlainFolder = (folder: string) => onDisk(folder)?.isDirectory() && !onDisk(folder, '.git')
    return onDisk(path)?.isFile() === true && foldersOf(path).every(isPlainFolder)
  }
  return paths.every(isOrdinary) && !(await mayHaveFilter(repo, paths))
}

/** With `areTracked` git looks for no new files, and so does not refuse a tracked one in an ignored folder. */
export async function stage(repo: Repository, pathspecs: string[], areTracked = false): Promise<void> {
  // Git takes an empty list for everything.
  if (pathspecs.length === 0) return
  await repo.run(
    'add',
    [areTracked ? '--update' : '--all', '--sparse', '--pathspec-from-file=-', '--pathspec-file-nul'],
    {
      input: joinFields(pathspecs),
    },
  )
}
