import { GatewayError } from '../../errors.js'
import { existingObjects } from '../../git/caches/resolver.js'
import { recheckText } from '../../git/caches/text-folders.js'
import type { Repository } from '../../git/repository/repository.js'
import { commitsBeyond } from '../../git/rev-list.js'
import { purged } from '../../journal/following.js'
import { count, listSome } from '../../output/text.js'

/** The remote that a managed clone was made from. */
export const ORIGIN = 'origin'

/** Remembers the commits that a branch of the remote had at these tips, and has no longer at `tip`. */
export async function notePurged(repo: Repository, formerTips: string[], tip: string): Promise<void> {
  const former = formerTips.filter((id) => id !== tip)
  const dropped = await commitsBeyond(repo, former, { commits: [tip] })
  if (dropped.length === 0) return
  await purged.update(repo, ({ commits }) => ({ commits: [...new Set([...commits, ...dropped])] }))
  recheckText(repo)
}

/** The commits of a tip that no remote has, newest first: those that were made here, and those that were purged there. */
export async function unsharedCommits(repo: Repository, tip: string): Promise<{ own: string[]; purged: string[] }> {
  const commits = await commitsBeyond(repo, [tip], repo.settings.url ? { remote: ORIGIN } : 'remotes')
  const known = new Set(commits.length > 0 ? purged.read(repo).commits : [])
  return { own: commits.filter((id) => !known.has(id)), purged: commits.filter((id) => known.has(id)) }
}

export async function purgedCommitsIn(repo: Repository, tip: string): Promise<string[]> {
  return repo.settings.url ? (await unsharedCommits(repo, tip)).purged : []
}

/** By id alone, since a message may be what was purged. */
export function describePurged(commits: string[]): string {
  const ids = listSome(commits.map((id) => id.slice(0, 12)))
  return `${count(commits.length, 'commit')} that a force-push removed from ${ORIGIN} (${ids})`
}

export async function requireNothingPurged(repo: Repository, tip: string): Promise<void> {
  const commits = await purgedCommitsIn(repo, tip)
  if (commits.length > 0) throw purgedRefusal(commits)
}

export function purgedRefusal(commits: string[]): GatewayError {
  const text = `Nothing was done: the branch holds ${describePurged(commits)}, which must not go back there.`
  return new GatewayError('check_failed', text, 'drop-purged')
}

/** A commit that git has pruned can no longer travel. */
export async function forgetPruned(repo: Repository): Promise<void> {
  const { commits: known } = purged.read(repo)
  const existing = await existingObjects(repo, known)
  const gone = new Set(known.filter((id) => !existing.has(id)))
  if (gone.size > 0) await purged.update(repo, ({ commits }) => ({ commits: commits.filter((id) => !gone.has(id)) }))
}
