import { createHash } from 'node:crypto'
import { lstatSync, renameSync, utimesSync, writeFileSync } from 'node:fs'
import type { Repository } from '../repository/repository.js'
import { ASSUMED, IndexFile, STAGE } from './index-file.js'

/** An entry starts with ten numbers. The seventh is its mode, and the others are what git last saw of its file. */
const [MODIFIED_OFFSET, MODE_OFFSET, OWNER_OFFSET, STAT_BYTES] = [8, 24, 28, 40]
const NANOSECONDS = 1_000_000_000n

/** A copy of an index whose marks and file times are changed in memory. Git would take a process for each. */
export class IndexCopy {
  readonly #repo: Repository
  readonly #source: IndexFile
  readonly #bytes: Buffer

  constructor(repo: Repository, source: IndexFile) {
    this.#repo = repo
    this.#source = source
    this.#bytes = Buffer.from(source.raw.bytes)
    this.#bytes.fill(0, Math.max(0, this.#bytes.length - source.raw.idLength))
  }

  /** Sets or clears assume-unchanged on all entries, and does the opposite on those of `except`. */
  assume(isAssumed: boolean, except: Iterable<string>): this {
    const { starts, flagsOffset } = this.#source.raw
    const set = (start: number | undefined, isSet: boolean): void => {
      if (start === undefined) return
      const flags = this.#bytes.readUInt16BE(start + flagsOffset)
      this.#bytes.writeUInt16BE(isSet && !(flags & STAGE) ? flags | ASSUMED : flags & ~ASSUMED, start + flagsOffset)
    }
    for (const start of starts) set(start, isAssumed)
    for (const name of except) set(this.#source.startOf(name), !isAssumed)
    return this
  }

  /** Gives an entry the file times that it has in another index. */
  copyTimes(name: string, from: IndexFile): void {
    const [own, theirs] = [this.#source.startOf(name), from.startOf(name)]
    if (own === undefined || theirs === undefined) return
    from.raw.bytes.copy(this.#bytes, own, theirs, theirs + MODE_OFFSET)
    from.raw.bytes.copy(this.#bytes, own + OWNER_OFFSET, theirs + OWNER_OFFSET, theirs + STAT_BYTES)
  }

  /** Gives an entry the times of the file at a path. */
  takeTimes(name: string, path: string): void {
    const start = this.#source.startOf(name)
    const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false })
    if (start === undefined || !stats) return
    const times = [stats.ctimeNs, stats.mtimeNs].flatMap((time) => [time / NANOSECONDS, time % NANOSECONDS])
    for (const [at, value] of [...times, stats.dev, stats.ino, undefined, stats.uid, stats.gid, stats.size].entries())
      if (value !== undefined) this.#bytes.writeUInt32BE(Number(BigInt.asUintN(32, value)), start + 4 * at)
  }

  get parsed(): IndexFile {
    return IndexFile.of(this.#repo, this.#bytes)
  }

  /** Without a checksum, which git does not verify as it reads. */
  writeScratch(path: string): void {
    if (this.#bytes.length > 0) writeFileSync(path, this.#bytes)
  }

  /** Git reads every file that is not older than the index, whatever its entry says. `asOf` is the index's time. */
  write(path: string, asOf: number): void {
    if (this.#bytes.length === 0) return
    const end = this.#bytes.length - this.#source.raw.idLength
    createHash(this.#repo.layout.objectFormat).update(this.#bytes.subarray(0, end)).digest().copy(this.#bytes, end)
    writeFileSync(`${path}.new`, this.#bytes)
    utimesSync(`${path}.new`, new Date(), new Date(asOf))
    renameSync(`${path}.new`, path)
  }
}

/** Whether a file was changed in the second of this time or later, so that its entry's times prove nothing yet. */
export function hasEntrySince({ raw: { bytes, starts } }: IndexFile, time: number): boolean {
  const second = Math.floor(time / 1000)
  return starts.some((start) => bytes.readUInt32BE(start + MODIFIED_OFFSET) >= second)
}
