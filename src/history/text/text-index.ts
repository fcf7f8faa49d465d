import { basename, dirname, join } from 'node:path'
import { textFolderPrefix } from '../../git/caches/text-folders.js'
import type { Repository } from '../../git/repository/repository.js'
import type { CommitIndex } from '../commit-index.js'
import type { CommitTable } from '../commit-table.js'
import { listSegments, removeSegment } from '../segments.js'
import { CUT_SHORT, LostSegment, TEXT_SUFFIX, TextSegment } from './text-segment.js'

/** Raise it when a segment's layout or meaning changes. */
const FORMAT = 2

/** Where a commit's text is. `commit` is its position in the segment's header. */
export interface Place {
  segment: TextSegment
  commit: number
}

const opened = new WeakMap<CommitIndex, TextIndex>()

/**
 * Which segments hold the messages and changed lines of the commits of a table. They have a folder of their own, so
 * that the far smaller table stays when the cache has no room for them.
 */
export class TextIndex {
  readonly folder: string
  readonly table: CommitTable
  /** With the node of each commit that it holds. */
  readonly segments = new Map<TextSegment, Int32Array>()
  #places: { segments: (TextSegment | undefined)[]; commits: Int32Array } | undefined

  constructor(folder: string, table: CommitTable) {
    this.folder = folder
    this.table = table
  }

  static of(repo: Repository, index: CommitIndex): TextIndex {
    const folder = join(dirname(index.folder), `${textFolderPrefix(repo)}${FORMAT}-${basename(index.folder)}`)
    const text = opened.get(index) ?? new TextIndex(folder, index.table)
    opened.set(index, text)
    return text
  }

  get bytes(): number {
    return [...this.segments.keys()].reduce((sum, { bytes }) => sum + bytes, 0)
  }

  /** Catches up with the folder. */
  async load(pause: () => Promise<void>): Promise<void> {
    const names = new Set(await listSegments(this.folder, TEXT_SUFFIX))
    for (const segment of this.segments.keys()) if (!names.delete(segment.name)) this.#forget(segment.name)
    for (const name of names) {
      await this.add(name)
      await pause()
    }
  }

  async add(name: string): Promise<void> {
    if ([...this.segments.keys()].some((segment) => segment.name === name)) return
    try {
      const segment = new TextSegment(this.folder, name)
      const { ids, marks } = segment.header
      this.segments.set(
        segment,
        new Int32Array(marks.length).map((_, commit) => this.table.nodeAt(ids, commit)),
      )
      this.#places = undefined
    } catch (error) {
      if (!(error instanceof LostSegment)) throw error
      await this.remove(name)
    }
  }

  remove(name: string): Promise<void> {
    this.#forget(name)
    return removeSegment(this.folder, name)
  }

  placeOf(node: number): Place | undefined {
    if (!this.#places) {
      const { size } = this.table.ids
      const places = { segments: new Array<TextSegment | undefined>(size), commits: new Int32Array(size) }
      for (const [segment, nodes] of this.segments) {
        nodes.forEach((held, commit) => {
          if ((segment.header.marks[commit] as number) & CUT_SHORT) return
          places.segments[held] = segment
          places.commits[held] = commit
        })
      }
      this.#places = places
    }
    const segment = this.#places.segments[node]
    return segment && { segment, commit: this.#places.commits[node] as number }
  }

  #forget(name: string): void {
    for (const segment of this.segments.keys()) if (segment.name === name) this.segments.delete(segment)
    this.#places = undefined
  }
}
