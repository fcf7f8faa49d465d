import { branchRef } from '../../git/refs.js'
import { remoteNames } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import type { Change } from '../../journal/changes.js'
import { type Owner, readOwners } from '../../journal/owners.js'
import { applyChanges } from '../../journal/steps.js'
import { importLoggedPushes, pushedKey } from '../../outgoing/owners.js'
import type { Plan } from '../../writes/plan.js'

/** What is owned under a name: a worktree with its branch and stashes, or one branch or stash. A branch is owned here and where it was pushed. */
export async function heldUnder(repo: Repository, name: string): Promise<[key: string, owner: Owner][]> {
  await importLoggedPushes(repo)
  const owners = readOwners(repo)
  const holder = owners.get(`worktree/${name}`)
  // An earlier session may have had a worktree of the same name, and still own its branch.
  const local = [...owners].filter(
    ([key, owner]) =>
      !owner.released &&
      !key.startsWith('pushed/') &&
      (key.slice(key.indexOf('/') + 1) === name || owner.worktree === name) &&
      (!holder || holder.session === owner.session),
  )
  const branches = [name, ...local.flatMap(([key]) => /^branch\/(.*)/s.exec(key)?.[1] ?? [])]
  const pushed = [
    `pushed/${name}`,
    ...remoteNames(repo).flatMap((remote) => branches.map((branch) => pushedKey(remote, branchRef(branch)))),
  ]
  return [...local, ...[...owners].filter(([key, owner]) => !owner.released && pushed.includes(key))]
}

export function planRelease(held: [key: string, owner: Owner][]): Plan<void> {
  const releases = held.map(
    ([key, owner]): Change => ({ kind: 'owner', name: key, before: owner, after: { ...owner, released: true } }),
  )
  return { changes: {}, apply: (operation) => applyChanges(operation, releases, 'release') }
}
