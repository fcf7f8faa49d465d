import { readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { withScratchFolder } from '../../files/scratch.js'
import { entryAt } from '../../files/stamps.js'
import { requireAllowedFilters } from '../../git/attributes.js'
import { GITLINK_MODE } from '../../git/diff.js'
import type { IndexEntry } from '../../git/files/index-file.js'
import { decodeName, encodeName, IndexFile } from '../../git/files/index-file.js'
import { listTree } from '../../git/objects.js'
import { writeFilesTo } from '../../git/read-tree.js'
import { literal } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { resolveCommit } from '../../git/revisions.js'
import { pathsOf, readStatus } from '../../git/status.js'
import { setIndexEntries } from '../../git/update-index.js'
import { blobId, LINK_MODE } from '../../journal/file-versions.js'
import type { Draft } from './draft.js'

/** What a path is to be, in the index and on disk; null for absent. */
export type Restored = Map<string, IndexEntry | null>

const SIDES: Record<string, number> = { ours: 2, theirs: 3 }

/** The entries of a file, or of a folder's tracked files, in a revision or on one side of a conflict. */
export async function entriesToRestore(repo: Repository, path: string, from: string): Promise<Restored> {
  const index = await IndexFile.read(repo)
  const name = encodeName(path)
  const tracked = path === '' ? index.names() : [...(index.at(name) ? [name] : []), ...index.below(name)]
  const restored: Restored = new Map()
  if (Object.hasOwn(SIDES, from)) {
    for (const each of tracked.filter((candidate) => index.at(candidate)?.[0]?.stage !== 0)) {
      const side = index.at(each)?.find(({ stage }) => stage === SIDES[from])
      restored.set(decodeName(each), side ? { ...side, stage: 0 } : null)
    }
    if (restored.size === 0)
      throw new GatewayError(
        'wrong_state',
        `'${path}' is not in conflict, so it has no ${from}. Restore it from a revision.`,
      )
    return restored
  }
  for (const each of tracked) restored.set(decodeName(each), null)
  for (const { path: each, mode, id } of await listTree(repo, await resolveCommit(repo, from, 'from'), true, path))
    restored.set(each, { mode, id, stage: 0 })
  if (restored.size === 0)
    throw new GatewayError(
      'not_found',
      `Neither ${from} nor the index has '${path}'. An untracked file can only be deleted.`,
    )
  // What a sparse checkout leaves out, and what is as it should be already, stays as it is.
  const changed = new Set(pathsOf((await readStatus(repo, [literal(path)])).entries))
  for (const [each, wanted] of restored) {
    const [entry] = index.at(encodeName(each)) ?? []
    if (!changed.has(each) && !entry?.assumed && entry?.id === wanted?.id && entry?.mode === wanted?.mode)
      restored.delete(each)
  }
  return restored
}

/** Puts these entries into a draft, as git would check them out. */
export async function restoreInto(draft: Draft, restored: Restored, maxBytes: number): Promise<void> {
  const { repo } = draft
  const files = [...restored].flatMap(([name, entry]) =>
    entry && entry.mode !== GITLINK_MODE ? [{ name, entry }] : [],
  )
  await requireAllowedFilters(
    repo,
    files.map(({ name }) => name),
  )
  for (const [name, entry] of restored) {
    draft.stage(name, entry && [entry])
    if (!entry) await draft.set(name, null)
  }
  await withScratchFolder(async (folder) => {
    const scratch = repo.withIndex(join(folder, 'index'))
    await setIndexEntries(
      scratch,
      files.map(({ name, entry }) => [encodeName(name), [entry]]),
    )
    await writeFilesTo(scratch, join(folder, 'files'))
    let size = 0
    for (const { name, entry } of files) {
      const path = join(folder, 'files', name)
      size += entryAt(path)?.size ?? 0
      if (size > maxBytes)
        throw new GatewayError(
          'too_large',
          `That is more than ${maxBytes} bytes (--max-snapshot-bytes). Restore less at once.`,
        )
      const link = entryAt(path)?.isSymbolicLink() && readlinkSync(path, 'buffer')
      if (link) await draft.set(name, { mode: LINK_MODE, id: blobId(repo, link), bytes: link })
      else await draft.write(name, readFileSync(path), entry.mode === '100755')
    }
  })
}
