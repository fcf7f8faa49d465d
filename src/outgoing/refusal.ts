import type { ErrorCode, NextStep } from '../errors.js'
import type { Approval } from '../journal/approvals.js'

/** Why a ref may not go out. The text gives the cause, then the way out. */
export interface Objection {
  code: ErrorCode
  text: string
  next?: NextStep | undefined
  /** The request that waits, or that was rejected. */
  approval?: Approval | undefined
}

export interface Refusal extends Objection {
  /** The name of the gate's step, or `atomic`, or `remote` for the remote's own refusal. */
  rule: string
}
