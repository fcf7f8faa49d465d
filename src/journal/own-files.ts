import { foldersOf } from '../files/paths.js'
import { findObject } from '../git/caches/resolver.js'
import { GITLINK_MODE } from '../git/diff.js'
import { decodeName, encodeName, type IndexFile } from '../git/files/index-file.js'
import { idsIfStaged } from '../git/hash-object.js'
import { listTree } from '../git/objects.js'
import type { Repository } from '../git/repository/repository.js'
import type { Change } from './changes.js'
import { differs } from './changes.js'
import type { FileVersion } from './file-versions.js'
import { isVersion, LINK_MODE, versionInIndex } from './file-versions.js'
import type { OperationRecord } from './operation-log.js'
import { readPresent } from './present.js'

export interface IndexPair {
  before: IndexFile
  after: IndexFile
  /** The paths that differ, read as `latin1`. */
  changed: string[]
}

/**
 * The files that this operation's git wrote. A file counts only if it now holds what git had to put there: its entry
 * in the operation's index, or its blob in a tree that git was checking out. `expected` holds in `after` what each
 * saved file would be had git left it alone.
 */
export async function learnFileWrites(
  repo: Repository,
  record: OperationRecord,
  expected: Change<'file'>[],
  index: IndexPair,
  ranToItsEnd: boolean,
): Promise<Change<'file'>[]> {
  const saved = new Set(expected.map(({ name }) => name))
  const unsaved = record.sources
    ? index.changed.flatMap((name) => (saved.has(decodeName(name)) ? [] : asClean(name, index)))
    : []
  const candidates = [...expected, ...unsaved].map((file) => ({ ...file, before: file.after }))
  const differing = (await readPresent(repo, candidates)).filter(differs)
  const inIndex = (name: string): FileVersion | null => versionInIndex(index.after, encodeName(name))
  const wasTracked = (name: string): boolean => index.before.at(encodeName(name)) !== null
  const holds = (found: FileVersion | null, wanted: FileVersion | null | undefined): boolean =>
    wanted !== undefined && (found === null || wanted === null ? found === wanted : isVersion(repo, found, wanted))

  const proved = new Set<string>()
  const prove = async (versionsOf: (name: string) => (FileVersion | null)[]): Promise<void> => {
    const open = (): Change<'file'>[] => differing.filter(({ name }) => !proved.has(name))
    const tryWith = (name: string, found: FileVersion | null): void => {
      if ((found || wasTracked(name)) && versionsOf(name).some((wanted) => holds(found, wanted))) proved.add(name)
    }
    for (const { name, after } of open()) tryWith(name, after)
    const converted = open().filter(
      ({ name, after }) => after && after.mode !== LINK_MODE && versionsOf(name).some(Boolean),
    )
    const ids = await idsIfStaged(
      repo,
      converted.map(({ name }) => name),
    )
    for (const [at, { name, after }] of converted.entries())
      tryWith(name, { mode: after?.mode ?? 0, id: ids[at] ?? '' })
  }
  await prove((name) => [inIndex(name)])
  if (proved.size < differing.length) {
    const trees = await readTrees(repo, ['AUTO_MERGE', ...(ranToItsEnd ? ['HEAD'] : []), ...(record.sources ?? [])])
    await prove((name) => trees.map((tree) => tree.get(name) ?? null))
  }

  const written = new Set(differing.filter(({ name, after }) => after && proved.has(name)).map(({ name }) => name))
  const folders = new Set([...written].flatMap(foldersOf))
  const madeWay = (name: string): boolean => folders.has(name) || foldersOf(name).some((folder) => written.has(folder))
  const changed = new Set(index.changed)
  return differing.flatMap((file) => {
    if (proved.has(file.name) || (!file.after && madeWay(file.name))) return [file]
    // Git wrote it, and someone has edited it since. Undo must know, so that it refuses.
    return ranToItsEnd && changed.has(encodeName(file.name)) ? [{ ...file, after: inIndex(file.name) }] : []
  })
}

/** Following a rename or a sparse pattern, git writes files that no plan names. They were clean, so the old index has its content. */
function asClean(name: string, { before, after }: IndexPair): Change<'file'>[] {
  if ([before, after].some((index) => index.at(name)?.some(({ mode }) => mode === GITLINK_MODE))) return []
  const version = versionInIndex(before, name)
  return [{ kind: 'file', name: decodeName(name), before: version, after: version }]
}

async function readTrees(repo: Repository, names: string[]): Promise<Map<string, FileVersion>[]> {
  const trees: Map<string, FileVersion>[] = []
  for (const name of new Set(names)) {
    const tree = await findObject(repo, `${name}^{tree}`)
    const entries = tree && (await listTree(repo, tree.id, true))
    if (entries)
      trees.push(new Map(entries.map(({ path, mode, id }) => [path, { mode: Number.parseInt(mode, 8), id }])))
  }
  return trees
}
