import { join } from 'node:path'
import { entryAt } from '../../files/stamps.js'
import { decodeName, IndexFile, unwatchedFiles } from '../../git/files/index-file.js'
import { branchRef, findBranch, listRefs, shortName } from '../../git/refs.js'
import { sequenceUnderWay } from '../../git/repository/in-progress.js'
import { openWorktree } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { WORKTREES_FOLDER } from '../../git/repository/scope.js'
import { findCommit } from '../../git/revisions.js'
import { allStashes } from '../../git/stash.js'
import { readStatus } from '../../git/status.js'
import { adminFolders, listWorktrees, worktreeExists } from '../../git/worktree.js'
import { ofKind } from '../../journal/changes.js'
import { whileNothingWrites, withSharedState } from '../../journal/locks.js'
import type { OperationRecord } from '../../journal/operation-log.js'
import { type OwnerKey, ownerChange, readOwners, updateOwners } from '../../journal/owners.js'
import { lastUse } from '../../journal/worktree-use.js'
import { nothingToDo, type Plan, worded } from '../../writes/plan.js'
import { planBranchDeletion } from '../committing/branch.js'
import type { WriteContext } from '../context.js'
import { ORIGIN, unsharedCommits } from '../managed/purged.js'
import { mergedHow } from '../reading/merged.js'
import { defaultBranchOf, remoteDefaultRef } from '../remotes/defaults.js'
import { planWorktreeRemoval } from './worktree.js'

const pathOf = (repo: Repository, name: string): string => join(repo.root, WORKTREES_FOLDER, name)

/** The names of the owned things of a kind, that were made before a time. */
function ownedNames(repo: Repository, kind: 'worktree' | 'branch', before: number): string[] {
  return [...readOwners(repo)]
    .filter(([key, { since }]) => key.startsWith(`${kind}/`) && Date.parse(since) < before)
    .map(([key]) => key.slice(kind.length + 1))
}

/** Forgets who owned a worktree, branch or stash that plain git has taken away. */
export async function dropStaleOwners(repo: Repository): Promise<void> {
  if ((await staleOwners(repo)).length === 0) return
  // In the middle of a write, a thing and its owner come and go one after the other.
  await whileNothingWrites(repo, async () => {
    const stale = await staleOwners(repo)
    if (stale.length === 0) return
    await withSharedState(repo, () =>
      updateOwners(
        repo,
        stale.map((key) => ownerChange(repo, key, null)),
      ),
    )
  })
}

async function staleOwners(repo: Repository): Promise<OwnerKey[]> {
  // Only the remote can tell that a pushed branch is gone, so the gate drops those.
  const keys = [...readOwners(repo).keys()].filter((key) => !key.startsWith('pushed/')) as OwnerKey[]
  if (keys.length === 0) return []
  const stashes = keys.some((key) => key.startsWith('stash/')) ? await allStashes(repo) : []
  const existing = new Set([
    ...(await listRefs(repo, ['refs/heads/'])).map(({ name }) => name.replace('refs/heads', 'branch')),
    ...stashes.map(({ id }) => `stash/${id}`),
  ])
  return keys.filter((key) =>
    key.startsWith('worktree/')
      ? !worktreeExists(repo, pathOf(repo, key.slice('worktree/'.length)))
      : !existing.has(key),
  )
}

/** The worktrees that callers made, that nobody has used since `before`, and that hold no work. */
export async function idleWorktrees(repo: Repository, before: number, only?: string): Promise<string[]> {
  const names = ownedNames(repo, 'worktree', before).filter((name) => name === (only ?? name))
  const listed = names.length > 0 ? await listWorktrees(repo) : []
  const idle: string[] = []
  for (const name of names) {
    const path = pathOf(repo, name)
    const entry = listed.find((worktree) => worktree.path === path)
    const [gitDir] = entry && !entry.locked ? adminFolders(repo, path) : []
    if (!gitDir || lastUse(gitDir) >= before) continue
    // Of one whose folder was deleted, only git's record is left to remove.
    const worktree = await openWorktree(repo, path)
    if (worktree ? !(await holdsWork(worktree)) : !entryAt(path)) idle.push(name)
  }
  return idle
}

async function holdsWork(worktree: Repository): Promise<boolean> {
  const { head, entries } = await readStatus(worktree)
  if (entries.length > 0 || (await sequenceUnderWay(worktree))) return true
  // Git's status looks neither at a marked file nor into a submodule.
  const index = await IndexFile.read(worktree)
  const isFilled = (name: string): boolean => entryAt(join(worktree.top, decodeName(name), '.git')) !== undefined
  if (unwatchedFiles(worktree, index).length > 0 || [...index.list('submodules').keys()].some(isFilled)) return true
  return head !== undefined && (await isUnpushed(worktree, head))
}

/** Work that was squashed or rebased into the default branch is pushed, though no remote has its commits. */
async function isUnpushed(repo: Repository, tip: string): Promise<boolean> {
  const { own, purged } = await unsharedCommits(repo, tip)
  if (own.length === 0) return false
  const hasRemotes = repo.config.subsections('remote').length > 0
  const target = hasRemotes ? await remoteDefaultRef(repo, ORIGIN) : (await defaultBranchOf(repo))?.ref
  const into = target && (await findCommit(repo, target))
  return !into || (await mergedHow(repo, tip, into, purged)) === undefined
}

/**
 * The branches that callers made in a managed clone and left without a worktree, that hold nothing unpushed, and that
 * no operation which can still be undone names.
 */
export async function idleBranches(repo: Repository, before: number, undoable: OperationRecord[]): Promise<string[]> {
  const names = repo.settings.url ? ownedNames(repo, 'branch', before) : []
  if (names.length === 0) return []
  const inUse = new Set([
    ...(await listWorktrees(repo)).map(({ branch }) => branch),
    ...undoable.flatMap(({ changes, watched }) => ofKind([...changes, ...watched], 'ref').map(({ name }) => name)),
  ])
  const owned = new Set(names.map(branchRef))
  const idle: string[] = []
  for (const { name, id } of await listRefs(repo, ['refs/heads/']))
    if (owned.has(name) && !inUse.has(name) && !(await isUnpushed(repo, id))) idle.push(shortName(name))
  return idle
}

/** Looks again, under the worktree's lock. */
export async function planIdleWorktreeRemoval(
  context: WriteContext,
  name: string,
  before: number,
): Promise<Plan<string>> {
  if ((await idleWorktrees(context.repo, before, name)).length === 0) return nothingToDo('It is in use again.')
  return worded(await planWorktreeRemoval(context, name, { overridesOwners: true }), () => 'Removed.')
}

export async function planIdleBranchDeletion(repo: Repository, name: string): Promise<Plan<string>> {
  const tip = await findBranch(repo, name)
  if (!tip || (await isUnpushed(repo, tip))) return nothingToDo('It is in use again.')
  const plan = await planBranchDeletion(repo, name, tip, 'nothing')
  return worded({ ...plan, changes: { ...plan.changes, overridesOwners: true } }, () => 'Deleted.')
}
