import {
  copyFileSync,
  createReadStream,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { rm, writeFile } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { OvertakenError, systemErrorCode } from '../errors.js'
import { removeEmptyFolders } from '../files/atomic-file.js'
import { makeFolder } from '../files/folders.js'
import { withScratchFolder } from '../files/scratch.js'
import { entryAt } from '../files/stamps.js'
import { idsInTree } from '../git/caches/resolver.js'
import { GITLINK_MODE } from '../git/diff.js'
import { stagedBlobs } from '../git/diff-index.js'
import { encodeName, IndexFile } from '../git/files/index-file.js'
import { extractBlobs } from '../git/objects.js'
import { packObjects } from '../git/pack-objects.js'
import type { Repository } from '../git/repository/repository.js'
import type { OnFile } from './file-versions.js'
import { cannotSave } from './in-the-way.js'
import { journalPath } from './storage.js'

const MOST_WRITTEN_BYTES = 1024 ** 2
export interface SnapshotLimits {
  maxBytes: number
  /** Throws unless the repository's snapshots can take this many more bytes. */
  requireRoom?: ((bytes: number) => Promise<void>) | undefined
}

/** What one operation saved. It lies outside git's object store, where no revision or push can reach it. */
export class Snapshot {
  readonly path: string
  readonly #repo: Repository

  constructor(repo: Repository, operation: string) {
    this.#repo = repo
    this.path = journalPath(repo, 'operations', operation, 'snapshot')
  }

  /** Only the gateway's user may look inside: it can hold untracked secrets. */
  create(): void {
    makeFolder(this.#repo.layout.commonDir, join(this.path, '..'))
    mkdirSync(this.path, { mode: 0o700 })
  }

  /** It vanishes in one step, so that no undo finds half of it. With `early`, a mark says that it had not expired. */
  async drop({ early = false } = {}): Promise<void> {
    if (early) writeFileSync(`${this.path}.dropped-early`, '')
    const doomed = `${this.path}.old`
    await rm(doomed, { recursive: true, force: true })
    try {
      renameSync(this.path, doomed)
    } catch (error) {
      if (systemErrorCode(error) !== 'ENOENT') throw error
    }
    await rm(doomed, { recursive: true, force: true })
  }

  /** Whether anything of it is on disk, if only what a broken-off `drop` left. */
  get takesSpace(): boolean {
    return entryAt(this.path) !== undefined || entryAt(`${this.path}.old`) !== undefined
  }

  get wasDroppedEarly(): boolean {
    return entryAt(`${this.path}.dropped-early`) !== undefined
  }

  filePath(id: string): string {
    return join(this.path, 'files', id)
  }

  writtenPath(id: string): string {
    return join(this.path, `written-${id}`)
  }

  /** Keeps what a caller wrote, for the write's diff: an editor may replace the file, and nothing else would have it. */
  keepWritten(id: string, bytes: Buffer): void {
    if (bytes.length <= MOST_WRITTEN_BYTES) writeFileSync(this.writtenPath(id), bytes)
  }

  /** A write keeps `before` only while it runs, and `after` only if it could not be closed. Format 1 kept both. */
  indexPath(when: 'before' | 'after'): string {
    return join(this.path, `index.${when}`)
  }

  folderPath(name: string): string {
    return join(this.path, 'folders', encodeURIComponent(name))
  }

  /** Copies files, within the limits, but not one whose bytes are its blob in `index`. */
  fileSaver({ maxBytes, requireRoom }: SnapshotLimits, index?: IndexFile): OnFile {
    let saved = 0
    return async (path, absolute, stats, { id }) => {
      const [entry] = index?.at(encodeName(path)) ?? []
      if ((entry?.id === id && entry.stage === 0 && stats.size > 0) || entryAt(this.filePath(id))) return
      saved += stats.size
      if (saved > maxBytes)
        throw cannotSave(path, `takes the snapshot past its size limit of ${maxBytes} bytes (--max-snapshot-bytes)`)
      await requireRoom?.(saved)
      makeFolder(this.path, join(this.path, 'files'))
      const bytes = stats.isSymbolicLink() ? readlinkSync(absolute, 'buffer') : createReadStream(absolute)
      await writeFile(this.filePath(id), bytes, { flush: true })
      // The file was read twice, and someone may have written to it in between.
      if (stats.ctimeMs !== entryAt(absolute)?.ctimeMs) throw new OvertakenError(`file ${path}`)
    }
  }

  /** Drops the copies of the index, and of the files that the operation left alone. */
  keepOnlyFiles(ids: Set<string>): void {
    for (const when of ['before', 'after'] as const) rmSync(this.indexPath(when), { force: true })
    if (!entryAt(join(this.path, 'files'))) return
    for (const id of readdirSync(join(this.path, 'files'))) if (!ids.has(id)) rmSync(this.filePath(id))
  }

  /** No ref keeps staged content alive, so `git gc` would delete it once it has left the index. */
  async saveStagedContent(worktree: Repository, head: string, only?: Set<string>): Promise<void> {
    const blobs = (await stagedBlobs(worktree, head)).filter((id) => only?.has(id) ?? true)
    await packObjects(worktree, join(this.path, 'objects'), blobs, 'objects')
  }

  /** The same for those of `ids` that the index had at these paths, read as `latin1`, when the write began. */
  async saveReplacedEntries(head: string, paths: string[], ids: Set<string>): Promise<void> {
    if (ids.size === 0) return
    const before = this.#repo.withIndex(this.indexPath('before'))
    const index = await IndexFile.read(before)
    const entries = [...new Set(paths)].flatMap((path) =>
      (index.at(path) ?? [])
        .filter(({ id, mode, stage, intended }) => ids.has(id) && stage === 0 && mode !== GITLINK_MODE && !intended)
        .map(({ id }) => ({ path, id })),
    )
    const committed = await idsInTree(
      before,
      head,
      entries.map(({ path }) => path),
    )
    if (!committed) return this.saveStagedContent(before, head, ids)
    const blobs = entries.filter(({ id }, at) => id !== committed[at]).map(({ id }) => id)
    await packObjects(before, join(this.path, 'objects'), blobs, 'objects')
  }

  saveStashes(ids: string[]): Promise<void> {
    return packObjects(
      this.#repo,
      join(this.path, 'objects'),
      ids.flatMap((id) => [id, `^${id}^`]),
      'revisions',
    )
  }

  /** Lends a file for each of these blob ids: the saved copy, or else git's blob. All are there before `use` starts. */
  withContent<Result>(ids: string[], use: (pathOf: (id: string) => string) => Promise<Result>): Promise<Result> {
    const missing = [...new Set(ids)].filter((id) => !entryAt(this.filePath(id)))
    if (missing.length === 0) return use((id) => this.filePath(id))
    return withScratchFolder(async (scratch) => {
      await extractBlobs(this.#repo, missing, scratch)
      return use((id) => (entryAt(this.filePath(id)) ? this.filePath(id) : join(scratch, id)))
    })
  }

  /** Git finds a pack by its `.idx`, so that comes last. */
  restoreObjects(): void {
    const packs = readdirSync(this.path).filter((name) => name.endsWith('.pack'))
    for (const name of packs.flatMap((pack) => [pack, pack.replace(/pack$/, 'idx')])) {
      const target = join(this.#repo.layout.commonDir, 'objects/pack', name.replace(/^objects/, 'pack'))
      if (entryAt(target)) continue
      copyFileSync(join(this.path, name), `${target}.new`)
      renameSync(`${target}.new`, target)
    }
  }

  /** Removes a folder by moving it in here, whatever it holds. */
  stow(folder: string): void {
    makeFolder(this.path, join(this.path, 'folders'))
    try {
      renameSync(folder, this.folderPath(relative(this.#repo.layout.commonDir, folder)))
    } catch (error) {
      throw systemErrorCode(error) === 'EXDEV'
        ? cannotSave(folder, 'is on another file system than the git directory')
        : error
    }
    removeEmptyFolders(this.#repo.root, relative(this.#repo.root, dirname(folder)))
  }
}
