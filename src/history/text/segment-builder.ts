import { serialize } from 'node:v8'
import { brotliCompressSync, constants, crc32 } from 'node:zlib'
import type { ChangedFile } from '../../git/changed-text.js'
import { checksum, publish } from '../segments.js'
import { FILTER_BYTES, filterOf } from './block-filter.js'
import { BLOCK_BYTES, type Header, LEFT_TO_GIT, LENGTH_BYTES, type ListedRun, TEXT_SUFFIX } from './text-segment.js'

/** Only one huge line makes a run this long. A block that held it would stall a worker for every search. */
const MAX_RUN_BYTES = 1024 * 1024
/** A segment is built in memory, and holds whole commits. */
const MAX_COMMIT_BYTES = 64 * 1024 * 1024

/** At this quality Brotli packs nearly as tightly as deflate, in less than half the time. */
const PACKING = {
  chunkSize: BLOCK_BYTES,
  params: { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_LGWIN]: 17 },
}

/** Makes one segment, a commit at a time. */
export class SegmentBuilder {
  readonly ids: string[] = []
  /** The size of the finished blocks and their filters. */
  bytes = 0
  readonly #marks: number[] = []
  readonly #firstBlocks: number[] = []
  readonly #lastBlocks: number[] = []
  readonly #filters: Buffer[] = []
  readonly #blocks: Buffer[] = []
  #runs: ListedRun[] = []
  #texts: string[] = []
  #textBytes = 0
  #commitBytes = 0

  begin(id: string): void {
    // A copy, since a slice would keep a whole chunk of git's output in memory.
    this.ids.push(Buffer.from(id).toString())
    this.#marks.push(0)
    this.#firstBlocks.push(this.#blocks.length)
    this.#lastBlocks.push(this.#blocks.length)
    this.#commitBytes = 0
  }

  mark(marks: number): void {
    this.#marks.push((this.#marks.pop() as number) | marks)
  }

  add(text: string, file: ChangedFile | undefined): void {
    this.#commitBytes += text.length
    if (text.length > MAX_RUN_BYTES || this.#commitBytes > MAX_COMMIT_BYTES) {
      this.mark(LEFT_TO_GIT)
      return
    }
    const commit = this.ids.length - 1
    this.#runs.push(file ? [commit, text.length, file.path, file.blob] : [commit, text.length])
    this.#texts.push(text)
    this.#textBytes += text.length
    this.#lastBlocks[commit] = this.#blocks.length
    if (this.#textBytes >= BLOCK_BYTES) this.#endBlock()
  }

  /** `admit` is told the size first, and throws to refuse it. Gives the segment's name. */
  async write(folder: string, admit: (bytes: number) => void = () => {}): Promise<string> {
    // A commit with no text points at the block after the last full one, so that one is written even if empty.
    this.#endBlock()
    const offsets = new Uint32Array(this.#blocks.length + 1)
    for (const [at, { length }] of this.#blocks.entries()) offsets[at + 1] = (offsets[at] as number) + length
    const filters = Buffer.concat(this.#filters)
    const header = serialize({
      ids: Buffer.from(this.ids.join(''), 'hex'),
      marks: Uint8Array.from(this.#marks),
      firstBlocks: Uint32Array.from(this.#firstBlocks),
      lastBlocks: Uint32Array.from(this.#lastBlocks),
      offsets,
      blockChecksums: Uint32Array.from(this.#blocks, (block) => crc32(block)),
      filtersChecksum: crc32(filters),
    } satisfies Header)
    const length = Buffer.alloc(LENGTH_BYTES)
    length.writeUInt32LE(header.length)
    admit(LENGTH_BYTES + header.length + this.bytes)
    const name = checksum(header) + TEXT_SUFFIX
    await publish(folder, name, [length, header, filters, Buffer.concat(this.#blocks)])
    return name
  }

  #endBlock(): void {
    const list = Buffer.from(`${JSON.stringify(this.#runs)}\n`)
    const bytes = Buffer.allocUnsafe(list.length + this.#textBytes)
    let at = list.copy(bytes)
    for (const text of this.#texts) at += bytes.write(text, at, 'latin1')
    // A copy, since the packer's own buffer is several times as large.
    const block = Buffer.from(brotliCompressSync(bytes, PACKING))
    this.#blocks.push(block)
    this.#filters.push(filterOf(bytes.subarray(list.length)))
    this.bytes += block.length + FILTER_BYTES
    this.#runs = []
    this.#texts = []
    this.#textBytes = 0
  }
}
