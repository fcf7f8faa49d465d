import { chmodSync, copyFileSync, readFileSync, symlinkSync, unlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { OvertakenError } from '../errors.js'
import { removeEmptyFolders, removeEmptyTree } from '../files/atomic-file.js'
import { makeFolder } from '../files/folders.js'
import { hasLink } from '../files/paths.js'
import { entryAt, isSettled, stampOf } from '../files/stamps.js'
import { describeThing, isSame } from './changes.js'
import { type FileVersion, LINK_MODE, readVersions } from './file-versions.js'
import type { Operation } from './operation.js'
import { baseOf, type Checked, type FileChange } from './set-aside.js'

/** Where the new content of files comes from. */
export interface FileSources {
  /** The bytes with this blob id, or the path of a file that holds them. */
  content?(id: string): Buffer | string
  /** A folder in which each file lies ready under its name. */
  tree?: string
  /** A file that someone has saved is passed over, and does not end the write. */
  yieldsToSaves?: boolean
}

/** Replaces and removes files, each only if it still holds `before`. */
export async function writeFiles(operation: Operation, files: FileChange[], sources: FileSources): Promise<void> {
  // Removals first, since a file may have to take the place of their folder.
  for (const batch of [files.filter(({ after }) => !after), files.filter(({ after }) => after)]) {
    if (batch.length === 0) continue
    const checked = await checkUnchanged(operation, batch)
    const moved = batch.find((file) => !checked.has(file))
    if (moved && !sources.yieldsToSaves) throw new OvertakenError(describeThing(moved))
    const folders = new Set<string>()
    let seen = 0
    await operation.steps([...checked.keys()], async (file) => {
      // Other calls share this worker.
      if (++seen % 64 === 0) await setImmediate()
      const isWritten = await writeFile(operation, file, checked.get(file) as Checked, sources, folders)
      if (!isWritten && !sources.yieldsToSaves) throw new OvertakenError(describeThing(file))
      return isWritten
    })
  }
}

/** Those of these files that hold `before`. */
async function checkUnchanged({ repo }: Operation, files: FileChange[]): Promise<Map<FileChange, Checked>> {
  const unchanged = new Map<FileChange, Checked>()
  const now = Date.now()
  for (const ofBase of (['file', 'state'] as const).map((kind) => files.filter((file) => file.kind === kind))) {
    if (!ofBase[0]) continue
    const looks = new Map<string, Checked>()
    const names = ofBase.map(({ name }) => name)
    const found = await readVersions(repo, baseOf(repo, ofBase[0]), names, async (name, _, stats) => {
      looks.set(name, { stamp: stampOf(stats), isSettled: isSettled(stats, now) })
    })
    for (const file of ofBase)
      if (isSame(found.get(file.name) ?? null, file.before))
        unchanged.set(file, looks.get(file.name) ?? { stamp: '', isSettled: true })
  }
  return unchanged
}

async function writeFile(
  { repo, aside, snapshot }: Operation,
  file: FileChange,
  checked: Checked,
  { content, tree }: FileSources,
  plainFolders: Set<string>,
): Promise<boolean> {
  const { name, before, after } = file
  const base = baseOf(repo, file)
  const path = join(base, name)
  if (!after) {
    const isRemoved = await aside.swap(file, checked, undefined)
    removeEmptyFolders(base, dirname(name))
    return isRemoved
  }
  if (!before && entryAt(path)?.isDirectory()) removeEmptyTree(path)
  if (!plainFolders.has(dirname(path))) {
    if (hasLink('/', dirname(path))) return false
    makeFolder(base, dirname(path))
    plainFolders.add(dirname(path))
  }
  const made = tree ? '' : (content?.(after.id) ?? '')
  if (typeof made !== 'string' && file.kind === 'file') snapshot.keepWritten(after.id, made)
  const source = tree ? join(tree, name) : makeFile(aside.draftPath(), after, made)
  const isWritten = await aside.swap(file, checked, source)
  unlinkSync(source)
  return isWritten
}

function makeFile(path: string, { mode }: FileVersion, source: Buffer | string): string {
  if (mode === LINK_MODE) symlinkSync(typeof source === 'string' ? readFileSync(source) : source, path)
  else {
    if (typeof source === 'string') copyFileSync(source, path)
    else writeFileSync(path, source, { flag: 'wx', mode, flush: true })
    chmodSync(path, mode & 0o7777)
  }
  return path
}
