import { GatewayError } from '../../errors.js'
import type { PullRequest } from '../../forge/forge.js'
import { signed } from '../../forge/signature.js'
import { countCommits } from '../../git/log.js'
import { currentBranch, findBranch, requireRefName } from '../../git/refs.js'
import { findCommit } from '../../git/revisions.js'
import { MERGES, takeLock } from '../../journal/locks.js'
import { count, listSome } from '../../output/text.js'
import { mayChangeBranch, requireBranch } from '../../writes/permission.js'
import type { WriteContext } from '../context.js'
import { findEnded, findOpen, getPullRequest } from './find.js'
import type { Hosted } from './hosted.js'
import { requireOwnPullRequest } from './ownership.js'
import { type PushedSource, sourcesOf } from './source.js'
import { requireSendable } from './text-rules.js'
import { waitingPush } from './waiting.js'

export interface OpenRequest {
  number?: number | undefined
  branch?: string | undefined
  base?: string | undefined
  title?: string | undefined
  body?: string | undefined
  draft?: boolean | undefined
  close?: boolean | undefined
  reviewers?: string[] | undefined
  labels?: string[] | undefined
}

export interface Opened {
  pull: PullRequest
  /** What it was before; undefined for a new one. */
  before: PullRequest | undefined
}

type Context = WriteContext & { deadline: number }

/** Opens a pull request for a pushed branch, or updates the one that is open, so that a second try is harmless. */
export async function openOrUpdate(context: Context, hosted: Hosted, request: OpenRequest): Promise<Opened> {
  const { number, title, body, reviewers = [], labels = [] } = request
  if (request.base !== undefined) requireRefName('base', request.base)
  if (title !== undefined && (title.trim() === '' || /[\r\n]/.test(title)))
    throw new GatewayError('invalid_value', 'The title must be one line that is not empty.')
  requireSendable(context, { title, body, reviewers: reviewers.join('\n'), labels: labels.join('\n') })
  const opened = await (number === undefined ? openForBranch : changeByNumber)(context, hosted, request)
  await addPeopleAndLabels(hosted, opened.pull, request)
  return opened
}

async function changeByNumber(context: Context, hosted: Hosted, request: OpenRequest): Promise<Opened> {
  const before = await getPullRequest(hosted, request.number ?? 0)
  const { number, branch, state } = before
  if (request.branch !== undefined && request.branch !== branch)
    throw new GatewayError(
      'invalid_value',
      `#${number} is not of the branch '${request.branch}'. Pass number or branch.`,
    )
  if (state === 'merged') throw new GatewayError('wrong_state', `Pull request #${number} is merged already.`)
  requireBranch(hosted.repo, branch, `change a pull request of the branch '${branch}'`)
  return { before, pull: await update(context, hosted, before, request) }
}

async function openForBranch(context: Context, hosted: Hosted, request: OpenRequest): Promise<Opened> {
  const { repo, forge } = hosted
  const branch = request.branch ?? (await currentBranch(repo))
  if (branch === undefined) throw new GatewayError('wrong_state', 'HEAD is detached. Say which branch.')
  requireRefName('branch', branch)
  requireBranch(repo, branch, `open a pull request for the branch '${branch}'`)
  const { source, tip } = await findPushed(hosted, branch)
  const before = await findOpen(hosted, source, request.base)
  await noteUnpushed(hosted, source, tip)
  if (before) return { before, pull: { ...(await update(context, hosted, before, request)), head: tip } }

  const base = request.base ?? repo.settings.branch ?? (await forge.project()).defaultBranch
  const none = `The branch '${branch}' has no open pull request${request.base ? ` into ${base}` : ''}`
  if (request.close) throw new GatewayError('not_found', `${none}.`)
  await requireBase(hosted, source.fork ? undefined : branch, base)
  if (request.title === undefined)
    throw new GatewayError('invalid_value', `${none}. Pass title for a new one, or the number of the one to change.`)
  const body = signed(request.body ?? '', context.caller.principal)
  const pull = await forge.create(source, base, { title: request.title.trim(), body, isDraft: request.draft ?? false })
  return { before, pull: { ...pull, head: tip } }
}

