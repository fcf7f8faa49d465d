/**
 * Every way a call can fail. The code appears in the audit record and in the metrics.
 * `protocol` failures become JSON-RPC -32602; `refused` and `failed` ones become `isError` results.
 */
export const ERRORS = {
  invalid_arguments: { kind: 'protocol', meaning: 'An argument is missing, unknown or of the wrong type' },
  unknown_tool: { kind: 'protocol', meaning: 'No tool, resource or prompt has that name' },
  not_granted: { kind: 'protocol', meaning: "The tool is outside the caller's mode or toolsets" },

  unauthenticated: { kind: 'refused', meaning: 'The bearer token is missing, wrong or revoked' },
  forbidden_request: { kind: 'refused', meaning: 'The Host, Origin or forwarding headers are not allowed' },
  malformed_request: { kind: 'refused', meaning: 'The body is not JSON-RPC, too large or nested too deeply' },
  rate_limited: { kind: 'refused', meaning: 'The caller made too many calls this minute' },
  busy: { kind: 'refused', meaning: 'The queue is full or the repository stayed locked; retry' },
  path_not_allowed: { kind: 'refused', meaning: 'A path, or something it leads to, is outside the grant' },
  unsafe_repository: { kind: 'refused', meaning: "The repository's configuration cannot be contained" },
  filter_not_allowed: { kind: 'refused', meaning: 'The write needs a filter that the operator has not allowed' },
  ref_not_allowed: { kind: 'refused', meaning: "The branch or tag is outside the caller's patterns" },
  no_session: { kind: 'refused', meaning: 'The tool needs session_start first, or the session id is unknown' },
  not_owner: { kind: 'refused', meaning: 'The worktree or branch belongs to another session, or to none' },
  not_confirmed: { kind: 'refused', meaning: 'The confirmation is declined, used, expired, borrowed or outdated' },
  check_failed: { kind: 'refused', meaning: 'The change adds a secret, conflict markers or an oversized file' },
  approval_pending: { kind: 'refused', meaning: 'A person must approve first; the text has the id and the link' },
  approval_rejected: { kind: 'refused', meaning: 'A person rejected this push or merge, for the reason in the text' },
  would_lose_work: { kind: 'refused', meaning: 'Something in the way cannot be saved, or undo would overwrite it' },

  invalid_value: { kind: 'failed', meaning: 'An argument has the right type but an unusable value' },
  not_a_repository: { kind: 'failed', meaning: 'No repository was named, or the path is not in one' },
  not_found: { kind: 'failed', meaning: 'A revision, branch, remote or file does not exist' },
  wrong_state: { kind: 'failed', meaning: 'The repository is not in a state that allows the call' },
  conflict: { kind: 'failed', meaning: 'A merge, rebase, pick, revert or stash conflicts; the text names the files' },
  stale_cursor: { kind: 'failed', meaning: 'The content changed since the cursor was issued' },
  too_large: { kind: 'failed', meaning: 'Input or intermediate output is past a stated limit' },
  git_failed: { kind: 'failed', meaning: 'Git ended with an error, which the text quotes' },
  io_failed: { kind: 'failed', meaning: 'The file system refused: full, read-only or not permitted' },
  unavailable: {
    kind: 'failed',
    meaning: 'Redis or the identity provider cannot be reached, or a clone is not there yet',
  },
  forge_unavailable: { kind: 'failed', meaning: 'The host of pull requests is down or cannot be reached' },
  forge_denied: { kind: 'failed', meaning: "The host does not accept the gateway's token, or it lacks a scope" },
  forge_rate_limited: { kind: 'failed', meaning: "The host's rate limit is reached; the text says how long to wait" },
  forge_refused: { kind: 'failed', meaning: 'The host refuses the merge or request, for the reason in the text' },
  forge_bad_reply: { kind: 'failed', meaning: "The host's reply is not what its API documents" },
  timeout: { kind: 'failed', meaning: 'The deadline passed' },
  stalled: { kind: 'failed', meaning: 'Nothing moved to or from a remote for the stall timeout' },
  cancelled: { kind: 'failed', meaning: 'The caller cancelled or disconnected' },
  worker_died: { kind: 'failed', meaning: 'The worker that ran the call ended' },
  internal: { kind: 'failed', meaning: 'An unexpected exception; the log has it under the request id' },
} as const satisfies Record<string, { kind: 'protocol' | 'refused' | 'failed'; meaning: string }>

export type ErrorCode = keyof typeof ERRORS

/** What a caller could do next. The tool layer words it, with a tool that this caller has. */
export type NextStep =
  | 'stage'
  | 'resolve'
  | 'resolve-stash'
  | 'go-on'
  | 'put-away'
  | 'integrate'
  | 'rebase-first'
  | 'remove-worktree'
  | 'release'
  | 'undo'
  | 'see-log'
  | 'show-file'
  | 'stage-resolved'
  | 'create-file'
  | 'move-file'
  | 'lease'
  | 'catch-up'
  | 'drop-purged'
  | 'read-upstream'
  | 'find-operation'
  | 'show-commit'
  | 'list-files'
  | 'find-lines'
  | 'file-history'
  | 'push'
  | 'fetch'
  | 'reword-merge'
  | 'restack'
  | 'read-pull-request'

/** A failure whose message is meant for the caller: the cause, then the next step. */
export class GatewayError extends Error {
  readonly code: ErrorCode
  readonly next: NextStep | undefined

  constructor(code: ErrorCode, message: string, next?: NextStep) {
    super(message)
    this.code = code
    this.next = next
  }
}

/** Someone else changed what a write was about to change. The write is planned again. */
export class OvertakenError extends GatewayError {
  constructor(what: string) {
    super('busy', `The repository is busy, retry: someone else changed ${what} during this write.`)
  }
}

export function systemErrorCode(error: unknown): string | undefined {
  return error instanceof Error && 'syscall' in error && 'code' in error ? String(error.code) : undefined
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
