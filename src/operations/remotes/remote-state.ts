import { GatewayError } from '../../errors.js'
import { existingObjects, findObject } from '../../git/caches/resolver.js'
import { fetchRemote } from '../../git/fetch.js'
import { listRemote } from '../../git/ls-remote.js'
import { isAncestor } from '../../git/merge.js'
import { shortName } from '../../git/refs.js'
import { openRemote, type Remote } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import type { RemoteState } from '../../writes/approval.js'
import type { Lease } from './lease.js'

/** How a remote stands towards a push. One that git would reject is refused here, so that nobody is asked about it. */
export async function inspectForPush(
  repo: Repository,
  { remote: name, ref, id }: { remote: string; ref: string; id: string | null },
  lease: Lease | undefined,
): Promise<RemoteState> {
  const remote = await openRemote(repo, name, 'fetch')
  const isTag = ref.startsWith('refs/tags/')
  const { refs, defaultRef } = await listRemote(repo, remote, 'refs/heads/*')
  const tip = (lease ? lease.tip : (isTag ? (await listRemote(repo, remote, ref)).refs : refs).get(ref)) ?? null
  if (id && tip && tip !== id && !lease) {
    if (isTag) throw new GatewayError('wrong_state', `${name} has another tag '${shortName(ref)}' already.`)
    if (!(await findObject(repo, tip)) || !(await isAncestor(repo, tip, id)))
      throw new GatewayError('git_failed', `! [rejected] ${shortName(ref)} (non-fast-forward)`)
  }
  return {
    action: id === null ? 'delete' : lease?.drops ? 'replace' : 'push',
    tip,
    defaultTip: defaultRef && refs.get(defaultRef),
    // Not the tracking refs: a caller can fetch anything into those.
    known: () =>
      fetchTips(
        repo,
        remote,
        [...refs].filter(([branch]) => branch.startsWith('refs/heads/')),
      ),
  }
}

/** Brings the objects of these branches of a remote, and moves no ref. Gives the tips that are here afterwards. */
export async function fetchTips(
  repo: Repository,
  remote: Remote,
  branches: [ref: string, id: string][],
): Promise<string[]> {
  const ids = branches.map(([, commit]) => commit)
  const present = await existingObjects(repo, ids)
  const missing = branches.filter(([, commit]) => !present.has(commit)).map(([branch]) => branch)
  if (missing.length === 0) return ids
  await fetchRemote(repo, remote, { refspecs: [], objectsOf: missing })
  return [...(await existingObjects(repo, ids))]
}
