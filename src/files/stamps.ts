import { lstatSync, readFileSync, type Stats, statSync } from 'node:fs'

/** File times are coarse, so a file this fresh can change again without its times changing. */
export const SETTLE_MS = 15

export const isSettled = (stats: Stats, time: number): boolean => stats.ctimeMs < time - SETTLE_MS

/** What is at a path, without following a final link; undefined when nothing is. */
export function entryAt(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** What a path leads to; undefined when nothing. */
export function targetOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** The text of a regular file. Anything else counts as absent: reading a named pipe would block the worker. */
export function readIfFile(path: string): string | undefined {
  return targetOf(path)?.isFile() ? readFileSync(path, 'utf8') : undefined
}

/** The files, present or absent, that a cached answer came from. */
export class Stamps {
  readonly #stamps = new Map<string, string>()
  readonly #since: number

  /** `since` is when the work that reads the files began. */
  constructor(since: number = Date.now()) {
    this.#since = since
  }

  /** A directory counts by its identity alone. */
  add(...paths: string[]): this {
    for (const path of paths) {
      const stats = followed(path)
      const settled = stats.every((entry) => entry.isDirectory() || isSettled(entry, this.#since))
      this.#stamps.set(path, settled ? describe(stats) : 'unsettled')
    }
    return this
  }

  get fresh(): boolean {
    for (const [path, stamp] of this.#stamps) if (describe(followed(path)) !== stamp) return false
    return true
  }
}

/** Changes whenever an entry of the directory is added, removed or renamed; undefined while it may yet. */
export function listingStamp(directory: string): string | undefined {
  const stats = entryAt(directory)
  if (!stats) return ''
  return isSettled(stats, Date.now()) ? `${stats.ino}:${stats.ctimeMs}` : undefined
}

function followed(path: string): Stats[] {
  const entry = entryAt(path)
  const target = entry?.isSymbolicLink() ? targetOf(path) : undefined
  return [entry, target].filter((stats) => stats !== undefined)
}

function describe(entries: Stats[]): string {
  return entries
    .map((stats) => (stats.isDirectory() ? stats.ino : `${stats.ino}:${stats.size}:${stats.ctimeMs}`))
    .join()
}

/** Changes when the file or link at a path is written, replaced or removed. A folder counts as nothing. */
export function fileStamp(path: string): string {
  return stampOf(entryAt(path))
}

export function stampOf(stats: Stats | undefined): string {
  return stats && !stats.isDirectory() ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.mode}` : ''
}
