import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs'
import { join } from 'node:path'
import { LRUCache } from 'lru-cache'
import { GatewayError } from '../../errors.js'
import { copyIndexFile, withScratchFolder } from '../../files/scratch.js'
import { entryAt } from '../../files/stamps.js'
import { GITLINK_MODE } from '../diff.js'
import { PLAIN_INDEX } from '../process/profile.js'
import type { Repository } from '../repository/repository.js'

/** One stage of a path: 0, or 1 to 3 for the sides of a conflict. */
export interface IndexEntry {
  mode: string
  id: string
  stage: number
  /** Assume-unchanged, skip-worktree and intent-to-add. */
  assumed?: true
  skipped?: true
  intended?: true
}

/** Index paths are read as `latin1`, so that a name which is not UTF-8 keeps its bytes. */
export const decodeName = (raw: string): string => (ASCII.test(raw) ? raw : Buffer.from(raw, 'latin1').toString())
export const encodeName = (name: string): string => (ASCII.test(name) ? name : Buffer.from(name).toString('latin1'))

const ASCII = /^[ -~]*$/

const MODE_OFFSET = 24
const ID_OFFSET = 40
export const [ASSUMED, STAGE] = [0x8000, 0x3000]
const [EXTENDED, SKIPPED, INTENDED] = [0x4000, 0x4000, 0x2000]

const idLengthOf = (repo: Repository): number => (repo.layout.objectFormat === 'sha1' ? 20 : 32)

// Each write begins with the index that the last one left.
const byChecksum = new LRUCache<string, IndexFile>({
  max: 64,
  maxSize: 16 * 1024 * 1024,
  ttl: 60_000,
  ttlAutopurge: true,
})

/** Names an index's content, by the checksum at its end. Undefined when it is absent, or `index.skipHash` left that out. */
export function indexChecksum(repo: Repository, path: string = repo.indexPath): string | undefined {
  if (!entryAt(path)?.isFile()) return undefined
  const fd = openSync(path, 'r')
  try {
    const tail = Buffer.alloc(idLengthOf(repo))
    const { size } = fstatSync(fd)
    readSync(fd, tail, 0, tail.length, Math.max(0, size - tail.length))
    return checksumKey(repo, size, tail)
  } finally {
    closeSync(fd)
  }
}

/** Git never verifies a checksum as it reads, so one counts only within its repository. */
function checksumKey({ layout }: Repository, size: number, tail: Buffer): string | undefined {
  return tail.some(Boolean) ? `${tail.toString('hex')} ${size} ${layout.commonDir}` : undefined
}

/**
 * An index as gitformat-index describes it. Every write compares two, and on 50,000 files listing them through git
 * would cost more than the write.
 */
export class IndexFile {
  readonly #bytes: Buffer
  readonly #flagsOffset: number
  /** Where each entry starts, and where the last one ends. */
  #starts = Uint32Array.of(12)
  /** The starts of the submodules, and of the entries with a mark or a stage. */
  readonly #unusual: number[] = []

  /** The names that have been looked at, by their position. */
  readonly #names = new Map<number, string>()
  /** Set when git had to spell it out: the version of its file. */
  storedVersion: number | undefined

  private constructor(bytes: Buffer, idLength: number) {
    this.#bytes = bytes
    this.#flagsOffset = ID_OFFSET + idLength
  }

