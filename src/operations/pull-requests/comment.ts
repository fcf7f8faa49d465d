import { GatewayError } from '../../errors.js'
import { isRefusal } from '../../forge/failures.js'
import type { LineComment, PullRequest } from '../../forge/forge.js'
import { signed } from '../../forge/signature.js'
import { withBriefLock } from '../../journal/locks.js'
import { count, oneLine } from '../../output/text.js'
import type { WriteContext } from '../context.js'
import { requireCommits } from './commits.js'
import type { Hosted } from './hosted.js'
import { fileAt } from './lines.js'
import { requireSendable, requireWords } from './text-rules.js'
import { sendReview, type Verdict } from './verdict.js'

export interface CommentRequest {
  body?: string | undefined
  path?: string | undefined
  line?: number | undefined
  replyTo?: string | undefined
  resolve?: boolean | undefined
  comments?: LineComment[] | undefined
  verdict?: Verdict | undefined
}

export type Sent =
  | { kind: 'comment'; id: string }
  | { kind: 'reply'; id: string | undefined; isResolved: boolean }
  /** `verdict` is the one that the host has taken. */
  | { kind: 'review'; lineComments: number; verdict: Verdict | undefined }

/** Sends a comment, a reply, or one review with all its line comments. */
export async function sendComment(
  context: WriteContext,
  hosted: Hosted,
  pull: PullRequest,
  request: CommentRequest,
): Promise<Sent> {
  const { body, path, line, replyTo, comments = [], verdict } = request
  const isReview = comments.length > 0 || verdict !== undefined
  if ((path === undefined) !== (line === undefined))
    throw new GatewayError('invalid_value', 'A line comment needs both path and line.')
  if (replyTo !== undefined && (path !== undefined || isReview))
    throw new GatewayError(
      'invalid_value',
      'A reply goes where its comment is. Leave out path, line, comments and verdict.',
    )
  if (request.resolve && replyTo === undefined)
    throw new GatewayError('invalid_value', 'resolve needs reply_to, to say which thread.')
  if (path !== undefined || !(isReview || request.resolve)) requireWords('body', body)
  requireSendable(context, { body, path })
  for (const [index, comment] of comments.entries()) {
    requireWords(`body of comment ${index + 1}`, comment.body)
    requireSendable(context, { [`body of comment ${index + 1}`]: comment.body })
  }

  const sign = (text = ''): string => signed(text, context.caller.principal)
  if (replyTo !== undefined) return reply(hosted, pull, replyTo, body?.trim() && sign(body), request.resolve)
  const single = path !== undefined && line !== undefined ? [{ path, line, body: body ?? '' }] : []
  const onLines = [...single, ...comments].map((one) => ({
    ...one,
    path: one.path.replace(/^\.\//, ''),
    body: sign(one.body),
  }))
  const [first] = onLines
  if (!first && !isReview) return { kind: 'comment', id: await hosted.forge.comment(pull, sign(body)) }
  await requireLines(hosted, pull, onLines)
  return inTurn(hosted, async () => {
    if (first && !isReview) return { kind: 'comment', id: await hosted.forge.commentOnLine(pull, first) }
    const review = { body: path === undefined ? body : undefined, comments: onLines, verdict }
    return { kind: 'review', lineComments: onLines.length, verdict: await sendReview(context, hosted, pull, review) }
  })
}

/** GitLab and Gitea gather an account's line comments in one draft, and all principals share the account. */
function inTurn<Result>({ repo }: Hosted, send: () => Promise<Result>): Promise<Result> {
  return withBriefLock(repo, 'reviews', send)
}

async function reply(
  hosted: Hosted,
  pull: PullRequest,
  to: string,
  text: string | undefined,
  resolves = false,
): Promise<Sent> {
  const { forge, repo } = hosted
  const thread = (await forge.threads(pull)).find(({ comments }) => comments.some(({ id }) => id === to))
  if (!thread)
    throw new GatewayError('not_found', `Pull request #${pull.number} has no comment ${to}.`, 'read-pull-request')
  const author = thread.comments.find(({ id }) => id === to)?.author
  const id = text
    ? ((await inTurn(hosted, () => forge.reply(pull, text, thread))) ??
      (await forge.comment(pull, `@${author}\n\n${text}`)))
    : undefined
  if (!resolves || thread.isResolved) return { kind: 'reply', id, isResolved: resolves }
  try {
    if (thread.isResolved === false && (await forge.resolve(pull, thread)))
      return { kind: 'reply', id, isResolved: true }
    const why =
      thread.isResolved === false ? "this host's API cannot, so a person must" : 'that kind of comment cannot be'
    throw new GatewayError('forge_refused', `The thread was not resolved: ${why}.`)
  } catch (error) {
    // The reply is there by now, and must not look as if it had failed.
    if (!id || !(error instanceof GatewayError)) throw error
    repo.context.note(isRefusal(error) ? error.message : `The thread may not be resolved: ${error.message}`)
    return { kind: 'reply', id, isResolved: false }
  }
}

/** Gitea takes a comment on any line, and shows it nowhere. */
async function requireLines(hosted: Hosted, pull: PullRequest, comments: LineComment[]): Promise<void> {
  if (comments.length > 0) await requireCommits(hosted, pull)
  for (const path of new Set(comments.map((comment) => comment.path))) {
    const file = await fileAt(hosted.repo, pull.head, path)
    if (!file)
      throw new GatewayError('not_found', `Nothing was sent: the head of #${pull.number} has no file ${oneLine(path)}.`)
    const lines = file.text === undefined ? Infinity : file.text.split('\n').length - Number(/(^|\n)$/.test(file.text))
    const beyond = comments.find((comment) => comment.path === path && comment.line > lines)
    if (beyond)
      throw new GatewayError(
        'invalid_value',
        `Nothing was sent: ${oneLine(path)} has ${count(lines, 'line')} at the head of #${pull.number}, so no line ${beyond.line}.`,
      )
  }
}
