import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { entryAt } from '../files/stamps.js'
import { withoutPrivate } from './files/private-files.js'
import { splitStream } from './process/records.js'
import type { Repository } from './repository/repository.js'

/** Tracked and untracked files, but no ignored ones, that were last written within a window; newest first. */
export async function filesWrittenBetween(repo: Repository, since: number, until: number): Promise<string[]> {
  if (!repo.layout.workTree) return []
  const written = new Map<string, number>()
  const listing = repo.stream('ls-files', ['-z', '--cached', '--others', '--exclude-standard'])
  for await (const paths of splitStream(listing, '\0')) {
    for (const path of await withoutPrivate(repo, paths)) {
      const stats = entryAt(join(repo.top, path))
      if (!stats || stats.isDirectory()) continue
      if (stats.mtimeMs >= since * 1000 && stats.mtimeMs < (until + 1) * 1000) written.set(path, stats.mtimeMs)
    }
    await setImmediate()
  }
  return [...written].sort(([, a], [, b]) => b - a).map(([path]) => path)
}
