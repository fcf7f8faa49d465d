import { join } from 'node:path'
import { GatewayError } from '../errors.js'
import { foldName } from '../files/paths.js'
import { entryAt } from '../files/stamps.js'
import { encodeName, type IndexFile } from '../git/files/index-file.js'
import { idsIfStaged } from '../git/hash-object.js'
import { requireNoneIgnored } from '../git/ignore.js'
import { ignoresCase } from '../git/repository/spelling.js'
import { listSome } from '../output/text.js'
import { type Change, differs } from './changes.js'
import { type FileVersion, LINK_MODE, matchesEntry } from './file-versions.js'
import { withAllInTheWay } from './in-the-way.js'
import type { Operation } from './operation.js'

type Versions = Map<string, FileVersion | null>

/** What a write's files hold as far as it knows. Where case is ignored, a tracked file counts under its own spelling. */
export function presentFiles(operation: Operation, index: IndexFile): Versions {
  const { repo } = operation
  const present: Versions = new Map(operation.known('file').map(({ name, after }) => [name, after]))
  if (!ignoresCase(repo)) return present
  const identityOf = (name: string): string => `${entryAt(join(repo.top, name))?.ino} ${foldName(name)}`
  const isTracked = (name: string): boolean => index.at(encodeName(name)) !== null
  const tracked = new Set([...present.keys()].filter(isTracked).map(identityOf))
  for (const name of present.keys()) if (!isTracked(name) && tracked.has(identityOf(name))) present.set(name, null)
  return present
}

/**
 * The changes that give files their wanted versions. Throws if one would replace what the index does not hold, unless
 * it is among `cleared`. Following a rename or a sparse pattern, git writes files that no plan names.
 */
export async function replaceableChanges(
  operation: Operation,
  index: IndexFile,
  known: Versions,
  wanted: Versions,
  cleared: Set<string>,
): Promise<Change<'file'>[]> {
  const { repo } = operation
  const arriving = [...wanted].filter(([name, version]) => version && !known.get(name)).map(([name]) => name)
  const reached = [...new Set([...wanted.keys(), ...withAllInTheWay(repo.top, arriving)])]
  const unplanned = await operation.saveFiles(reached.filter((name) => !known.has(name)))
  const changes = reached
    .map((name): Change<'file'> => {
      return {
        kind: 'file',
        name,
        before: known.get(name) ?? unplanned.get(name) ?? null,
        after: wanted.get(name) ?? null,
      }
    })
    .filter(differs)
  const unsure = changes.filter(
    ({ name, before }) =>
      before && !(wanted.has(name) && (cleared.has(name) || matchesEntry(repo, before, index, name))),
  )
  const convertible = unsure.filter(({ name, before }) => before?.mode !== LINK_MODE && index.at(encodeName(name)))
  const ids = await idsIfStaged(
    repo,
    convertible.map(({ name }) => name),
  )
  const clean = new Set(
    convertible.filter(({ name, before }, at) =>
      matchesEntry(repo, { mode: before?.mode ?? 0, id: ids[at] ?? '' }, index, name),
    ),
  )
  const blocking = unsure.filter((file) => !clean.has(file)).map(({ name }) => name)
  if (blocking.length === 0) return changes
  await requireNoneIgnored(repo, blocking)
  throw new GatewayError('wrong_state', `Your local changes to ${listSome(blocking)} would be overwritten.`, 'put-away')
}
