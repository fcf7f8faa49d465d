import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { lastFetch, trackingPrefix } from '../../git/fetch.js'
import { encodeName, IndexFile } from '../../git/files/index-file.js'
import { branchRef, currentBranch, findBranch } from '../../git/refs.js'
import { sequenceUnderWay, workingBranch } from '../../git/repository/in-progress.js'
import { openRepository } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit, headCommit } from '../../git/revisions.js'
import { isStaged, isUntracked, pathsOf, readStatus } from '../../git/status.js'
import { isBeingRebased, listWorktrees } from '../../git/worktree.js'
import { matchesEntry, readVersions } from '../../journal/file-versions.js'
import { following } from '../../journal/following.js'
import { withAllInTheWay } from '../../journal/in-the-way.js'
import { count, listSome } from '../../output/text.js'
import { filesToReach } from '../committing/affected-files.js'
import { ORIGIN, unsharedCommits } from './purged.js'
import { departingSubmodules, workInDeparting } from './submodules.js'

/** For the fetch itself, and its wait for a turn. */
const FETCH_GRACE_SECONDS = 60

/** Where a managed clone's checkout is, and where it belongs. */
export interface Standing {
  /** The remote's branch that it follows, with its tip unless the remote lacks it. */
  branch: string
  tip: string | undefined
  /** The checked-out branch and commit. */
  current: string | undefined
  head: string | undefined
  /** The branch that the gateway last put it on. */
  placedOn: string | undefined
}

/** Undefined until the first scheduled fetch. This starts no git in the usual case. */
export async function standingOf(repo: Repository): Promise<Standing | undefined> {
  const { branch: followed, placedOn } = following.read(repo)
  const branch = repo.settings.branch ?? followed
  if (branch === undefined) return undefined
  const tip = await findCommit(repo, trackingPrefix(ORIGIN) + branch)
  return { branch, tip, current: await currentBranch(repo), head: await headCommit(repo), placedOn }
}

/** The work, or the choice of a caller, that keeps the checkout from going where it belongs. */
export async function obstacleTo(repo: Repository, standing: Standing): Promise<string | undefined> {
  const { branch, tip, current, placedOn } = standing
  if (!tip) return `${ORIGIN} has no such branch`
  const sequence = await sequenceUnderWay(repo)
  if (sequence) return `a ${sequence} is under way`
  if (current === undefined) return 'HEAD was detached'
  if (current !== branch && current !== placedOn) return `the branch ${current} was checked out`
  for (const name of new Set([current, branch])) {
    const local = await findBranch(repo, name)
    const own = local ? (await unsharedCommits(repo, local)).own : []
    if (own.length > 0) return `${name} has ${count(own.length, 'commit')} of its own`
  }
  if (await isTakenElsewhere(repo, branch)) return `${branch} is checked out in another worktree`
  return filesInTheWay(repo, tip)
}

export async function isTakenElsewhere(repo: Repository, branch: string): Promise<boolean> {
  const ref = branchRef(branch)
  if ((await workingBranch(repo)) === ref) return false
  return isBeingRebased(repo, ref) || (await listWorktrees(repo)).some((worktree) => worktree.branch === ref)
}

async function filesInTheWay(repo: Repository, tip: string): Promise<string | undefined> {
  const { entries } = await readStatus(repo)
  const index = await IndexFile.read(repo)
  const modified = pathsOf(entries.filter(({ code }) => code === ' M'))
  // Git calls a file modified if an attribute would convert it, even when it has the very bytes of its commit.
  const asCommitted = new Set(
    [...(await readVersions(repo, repo.top, modified))].flatMap(([path, found]) =>
      matchesEntry(repo, found, index, path) ? path : [],
    ),
  )
  const changed = entries.filter((entry) =>
    entry.submodule ? isStaged(entry) : !isUntracked(entry) && !asCommitted.has(entry.path),
  )
  if (changed.length > 0) return `it has uncommitted changes in ${listSome(pathsOf(changed))}`
  const departing = await departingSubmodules(repo, tip)
  const work = await workInDeparting(repo, departing)
  if (work) return work
  const files = (await filesToReach(repo, tip)).filter(
    (file) => !departing.some((path) => `${file}/`.startsWith(`${path}/`)),
  )
  try {
    const untracked = withAllInTheWay(repo.top, files).filter(
      (path) => !index.at(encodeName(path)) && entryAt(join(repo.top, path))?.isDirectory() === false,
    )
    return untracked.length > 0 ? `untracked files would be overwritten: ${listSome(untracked)}` : undefined
  } catch (error) {
    if (error instanceof GatewayError) return error.message.replace(/\. Nothing was changed.*/s, '')
    throw error
  }
}

/** How a managed clone's checkout differs from what it follows, in a sentence. Undefined when it does not. */
export async function whyBehind(repo: Repository): Promise<string | undefined> {
  const standing = repo.settings.url ? await standingOf(repo) : undefined
  if (!standing) return undefined
  const { branch, tip, head } = standing
  if (head === tip) return whySubmodulesAreBehind(repo, head)
  const obstacle = await obstacleTo(repo, standing)
  const upstream = `${ORIGIN}/${branch}`
  return obstacle
    ? `This checkout is held back and may be behind ${upstream}: ${obstacle}.`
    : `This checkout is behind ${upstream} until a scheduled fetch brings it there.`
}

function whySubmodulesAreBehind(repo: Repository, head: string | undefined): string | undefined {
  if (!repo.settings.submodules || !entryAt(join(repo.top, '.gitmodules'))) return undefined
  const { submodules } = following.read(repo)
  if (!submodules || submodules.head !== head) return "This checkout's submodules are behind until they are fetched."
  const { problems } = submodules
  return problems.length > 0 ? `Some submodules are behind. ${problems.slice(0, 5).join(' ')}` : undefined
}

/** A fetch can also be missed without failing: the gateway was stopped, or the transfers' lock was never free. */
export function whyOutOfTouch(repo: Repository): string | undefined {
  const { url, fetchSeconds = Number.POSITIVE_INFINITY } = repo.settings
  const heard = url ? lastFetch(repo) : undefined
  const isOverdue = heard && Date.now() - heard.getTime() > 1000 * (2 * fetchSeconds + FETCH_GRACE_SECONDS)
  const cause = url && following.read(repo).failing ? 'are failing' : isOverdue && 'are overdue'
  if (!cause) return undefined
  return `Scheduled fetches ${cause}, so this clone may be behind. It last heard from ${ORIGIN} at ${heard?.toISOString()}.`
}

/** Adds to a read's answer that its managed clone is not up to date. It must be asked before the read begins. */
export async function noteStaleness(repo: Repository): Promise<void> {
  const { grant, context } = repo
  if (!grant.settings?.url) return
  const clone = repo.isNamed ? repo : await openRepository(grant.path, context)
  const submodules = repo.isNamed ? [] : (following.read(clone).submodules?.paths ?? [])
  const isCheckout = repo.top === grant.path || submodules.some((path) => join(grant.path, path) === repo.top)
  const behind = isCheckout ? await whyBehind(clone) : undefined
  if (behind) context.note(behind, 'read-upstream')
  const outOfTouch = whyOutOfTouch(clone)
  if (outOfTouch) context.note(outOfTouch)
}
