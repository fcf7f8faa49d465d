import { randomUUID } from 'node:crypto'
import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { namesIn } from '../files/disk.js'
import { tryLockFile } from '../files/file-lock.js'
import { makeFolder } from '../files/folders.js'
import { entryAt } from '../files/stamps.js'
import { lfsUploads } from '../git/lfs.js'

export interface QuarantineFolder {
  path: string
  /** Of the lock that says that it is in use. A git that writes there inherits it. */
  fd: number
  remove(): void
}

const homeOf = (commonDir: string): string => join(commonDir, 'mcp-gateway/quarantine')

/** A folder for what a client sends, until the gate has judged it. */
export function openQuarantine(commonDir: string): QuarantineFolder {
  makeFolder(commonDir, homeOf(commonDir))
  const path = join(homeOf(commonDir), randomUUID())
  const lock = tryLockFile(`${path}.lock`)
  // The search for abandoned ones got at the new lock first.
  if (!lock) return openQuarantine(commonDir)
  const remove = (): void => {
    rmSync(path, { recursive: true, force: true, maxRetries: 3 })
    rmSync(`${path}.lock`, { force: true })
    lock.release()
  }
  try {
    makeFolder(commonDir, join(path, 'pack'))
  } catch (error) {
    remove()
    throw error
  }
  return { path, fd: lock.fd, remove }
}

/** Removes the quarantines of a gateway that was killed, and the LFS uploads from before `uploadedBefore`. */
export function removeAbandoned(commonDir: string, uploadedBefore: number): void {
  for (const name of namesIn(homeOf(commonDir)).filter((one) => one.endsWith('.lock'))) {
    const path = join(homeOf(commonDir), name)
    const lock = tryLockFile(path)
    if (!lock) continue
    rmSync(path.slice(0, -'.lock'.length), { recursive: true, force: true })
    rmSync(path, { force: true })
    lock.release()
  }
  const uploads = lfsUploads(commonDir)
  for (const name of entryAt(uploads) ? readdirSync(uploads, { recursive: true, encoding: 'utf8' }) : []) {
    const entry = entryAt(join(uploads, name))
    if (entry?.isFile() && entry.mtimeMs < uploadedBefore) rmSync(join(uploads, name), { force: true })
  }
}
