import { idsInTree } from './caches/resolver.js'
import { parseChanges } from './diff.js'
import type { CommitChanges, IndexedChange } from './diff-tree.js'
import { listTree } from './objects.js'
import { BULK_READ } from './process/bulk-read.js'
import { splitLines, splitStream } from './process/records.js'
import { streamUntil } from './process/stream-until.js'
import type { Repository } from './repository/repository.js'

/**
 * The renames that each of these merges made itself, as changes with no lines. The status is C for a file that
 * moved from a merged side into a folder, as in a subtree merge, and R for any other.
 */
export async function* mergeRenames(repo: Repository, ids: string[], stopAt: number): AsyncGenerator<CommitChanges> {
  if (ids.length === 0) return
  // Without rename detection git reads only the trees that differ from every parent, and no file.
  const args = ['--stdin', '--always', '-c', '-r', '-z', '--raw', '--no-renames']
  const launch = repo.launch('diff-tree', args, { input: `${ids.join('\n')}\n`, env: BULK_READ })
  let id: string | undefined
  let entry: string | undefined
  let added = new Map<string, string>()
  for await (const fields of splitStream(streamUntil(repo, launch, stopAt), '\0')) {
    for (const field of fields) {
      if (entry !== undefined) {
        const [, blob] = / (\w+) A+$/.exec(entry) ?? []
        if (blob) added.set(field, blob)
        entry = undefined
      } else if (field.includes(':')) entry = field
      else if (field !== '') {
        if (id) yield { id, changes: await renamesTo(repo, id, added) }
        id = field
        added = new Map()
      }
    }
  }
  if (id) yield { id, changes: await renamesTo(repo, id, added) }
}

/** `added` holds the blob of each path that no parent has. */
async function renamesTo(repo: Repository, merge: string, added: Map<string, string>): Promise<IndexedChange[]> {
  if (added.size === 0) return []
  const changes: IndexedChange[] = []
  const take = (status: string, oldPath: string, path: string): void => {
    if (added.delete(path)) changes.push({ status, oldPath, path, additions: 0, deletions: 0, edited: false })
  }
  const parents = splitLines(await repo.text('rev-parse', [`${merge}^@`]))
  // Git sees no rename where the old name stays in use, as a subtree's README does.
  for (const parent of parents.slice(1)) {
    const blobs = await blobsAt(repo, parent, [...added.keys()].flatMap(tailsOf))
    for (const [path, blob] of added) {
      const oldPath = tailsOf(path).find((tail) => blobs.get(tail) === blob)
      if (oldPath) take('C', oldPath, path)
    }
  }
  for (const parent of parents) {
    if (added.size === 0) break
    const args = ['-r', '-z', '--raw', '--find-renames', '--diff-filter=R', parent, merge, '--']
    for (const { oldPath, path } of parseChanges(await repo.text('diff-tree', args))) take('R', oldPath, path)
  }
  return changes
}

const tailsOf = (path: string): string[] => [...path.matchAll(/\//g)].map(({ index }) => path.slice(index + 1))

/** A few paths are looked up one by one, which is far quicker than a listing of the whole tree. */
async function blobsAt(
  repo: Repository,
  commit: string,
  paths: string[],
): Promise<Map<string, string | null | undefined>> {
  const ids = await idsInTree(repo, commit, paths)
  if (ids) return new Map(paths.map((path, at) => [path, ids[at]]))
  return new Map((await listTree(repo, commit, true)).map(({ path, id }) => [path, id]))
}
