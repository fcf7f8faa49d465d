import type { Repository } from '../git/repository/repository.js'
import type { Approval } from '../journal/approvals.js'
import type { CheckContext } from '../writes/checks.js'
import type { Actor } from '../writes/ownership.js'

/** What the gate knows of the call that sends. */
export interface GateContext extends CheckContext {
  /** The call's name in logs and records. */
  name: string
  repo: Repository
  caller: Actor
  settings: CheckContext['settings'] & { approvalSeconds: number }
  redact(text: string): string
  onApproval(approval: Approval, isNew?: boolean): void
}
