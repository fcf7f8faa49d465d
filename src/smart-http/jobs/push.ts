import { type ErrorCode, GatewayError, type NextStep } from '../../errors.js'
import { listQuarantined } from '../../git/quarantined.js'
import { readApproval, stateOf } from '../../journal/approvals.js'
import { ORIGIN } from '../../operations/managed/purged.js'
import { warningIfMerged } from '../../operations/pull-requests/merged-already.js'
import { describeState } from '../../outgoing/approval-text.js'
import type { Wanted } from '../../outgoing/brought.js'
import type { Fate } from '../../outgoing/gate.js'
import { PushRefused, planSending, type Sending } from '../../outgoing/send.js'
import { defineJob } from '../../tools/job.js'

/** How many times the limit on a push's bytes its objects may hold once they are inflated. */
export const INFLATION = 16

/** Of the refs of one push, for a pull request that is merged already. Each costs requests to the host. */
const MOST_LOOKED_UP = 5

const WAYS_OUT: Partial<Record<NextStep, string>> = {
  'catch-up': "Fetch, rebase onto the remote's branch, and push again.",
  'drop-purged': "Move your own commits onto the remote's branch with git rebase --onto.",
}

export interface PushOrder {
  wanted: Wanted[]
  atomic: boolean
  /** The quarantine's folder. */
  folder: string
}

/** What a client is told of one ref. No refusal means that the host has it. */
export interface RefReport {
  ref: string
  refusal?: { rule: string; code: ErrorCode; text: string; approval?: string | undefined } | undefined
}

/** Takes a client's push through the gate. */
export const pushForClient = defineJob({
  effect: 'request',
  async run({ wanted, atomic, folder }: PushOrder, context): Promise<{ reports: RefReport[]; messages: string[] }> {
    const { repo, settings, redact } = context
    const { ids, bytes } = await listQuarantined(repo, folder)
    if (bytes > INFLATION * settings.maxPushBytes)
      throw new GatewayError(
        'too_large',
        `Its objects hold ${bytes} bytes, more than the limit of ${INFLATION * settings.maxPushBytes}. Push fewer commits at a time.`,
      )
    const quarantine = { repo: repo.withObjects(folder), ids, bytes }
    const { fates, messages }: Sending = await context
      .transfer(() => planSending(context, ORIGIN, { wanted, atomic, quarantine }))
      .catch((error) => {
        if (error instanceof PushRefused) return error.sending
        throw error
      })
    const reportOf = (fate: Fate): RefReport => {
      if (fate.kind !== 'refused') return { ref: fate.update.ref }
      const { rule, code, text, next, approval } = fate.refusal
      const wayOut = next && WAYS_OUT[next]
      return {
        ref: fate.update.ref,
        refusal: { rule, code, text: redact(wayOut ? `${text} ${wayOut}` : text), approval: approval?.id },
      }
    }
    const sent = fates.filter(({ kind }) => kind === 'sent').slice(0, MOST_LOOKED_UP)
    const warnings = await Promise.all(sent.map(({ update }) => warningIfMerged(repo, settings.forge, ORIGIN, update)))
    messages.push(...warnings.flatMap((warning) => (warning ? `warning: ${warning}` : [])))
    return { reports: fates.map(reportOf), messages: messages.map(redact) }
  },
})

/** How the caller's requests stand, for a push that waits. */
export const readDecisions = defineJob({
  effect: 'read',
  async run({ ids }: { ids: string[] }, { repo, redact }) {
    const approvals = ids.flatMap((id) => readApproval(repo, id) ?? [])
    return {
      decisions: approvals.map((approval) => ({
        id: approval.id,
        state: stateOf(approval),
        text: redact(describeState(approval)),
      })),
    }
  },
})
