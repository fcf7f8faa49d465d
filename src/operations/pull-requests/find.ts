import { setTimeout as sleep } from 'node:timers/promises'
import { GatewayError } from '../../errors.js'
import { absentIfNotFound } from '../../forge/failures.js'
import type { PullRequest, Source } from '../../forge/forge.js'
import type { Hosted } from './hosted.js'
import { sourcesOf } from './source.js'

/** Every host works out in the background whether a pull request can merge. */
const SETTLING_PAUSES_MS = [250, 750, 2000]

export async function getPullRequest({ forge, project }: Hosted, number: number): Promise<PullRequest> {
  const pull = await forge.get(number).catch(absentIfNotFound)
  if (pull) return pull
  // A project that the token cannot see answers the same way.
  await forge.project()
  throw new GatewayError('not_found', `There is no pull request #${number} in ${project}.`)
}

export async function getSettled(hosted: Hosted, number: number): Promise<PullRequest> {
  let pull = await getPullRequest(hosted, number)
  for (const pause of SETTLING_PAUSES_MS) {
    if (pull.state !== 'open' || !pull.isUnsettled) break
    await sleep(pause)
    pull = await getPullRequest(hosted, number)
  }
  return pull
}

/** Another fork's branch of the same name is someone else's. */
const isOf = (pull: PullRequest, { branch, fork }: Source): boolean =>
  pull.branch === branch && pull.forkId === fork?.id

export async function listOpen({ forge }: Hosted, source?: Source): Promise<PullRequest[]> {
  const pulls: PullRequest[] = []
  for await (const pull of forge.list('open', source)) if (!source || isOf(pull, source)) pulls.push(pull)
  return pulls
}

/** The branch's open pull request into `base`, or without that its only one. */
export async function findOpen(hosted: Hosted, source: Source, base?: string): Promise<PullRequest | undefined> {
  const pulls = await listOpen(hosted, source)
  if (base !== undefined) return pulls.find((pull) => pull.base === base)
  if (pulls.length < 2) return pulls[0]
  const choices = pulls.map(({ number, base }) => `#${number} into ${base}`).join(', ')
  throw new GatewayError(
    'invalid_value',
    `The branch '${source.branch}' has several open pull requests: ${choices}. Pass the number of one.`,
  )
}

/** The branch's latest that is closed or merged, among the `most` latest that the host lists. */
export async function findEnded(
  { forge }: Hosted,
  source: Source,
  { most = Infinity, onlyMerged = false } = {},
): Promise<PullRequest | undefined> {
  let seen = 0
  for await (const pull of forge.list('ended', source)) {
    if (isOf(pull, source) && (!onlyMerged || pull.state === 'merged')) return pull
    if (++seen === most) break
  }
  return undefined
}

/** The open one, or else the latest. */
export async function numberOfBranch(hosted: Hosted, branch: string): Promise<number> {
  const sources = await sourcesOf(hosted, branch)
  for (const find of [findOpen, findEnded]) {
    for (const source of sources) {
      const pull = await find(hosted, source)
      if (pull) return pull.number
    }
  }
  throw new GatewayError('not_found', `There is no pull request for the branch '${branch}' in ${hosted.project}.`)
}
