import { GatewayError } from '../../errors.js'
import { trackingPrefix } from '../../git/fetch.js'
import { listRemote } from '../../git/ls-remote.js'
import { branchRef, listRefs } from '../../git/refs.js'
import { openRemote } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { commitsBeyond } from '../../git/rev-list.js'
import { following, purged } from '../../journal/following.js'
import { fetchTips } from '../remotes/remote-state.js'
import { describePurged, ORIGIN } from './purged.js'

const TRACKING = trackingPrefix(ORIGIN)

/** Refuses a tip that holds what a force-push has removed since the last fetch. It asks the remote, and moves no ref. */
export async function requireNothingJustPurged(repo: Repository, tip: string): Promise<void> {
  if (!repo.settings.url) return
  const remote = await openRemote(repo, ORIGIN, 'fetch')
  const { refs, defaultRef = '' } = await listRemote(repo, remote, 'refs/heads/*')
  const own = new Set(await commitsBeyond(repo, [tip], { remote: ORIGIN }))
  const unconfirmed = async (): Promise<string[]> =>
    (await commitsBeyond(repo, [tip], { commits: [...refs.values()] })).filter((id) => !own.has(id))
  if ((await unconfirmed()).length === 0) return

  const followed = following.read(repo).branch
  const moves = (await listRefs(repo, [TRACKING])).flatMap(({ name, id: from, symref }) => {
    const branch = name.slice(TRACKING.length)
    // As for a fetch, a deleted branch purges nothing, and the followed one may have been renamed.
    const ref = branch === followed && !refs.has(branchRef(branch)) ? defaultRef : branchRef(branch)
    const to = refs.get(ref)
    return symref === '' && to && to !== from ? [{ ref, from, to }] : []
  })
  const fetched = await fetchTips(
    repo,
    remote,
    moves.map(({ ref, to }) => [ref, to]),
  )
  const lost = await unconfirmed()
  // A fetch that does not prune leaves known ones on the tracking refs of deleted branches.
  const dropped = new Set(purged.read(repo).commits)
  for (const { from, to } of lost.length > 0 ? moves : []) {
    if (!fetched.includes(to))
      throw new GatewayError('wrong_state', `Nothing was done: a branch of ${ORIGIN} has just been replaced. Retry.`)
    for (const id of await commitsBeyond(repo, [from], { commits: [to] })) dropped.add(id)
  }
  const commits = lost.filter((id) => dropped.has(id))
  if (commits.length === 0) return
  throw new GatewayError(
    'check_failed',
    `Nothing was done: the branch holds ${describePurged(commits)}, which must not go back there. The clone has not caught up with that yet: fetch first, or wait for the scheduled fetch.`,
    'drop-purged',
  )
}
