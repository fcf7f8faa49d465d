import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { PullRequest } from '../../forge/forge.js'
import { requireRefName } from '../../git/refs.js'
import { findCommit } from '../../git/revisions.js'
import { getSettled, listOpen, numberOfBranch } from '../../operations/pull-requests/find.js'
import { type Hosted, openHosted } from '../../operations/pull-requests/hosted.js'
import { findLines } from '../../operations/pull-requests/lines.js'
import { planFetchOfHead, readDetails } from '../../operations/pull-requests/read.js'
import { isUnderWay, look, type Watch } from '../../operations/pull-requests/wait.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import type { Later } from '../later.js'
import { optionalCount, optionalText, RepoPath } from '../schemas.js'
import { describeList, describePullRequest } from './describe.js'
import { HostNumber } from './shared.js'

/** Within the time for which the shipped proxy configuration lets a call be silent. */
const MAX_WAIT_SECONDS = 600

export const readPullRequest = defineTool({
  name: 'read_pull_request',
  description:
    'A pull request: whether it can merge, failed checks with logs, reviews, comments. Fetches the head. Without number or branch, list the open ones.',
  effect: 'read',
  network: true,
  mode: 'read-remote',
  input: Type.Object({
    repo_path: RepoPath,
    number: Type.Optional(HostNumber),
    branch: optionalText('Its open one, or else its latest'),
    wait: optionalCount(
      'Seconds to wait until checks end or one fails, or a review or comment comes. Omits the description',
      MAX_WAIT_SECONDS,
    ),
  }),
  async run(args, context): Promise<string | Later> {
    const { number, branch, wait = 0, watch, cursor } = args as typeof args & { watch?: Watch; cursor?: string }
    if (branch !== undefined) requireRefName('branch', branch)
    const hosted = await openHosted(context.repo, context.settings.forge)
    const wanted = number ?? (branch === undefined ? undefined : await numberOfBranch(hosted, branch))
    if (wanted === undefined && wait > 0) throw new GatewayError('invalid_value', 'wait needs number or branch.')
    if (wanted === undefined) return describeList(hosted.project, await listOpen(hosted))
    if (wait > 0 && cursor === undefined) {
      const seen = await look(hosted, wanted, wait, watch)
      if (!seen.isOver) {
        const ended = seen.checks.filter((check) => !isUnderWay(check)).length
        const next = { ...args, number: wanted, watch: seen.watch }
        const message = `${ended} of ${seen.checks.length} checks have ended`
        const progress = { progress: (Date.now() - seen.watch.since) / 1000, total: wait, message }
        return { kind: 'later', pauseSeconds: seen.pauseSeconds, args: next, lastArgs: { ...next, wait: 0 }, progress }
      }
      if (seen.remark) context.note(seen.remark)
    }
    const pull = await getSettled(hosted, wanted)
    context.onPullRequest(pull)
    if (branch !== undefined && branch !== pull.branch)
      throw new GatewayError('invalid_value', `#${wanted} is not of the branch '${branch}'. Pass number or branch.`)
    const details = await readDetails(hosted, pull)
    const problem = await fetchHead(hosted, pull, context)
    const lines = problem ? new Map() : await findLines(hosted, pull, details.threads, context.redactLines)
    const isBrief = wait > 0
    const fetched = problem ?? (isBrief ? undefined : howToReview(hosted, pull, context))
    return describePullRequest(pull, { ...details, lines, fetched, isBrief }, context.redact)
  },
})

/** Says what went wrong, if anything. The rest of the answer is of use even when the fetch fails. */
async function fetchHead(
  hosted: Hosted,
  pull: PullRequest,
  { repo, transfer }: ToolContext,
): Promise<string | undefined> {
  try {
    await transfer(() => planFetchOfHead(hosted, pull))
  } catch (error) {
    if (!(error instanceof GatewayError) || repo.context.control.stopped) throw error
    return `The head could not be fetched: ${error.message}`
  }
  const isHere = pull.head && (await findCommit(repo, pull.head))
  return isHere ? undefined : 'The host does not serve the head yet. Try again shortly.'
}

function howToReview(hosted: Hosted, pull: PullRequest, { has }: ToolContext): string {
  if (pull.state !== 'open' || !has('review_branch')) return 'The head is fetched.'
  return `The head is fetched. For its changes, call review_branch with branch ${pull.head} and base ${hosted.remote}/${pull.base}.`
}
