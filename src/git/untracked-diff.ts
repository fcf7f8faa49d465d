import { createHash } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { copyIndexFile } from '../files/scratch.js'
import { joinFields } from './process/records.js'
import type { Repository } from './repository/repository.js'

/**
 * What `read` gives while these untracked files count as new ones. `git add --intent-to-add` would write to the object
 * store, so a throw-away index lists them as empty, and git then finds each changed on disk.
 */
export async function* asIfAdded(
  repo: Repository,
  files: string[],
  read: (repo: Repository) => AsyncIterable<string>,
): AsyncGenerator<string> {
  if (files.length === 0) return yield* read(repo)
  const folder = mkdtempSync(join(tmpdir(), 'git-mcp-gateway-'))
  try {
    const scratch = repo.withIndex(join(folder, 'index'))
    copyIndexFile(repo.indexPath, scratch.indexPath)
    const empty = createHash(repo.layout.objectFormat).update('blob 0\0').digest('hex')
    await scratch.run('update-index', ['-z', '--index-info'], {
      input: joinFields(files.map((path) => `100644 ${empty} 0\t${path}`)),
      overrides: [['core.splitIndex', 'false']],
    })
    yield* read(scratch)
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
