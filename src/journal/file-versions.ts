import { createHash } from 'node:crypto'
import { createReadStream, readFileSync, readlinkSync, type Stats } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { entryAt, isSettled, stampOf } from '../files/stamps.js'
import { isTrue } from '../git/files/config.js'
import { encodeName, type IndexFile } from '../git/files/index-file.js'
import type { GitContext, Repository } from '../git/repository/repository.js'

/** A file's raw bytes and mode. The id is that of a git blob, so content that git has need not be copied. */
export interface FileVersion {
  mode: number
  id: string
}

export type OnFile = (path: string, absolute: string, stats: Stats, version: FileVersion) => Promise<void>

export const LINK_MODE = 0o120000
const idsOfCall = new WeakMap<GitContext, Map<string, string>>()
const SMALL_FILE_BYTES = 256 * 1024

/** The files and links among `paths`. One behind a link to a folder counts as absent, as it does for git. */
export async function readVersions(
  repo: Repository,
  base: string,
  paths: readonly string[],
  onFile?: OnFile,
): Promise<Map<string, FileVersion>> {
  const versions = new Map<string, FileVersion>()
  const folders = new Map<string, boolean>([['.', true]])
  const isFolder = (path: string): boolean => {
    if (!folders.has(path))
      folders.set(path, isFolder(dirname(path)) && entryAt(join(base, path))?.isDirectory() === true)
    return folders.get(path) === true
  }
  for (const [index, path] of paths.entries()) {
    // Other calls share this worker.
    if (index % 32 === 31) await setImmediate()
    repo.context.control.throwIfStopped()
    const absolute = `${base}/${path}`
    const stats = isFolder(dirname(path)) ? entryAt(absolute) : undefined
    if (!stats?.isFile() && !stats?.isSymbolicLink()) continue
    const version = { mode: stats.isFile() ? stats.mode : LINK_MODE, id: await knownOrReadId(repo, absolute, stats) }
    await onFile?.(path, absolute, stats, version)
    versions.set(path, version)
  }
  return versions
}

/** A write looks at each file several times. Its id is read again only if it may have changed. */
async function knownOrReadId(repo: Repository, path: string, stats: Stats): Promise<string> {
  const known = idsOfCall.get(repo.context) ?? new Map<string, string>()
  idsOfCall.set(repo.context, known)
  const key = `${stampOf(stats)} ${stats.ctimeMs} ${path}`
  const now = Date.now()
  const id = known.get(key) ?? (await blobIdOfFile(repo, path, stats))
  if (isSettled(stats, now)) known.set(key, id)
  return id
}

export function blobId(repo: Repository, bytes: Buffer): string {
  return createHash(repo.layout.objectFormat).update(`blob ${bytes.length}\0`).update(bytes).digest('hex')
}

export async function blobIdOfFile(repo: Repository, path: string, stats: Stats): Promise<string> {
  if (stats.isSymbolicLink()) return blobId(repo, readlinkSync(path, 'buffer'))
  if (stats.size <= SMALL_FILE_BYTES) return blobId(repo, readFileSync(path))
  const hash = createHash(repo.layout.objectFormat).update(`blob ${stats.size}\0`)
  for await (const chunk of createReadStream(path)) {
    repo.context.control.throwIfStopped()
    hash.update(chunk)
  }
  return hash.digest('hex')
}

/** What the index has for a path, read as `latin1`, if that calls for a file. */
export function versionInIndex(index: IndexFile, name: string): FileVersion | null {
  const [entry] = index.at(name) ?? []
  return entry?.stage === 0 && !entry.skipped ? { mode: Number.parseInt(entry.mode, 8), id: entry.id } : null
}

/** Whether a file has this blob's bytes and, where git tracks it, its executable bit. */
export function isVersion(repo: Repository, found: FileVersion, wanted: FileVersion): boolean {
  const tracksMode = isTrue(repo.config.get('core.filemode') ?? 'true') && wanted.mode !== LINK_MODE
  return found.id === wanted.id && (!tracksMode || (found.mode & 0o100) === (wanted.mode & 0o100))
}

/** Whether a file holds nothing that its entry lacks. In a sparse checkout, one that should be absent never does. */
export function matchesEntry(repo: Repository, found: FileVersion, index: IndexFile, path: string): boolean {
  const [entry] = index.at(encodeName(path)) ?? []
  if (entry?.stage !== 0 || (entry.skipped && repo.isSparse)) return false
  return isVersion(repo, found, { mode: Number.parseInt(entry.mode, 8), id: entry.id })
}
