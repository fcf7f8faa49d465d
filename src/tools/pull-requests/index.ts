import type { ToolsetDeclaration } from '../define.js'
import { commentOnIssue } from './comment-on-issue.js'
import { commentOnPullRequest } from './comment-on-pull-request.js'
import { mergePullRequest } from './merge-pull-request.js'
import { openPullRequest } from './open-pull-request.js'
import { readIssue } from './read-issue.js'
import { readPullRequest } from './read-pull-request.js'

export const pullRequests: ToolsetDeclaration = {
  name: 'pull_requests',
  tools: [readIssue, commentOnIssue, readPullRequest, openPullRequest, commentOnPullRequest, mergePullRequest],
  needsForge: true,
}
