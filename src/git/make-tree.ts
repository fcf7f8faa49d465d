import { join } from 'node:path'
import { withScratchFolder } from '../files/scratch.js'
import { splitLines } from './process/records.js'
import { readTree, writeTree } from './read-tree.js'
import type { Repository } from './repository/repository.js'
import { setIndexEntries } from './update-index.js'

/** What a tree is to hold at a path, which is read as `latin1`. Null stands for nothing. */
export type TreeEdit = [path: string, entry: { mode: string; id: string } | null]

/** Git's mode for a file that has this one on disk. */
export const treeMode = (mode: number): string => (mode === 0o120000 ? '120000' : mode & 0o100 ? '100755' : '100644')

/** Stores the bytes of these files as they are. */
export async function storeFiles(repo: Repository, paths: string[]): Promise<string[]> {
  const input = paths.map((path) => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"\n`).join('')
  return input ? splitLines(await repo.text('hash-object', ['-w', '--no-filters', '--stdin-paths'], { input })) : []
}

/** Makes the tree that `base` would be with these edits. The repository's index is left alone. */
export function makeTree(repo: Repository, base: string, edits: TreeEdit[]): Promise<string> {
  return withScratchFolder(async (folder) => {
    const scratch = repo.withIndex(join(folder, 'index'))
    await readTree(scratch, base, [
      ['core.sparseCheckout', 'false'],
      ['core.splitIndex', 'false'],
    ])
    await setIndexEntries(
      scratch,
      edits.map(([path, entry]) => [path, entry && [{ mode: entry.mode, id: entry.id, stage: 0 }]]),
    )
    return writeTree(scratch)
  })
}
