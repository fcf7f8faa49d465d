import { join } from 'node:path'
import { attributeFiles } from '../git/attributes.js'
import { type Comparison, type FileDiff, GITLINK_MODE, listChanges, readsWorkingTree } from '../git/diff.js'
import type { Repository } from '../git/repository/repository.js'
import { headCommit } from '../git/revisions.js'
import type { Resumable } from './define.js'

/** A text that follows from one comparison, the call's arguments and `more` (awaited), so that later pages can be kept. */
export function pagedDiff(
  repo: Repository,
  comparison: Comparison,
  text: () => AsyncIterable<string>,
  more?: unknown,
): Resumable {
  // Every other file is as the index has it, and the index's stamp vouches for those.
  let unstaged: FileDiff[] = []
  return {
    text,
    async version() {
      if (readsWorkingTree(comparison)) unstaged = await listChanges(repo, { ...comparison, revisions: [] })
      // No file's stamp tells which commit a submodule has checked out.
      if (unstaged.some(({ mode }) => mode === GITLINK_MODE)) return undefined
      return JSON.stringify([comparison, comparison.staged && (await headCommit(repo)), unstaged, await more])
    },
    async dependsOn() {
      const paths = (await listChanges(repo, comparison)).map(({ path }) => path)
      return [...attributeFiles(repo, paths), repo.indexPath, ...unstaged.map(({ path }) => join(repo.top, path))]
    },
  }
}
