import { readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { GatewayError } from '../errors.js'
import { foldName } from '../files/paths.js'
import { entryAt } from '../files/stamps.js'
import { WORKTREES_FOLDER } from '../git/repository/scope.js'
import { oneLine } from '../output/text.js'

/**
 * These paths, with whatever else git would destroy to write them: a file where a folder must go, and all that
 * is in a folder where a file must go, ignored or not. Throws when one of those cannot be saved.
 */
export function withAllInTheWay(top: string, paths: readonly string[]): string[] {
  const all = new Set<string>()
  const isFolder = new Map<string, boolean>([['.', true]])
  const reach = (folder: string): boolean => {
    let known = isFolder.get(folder)
    if (known !== undefined) return known
    const entry = reach(dirname(folder)) ? entryAt(join(top, folder)) : undefined
    known = entry?.isDirectory() ?? false
    if (entry && !known) all.add(folder)
    if (known && entryAt(join(top, folder, '.git'))) throw cannotSave(folder, 'is a repository or worktree of its own')
    isFolder.set(folder, known)
    return known
  }
  const add = (path: string): void => {
    if (path.split('/').some((name) => name === '..' || name === '.git' || name === ''))
      throw cannotSave(path, 'is no path of a working tree')
    if (foldName(`${path}/`).startsWith(`${WORKTREES_FOLDER}/`))
      throw cannotSave(path, "is among the sessions' worktrees")
    // The name was decoded with loss, so the file that git means cannot be found by it.
    if (path.includes('\ufffd') && !entryAt(join(top, path))) throw cannotSave(path, 'has a name that is not UTF-8')
    all.add(path)
    if (reach(path)) for (const name of readdirSync(join(top, path))) add(`${path}/${name}`)
  }
  for (const path of paths) add(path)
  return [...all]
}

export function cannotSave(path: string, reason: string): GatewayError {
  return new GatewayError(
    'would_lose_work',
    `'${oneLine(path)}' is in the way and cannot be saved for undo: it ${reason}. Nothing was changed. Have it moved first.`,
  )
}
