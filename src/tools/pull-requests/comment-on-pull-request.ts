import { Type } from 'typebox'
import { type CommentRequest, type Sent, sendComment } from '../../operations/pull-requests/comment.js'
import { getPullRequest } from '../../operations/pull-requests/find.js'
import { openHosted } from '../../operations/pull-requests/hosted.js'
import { VERDICTS } from '../../operations/pull-requests/verdict.js'
import { count, oneLine } from '../../output/text.js'
import { defineTool } from '../define.js'
import { oneOf, optionalFlag, optionalText, RepoPath } from '../schemas.js'
import { HostNumber } from './shared.js'

const Line = Type.Integer({ minimum: 1 })

export const commentOnPullRequest = defineTool({
  name: 'comment_on_pull_request',
  description: "Comment on a pull request, in Markdown. Paths start at the top, and lines count in the head's file.",
  effect: 'request',
  mode: 'remote-write',
  input: Type.Object({
    repo_path: RepoPath,
    number: HostNumber,
    body: Type.Optional(Type.String()),
    path: Type.Optional(Type.String()),
    line: Type.Optional(Line),
    comments: Type.Optional(
      Type.Array(Type.Object({ path: Type.String(), line: Line, body: Type.String() }), {
        description: 'Sent as one review',
        maxItems: 100,
      }),
    ),
    verdict: Type.Optional(oneOf(VERDICTS, 'The second withdraws the first')),
    reply_to: optionalText("A comment's id"),
    resolve: optionalFlag('With reply_to'),
  }),
  async run({ number, reply_to: replyTo, ...rest }, context) {
    const hosted = await openHosted(context.repo, context.settings.forge)
    const pull = await getPullRequest(hosted, number)
    context.onPullRequest(pull)
    const request = { ...rest, replyTo }
    const sent = await sendComment(context, hosted, pull, request)
    return `${describe(sent, request, `pull request #${number}`)}: ${oneLine(pull.url)}`
  },
})

function describe(sent: Sent, { path, line, replyTo }: CommentRequest, pull: string): string {
  switch (sent.kind) {
    case 'comment':
      return `Added comment ${sent.id} to ${pull}${path ? `, on ${oneLine(path)}:${line}` : ''}`
    case 'reply':
      if (!sent.id) return `Resolved the thread of comment ${replyTo} in ${pull}`
      return `Added comment ${sent.id} to ${pull}, in reply to ${replyTo}${sent.isResolved ? ', and resolved the thread' : ''}`
    case 'review': {
      const held = sent.lineComments > 0 ? ` with ${count(sent.lineComments, 'line comment')}` : ''
      const verdict = {
        request_changes: ', and requested changes',
        no_objection: ', and withdrew the request for changes',
      }
      return `Added a review${held} to ${pull}${sent.verdict ? verdict[sent.verdict] : ''}`
    }
  }
}
