import { join } from 'node:path'
import { foldName } from '../../files/paths.js'
import { entryAt } from '../../files/stamps.js'
import { isTrue } from '../files/config.js'
import type { Repository } from './repository.js'

// The usual file systems of macOS take names for the same if they differ only in case or in Unicode form.

/** The setting is git's finding from when the repository was made, so the disk is asked too. */
export function ignoresCase({ config, layout }: Repository): boolean {
  return isTrue(config.get('core.ignorecase')) || entryAt(join(layout.commonDir, 'head')) !== undefined
}

/** Gives one text for all the names that this repository's file system takes for the same. */
export function nameKeys(repo: Repository): (name: string) => string {
  return ignoresCase(repo) ? foldName : (name) => name
}

export const composesNames = ({ config }: Repository): boolean => isTrue(config.get('core.precomposeunicode'))

/**
 * A path from the top in the Unicode form that git has for it. On macOS git composes the names in its arguments and
 * in folders, but not those on its standard input.
 */
export function composedPath(repo: Repository, path: string): string {
  const composed = path.normalize('NFC')
  if (composed === path || !composesNames(repo)) return path
  // A repository that was copied to Linux keeps the setting, and there the two are different files.
  const given = entryAt(join(repo.top, path))
  return given && given.ino !== entryAt(join(repo.top, composed))?.ino ? path : composed
}
