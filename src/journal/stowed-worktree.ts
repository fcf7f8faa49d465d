import { chmodSync, copyFileSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { Type } from 'typebox'
import { removeFile, replaceFile } from '../files/atomic-file.js'
import { makeFolder } from '../files/folders.js'
import { entryAt } from '../files/stamps.js'
import { IndexFile } from '../git/files/index-file.js'
import { listTree, type TreeEntry } from '../git/objects.js'
import { readTree } from '../git/read-tree.js'
import { openWorktree } from '../git/repository/open.js'
import type { Repository } from '../git/repository/repository.js'
import { refreshIndex, setIndexEntries } from '../git/update-index.js'
import { ChangeSchema, entryChanges, ofKind } from './changes.js'
import { LINK_MODE, readVersions } from './file-versions.js'
import type { OperationRecord } from './operation-log.js'
import { Snapshot } from './snapshot.js'
import { checkerOf, readDocument, writeDocument } from './storage.js'

const VERSION = 1

/** What was taken out of a removed worktree, because its commit gives it back. */
const checkThinned = checkerOf(
  Type.Object({
    commit: Type.String(),
    /** For each of git's modes, the mode that those files had on disk. */
    modes: Type.Record(Type.String(), Type.Integer()),
    /** The commit's paths that were not taken out, since they were changed or absent. */
    except: Type.Array(Type.String()),
    /** How the index differed from the commit. Absent when the index is kept whole. */
    entries: Type.Optional(Type.Array(ChangeSchema)),
  }),
)

function partsOf(repo: Repository, { id, worktree = '', changes }: OperationRecord) {
  const snapshot = new Snapshot(repo, id)
  const admin = ofKind(changes, 'folder').find(({ name, before }) => before && name !== worktree)
  return {
    snapshot,
    files: snapshot.folderPath(worktree),
    index: admin && join(snapshot.folderPath(admin.name), 'index'),
    list: join(snapshot.path, 'thinned.json'),
  }
}

/** Leaves of a worktree that an operation has moved into its snapshot only what `commit` cannot give back. */
export async function thinStowedWorktree(repo: Repository, record: OperationRecord, commit: string): Promise<void> {
  const { snapshot, files, index, list } = partsOf(repo, record)
  if (!entryAt(files)) return
  const tree = await listTree(repo, commit, true)
  const versions = await readVersions(
    repo,
    files,
    tree.map(({ path }) => path),
  )
  const modes: Record<string, number> = {}
  const isUnchanged = ({ path, id, mode }: TreeEntry): boolean => {
    const found = versions.get(path)
    if (found?.id !== id) return false
    modes[mode] ??= found.mode
    return found.mode === modes[mode]
  }
  const unchanged = new Set(tree.filter(isUnchanged))
  const except = tree.filter((entry) => !unchanged.has(entry)).map(({ path }) => path)
  const staged = index && entryAt(index) ? await IndexFile.read(repo, index) : undefined
  let entries: object[] | undefined
  // A sparse checkout marks most entries, and its index is then the shorter account.
  if (staged?.list('marked').size === 0) {
    const scratch = repo.withIndex(join(snapshot.path, 'index.commit'))
    await readPlainTree(scratch, commit)
    entries = entryChanges(await IndexFile.read(scratch), staged)
    rmSync(scratch.indexPath)
  }
  // The list comes first, so that an undo can fill any gap that a crash leaves.
  writeDocument(list, VERSION, { commit, modes, except, entries })
  if (index && entries) rmSync(index)
  for (const [at, { path }] of [...unchanged].entries()) {
    if (at % 64 === 63) await setImmediate()
    removeFile(files, path)
  }
}

/** Makes a thinned worktree whole again where it lies, and then has `moveBack` put it in its place. */
export async function withWholeWorktree(
  repo: Repository,
  record: OperationRecord,
  moveBack: () => Promise<void>,
): Promise<void> {
  const { snapshot, files, index, list } = partsOf(repo, record)
  const thinned = entryAt(files) && readDocument(list, { [VERSION]: checkThinned })
  if (!thinned) return moveBack()
  const { commit, modes, entries } = thinned
  const except = new Set(thinned.except)
  const missing = (await listTree(repo, commit, true)).filter(
    ({ path }) => !except.has(path) && !entryAt(join(files, path)),
  )
  await snapshot.withContent(
    missing.map(({ id }) => id),
    async (contentOf) => {
      for (const [at, { path, id, mode }] of missing.entries()) {
        if (at % 64 === 63) await setImmediate()
        makeFolder(files, dirname(join(files, path)))
        replaceFile(join(files, path), (temporary) => {
          if (modes[mode] === LINK_MODE) return symlinkSync(readFileSync(contentOf(id)), temporary)
          copyFileSync(contentOf(id), temporary)
          chmodSync(temporary, (modes[mode] ?? 0o644) & 0o7777)
        })
      }
    },
  )
  if (index && entries && entryAt(dirname(index))) {
    await readPlainTree(repo.withIndex(index), commit)
    await setIndexEntries(
      repo.withIndex(index),
      ofKind(entries, 'entry').map(({ name, after }) => [name, after]),
    )
  }
  await moveBack()
  const worktree = await openWorktree(repo, resolve(repo.layout.commonDir, record.worktree ?? ''))
  // Without the files' times in the index, every status would read them all.
  if (worktree) await refreshIndex(worktree)
}

/** The index belongs to another worktree than the one that runs git. */
function readPlainTree(repo: Repository, commit: string): Promise<void> {
  return readTree(repo, commit, [
    ['core.sparseCheckout', 'false'],
    ['core.splitIndex', 'false'],
  ])
}