  /** An absent file is an empty index. */
  static async read(repo: Repository, path: string = repo.indexPath): Promise<IndexFile> {
    const idLength = idLengthOf(repo)
    if (!entryAt(path)?.isFile()) return new IndexFile(Buffer.alloc(0), idLength)
    const known = byChecksum.get(indexChecksum(repo, path) ?? '')
    if (known) return known
    const bytes = readFileSync(path)
    const index = new IndexFile(bytes, idLength)
    if (!index.#findEntries()) return IndexFile.#spelledOut(repo, path, bytes[7] ?? 2)
    const checksum = checksumKey(repo, bytes.length, bytes.subarray(-idLength))
    if (checksum) byChecksum.set(checksum, index, { size: bytes.length })
    return index
  }

  /** The index that these bytes hold in the plain form. */
  static of(repo: Repository, bytes: Buffer): IndexFile {
    const index = new IndexFile(bytes, idLengthOf(repo))
    if (bytes.length === 0 || index.#findEntries()) return index
    throw new GatewayError('wrong_state', 'The index has a form that the gateway cannot read.')
  }

  static #spelledOut(repo: Repository, path: string, storedVersion: number): Promise<IndexFile> {
    return withScratchFolder(async (folder) => {
      const copy = join(folder, 'index')
      copyIndexFile(path, copy)
      const checksum = indexChecksum(repo, copy)
      await repo.withIndex(copy).run('update-index', ['--index-version=2', '--no-split-index', '--force-write-index'], {
        overrides: [
          ...PLAIN_INDEX,
          // Git would otherwise adjust the marks to the files that are on disk now.
          ['sparse.expectFilesOutsideOfPatterns', 'true'],
        ],
      })
      const plain = Object.assign(IndexFile.of(repo, readFileSync(copy)), { storedVersion })
      if (checksum) byChecksum.set(checksum, plain, { size: plain.#bytes.length })
      return plain
    })
  }

  /** Each path, or each whose entry `which` describes, with its stages. */
  list(which?: 'submodules' | 'marked' | 'conflicted'): Map<string, IndexEntry[]> {
    const tests = {
      submodules: (start: number) => this.#mode(start) === GITLINK_MODE_BITS,
      marked: (start: number) => (this.#flags(start) & (ASSUMED | EXTENDED)) !== 0,
      conflicted: (start: number) => (this.#flags(start) & STAGE) !== 0,
    }
    const found = new Map<string, IndexEntry[]>()
    for (const start of which ? this.#unusual.filter(tests[which]) : this.#starts.subarray(0, -1)) {
      const name = this.#name(start)
      found.set(name, [...(found.get(name) ?? []), this.#entry(start)])
    }
    return found
  }

  /** For making a changed copy. `starts` has the offset of each entry. */
  get raw(): { bytes: Buffer; starts: Uint32Array; flagsOffset: number; idLength: number } {
    const flagsOffset = this.#flagsOffset
    return { bytes: this.#bytes, starts: this.#starts.subarray(0, -1), flagsOffset, idLength: flagsOffset - ID_OFFSET }
  }

  /** The offset of a path's entry, unless it is absent or in conflict. */
  startOf(name: string): number | undefined {
    const at = this.#firstFrom(name)
    return this.#nameAt(at) === name && !(this.#flags(this.#start(at)) & STAGE) ? this.#start(at) : undefined
  }

  names(): string[] {
    return [...new Set(Array.from(this.#starts.subarray(0, -1), (start) => this.#name(start)))]
  }

  /** A path's stages; null when it has none. */
  at(name: string): IndexEntry[] | null {
    const entries: IndexEntry[] = []
    for (let at = this.#firstFrom(name); this.#nameAt(at) === name; at++) entries.push(this.#entry(this.#start(at)))
    return entries.length > 0 ? entries : null
  }

  /** The paths in a folder, at any depth. */
  below(folder: string): string[] {
    const names = new Set<string>()
    for (let at = this.#firstFrom(`${folder}/`); this.#nameAt(at)?.startsWith(`${folder}/`); at++)
      names.add(this.#name(this.#start(at)))
    return [...names]
  }

  /** The paths whose entries differ in more than file times. */
  differences(other: IndexFile): string[] {
    const differing = new Set<string>()
    // Most entries are the same, so they are compared in runs that double while they match.
    for (let [own, theirs, run] = [0, 0, 1]; own < this.#count || theirs < other.#count; ) {
      const length = Math.min(run, this.#count - own, other.#count - theirs)
      const [from, to] = [other.#start(theirs), other.#start(theirs + length)]
      if (
        length > 0 &&
        this.#bytes.compare(other.#bytes, from, to, this.#start(own), this.#start(own + length)) === 0
      ) {
        own += length
        theirs += length
        run = 2 * length
        continue
      }
      run = 1
      if (length > 1) continue
      const [ownName, theirName] = [this.#nameAt(own), other.#nameAt(theirs)]
      const name = ownName === undefined || (theirName !== undefined && theirName < ownName) ? theirName : ownName
      if (ownName !== theirName || !this.#isAlike(this.#start(own), other, other.#start(theirs)))
        differing.add(name as string)
      if (ownName === name) own++
      if (theirName === name) theirs++
    }
    return [...differing]
  }

  /** Whether two entries of one path agree in mode, id, stage and marks. */
  #isAlike(start: number, other: IndexFile, theirs: number): boolean {
    const [from, to] = [theirs + ID_OFFSET, other.#nameStart(theirs)]
    return (
      this.#mode(start) === other.#mode(theirs) &&
      this.#bytes.compare(other.#bytes, from, to, start + ID_OFFSET, this.#nameStart(start)) === 0
    )
  }

  /** False for the compressed, split and sparse forms, which git must spell out first. */
  #findEntries(): boolean {
    const bytes = this.#bytes
    if (bytes.length < 12 || bytes.toString('latin1', 0, 4) !== 'DIRC' || bytes.readUInt32BE(4) > 3) return false
    const count = bytes.readUInt32BE(8)
    if (count * this.#flagsOffset > bytes.length) return false
    this.#starts = new Uint32Array(count + 1)
    let at = 12
    for (let entry = 0; entry < count; entry++) {
      if (at + this.#flagsOffset + 4 > bytes.length) return false
      this.#starts[entry] = at
      if (this.#flags(at) & (ASSUMED | EXTENDED | STAGE) || this.#mode(at) === GITLINK_MODE_BITS) this.#unusual.push(at)
      at += (this.#nameEnd(at) - at + 8) & ~7
    }
    this.#starts[count] = at
    for (
      const end = bytes.length - (this.#flagsOffset - ID_OFFSET);
      at + 8 <= end;
      at += 8 + bytes.readUInt32BE(at + 4)
    )
      if (/^[a-z]/.test(bytes.toString('latin1', at, at + 1))) return false
    return true
  }

  get #count(): number {
    return this.#starts.length - 1
  }

  #start(at: number): number {
    return this.#starts[at] ?? 0
  }

  #firstFrom(name: string): number {
    let [low, high] = [0, this.#count]
    while (low < high) {
      const middle = (low + high) >> 1
      if ((this.#nameAt(middle) as string) < name) low = middle + 1
      else high = middle
    }
    return low
  }

  #mode(start: number): number {
    return this.#bytes.readUInt32BE(start + MODE_OFFSET)
  }

  #flags(start: number): number {
    return this.#bytes.readUInt16BE(start + this.#flagsOffset)
  }

  #nameStart(start: number): number {
    return start + this.#flagsOffset + (this.#flags(start) & EXTENDED ? 4 : 2)
  }

  #nameEnd(start: number): number {
    const length = this.#flags(start) & 0xfff
    return length < 0xfff ? this.#nameStart(start) + length : this.#bytes.indexOf(0, this.#nameStart(start))
  }

  #name(start: number): string {
    return this.#bytes.toString('latin1', this.#nameStart(start), this.#nameEnd(start))
  }

  #nameAt(at: number): string | undefined {
    if (at >= this.#count) return undefined
    let name = this.#names.get(at)
    if (name === undefined) {
      name = this.#name(this.#start(at))
      this.#names.set(at, name)
    }
    return name
  }

  #entry(start: number): IndexEntry {
    const flags = this.#flags(start)
    const more = flags & EXTENDED ? this.#bytes.readUInt16BE(start + this.#flagsOffset + 2) : 0
    return {
      mode: this.#mode(start).toString(8),
      id: this.#bytes.toString('hex', start + ID_OFFSET, start + this.#flagsOffset),
      stage: (flags >> 12) & 3,
      ...(flags & ASSUMED ? { assumed: true } : {}),
      ...(more & SKIPPED ? { skipped: true } : {}),
      ...(more & INTENDED ? { intended: true } : {}),
    }
  }
}

const GITLINK_MODE_BITS = Number.parseInt(GITLINK_MODE, 8)

/** The files on disk that git is told not to look at. */
export function unwatchedFiles(repo: Repository, index: IndexFile, mark?: 'assumed' | 'skipped'): string[] {
  const marks = mark ? [mark] : (['assumed', 'skipped'] as const)
  return [...index.list('marked')]
    .filter(([, [entry]]) => entry?.mode !== GITLINK_MODE && marks.some((name) => entry?.[name]))
    .filter(([name]) => entryAt(Buffer.from(encodeName(`${repo.top}/`) + name, 'latin1')))
    .map(([name]) => decodeName(name))
}
