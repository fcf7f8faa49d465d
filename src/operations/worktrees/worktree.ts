import { writeFileSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { dirname, join, relative } from 'node:path'
import { GatewayError } from '../../errors.js'
import { removeEmptyFolders, replaceFile } from '../../files/atomic-file.js'
import { makeFolder } from '../../files/folders.js'
import { realPath } from '../../files/paths.js'
import { entryAt } from '../../files/stamps.js'
import { isIgnored } from '../../git/ignore.js'
import { listTree } from '../../git/objects.js'
import { branchRef, currentBranch, isValidRefName, shortName } from '../../git/refs.js'
import { openRepository } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { grantedRoot, WORKTREES_FOLDER } from '../../git/repository/scope.js'
import { fillNewWorktree } from '../../git/reset.js'
import { findCommit, requirePlain, resolveCommit } from '../../git/revisions.js'
import { readStatus } from '../../git/status.js'
import { addEmptyWorktree, adminFolders, excludeFolder, listWorktrees, nameWorktree } from '../../git/worktree.js'
import type { Change } from '../../journal/changes.js'
import { following } from '../../journal/following.js'
import { incomingWorktree } from '../../journal/half-made.js'
import { IndexLock } from '../../journal/index-lock.js'
import { withBriefLock, withSharedState } from '../../journal/locks.js'
import { ownerChange, readOwners } from '../../journal/owners.js'
import { applyChanges } from '../../journal/steps.js'
import { listSome } from '../../output/text.js'
import { newOwner, requireOwner } from '../../writes/ownership.js'
import type { Plan } from '../../writes/plan.js'
import { createBranch, onlyRemoteBranchNamed } from '../committing/branch.js'
import type { WriteContext } from '../context.js'
import { remoteDefaultRef } from '../remotes/defaults.js'
import { bulkyFilesToDrop } from './bulky-files.js'
import { requireRoomForWorktree } from './worktree-limit.js'

/** Where the worktree of that name is, or would be: always inside `.worktrees/`, and inside no other worktree. */
export function worktreePath(repo: Repository, name: string): string {
  requirePlain('worktree name', name)
  if (!isValidRefName(name.replaceAll(' ', '_'))) {
    throw new GatewayError('invalid_value', `Invalid worktree name: '${name}' - use a plain name such as fix-login`)
  }
  const folder = join(repo.root, WORKTREES_FOLDER)
  const path = join(folder, name)
  if (realPath(path) !== path || entryAt(path)?.isSymbolicLink() || !grantedRoot(repo.context.scope, path)) {
    throw new GatewayError('path_not_allowed', `${path} is behind a link or outside the allowed roots.`)
  }
  for (let parent = dirname(path); parent !== folder; parent = dirname(parent)) {
    if (entryAt(join(parent, '.git')))
      throw new GatewayError('invalid_value', `Invalid worktree name: '${name}' - it lies inside another worktree`)
  }
  return path
}

export interface NewWorktree {
  name: string
  branch: string
  commit: string
  /** The remote-tracking ref that the branch follows. */
  track?: string | undefined
  /** The branch is there already, at `commit`. */
  exists?: boolean
}

/** Makes a branch and a worktree for it, both the caller's own. The result is the worktree's path. */
export async function planWorktree(
  context: WriteContext,
  { name, branch, commit, track, exists }: NewWorktree,
): Promise<Plan<string>> {
  const { repo, caller } = context
  const path = worktreePath(repo, name)
  await requireRoomForWorktree(context)
  const entries = await listTree(repo, commit, true)
  const files = entries.map((entry) => entry.path)
  const submodules = entries.filter(({ type }) => type === 'commit').map((entry) => entry.path)
  return {
    changes: { refs: [branchRef(branch)], worktree: path, staged: files, incoming: [commit] },
    async apply(operation) {
      const incoming = incomingWorktree(repo, operation.record)
      await withSharedState(repo, () => excludeFolder(repo, WORKTREES_FOLDER))
      makeFolder(repo.root, dirname(incoming))
      const owner = newOwner(caller, name)
      if (exists) await applyChanges(operation, [ownerChange(repo, `branch/${branch}`, owner)], 'worktree')
      else await createBranch(operation, branch, commit, track, owner)
      await withSharedState(repo, () => addEmptyWorktree(repo, incoming, branch))
      const worktree = await openRepository(incoming, repo.context)
      await fillNewWorktree(worktree)
      await withBriefLock(repo, 'worktree-count', async () => {
        // Others of this caller's may have been made side by side with this one.
        await requireRoomForWorktree(context)
        await applyChanges(operation, [ownerChange(repo, `worktree/${name}`, newOwner(caller))], 'worktree')
        await operation.step(
          [worktree.layout.gitDir, path].map((folder) => folderChange(repo, folder, true)),
          () => nameWorktree(worktree, path),
        )
      })
      removeEmptyFolders(repo.root, relative(repo.root, dirname(incoming)))
      // A rule such as `!*/` in .gitignore beats info/exclude, but not a .gitignore further in.
      if (repo.layout.workTree === repo.root && !(await isIgnored(repo, `${WORKTREES_FOLDER}/${name}`)))
        await withSharedState(repo, () =>
          replaceFile(join(repo.root, WORKTREES_FOLDER, '.gitignore'), (temporary) => writeFileSync(temporary, '*\n')),
        )
      if (submodules.length > 0)
        repo.context.note(
          `The folders of these submodules are empty: ${listSome(submodules)}. 'git submodule update --init' in the worktree fills them.`,
        )
      return path
    },
  }
}

/** Where a new branch starts unless the caller says: at the remote's branch of its name, else at the default. */
export async function defaultBase(
  repo: Repository,
  branch: string,
): Promise<{ base: string; commit: string; track?: string }> {
  const namesake = await onlyRemoteBranchNamed(repo, branch)
  if (namesake) return { base: shortName(namesake.name), commit: namesake.id, track: namesake.name }
  // The checkout of a managed clone may be behind, or hold commits that someone could not push.
  const fetched = repo.settings.url ? await fetchedBase(repo) : undefined
  return (
    fetched ?? { base: (await currentBranch(repo)) ?? 'HEAD', commit: await resolveCommit(repo, 'HEAD', 'base_branch') }
  )
}

async function fetchedBase(repo: Repository): Promise<{ base: string; commit: string } | undefined> {
  const ref = await remoteDefaultRef(repo, 'origin')
  const commit = ref && (await findCommit(repo, ref))
  if (ref && commit) return { base: shortName(ref), commit }
  // After a rename, a fetch prunes the old name a moment before the new one is noted.
  const { tip } = following.read(repo)
  return tip && (await findCommit(repo, tip)) ? { base: tip.slice(0, 12), commit: tip } : undefined
}

export async function requireNewWorktree(repo: Repository, name: string): Promise<void> {
  const path = worktreePath(repo, name)
  if (entryAt(path) || (await listWorktrees(repo)).some((worktree) => worktree.path === path))
    throw new GatewayError('wrong_state', `worktree already exists: ${name}`)
}

/** Moves a worktree into the snapshot and keeps its branch. The result names the files that had changes. */
export async function planWorktreeRemoval(
  { repo, caller, settings }: Pick<WriteContext, 'repo' | 'caller' | 'settings'>,
  name: string,
  { overridesOwners = false, discardsIgnored = false } = {},
): Promise<Plan<string[]>> {
  const path = worktreePath(repo, name)
  const listed = (await listWorktrees(repo)).find((candidate) => candidate.path === path)
  const owner = readOwners(repo).get(`worktree/${name}`)
  if (!listed && !owner) throw new GatewayError('not_found', `worktree not found: ${name}`)
  if (!owner && !caller.overridesOwners)
    throw new GatewayError(
      'not_owner',
      `No session created the worktree '${name}', nor any other caller, so this tool leaves it alone.`,
    )
  if (!overridesOwners) requireOwner(caller, `worktree '${name}'`, owner)
  if (listed?.locked)
    throw new GatewayError('wrong_state', `The worktree '${name}' is locked, and a person must unlock it first.`)
  const worktree = listed && entryAt(join(path, '.git')) ? await openRepository(path, repo.context) : undefined
  const { entries = [], withheld = [] } = worktree ? await readStatus(worktree) : {}
  const changed = entries.map((entry) => entry.path)
  const limit = settings.maxTotalSnapshotBytes
  const bulky = worktree ? await bulkyFilesToDrop(worktree, [...changed, ...withheld], limit, discardsIgnored) : []
  return {
    changes: { worktree: path, refs: listed?.branch ? [listed.branch] : [], freesSpace: true, overridesOwners },
    // The folder must not go from under a git that is at work in it.
    prepare: async () => worktree && (await IndexLock.take(worktree)).release(),
    async apply(operation) {
      const folders = [path, ...adminFolders(repo, path)].filter((folder) => entryAt(folder))
      const changes = [
        ...folders.map((folder) => folderChange(repo, folder, false)),
        ...(owner ? [ownerChange(repo, `worktree/${name}`, null)] : []),
      ]
      await applyChanges(operation, changes, 'worktree')
      const stowed = operation.snapshot.folderPath(relative(repo.layout.commonDir, path))
      for (const name of bulky) await rm(join(stowed, name), { recursive: true, force: true })
      if (bulky.length > 0) repo.context.note(`Deleted for good, being ignored and bulky: ${listSome(bulky)}.`)
      return changed
    },
  }
}

function folderChange({ layout }: Repository, path: string, appears: boolean): Change<'folder'> {
  return {
    kind: 'folder',
    name: relative(layout.commonDir, path),
    before: appears ? null : true,
    after: appears || null,
  }
}
