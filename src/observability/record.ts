import { randomUUID } from 'node:crypto'
import type { ErrorCode } from '../errors.js'
import type { Trace } from '../tools/task.js'

/** One call, refused request or event, for the audit log, the diagnostics and the metrics. */
export interface CallRecord {
  requestId: string
  /** Undefined when authentication failed. */
  principal: string | undefined
  /** The caller's own text unless `knownTool` is set. */
  tool: string | undefined
  knownTool: boolean
  args?: unknown
  /** Whose token it was, when it is revoked, expired or disabled. */
  formerPrincipal?: string | undefined
  address?: string | undefined
  tokenId?: string | undefined
  /** The label of the caller's session, as the operation log shows it. */
  session?: string | undefined
  /** Set for what is not a call. `args` then holds its details. */
  event?: 'reload' | 'token_create' | 'token_revoke' | 'sign_in' | 'sign_out' | 'webhook'
  outcome: 'ok' | 'preview' | ErrorCode
  seconds: number
  waitedSeconds?: number
  /** The stack of an unexpected exception. */
  detail?: string | undefined
  /** What the worker reported. */
  trace?: Trace
}

export function eventRecord(event: CallRecord['event'], fields: Partial<CallRecord>): CallRecord {
  const none = { principal: undefined, tool: undefined, knownTool: false, seconds: 0 }
  return { ...none, requestId: randomUUID(), event, outcome: 'ok', ...fields }
}

export type Observer = (record: CallRecord) => void
