import type { CommitTable } from './commit-table.js'

/** The commits that some tips reach, whatever their dates. */
export class Ancestry {
  /** Nodes, each after all its parents. */
  readonly order: Int32Array
  /** Reached, but not yet read from git, so that their own ancestors are missing. */
  readonly unread: number[] = []
  readonly #table: CommitTable
  readonly #positions: Int32Array

  constructor(table: CommitTable, tips: number[]) {
    this.#table = table
    this.#positions = new Int32Array(table.ids.size)
    const order = new Int32Array(table.ids.size)
    // For each node, one more than the number of parents visited; 0 until it is reached.
    const progress = new Int32Array(table.ids.size)
    let length = 0
    const path: number[] = []
    const reach = (node: number): void => {
      if (progress[node] !== 0) return
      progress[node] = 1
      path.push(node)
    }
    for (const tip of tips) {
      reach(tip)
      while (path.length > 0) {
        const node = path[path.length - 1] as number
        const visited = (progress[node] as number) - 1
        if (visited < table.parentCount(node)) {
          progress[node] = visited + 2
          reach(table.parent(node, visited))
        } else if (table.isRead(node)) {
          this.#positions[node] = length
          order[length++] = path.pop() as number
        } else this.unread.push(path.pop() as number)
      }
    }
    this.order = order.subarray(0, length)
  }

  has(node: number): boolean {
    return this.order[this.position(node)] === node
  }

  position(node: number): number {
    return this.#positions[node] as number
  }

  /** Flags, by node, the commits that `matches` picks from position `from` on, and all that descend from them. */
  withDescendants(matches: (node: number) => boolean, from = 0): Uint8Array {
    const table = this.#table
    const flags = new Uint8Array(this.#positions.length)
    for (let at = from; at < this.order.length; at++) {
      const node = this.order[at] as number
      let flagged = matches(node)
      for (let which = 0; !flagged && which < table.parentCount(node); which++) {
        flagged = flags[table.parent(node, which)] === 1
      }
      if (flagged) flags[node] = 1
    }
    return flags
  }
}
