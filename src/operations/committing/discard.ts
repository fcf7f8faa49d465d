import { join } from 'node:path'
import { entryAt } from '../../files/stamps.js'
import { GITLINK_MODE } from '../../git/diff.js'
import { decodeName, encodeName, IndexFile, unwatchedFiles } from '../../git/files/index-file.js'
import { requireNoneIgnored } from '../../git/ignore.js'
import { switchTrees, writeMissingFiles } from '../../git/read-tree.js'
import { readStateFile } from '../../git/repository/in-progress.js'
import type { Repository } from '../../git/repository/repository.js'
import { resetIndex } from '../../git/reset.js'
import { emptyTree } from '../../git/revisions.js'
import { isUntracked, pathsOf, readStatus } from '../../git/status.js'
import type { Change } from '../../journal/changes.js'
import { SYMBOLIC } from '../../journal/changes.js'
import { withAllInTheWay } from '../../journal/in-the-way.js'
import type { Operation } from '../../journal/operation.js'
import { isSymbolic, PSEUDO_REFS } from '../../journal/present.js'
import { runInScratchTree } from '../../journal/scratch-tree.js'

/** Tracked files that differ from HEAD, and those that git is told to take for unchanged. */
export async function locallyChangedFiles(repo: Repository): Promise<string[]> {
  const [{ entries }, index] = await Promise.all([readStatus(repo), IndexFile.read(repo)])
  return [
    ...pathsOf(entries.filter((entry) => !isUntracked(entry) && !entry.submodule)),
    ...unwatchedFiles(repo, index, 'assumed'),
  ]
}

/** Resets the index and leaves the files. An ignored file that gained an entry would count as tracked, and be served. */
export async function resetIndexAlone(
  repo: Repository,
  operation: Operation,
  how: Parameters<typeof resetIndex>[1],
): Promise<string> {
  const before = await IndexFile.read(repo)
  const output = await resetIndex(operation.repo, how)
  const gained = before.differences(await IndexFile.read(operation.repo)).filter((name) => !before.at(name))
  const onDisk = gained.map(decodeName).filter((path) => entryAt(join(repo.top, path))?.isDirectory() === false)
  await requireNoneIgnored(repo, onDisk, 'tracked')
  return output
}

/** Unstages everything and takes these files back to HEAD, provided that they still are what the write has saved. */
export async function discardChanges(operation: Operation, paths: string[]): Promise<void> {
  const { repo } = operation
  await resetIndex(repo, { quiet: true })
  const index = await IndexFile.read(repo)
  const inHead = [...new Set(paths)].filter((path) =>
    index.at(encodeName(path))?.some(({ mode, skipped }) => mode !== GITLINK_MODE && !skipped),
  )
  const saved = new Set(operation.known('file').map(({ name }) => name))
  const discards = new Set([...paths, ...withAllInTheWay(repo.top, inHead)].filter((path) => saved.has(path)))
  if (discards.size > 0) await runInScratchTree(operation, (git) => writeMissingFiles(git, inHead), { discards })
}

/** Discards the local changes, and the untracked files among those that the write has saved, which are in its way. */
export async function discardAllInTheWay(operation: Operation, changed: string[]): Promise<void> {
  const index = await IndexFile.read(operation.repo)
  const untracked = operation.known('file').filter(({ name, after }) => after && !index.at(encodeName(name)))
  await discardChanges(operation, [...changed, ...untracked.map(({ name }) => name)])
}

/** Takes the index and the files from HEAD to a commit. HEAD stays. */
export async function switchFiles(operation: Operation, commit: string): Promise<void> {
  await runInScratchTree(operation, async (git) => {
    await switchTrees(git, operation.head ?? emptyTree(git), commit)
  })
}

/** The change that moves the checked-out branch, or a detached HEAD, to a commit. */
export function headMove(operation: Operation, commit: string): Change<'ref'> {
  const head = operation.ref('HEAD')
  return {
    kind: 'ref',
    name: isSymbolic(head) ? head.slice(SYMBOLIC.length) : 'HEAD',
    before: operation.head,
    after: commit,
  }
}

/** The changes that forget these parts of a merge, rebase or pick. A stash that plain git made for it joins the list. */
export function forgetting(operation: Operation, isPart: (name: string) => boolean): Change[] {
  const parts = [
    ...operation.known('state'),
    ...operation.known('ref').filter(({ name }) => PSEUDO_REFS.includes(name)),
  ].filter(({ name, after }) => after && isPart(name))
  const stashes = parts.flatMap(({ name }) => (/autostash$/i.test(name) && readStateFile(operation.repo, name)) || [])
  return [
    ...parts.map((part) => ({ ...part, before: part.after, after: null }) as Change),
    ...stashes.map((id): Change => ({ kind: 'stash', name: id, before: null, after: 'autostash' })),
  ]
}
