import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import { join } from 'node:path'
import { deserialize } from 'node:v8'
import { brotliDecompressSync, crc32 } from 'node:zlib'
import { LRUCache } from 'lru-cache'
import type { ChangedFile } from '../../git/changed-text.js'
import { checksum } from '../segments.js'
import { FILTER_BYTES } from './block-filter.js'

export const TEXT_SUFFIX = '.text'
export const LENGTH_BYTES = 4
export const BLOCK_BYTES = 64 * 1024
const MAX_FILTER_BYTES = 48 * 1024 * 1024

/** The marks of a commit. This one says that it renames a file. */
export const RENAMES = 1
/** It was too large to keep, so git must search it. */
export const LEFT_TO_GIT = 2
/** Git was stopped within it. It counts as missing, and is listed so that a purge finds its text. */
export const CUT_SHORT = 4

/**
 * A segment is the length of this header, the header, a filter for each block, and the blocks. The file's name is the
 * header's checksum, and the header has those of the rest.
 */
export interface Header {
  ids: Buffer
  /** By commit. A commit's text lies in the blocks from its first to its last. */
  marks: Uint8Array
  firstBlocks: Uint32Array
  lastBlocks: Uint32Array
  /** Where each block starts among the blocks, and where the last one ends. */
  offsets: Uint32Array
  blockChecksums: Uint32Array
  filtersChecksum: number
}

/** A block is packed with Brotli. It is a line of JSON that lists its runs, and then their text. `commit` is a position in the header. */
export type ListedRun = [commit: number, length: number, path?: string, blob?: string]

export interface StoredRun {
  commit: number
  file: ChangedFile | undefined
  text: string
}

/** A segment has been removed or is damaged. */
export class LostSegment extends Error {}

const keptFilters = new LRUCache<TextSegment, Buffer>({
  maxSize: MAX_FILTER_BYTES,
  sizeCalculation: ({ length }) => 1 + length,
})

/** The messages and changed lines of some commits, in a file that never changes. Every read can throw `LostSegment`. */
export class TextSegment {
  readonly name: string
  readonly header: Header
  readonly bytes: number
  readonly #path: string
  readonly #filtersAt: number
  readonly #blocksAt: number

  constructor(folder: string, name: string) {
    this.name = name
    this.#path = join(folder, name)
    const length = this.#read(0, LENGTH_BYTES, (bytes) => bytes.readUInt32LE())
    this.header = this.#read<Header>(
      LENGTH_BYTES,
      length,
      (bytes) => checksum(bytes) + TEXT_SUFFIX === name && deserialize(bytes),
    )
    this.#filtersAt = LENGTH_BYTES + length
    this.#blocksAt = this.#filtersAt + this.blockCount * FILTER_BYTES
    this.bytes = this.#blocksAt + (this.header.offsets.at(-1) as number)
    // Finds a file that was cut short.
    this.#read(this.bytes, 0, () => true)
  }

  get blockCount(): number {
    return this.header.offsets.length - 1
  }

  filter(block: number): Buffer {
    let filters = keptFilters.get(this)
    if (!filters) {
      const isSound = (bytes: Buffer): boolean => crc32(bytes) === this.header.filtersChecksum
      filters = this.#read(this.#filtersAt, this.#blocksAt - this.#filtersAt, (bytes) => isSound(bytes) && bytes)
      keptFilters.set(this, filters)
    }
    return filters.subarray(block * FILTER_BYTES, (block + 1) * FILTER_BYTES)
  }

  /** None if `isWanted` turns down the block's text as a whole. */
  runs(block: number, isWanted: (text: string) => boolean = () => true): StoredRun[] {
    const [start = 0, end = 0] = this.header.offsets.subarray(block, block + 2)
    const bytes = this.#read(
      this.#blocksAt + start,
      end - start,
      (packed) =>
        crc32(packed) === this.header.blockChecksums[block] &&
        brotliDecompressSync(packed, { chunkSize: 2 * BLOCK_BYTES }),
    )
    const listEnd = bytes.indexOf('\n')
    const text = bytes.toString('latin1', listEnd + 1)
    if (!isWanted(text)) return []
    let at = 0
    return (JSON.parse(bytes.toString('utf8', 0, listEnd)) as ListedRun[]).map(([commit, length, path, blob = '']) => {
      at += length
      return { commit, file: path === undefined ? undefined : { path, blob }, text: text.slice(at - length, at) }
    })
  }

  /** `decode` gives false, or throws, for bytes that are not what was written. */
  #read<Value>(position: number, length: number, decode: (bytes: Buffer) => Value | false): Value {
    let fd: number | undefined
    try {
      fd = openSync(this.#path, 'r')
      if (position + length <= fstatSync(fd).size) {
        const bytes = Buffer.allocUnsafe(length)
        const value = readSync(fd, bytes, 0, length, position) === length && decode(bytes)
        if (value !== false) return value
      }
    } catch (cause) {
      throw new LostSegment(this.name, { cause })
    } finally {
      if (fd !== undefined) closeSync(fd)
    }
    throw new LostSegment(this.name)
  }
}
