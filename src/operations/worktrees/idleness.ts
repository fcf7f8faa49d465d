import { join } from 'node:path'
import { entryAt } from '../../files/stamps.js'
import { openRepository } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { WORKTREES_FOLDER } from '../../git/repository/scope.js'
import { readStatus } from '../../git/status.js'
import { readOperations } from '../../journal/operation-log.js'
import type { Owner } from '../../journal/owners.js'

/** The owner's last write through the gateway, or the last change that anything made in the worktree. */
export async function lastActivity(
  repo: Repository,
  worktree: string,
  owner: Owner,
  idleSeconds: number,
): Promise<number> {
  let latest = Date.parse(owner.since)
  for (const { time, principal, session } of readOperations(repo)) {
    if (Date.now() - Date.parse(time) > idleSeconds * 1000) break
    if (principal === owner.principal && (session ?? owner.session) === owner.session)
      latest = Math.max(latest, Date.parse(time))
  }
  const path = join(repo.root, WORKTREES_FOLDER, worktree)
  if (!entryAt(join(path, '.git'))) return latest
  const tree = await openRepository(path, repo.context)
  const files = [
    join(tree.layout.gitDir, 'logs/HEAD'),
    ...(await readStatus(tree)).entries.map((entry) => join(path, entry.path)),
  ]
  return files.reduce((time, file) => Math.max(time, entryAt(file)?.mtimeMs ?? 0), latest)
}
