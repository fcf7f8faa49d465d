import { findObject } from '../caches/resolver.js'
import { listTree, readBlob } from '../objects.js'
import type { Repository } from '../repository/repository.js'

export const IGNORE_FILE = '.git-blame-ignore-revs'
const MAX_BYTES = 4 * 1024 * 1024

/**
 * The ids that the ignore file lists in any of these commits. `blame.ignoreRevsFile` is never read, because it can
 * name a file outside the repository. Git would refuse the whole file for one bad line; here only that line is lost.
 */
export async function ignoredCommits(repo: Repository, commits: (string | undefined)[]): Promise<Set<string>> {
  const ids = new Set<string>()
  for (const commit of new Set(commits)) {
    if (commit === undefined) continue
    for (const line of (await readIgnoreFile(repo, commit)).split(/[\r\n]/)) {
      // Trimming also takes a byte order mark away.
      const id = line.replace(/#.*/s, '').trim().toLowerCase()
      if (id.length === commit.length && /^[0-9a-f]+$/.test(id)) ids.add(id)
      else if (id !== '') repo.context.note(`Lines of ${IGNORE_FILE} that are not whole commit ids have no effect.`)
    }
  }
  return ids
}

async function readIgnoreFile(repo: Repository, commit: string): Promise<string> {
  const [entry] = await listTree(repo, commit, false, IGNORE_FILE)
  if (!entry) return ''
  const blob = entry.mode.startsWith('100') ? await findObject(repo, entry.id) : undefined
  if (blob && blob.size <= MAX_BYTES) return readBlob(repo, blob.id)
  repo.context.note(`${IGNORE_FILE} was not applied: it is not a regular file, is too large, or is not in this clone.`)
  return ''
}
