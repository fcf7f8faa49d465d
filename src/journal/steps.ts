import { renameSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { OvertakenError } from '../errors.js'
import { makeFolder } from '../files/folders.js'
import { isWithin } from '../files/paths.js'
import { replaceBranchConfig } from '../git/branch.js'
import { dropStash, storeStash } from '../git/stash.js'
import { setIndexEntries } from '../git/update-index.js'
import { pointRef, updateRefs } from '../git/update-ref.js'
import { relinkWorktree } from '../git/worktree.js'
import type { Change } from './changes.js'
import { describeThing, ofKind, reversed, SYMBOLIC } from './changes.js'
import { withSharedState } from './locks.js'
import type { Operation } from './operation.js'
import { updateOwners } from './owners.js'
import { changedSince, isSymbolic, readRef } from './present.js'
import { type FileSources, writeFiles } from './write-files.js'

/** Where the new content of files and folders comes from. */
export interface Sources extends FileSources {
  /** The path at which a folder waits. */
  folder?(name: string): string
}

/**
 * Makes changes, each by compare-and-swap: a thing that no longer holds `before` is left alone, and the write is
 * overtaken. Refs go first, since they are what someone else is most likely to have moved.
 */
export async function applyChanges(
  operation: Operation,
  changes: Change[],
  reason: string,
  sources: Sources = {},
): Promise<void> {
  const { repo } = operation
  await moveRefs(operation, ofKind(changes, 'ref'), reason)
  await writeFiles(operation, ofKind(changes, 'file', 'state'), sources)
  await setIndexEntries(
    repo,
    ofKind(changes, 'entry').map(({ name, after }) => [name, after]),
  )
  const shared = ofKind(changes, 'config', 'stash', 'owner', 'folder')
  if (shared.length === 0) return
  await withSharedState(repo, async () => {
    const [moved] = await changedSince(repo, shared.map(reversed))
    if (moved) throw new OvertakenError(describeThing(moved))
    for (const change of ofKind(changes, 'config'))
      await operation.step([change], () =>
        replaceBranchConfig(repo, change.name, change.after ?? [], change.before !== null),
      )
    for (const change of ofKind(changes, 'stash'))
      await operation.step([change], () =>
        change.after === null ? dropStash(repo, change.name) : storeStash(repo, change.name, change.after),
      )
    // A worktree is owned before it appears and until it has gone, so that no crash leaves one that no tool may remove.
    const owners = ofKind(changes, 'owner')
    await setOwners(
      operation,
      owners.filter(({ after }) => after),
    )
    await moveFolders(operation, ofKind(changes, 'folder'), sources)
    await setOwners(
      operation,
      owners.filter(({ after }) => !after),
    )
  })
}

async function moveRefs(operation: Operation, refs: Change<'ref'>[], reason: string): Promise<void> {
  const { repo } = operation
  const isPlain = ({ before, after }: Change<'ref'>): boolean => !isSymbolic(before) && !isSymbolic(after)
  // Git 2.39 cannot compare a symbolic ref as it swaps it, so that is done just before.
  const repoint = (ref: Change<'ref'>): Promise<void> =>
    operation.step([ref], async () => {
      if ((await readRef(repo, ref.name, true)) !== ref.before) throw new OvertakenError(ref.name)
      if (isSymbolic(ref.after)) await pointRef(repo, ref.name, ref.after.slice(SYMBOLIC.length), reason)
      else await updateRefs(repo, [{ name: ref.name, after: ref.after }], reason)
    })
  const [plain, symbolic] = [refs.filter(isPlain), refs.filter((ref) => !isPlain(ref))]
  // HEAD leaves a branch before that moves or goes, and joins one after.
  for (const ref of symbolic.filter(({ after }) => !isSymbolic(after))) await repoint(ref)
  if (plain.length > 0) await operation.step(plain, () => updateRefs(repo, plain, reason))
  for (const ref of symbolic.filter(({ after }) => isSymbolic(after))) await repoint(ref)
}

async function setOwners(operation: Operation, owners: Change<'owner'>[]): Promise<void> {
  if (owners.length > 0) await operation.step(owners, () => updateOwners(operation.repo, owners))
}

async function moveFolders(operation: Operation, folders: Change<'folder'>[], sources: Sources): Promise<void> {
  const { repo, snapshot } = operation
  const { commonDir } = repo.layout
  // Git's own folder for a worktree comes first and goes last.
  const rank = ({ name, after }: Change<'folder'>): number => Number(name.startsWith('worktrees/') === (after === null))
  for (const folder of folders.toSorted((one, other) => rank(one) - rank(other))) {
    const path = resolve(commonDir, folder.name)
    await operation.step([folder], () => {
      if (!folder.after) return snapshot.stow(path)
      makeFolder(isWithin(commonDir, path) ? commonDir : repo.root, dirname(path))
      renameSync(sources.folder?.(folder.name) ?? '', path)
      relinkWorktree(repo, path)
    })
  }
}
