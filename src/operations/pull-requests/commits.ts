import { GatewayError } from '../../errors.js'
import type { PullRequest } from '../../forge/forge.js'
import { existingObjects } from '../../git/caches/resolver.js'
import { fetchRemote } from '../../git/fetch.js'
import { branchRef } from '../../git/refs.js'
import { openRemote } from '../../git/remote.js'
import type { Hosted } from './hosted.js'

/** Brings the objects of these refs or ids from the project, and moves no ref. */
export async function fetchObjects({ repo, remote }: Hosted, objectsOf: string[]): Promise<void> {
  await fetchRemote(repo, await openRemote(repo, remote, 'fetch'), { refspecs: [], objectsOf })
}

/** Sees to it that the repository has a pull request's head, and these tips of branches. */
export async function requireCommits(
  hosted: Hosted,
  pull: PullRequest,
  tips = new Map<string, string>(),
): Promise<void> {
  const ids = [...new Set([pull.head, ...tips.values()])]
  const hasAll = async (): Promise<boolean> => (await existingObjects(hosted.repo, ids)).size === ids.length
  if (await hasAll()) return
  await fetchObjects(hosted, [hosted.forge.headRef(pull.number), ...[...tips.keys()].map(branchRef)])
  if (!(await hasAll()))
    throw new GatewayError('wrong_state', `Nothing was sent: #${pull.number} or its base has just moved. Retry.`)
}