async function findPushed(hosted: Hosted, branch: string): Promise<{ source: PushedSource; tip: string }> {
  const sources = await sourcesOf(hosted, branch)
  for (const source of sources) {
    const tip = await source.holder.branchTip(branch)
    if (tip) return { source, tip }
  }
  const missing = `The branch '${branch}' is not on ${sources[0].remote} yet.`
  const waiting = waitingPush(hosted.repo, branch)
  throw waiting
    ? new GatewayError('wrong_state', `${missing} ${waiting}`)
    : new GatewayError('wrong_state', missing, 'push')
}

async function requireBase({ forge, remote }: Hosted, branch: string | undefined, base: string): Promise<void> {
  if (base === branch)
    throw new GatewayError('invalid_value', `'${branch}' is the base itself. Name the branch that holds the work.`)
  if (!(await forge.branchTip(base)))
    throw new GatewayError('not_found', `There is no branch '${base}' on ${remote} to be the base.`)
}

async function update(context: Context, hosted: Hosted, pull: PullRequest, request: OpenRequest): Promise<PullRequest> {
  const { repo, forge } = hosted
  const { base = pull.base, title = pull.title, body, draft = pull.isDraft, close = pull.state === 'closed' } = request
  await requireOwnPullRequest(context, hosted, pull)
  const text = body === undefined ? undefined : signed(body, context.caller.principal)
  const send = (): Promise<PullRequest> =>
    forge.update(pull, base, { title: title.trim(), body: text, isDraft: draft }, close ? 'closed' : 'open')
  if (base === pull.base) return send()
  await requireBase(hosted, pull.forkId === undefined ? pull.branch : undefined, base)
  // No host ties a merge to its base, so one that was allowed for the old base could land on the new one.
  if (mayChangeBranch(repo, pull.base) && !(await hasLanded(hosted, pull.base, base)))
    requireBranch(repo, base, `move a pull request that you could merge onto the base '${base}'`)
  const lock = await takeLock(repo, MERGES, context.deadline)
  return send().finally(lock.release)
}

/** The next pull request of a stack follows the one below it into that one's base. */
async function hasLanded(hosted: Hosted, branch: string, base: string): Promise<boolean> {
  const below = await findEnded(hosted, { branch })
  return below?.state === 'merged' && below.base === base
}

/** The pull request is there by now, so a failure here must not look like a failure to open it. */
async function addPeopleAndLabels(
  { forge, repo }: Hosted,
  pull: PullRequest,
  { reviewers = [], labels = [] }: OpenRequest,
): Promise<void> {
  const noting = (what: string) => (error: unknown) => {
    if (!(error instanceof GatewayError)) throw error
    repo.context.note(`Not every ${what}: ${error.message}`)
  }
  const addLabels = async (): Promise<void> => {
    const added = (await forge.addLabels(pull, labels)).map((name) => name.toLowerCase())
    const dropped = labels.filter((name) => !added.includes(name.toLowerCase()))
    if (dropped.length > 0) throw new GatewayError('not_found', `the host left out ${listSome(dropped)}.`)
  }
  const names = reviewers.map((name) => name.replace(/^@/, ''))
  if (names.length > 0) await forge.requestReviews(pull, names).catch(noting('reviewer was asked'))
  if (labels.length > 0) await addLabels().catch(noting('label was added'))
}

async function noteUnpushed({ repo }: Hosted, { branch, remote }: PushedSource, tip: string): Promise<void> {
  const local = await findBranch(repo, branch)
  const pushed = (await findCommit(repo, tip)) ? tip : `--remotes=${remote}`
  const commits = local && local !== tip ? await countCommits(repo, { revisions: [local, '--not', pushed] }) : 0
  const waiting = waitingPush(repo, branch)
  if (waiting) repo.context.note(waiting)
  else if (commits > 0)
    repo.context.note(
      `The pull request lacks ${count(commits, 'local commit')} of '${branch}', not pushed yet.`,
      'push',
    )
}
