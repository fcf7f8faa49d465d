import { shortName } from '../../git/refs.js'
import type { Sequence } from '../../git/repository/in-progress.js'
import { sequenceUnderWay, workingBranch } from '../../git/repository/in-progress.js'
import { openWorktree } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import type { StatusEntry } from '../../git/status.js'
import { listWorktrees } from '../../git/worktree.js'
import { type Owner, readOwners } from '../../journal/owners.js'
import { lastUse } from '../../journal/worktree-use.js'
import { worktreeName } from '../../writes/ownership.js'
import { statusOf } from '../reading/status.js'
import { unpushedOf } from '../reading/unpushed.js'

export interface WorktreeFacts {
  path: string
  /** Set for one under `.worktrees/`. */
  name: string | undefined
  /** When a call or plain git last used it, in milliseconds. Reads count only with `remove_idle_worktrees`. */
  lastUsed: number | undefined
  branch: string | undefined
  owner: Owner | undefined
  /** Undefined when its folder is gone, or outside the caller's grant. */
  state?: {
    repo: Repository
    head: string | undefined
    changes: StatusEntry[]
    unpushed: number | undefined
    underWay: Sequence | undefined
  }
}

/** How each worktree stands, or each of those that `wanted` picks. */
export async function surveyWorktrees(
  repo: Repository,
  wanted: (path: string, owner: Owner | undefined) => boolean = () => true,
): Promise<WorktreeFacts[]> {
  const owners = readOwners(repo)
  const found: WorktreeFacts[] = []
  for (const listed of await listWorktrees(repo)) {
    const name = worktreeName(repo, listed.path)
    const owner = name ? owners.get(`worktree/${name}`) : undefined
    if (!wanted(listed.path, owner)) continue
    const worktree = await openWorktree(repo, listed.path)
    const ref = worktree ? await workingBranch(worktree) : listed.branch
    const branch = ref && shortName(ref)
    found.push({
      path: listed.path,
      name: name || undefined,
      lastUsed: worktree && lastUse(worktree.layout.gitDir),
      branch,
      owner,
      ...(worktree && { state: await stateOf(worktree, branch) }),
    })
  }
  return found
}

async function stateOf(repo: Repository, branch: string | undefined): Promise<WorktreeFacts['state']> {
  const [{ head, entries }, underWay] = await Promise.all([
    statusOf(repo, { presented: () => true }),
    sequenceUnderWay(repo),
  ])
  const unpushed = head ? await (await unpushedOf(repo, branch, head))?.count() : undefined
  return { repo, head, changes: entries, unpushed, underWay }
}
