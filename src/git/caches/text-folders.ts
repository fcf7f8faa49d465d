import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { namesIn } from '../../files/disk.js'
import type { Repository } from '../repository/repository.js'

/** A repository has a text index for each set of attributes under which it was searched. Their folders start alike. */
export const textFolderPrefix = ({ layout }: Repository): string =>
  `text-${createHash('sha256').update(layout.commonDir).digest('hex').slice(0, 24)}-`

export function textFoldersOf(repo: Repository, root: string): string[] {
  const prefix = textFolderPrefix(repo)
  return namesIn(root).flatMap((name) => (name.startsWith(prefix) ? join(root, name) : []))
}

/** For when commits may have lost their refs: asks for the upkeep of the repository's text index, if it has one. */
export function recheckText(repo: Repository): void {
  const { caches } = repo.context
  if (caches && textFoldersOf(repo, caches.root).length > 0) caches.want('text_index', repo)
}
