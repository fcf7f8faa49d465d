import { join } from 'node:path'
import { entryAt } from '../../files/stamps.js'
import { openWorktree } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { WORKTREES_FOLDER } from '../../git/repository/scope.js'
import { listWorktrees } from '../../git/worktree.js'
import { readOwners } from '../../journal/owners.js'
import { worktreeName } from '../../writes/ownership.js'

/** Each worktree under `.worktrees/` that no call could use, as after a restore to another path or of a part. */
export async function brokenWorktrees(repo: Repository): Promise<string[]> {
  const owned = [...readOwners(repo).keys()].flatMap((key) => /^worktree\/(.*)/s.exec(key)?.[1] ?? [])
  const listed = (await listWorktrees(repo)).flatMap(({ path }) => worktreeName(repo, path) || [])
  const broken: string[] = []
  for (const name of new Set([...owned, ...listed])) {
    const path = join(repo.root, WORKTREES_FOLDER, name)
    if (name.startsWith('.incoming-')) continue
    if (!entryAt(path)) {
      if (listed.includes(name)) broken.push(`${path} is gone`)
    } else if (!(await openWorktree(repo, path))) broken.push(`${path} and the repository do not point to each other`)
  }
  return broken
}
