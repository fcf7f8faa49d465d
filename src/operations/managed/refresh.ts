import { GatewayError } from '../../errors.js'
import { trackingPrefix } from '../../git/fetch.js'
import { readReflogs } from '../../git/files/reflog.js'
import { listRemote } from '../../git/ls-remote.js'
import {
  branchRef,
  currentBranch,
  findBranch,
  isValidRefName,
  listRefs,
  shortName,
  symbolicTarget,
} from '../../git/refs.js'
import { openRemote } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { pointRef } from '../../git/update-ref.js'
import { following } from '../../journal/following.js'
import type { Plan } from '../../writes/plan.js'
import { planFetch } from '../remotes/fetch.js'
import { notePurged, ORIGIN } from './purged.js'
import { planTagUpdate, TAGS } from './tags.js'

const TRACKING = trackingPrefix(ORIGIN)
const REFLOG_ENTRIES = 1000

/** Fetches a managed clone: the remote's branches, its tags as they are now, and which branch is its default. */
export async function planRefresh(repo: Repository): Promise<Plan<string>> {
  if (repo.config.get('remote.origin.url') !== repo.settings.url)
    throw new GatewayError('wrong_state', "The clone's origin is not the configured url. Run doctor.")
  const { refs, defaultRef } = await listRemote(repo, await openRemote(repo, ORIGIN, 'fetch'), [`${TAGS}*`])
  const tags = await planTagUpdate(repo, refs)
  const fetch = await planFetch(repo, { remote: ORIGIN, prune: true, objectsOf: tags.wanted })
  return {
    ...fetch,
    async apply(operation) {
      const report = await fetch.apply(operation)
      await tags.apply(operation)
      await noteFollowedBranch(repo, defaultRef && isValidRefName(defaultRef) ? shortName(defaultRef) : undefined)
      return report
    },
  }
}

async function noteFollowedBranch(repo: Repository, remoteDefault: string | undefined): Promise<void> {
  const known = following.read(repo)
  const current = await currentBranch(repo)
  const formerDefault = (await symbolicTarget(repo, `${TRACKING}HEAD`))?.slice(TRACKING.length)
  const branch = repo.settings.branch ?? remoteDefault ?? known.branch ?? formerDefault ?? current
  const placedOn = current === branch ? branch : (known.placedOn ?? formerDefault ?? current)
  const tipOf = async (name: string | undefined): Promise<string | undefined> =>
    name && (await listRefs(repo, [TRACKING + name]))[0]?.id
  const tip = await tipOf(branch)
  // The fetch has noted what each branch lost. This covers a renamed branch, and a fetch that was broken off.
  const successor = (await tipOf(known.branch ?? placedOn)) ?? tip
  if (successor) await notePurged(repo, known.tip ? [known.tip] : await fetchedTips(repo, placedOn), successor)
  await following.update(repo, () => ({
    branch,
    tip: tip ?? known.tip,
    placedOn,
    failing: false,
  }))
  if (remoteDefault !== formerDefault && (await tipOf(remoteDefault)))
    await pointRef(repo, `${TRACKING}HEAD`, TRACKING + remoteDefault, 'scheduled fetch')
}

/** For a clone that an earlier release kept: the commits that its branch was given from the remote. */
async function fetchedTips(repo: Repository, branch: string | undefined): Promise<string[]> {
  if (branch === undefined || !(await findBranch(repo, branch))) return []
  const entries = await readReflogs(repo, [branchRef(branch)], REFLOG_ENTRIES)
  return entries.filter(({ message }) => /^(clone|scheduled fetch):/.test(message)).map(({ id }) => id)
}
