import { Type } from 'typebox'
import { openHosted } from '../../operations/pull-requests/hosted.js'
import * as issues from '../../operations/pull-requests/issues.js'
import { oneLine } from '../../output/text.js'
import { defineTool } from '../define.js'
import { RepoPath } from '../schemas.js'
import { HostNumber } from './shared.js'

export const commentOnIssue = defineTool({
  name: 'comment_on_issue',
  description: 'Comment on an issue, in Markdown.',
  effect: 'request',
  mode: 'remote-write',
  input: Type.Object({ repo_path: RepoPath, number: HostNumber, body: Type.String() }),
  async run({ number, body }, context) {
    const hosted = await openHosted(context.repo, context.settings.forge)
    const { id, issue } = await issues.commentOnIssue(context, hosted, number, body)
    return `Added comment ${id} to issue #${number}: ${oneLine(issue.url)}`
  },
})
