import { findObject } from './caches/resolver.js'
import { treeChanges } from './diff.js'
import { type ReflogEntry, readReflogs } from './files/reflog.js'
import { readCommit } from './log.js'
import { listTree } from './objects.js'
import type { Repository } from './repository/repository.js'

/** Newest first. */
export async function listStashes(repo: Repository, maxCount: number): Promise<ReflogEntry[]> {
  return readReflogs(repo, (await findObject(repo, 'refs/stash')) ? ['refs/stash'] : [], maxCount)
}

/** The files that a stash holds: unstaged, staged and untracked. */
export async function stashedPaths(repo: Repository, stash: string): Promise<string[]> {
  const [base, index, untracked] = (await readCommit(repo, stash)).parents.split(' ')
  if (!base || !index) return []
  const parts = await Promise.all([
    treeChanges(repo, base, stash),
    treeChanges(repo, base, index),
    untracked ? listTree(repo, untracked, true) : [],
  ])
  return [...new Set(parts.flat().map(({ path }) => path))]
}
