import { join } from 'node:path'
import { entryAt } from '../../files/stamps.js'
import { commitChanges, type FileDiff, GITLINK_MODE, treeChanges } from '../../git/diff.js'
import type { Repository } from '../../git/repository/repository.js'
import { headOrEmptyTree } from '../../git/revisions.js'

/** The files that git writes or deletes for these changes. It leaves a submodule's folder alone unless a file takes its place. */
export function filesOf(repo: Repository, changes: FileDiff[]): string[] {
  const isFile = (mode: string): boolean => mode !== GITLINK_MODE && /[^0]/.test(mode)
  return changes
    .filter(
      ({ path, mode, oldMode }) => isFile(mode) || isFile(oldMode) || !entryAt(join(repo.top, path))?.isDirectory(),
    )
    .map(({ path }) => path)
}

/** The files that differ between HEAD and a commit. */
export async function filesToReach(repo: Repository, commit: string): Promise<string[]> {
  return filesOf(repo, await treeChanges(repo, await headOrEmptyTree(repo), commit))
}

/** The files that applying, or reverting, these commits may write. `changes` are theirs, if the caller has them. */
export async function filesOfCommits(
  repo: Repository,
  commits: string[],
  onto: string,
  changes?: FileDiff[],
): Promise<string[]> {
  const [first] = commits
  if (first === undefined) return []
  const [own, since] = await Promise.all([changes ?? commitChanges(repo, commits), treeChanges(repo, first, onto)])
  const touched = new Set(filesOf(repo, own))
  // A file that `onto` lacks may live on there under another name, and git will then write that one.
  const mayBeRenamed = since.some(({ status, path }) => status === 'D' && touched.has(path))
  const added = filesOf(
    repo,
    since.filter(({ status }) => status === 'A'),
  )
  return [...touched, ...(mayBeRenamed ? added : [])]
}
