import type { BranchFilter } from '../../git/branch.js'
import { remoteOfTrackingRef } from '../../git/branch.js'
import type { BranchActivity } from '../../git/branch-activity.js'
import { listBranchActivity } from '../../git/branch-activity.js'
import { branchRef, headRef, shortName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { aheadAndBehind } from '../../git/rev-list.js'
import { type Owner, readOwners } from '../../journal/owners.js'
import type { Base } from './comparison-base.js'
import { freshestDefault } from './comparison-base.js'
import type { MergedHow } from './merged.js'
import { mergedTips } from './merged.js'
import { unpushedOf } from './unpushed.js'

export interface BranchFacts {
  name: string
  tip: BranchActivity
  isCurrent: boolean
  /** Against the base; undefined for the base itself. */
  distance: { ahead: number; behind: number } | undefined
  merged: MergedHow | undefined
  /** Both are for local branches only. */
  unpushed: number | undefined
  owner: Owner | undefined
}

/** How the `most` recently committed to branches stand against the default branch and their remotes. */
export async function surveyBranches(
  repo: Repository,
  filter: BranchFilter,
  most: number,
): Promise<{ base: Base | undefined; branches: BranchFacts[]; total: number }> {
  const all = [
    ...(filter.type === 'remote' ? [] : await listBranchActivity(repo, 'refs/heads/', filter)),
    ...(filter.type === 'local' ? [] : await listBranchActivity(repo, 'refs/remotes/', filter)),
  ].filter(({ symref }) => symref === '')
  const listed = all.slice(0, most)
  const [base, current] = await Promise.all([freshestDefault(repo), headRef(repo)])
  // The default branch is not merged work, whichever copy of it is the base.
  const isDefault = (ref: string): boolean =>
    base !== undefined && plainName(repo, shortName(ref)) === plainName(repo, base.name)
  const topics = listed.filter(({ ref }) => !isDefault(ref)).map(({ id }) => id)
  const merged = base && (await mergedTips(repo, topics, base.id))
  const owners = readOwners(repo)
  const branches: BranchFacts[] = []
  for (const tip of listed) {
    const name = shortName(tip.ref)
    const isLocal = tip.ref === branchRef(name)
    const [distance, unpushed] = await Promise.all([
      base && base.name !== name ? aheadAndBehind(repo, tip.id, base.id) : undefined,
      isLocal ? unpushedOf(repo, name, tip.id).then((log) => log?.count()) : undefined,
    ])
    branches.push({
      name,
      tip,
      isCurrent: tip.ref === current,
      distance,
      merged: isDefault(tip.ref) ? undefined : merged?.get(tip.id),
      unpushed,
      owner: isLocal ? owners.get(`branch/${name}`) : undefined,
    })
  }
  return { base, branches, total: all.length }
}

/** `main` for `origin/main`. */
function plainName(repo: Repository, name: string): string {
  const remote = remoteOfTrackingRef(repo, `refs/remotes/${name}`)
  return remote ? name.slice(remote.length + 1) : name
}
