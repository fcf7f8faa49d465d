import type { Repository } from '../../git/repository/repository.js'
import type { Change } from '../../journal/changes.js'
import { type Owner, readOwners } from '../../journal/owners.js'
import { applyChanges } from '../../journal/steps.js'
import type { Plan } from '../../writes/plan.js'

/** What is owned under a name: a worktree with its branch and stashes, or one branch or stash. */
export function heldUnder(repo: Repository, name: string): [key: string, owner: Owner][] {
  const owners = readOwners(repo)
  const holder = owners.get(`worktree/${name}`)
  // An earlier session may have had a worktree of the same name, and still own its branch.
  return [...owners].filter(
    ([key, owner]) =>
      !owner.released &&
      (key.slice(key.indexOf('/') + 1) === name || owner.worktree === name) &&
      (!holder || holder.session === owner.session),
  )
}

export function planRelease(held: [key: string, owner: Owner][]): Plan<void> {
  const releases = held.map(
    ([key, owner]): Change => ({ kind: 'owner', name: key, before: owner, after: { ...owner, released: true } }),
  )
  return { changes: {}, apply: (operation) => applyChanges(operation, releases, 'release') }
}
