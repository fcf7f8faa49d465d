import { copyFileSync, linkSync, mkdtempSync, rmSync, utimesSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { entryAt } from './stamps.js'

/** A new private folder, for a user that a callback does not suit. */
export function scratchFolder(): { folder: string; remove(): void } {
  const folder = mkdtempSync(join(tmpdir(), 'git-mcp-gateway-'))
  return { folder, remove: () => rmSync(folder, { recursive: true, force: true }) }
}

/** Lends a folder for a throw-away index or object store. */
export async function withScratchFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const { folder, remove } = scratchFolder()
  try {
    return await use(folder)
  } finally {
    remove()
  }
}

/** Git trusts an index entry only if it is older than the index file, so a copy must keep its time. */
export function copyIndexFile(from: string, to: string): void {
  const stats = entryAt(from)
  if (!stats) return
  copyFileSync(from, to)
  utimesSync(to, stats.atime, new Date(Math.floor(stats.mtimeMs)))
}

/**
 * Git replaces its index and never edits it, so a second name is as good as a copy. This is not for reads: it changes
 * the index's stamp, and so ends all that is kept under it.
 */
export function linkIndexFile(from: string, to: string): void {
  rmSync(to, { force: true })
  try {
    linkSync(from, to)
  } catch {
    copyIndexFile(from, to)
  }
}
