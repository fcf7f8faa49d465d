import type { ErrorCode, GatewayError } from '../../errors.js'

const GIT_OR_PRECONDITION: ErrorCode[] = ['git_failed', 'wrong_state', 'conflict', 'not_found', 'invalid_value']
const HAS_OWN_OPENING = /^(worktree not found|worktree already exists|branch not found|staged and commit_range)/

/** Clients of git-workflow-mcp tell failures apart by their first words. */
export function workflowErrorText({ code, message }: GatewayError): string {
  return GIT_OR_PRECONDITION.includes(code) && !HAS_OWN_OPENING.test(message) ? `git error: ${message}` : message
}
