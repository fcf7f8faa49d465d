const EMPTY = -1

/** Numbers object ids in the order they are first seen. A `Map` of hex strings would take five times the memory. */
export class IdSet {
  readonly width: number
  size = 0
  #bytes: Buffer
  #slots = new Int32Array(128).fill(EMPTY)
  readonly #scratch: Buffer

  /** `width` is the length of an id in bytes. */
  constructor(width: number) {
    this.width = width
    this.#bytes = Buffer.alloc((width * this.#slots.length) / 2)
    this.#scratch = Buffer.alloc(width)
  }

  get bytes(): Buffer {
    return this.#bytes.subarray(0, this.size * this.width)
  }

  hex(number: number): string {
    return this.#bytes.toString('hex', number * this.width, (number + 1) * this.width)
  }

  addHex(id: string): number {
    this.#scratch.write(id, 'hex')
    return this.add(this.#scratch, 0)
  }

  /** The number of the id that is the `position`th of `ids`. */
  add(ids: Buffer, position: number): number {
    if (2 * this.size === this.#slots.length) this.#grow()
    const offset = position * this.width
    const slot = this.#slotFor(ids, offset)
    if (this.#slots[slot] === EMPTY) {
      for (let at = 0; at < this.width; at++) this.#bytes[this.size * this.width + at] = ids[offset + at] as number
      this.#slots[slot] = this.size++
    }
    return this.#slots[slot] as number
  }

  #slotFor(ids: Buffer, offset: number): number {
    const mask = this.#slots.length - 1
    // An id is a hash already. Its end is used because some people mine commits for a pretty start.
    for (let slot = ids.readInt32LE(offset + this.width - 4) & mask; ; slot = (slot + 1) & mask) {
      const number = this.#slots[slot] as number
      if (number === EMPTY) return slot
      let same = 0
      while (same < this.width && this.#bytes[number * this.width + same] === ids[offset + same]) same++
      if (same === this.width) return slot
    }
  }

  #grow(): void {
    this.#bytes = Buffer.concat([this.#bytes], 2 * this.#bytes.length)
    this.#slots = new Int32Array(2 * this.#slots.length).fill(EMPTY)
    for (let number = 0; number < this.size; number++) {
      this.#slots[this.#slotFor(this.#bytes, number * this.width)] = number
    }
  }
}
