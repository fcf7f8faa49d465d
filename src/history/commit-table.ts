import type { IndexedChange } from '../git/diff-tree.js'
import type { GraphCommit } from '../git/rev-list.js'
import { Column, type Numbers } from './column.js'
import { IdSet } from './id-set.js'

const COMMIT_COLUMNS = ['time', 'zone', 'author', 'firstParent', 'parentCount', 'firstChange', 'changeCount'] as const
const CHANGE_COLUMNS = ['status', 'path', 'oldPath', 'additions', 'deletions', 'edited'] as const
const COLUMNS = [...COMMIT_COLUMNS, ...CHANGE_COLUMNS, 'parent'] as const
const UNREAD = -1

type ColumnName = (typeof COLUMNS)[number]

/** A table as plain data. Authors and paths are positions in `strings`. */
export interface TableData {
  ids: Buffer
  strings: string[]
  columns: Record<ColumnName, Numbers>
}

/**
 * What is known of a repository's commits. Each has a number, its node, and goes through three states: only named
 * as a parent, read, and counted. What is known never changes, so calls can share a table while it grows.
 */
export class CommitTable {
  readonly ids: IdSet
  readonly strings: string[] = []
  readonly columns: Record<ColumnName, Column>
  readonly #commitColumns: Column[]
  readonly #stringNumbers = new Map<string, number>()

  constructor(idBytes: number) {
    this.ids = new IdSet(idBytes)
    const columns = COLUMNS.map((name) => [name, new Column(name === 'time' ? new Float64Array() : undefined)])
    this.columns = Object.fromEntries(columns)
    this.#commitColumns = COMMIT_COLUMNS.map((name) => this.columns[name])
  }

  get data(): TableData {
    const columns = Object.fromEntries(COLUMNS.map((name) => [name, this.columns[name].values]))
    return { ids: this.ids.bytes, strings: this.strings, columns: columns as TableData['columns'] }
  }

  /** An estimate of the memory that it takes. */
  get bytes(): number {
    return 100 * this.ids.size + 34 * this.columns.path.length + 150 * this.strings.length
  }

  nodeOf(id: string): number {
    return this.#withRow(this.ids.addHex(id))
  }

  /** The node of the id that is the `position`th of `ids`. */
  nodeAt(ids: Buffer, position: number): number {
    return this.#withRow(this.ids.add(ids, position))
  }

  isRead(node: number): boolean {
    return this.columns.author.get(node) !== UNREAD
  }

  isCounted(node: number): boolean {
    return this.columns.changeCount.get(node) !== UNREAD
  }

  parentCount(node: number): number {
    return this.columns.parentCount.get(node)
  }

  parent(node: number, which: number): number {
    return this.columns.parent.get(this.columns.firstParent.get(node) + which)
  }

  text(column: 'author' | 'path' | 'oldPath', row: number): string {
    return this.strings[this.columns[column].get(row)] as string
  }

  /** Calls `visit` with the row of each file that a counted commit changed. A merge has only the renames it made. */
  eachChange(node: number, visit: (row: number) => void): void {
    const first = this.columns.firstChange.get(node)
    const end = first + this.columns.changeCount.get(node)
    for (let row = first; row < end; row++) visit(row)
  }

  setCommit(node: number, { parents, time, zoneMinutes, author }: GraphCommit): void {
    const parentNodes = parents.map((id) => this.nodeOf(id))
    this.#setCommit(node, parentNodes, time, zoneMinutes, author)
  }

  setChanges(node: number, changes: IndexedChange[]): void {
    this.#beginChanges(node, changes.length)
    for (const { status, path, oldPath, additions, deletions, edited } of changes) {
      this.#addChange(status.charCodeAt(0), path, oldPath, additions, deletions, Number(edited))
    }
  }

  /** Takes over what another table knows of one of its nodes. */
  copy({ ids, strings, columns }: TableData, from: number): void {
    const cell = (name: ColumnName, row: number = from): number => columns[name][row] as number
    const text = (name: ColumnName, row: number): string => strings[cell(name, row)] as string
    if (cell('author') === UNREAD) return
    const node = this.nodeAt(ids, from)
    if (!this.isRead(node)) {
      const parents: number[] = []
      for (let which = 0; which < cell('parentCount'); which++) {
        parents.push(this.nodeAt(ids, cell('parent', cell('firstParent') + which)))
      }
      this.#setCommit(node, parents, cell('time'), cell('zone'), text('author', from))
    }
    if (this.isCounted(node) || cell('changeCount') === UNREAD) return
    this.#beginChanges(node, cell('changeCount'))
    for (let row = cell('firstChange'), end = row + cell('changeCount'); row < end; row++) {
      const [additions, deletions] = [cell('additions', row), cell('deletions', row)]
      this.#addChange(
        cell('status', row),
        text('path', row),
        text('oldPath', row),
        additions,
        deletions,
        cell('edited', row),
      )
    }
  }

  #withRow(node: number): number {
    if (node < this.columns.author.length) return node
    for (const column of this.#commitColumns) column.push(0)
    this.columns.author.set(node, UNREAD)
    this.columns.changeCount.set(node, UNREAD)
    return node
  }

  #setCommit(node: number, parents: number[], time: number, zoneMinutes: number, author: string): void {
    const { columns } = this
    columns.time.set(node, time)
    columns.zone.set(node, zoneMinutes)
    columns.author.set(node, this.#numberOf(author))
    columns.firstParent.set(node, columns.parent.length)
    columns.parentCount.set(node, parents.length)
    for (const parent of parents) columns.parent.push(parent)
  }

  #beginChanges(node: number, count: number): void {
    this.columns.firstChange.set(node, this.columns.path.length)
    this.columns.changeCount.set(node, count)
  }

  #addChange(
    status: number,
    path: string,
    oldPath: string,
    additions: number,
    deletions: number,
    edited: number,
  ): void {
    const { columns } = this
    columns.status.push(status)
    const pathNumber = this.#numberOf(path)
    columns.path.push(pathNumber)
    columns.oldPath.push(oldPath === path ? pathNumber : this.#numberOf(oldPath))
    columns.additions.push(additions)
    columns.deletions.push(deletions)
    columns.edited.push(edited)
  }

  #numberOf(text: string): number {
    let number = this.#stringNumbers.get(text)
    if (number === undefined) {
      // Copied, because a slice of git's output would keep its whole chunk alive.
      const copy = Buffer.from(text).toString()
      number = this.strings.push(copy) - 1
      this.#stringNumbers.set(copy, number)
    }
    return number
  }
}
