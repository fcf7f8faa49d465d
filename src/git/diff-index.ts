import { entryAt } from '../files/stamps.js'
import type { FileDiff } from './diff.js'
import { GITLINK_MODE, parseChanges } from './diff.js'
import { indexChecksum } from './files/index-file.js'
import type { GitContext, Repository } from './repository/repository.js'

type Renames = '--find-renames' | '--no-renames'

/** A commit asks several times about one index, under several names. Each call keeps its answers by their content. */
const answers = new WeakMap<GitContext, Map<string, FileDiff[]>>()

/** What the index holds that the tree with this id does not. An unmerged file has the status `U`. */
export async function stagedChanges(
  repo: Repository,
  tree: string,
  renames: Renames = '--no-renames',
  pathspecs: string[] = [],
): Promise<FileDiff[]> {
  const known = answers.get(repo.context) ?? new Map<string, FileDiff[]>()
  answers.set(repo.context, known)
  const stamp = changeStamp(repo)
  const checksum = indexChecksum(repo)
  const keyFor = (how: Renames): string => JSON.stringify([checksum, tree, how, pathspecs])
  const kept = known.get(keyFor(renames))
  if (kept) return [...kept]
  const args = ['--cached', '--raw', '-z', renames, '--ita-invisible-in-index', tree, '--', ...pathspecs]
  const changes = parseChanges(await repo.text('diff-index', args))
  if (checksum && /^[0-9a-f]{40,64}$/.test(tree) && stamp === changeStamp(repo)) {
    const has = (wanted: string): boolean => changes.some(({ status }) => status === wanted)
    const mayRename = has('R') || (has('A') && has('D'))
    for (const how of mayRename ? [renames] : (['--find-renames', '--no-renames'] as const))
      known.set(keyFor(how), changes)
  }
  return [...changes]
}

/** Differs when someone has replaced the index, even with the same content. */
function changeStamp(repo: Repository): string {
  const stats = entryAt(repo.indexPath)
  return `${stats?.ino}:${stats?.ctimeMs}`
}

/** The blobs that only the index may hold. */
export async function stagedBlobs(repo: Repository, head: string): Promise<string[]> {
  return (await stagedChanges(repo, head))
    .filter(({ id, mode }) => /[^0]/.test(id) && mode !== GITLINK_MODE)
    .map(({ id }) => id)
}
