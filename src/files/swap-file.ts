import { constants, copyFileSync, linkSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { systemErrorCode } from '../errors.js'
import { TEMPORARY_NAME } from './atomic-file.js'
import { entryAt } from './stamps.js'

/** Gives a file or link a second name, unless something has that name. Returns whether it did. */
export function placeIfAbsent(source: string, path: string, isLink = entryAt(source)?.isSymbolicLink()): boolean {
  try {
    if (isLink) symlinkSync(readlinkSync(source, 'buffer'), path)
    else linkOrCopy(source, path)
    return true
  } catch (error) {
    if (systemErrorCode(error) === 'EEXIST') return false
    throw error
  }
}

/** No hard link leads to another file system, and some file systems have none. */
function linkOrCopy(source: string, path: string): void {
  try {
    linkSync(source, path)
  } catch (error) {
    if (systemErrorCode(error) === 'EEXIST') throw error
    copyFileSync(source, path, constants.COPYFILE_EXCL)
  }
}

/** Renames a file to `aside`, or to a name beside it if that is on another file system. Undefined when it is gone. */
export function moveAside(path: string, aside: string): string | undefined {
  try {
    renameSync(path, aside)
    return aside
  } catch (error) {
    if (systemErrorCode(error) === 'ENOENT') return undefined
    if (systemErrorCode(error) !== 'EXDEV') throw error
    return moveAside(path, besideOf(path))
  }
}

export const besideOf = (path: string): string => join(dirname(path), TEMPORARY_NAME)

/** Moves a file to a name that nothing has. */
export function moveIfAbsent(source: string, path: string): boolean {
  const isMoved = placeIfAbsent(source, path)
  if (isMoved) rmSync(source)
  return isMoved
}
