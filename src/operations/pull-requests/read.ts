import { GatewayError } from '../../errors.js'
import type { Check, PullRequest, Readiness, Review, Thread } from '../../forge/forge.js'
import { confinedRefspec } from '../../git/fetch.js'
import { branchRef, requireRefName } from '../../git/refs.js'
import type { Plan } from '../../writes/plan.js'
import { planFetch } from '../remotes/fetch.js'
import type { Hosted } from './hosted.js'
import { readinessOf } from './merge.js'
import { findOutsiders } from './outsiders.js'
import { waitingMerge, waitingPush } from './waiting.js'

const MOST_LOGS = 10

export interface Details {
  /** Of an open one. */
  readiness: Readiness | undefined
  /** What waits in the gateway for a person's approval, in sentences. */
  waiting: string[]
  outsiders: Set<string>
  reviews: Review[]
  threads: Thread[]
  /** An error when the token may not read them, which should not keep the review from the caller. */
  checks: (Check & { log?: string | undefined })[] | GatewayError
}

/** One request after another, as GitHub asks of its clients. */
export async function readDetails(hosted: Hosted, pull: PullRequest): Promise<Details> {
  const { forge, repo } = hosted
  const readiness = pull.state === 'open' ? await readinessOf(hosted, pull) : undefined
  const waiting = readiness ? [waitingPush(repo, pull.branch), waitingMerge(repo, pull.number)] : []
  const [reviews, threads] = [await forge.reviews(pull), await forge.threads(pull)]
  const outsiders = await findOutsiders(hosted, [pull, ...reviews, ...threads.flatMap(({ comments }) => comments)])
  const checks = await readChecks(hosted, pull)
  if (Array.isArray(checks)) await addLogs(hosted, checks)
  return { readiness, waiting: waiting.filter((text) => text !== undefined), outsiders, reviews, threads, checks }
}

export async function readChecks({ forge }: Hosted, pull: PullRequest): Promise<Details['checks']> {
  if (!pull.head) return []
  return forge.checks(pull).catch((error) => {
    if (error instanceof GatewayError && error.code === 'forge_denied') return error
    throw error
  })
}

async function addLogs({ repo }: Hosted, checks: Exclude<Details['checks'], GatewayError>): Promise<void> {
  const failed = checks.filter(({ state, readLog }) => state === 'failed' && readLog)
  if (failed.length > MOST_LOGS) repo.context.note(`Only the logs of the first ${MOST_LOGS} failed jobs were read.`)
  for (const check of failed.slice(0, MOST_LOGS)) {
    check.log = await check.readLog?.().catch((error) => {
      if (!(error instanceof GatewayError) || repo.context.control.stopped) throw error
      repo.context.note(`The log of ${JSON.stringify(check.name)} could not be read: ${error.message}`)
      return undefined
    })
  }
}

/** Brings the head, from a fork too, and the base that it is measured against. */
export async function planFetchOfHead({ repo, forge, remote }: Hosted, pull: PullRequest): Promise<Plan<string>> {
  requireRefName('base', pull.base)
  // The base of one that was given up may be gone.
  const refs = [forge.headRef(pull.number), ...(pull.state === 'closed' ? [] : [branchRef(pull.base)])]
  const refspecs = refs.map((ref) => confinedRefspec(remote, ref))
  return { ...(await planFetch(repo, { remote, refspecs })), quiet: true }
}
