export type Numbers = Int32Array | Float64Array

/** A list of numbers that grows, and that the garbage collector need not scan. */
export class Column {
  #values: Numbers
  length: number

  constructor(values: Numbers = new Int32Array()) {
    this.#values = values
    this.length = values.length
  }

  get values(): Numbers {
    return this.#values.subarray(0, this.length)
  }

  get(row: number): number {
    return this.#values[row] as number
  }

  set(row: number, value: number): void {
    this.#values[row] = value
  }

  push(value: number): void {
    if (this.length === this.#values.length) {
      const capacity = Math.max(64, 2 * this.length)
      const larger = this.#values instanceof Int32Array ? new Int32Array(capacity) : new Float64Array(capacity)
      larger.set(this.#values)
      this.#values = larger
    }
    this.#values[this.length++] = value
  }
}
