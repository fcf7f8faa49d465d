/** A block of source code sets about a seventh of these bits. */
export const FILTER_BYTES = 5 * 1024

const LOWER_CASE = Uint8Array.from({ length: 256 }, (_, byte) => (byte >= 65 && byte <= 90 ? byte + 32 : byte))

const withByte = (trigram: number, byte: number): number => ((trigram << 8) | (LOWER_CASE[byte] as number)) & 0xffffff
const bitOf = (trigram: number): number => ((Math.imul(trigram, 0x9e3779b1) >>> 16) * FILTER_BYTES) >>> 13

/** A Bloom filter with one bit for every three bytes that follow each other in a text, in either ASCII case. */
export function filterOf(text: Buffer): Buffer {
  const filter = Buffer.alloc(FILTER_BYTES)
  let trigram = 0
  for (let at = 0; at < text.length; at++) {
    trigram = withByte(trigram, text[at] as number)
    const bit = bitOf(trigram)
    filter[bit >> 3] = (filter[bit >> 3] as number) | (1 << (bit & 7))
  }
  return filter
}

/** The bits that are set in the filter of any text that holds this one. */
export function bitsOf(part: string): number[] {
  const bytes = [...Buffer.from(part)]
  return bytes.slice(2).map((_, at) => bitOf(bytes.slice(at, at + 3).reduce(withByte, 0)))
}

export function hasBits(filter: Buffer, bits: number[]): boolean {
  return bits.every((bit) => (filter[bit >> 3] as number) & (1 << (bit & 7)))
}
