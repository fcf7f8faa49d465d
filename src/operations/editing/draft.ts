import { readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import { GatewayError, OvertakenError } from '../../errors.js'
import { foldersOf, isWithin } from '../../files/paths.js'
import { entryAt } from '../../files/stamps.js'
import type { IndexEntry } from '../../git/files/index-file.js'
import { encodeName } from '../../git/files/index-file.js'
import { listWorkingFiles } from '../../git/ls-files.js'
import type { Repository } from '../../git/repository/repository.js'
import { nameKeys } from '../../git/repository/spelling.js'
import type { Change } from '../../journal/changes.js'
import { describeThing, differs, isSame } from '../../journal/changes.js'
import type { FileVersion } from '../../journal/file-versions.js'
import { blobId, LINK_MODE, readVersions } from '../../journal/file-versions.js'
import { withAllInTheWay } from '../../journal/in-the-way.js'
import { applyChanges } from '../../journal/steps.js'
import type { Plan } from '../../writes/plan.js'

/** The permissions of a new file, before the umask. */
const NEW_FILE_MODE = 0o100666

/** A file's mode and blob id, with its bytes if they are new. */
export type DraftFile = FileVersion & { bytes?: Buffer }

/** Changes to the files of one worktree, held in memory until all are known to be good. */
export class Draft {
  readonly repo: Repository
  readonly #maxFileBytes: number
  /** What the disk had when each file was first looked at, and what it is to have. */
  readonly #files = new Map<string, { read: FileVersion | null; now: DraftFile | null }>()
  readonly #entries = new Map<string, IndexEntry[] | null>()
  readonly #keyOf: (name: string) => string
  /** The spelling by which each file was first looked at. */
  readonly #spellings = new Map<string, string>()

  constructor(repo: Repository, maxFileBytes: number) {
    this.repo = repo
    this.#maxFileBytes = maxFileBytes
    this.#keyOf = nameKeys(repo)
  }

  async file(name: string): Promise<DraftFile | null> {
    let known = this.#files.get(name)
    if (!known) {
      const other = this.#spellings.get(this.#keyOf(name)) ?? name
      if (other !== name) throw sameName(other, name)
      this.#spellings.set(this.#keyOf(name), name)
      const read = (await readVersions(this.repo, this.repo.top, [name])).get(name) ?? null
      known = { read, now: read }
      this.#files.set(name, known)
    }
    return known.now
  }

  /** What the disk has, whatever the draft has done to it. */
  async read(name: string): Promise<FileVersion | null> {
    await this.file(name)
    return this.#files.get(name)?.read ?? null
  }

  /** Undefined when there is no such file. */
  async bytes(name: string): Promise<Buffer | undefined> {
    const file = await this.file(name)
    if (!file || file.bytes) return file?.bytes
    // After a move, the disk still has them under the old name.
    const [source = name] = [...this.#files].find(([, { read }]) => read?.id === file.id) ?? []
    const path = join(this.repo.top, source)
    const size = entryAt(path)?.size ?? 0
    if (size > this.#maxFileBytes)
      throw new GatewayError(
        'too_large',
        `'${name}' has ${size} bytes, more than the limit of ${this.#maxFileBytes} (--max-file-bytes).`,
      )
    const bytes = entryAt(path)?.isSymbolicLink() ? readlinkSync(path, 'buffer') : readFileSync(path)
    if (blobId(this.repo, bytes) !== file.id) throw new OvertakenError(`file ${name}`)
    return bytes
  }

  /** The files in a folder that git does not ignore. A repository inside it ends in `/`, or is a folder on disk. */
  async filesIn(folder: string): Promise<string[]> {
    const onDisk = entryAt(join(this.repo.top, folder))?.isDirectory() ? await listWorkingFiles(this.repo, folder) : []
    const names = new Set([...onDisk, ...this.#files.keys()].filter((name) => isWithin(folder, name)))
    return [...names].filter((name) => this.#files.get(name)?.now !== null)
  }

  /** Null removes the file. */
  async set(name: string, now: DraftFile | null): Promise<void> {
    await this.file(name)
    if (now) await this.#requireRoomFor(name)
    this.#files.set(name, { read: this.#files.get(name)?.read ?? null, now })
  }

  /** Keeps the file's permissions, apart from the executable bit if that is given. Returns the blob id. */
  async write(name: string, bytes: Buffer, executable?: boolean): Promise<string> {
    const file = await this.file(name)
    const mode = file && file.mode !== LINK_MODE ? file.mode : NEW_FILE_MODE & ~this.repo.context.host.umask
    const id = blobId(this.repo, bytes)
    await this.set(name, { mode: executable === undefined ? mode : withExecutableBit(mode, executable), id, bytes })
    return id
  }

  stage(name: string, entries: IndexEntry[] | null): void {
    this.#entries.set(encodeName(name), entries)
  }

  /** All of it, provided that each file still is what was read. */
  plan(): Plan<void> {
    const files = [...this.#files]
      .map(
        ([name, { read, now }]): Change<'file'> => ({
          kind: 'file',
          name,
          before: read,
          after: now && { mode: now.mode, id: now.id },
        }),
      )
      .filter(differs)
    const entries = [...this.#entries].map(([name, after]): Change => ({ kind: 'entry', name, before: null, after }))
    const fresh = new Map(
      [...this.#files.values()].flatMap(({ now }) => (now?.bytes ? [[now.id, now.bytes] as const] : [])),
    )
    return {
      repo: this.repo,
      changes: { files: files.map(({ name }) => name), index: entries.length > 0 },
      apply(operation) {
        const saved = new Map(operation.known('file').map(({ name, before }) => [name, before]))
        const overtaken = files.find(({ name, before }) => !isSame(saved.get(name) ?? null, before))
        if (overtaken) throw new OvertakenError(describeThing(overtaken))
        const moved = files.flatMap(({ after }) => (after && !fresh.has(after.id) ? [after.id] : []))
        return operation.snapshot.withContent(moved, (pathOf) =>
          applyChanges(operation, [...files, ...entries], 'write', { content: (id) => fresh.get(id) ?? pathOf(id) }),
        )
      },
    }
  }

  async #requireRoomFor(name: string): Promise<void> {
    for (const folder of foldersOf(name)) {
      const known = this.#files.get(folder)
      if (known ? known.now : entryAt(join(this.repo.top, folder))?.isDirectory() === false)
        throw new GatewayError('invalid_value', `'${folder}' is a file, so '${name}' cannot exist.`)
    }
    const stats = entryAt(join(this.repo.top, name))
    const inside = stats?.isDirectory()
      ? withAllInTheWay(this.repo.top, [name]).filter((path) => !entryAt(join(this.repo.top, path))?.isDirectory())
      : []
    const isFolder =
      inside.some((path) => this.#files.get(path)?.now !== null) ||
      [...this.#files].some(([path, { now }]) => now && path.startsWith(`${name}/`))
    if (isFolder || (stats && !stats.isDirectory() && !stats.isFile() && !stats.isSymbolicLink())) throw notAFile(name)
  }
}

export function notAFile(name: string): GatewayError {
  return new GatewayError('invalid_value', `'${name}' is a folder or a special file. Name a file.`)
}

export function sameName(one: string, other: string): GatewayError {
  return new GatewayError(
    'invalid_value',
    `'${one}' and '${other}' are one name on this file system, which ignores case. To respell a name, move the file to a third name, commit, and move it again.`,
  )
}

/** Whoever may read it may then run it. */
export function withExecutableBit(mode: number, executable: boolean): number {
  if (executable === Boolean(mode & 0o100)) return mode
  return executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111
}
