import type { FileChange, HistoryCommit } from './history.js'

export interface FileTotals extends FileChange {
  commits: number
  lastTime: number
}

/** Adds up commits by file. */
export class FileTally {
  readonly #byFile = new Map<string, FileTotals>()

  get files(): FileTotals[] {
    return [...this.#byFile.values()]
  }

  add({ changes, time }: Pick<HistoryCommit, 'changes' | 'time'>): void {
    for (const { file, additions, deletions } of changes) {
      let totals = this.#byFile.get(file)
      if (!totals) {
        totals = { file, commits: 0, additions: 0, deletions: 0, lastTime: time }
        this.#byFile.set(file, totals)
      }
      totals.commits++
      totals.additions += additions
      totals.deletions += deletions
      totals.lastTime = Math.max(totals.lastTime, time)
    }
  }
}
