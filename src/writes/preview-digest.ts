import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { entryAt } from '../files/stamps.js'
import { IndexFile } from '../git/files/index-file.js'
import type { Repository } from '../git/repository/repository.js'
import { readStatus } from '../git/status.js'
import type { PlannedChanges } from '../journal/planned-changes.js'
import { readPlanned } from '../journal/save.js'

/** Changes when anything that a preview described does: HEAD, the target, the index or a dirty file. */
export async function previewDigest(repo: Repository, planned: PlannedChanges, target: string): Promise<string> {
  const dirty = (await readStatus(repo)).entries.map(({ code, path }) => {
    const stats = entryAt(join(repo.top, path))
    return [code, path, stats?.size, stats?.mtimeMs]
  })
  // The index counts by its entries: `git status` rewrites the file without changing them.
  const entries = [...(await IndexFile.read(repo)).list()]
  return createHash('sha256')
    .update(JSON.stringify([repo.top, target, await readPlanned(repo, planned), dirty, entries]))
    .digest('hex')
}
