/** A block of source code sets about a quarter of these bits. */
export const FILTER_BYTES = 6 * 1024
/** With three, nearly every block has all the sequences of a name that is made of common words. */
const SEQUENCE_BYTES = 4

/** Setting bit 5 makes an ASCII letter small. That it also merges some other bytes costs only a few false passes. */
function withByte(sequence: number, byte: number): number {
  return (sequence << 8) | byte | 0x20
}

function bitOf(sequence: number, filterBytes: number): number {
  return Math.imul(Math.imul(sequence, 0x9e3779b1) >>> 16, filterBytes) >>> 13
}

/** A Bloom filter with one bit for each sequence of bytes in a text, in either ASCII case. */
export function filterOf(text: Uint8Array): Buffer {
  const filter = Buffer.alloc(FILTER_BYTES)
  for (let at = 0, sequence = 0, { length } = text, size = filter.length; at < length; at++) {
    sequence = withByte(sequence, text[at] as number)
    const bit = bitOf(sequence, size)
    filter[bit >> 3] = (filter[bit >> 3] as number) | (1 << (bit & 7))
  }
  return filter
}

/** The bits that are set in the filter of any text that holds this one. */
export function bitsOf(part: string): number[] {
  const bytes = [...Buffer.from(part)]
  return bytes
    .slice(SEQUENCE_BYTES - 1)
    .map((_, at) => bitOf(bytes.slice(at, at + SEQUENCE_BYTES).reduce(withByte, 0), FILTER_BYTES))
}

export function hasBits(filter: Buffer, bits: number[]): boolean {
  return bits.every((bit) => (filter[bit >> 3] as number) & (1 << (bit & 7)))
}
