import { setTimeout as sleep } from 'node:timers/promises'
import type { RefReport } from './jobs/push.js'
import type { Visit } from './visit.js'

const POLL_MS = 500
/** A push that waits still has to say how things stand before its deadline. */
const MARGIN_MS = 1000

/** With `-o wait`, holds the answer until a person has decided and the gateway has sent. */
export async function awaitDecisions(
  visit: Visit,
  reports: RefReport[],
  say: (line: string) => void,
): Promise<RefReport[]> {
  const { door, exchange, deadline } = visit
  const ids = reports.flatMap(({ refusal }) => (refusal?.code === 'approval_pending' && refusal.approval) || [])
  if (ids.length === 0) return reports
  for (const id of ids) say(`Waiting for approval ${id}. ${door.gateway.approvalUrl(id) ?? ''}`.trim())
  const isOpen = ({ state }: { state: string }): boolean => ['pending', 'approved', 'sending'].includes(state)
  let decisions: { id: string; state: string; text: string }[] = []
  do {
    await sleep(POLL_MS)
    ;({ decisions } = await visit.inWorker('decisions', { ids }))
  } while (
    decisions.some(isOpen) &&
    Date.now() < deadline - MARGIN_MS - POLL_MS &&
    !door.stopping.aborted &&
    !exchange.signal.aborted
  )
  const areAllSent = decisions.length === ids.length && decisions.every(({ state }) => state === 'sent')
  return reports.map(({ ref, refusal }) => {
    if (refusal?.rule === 'atomic' && areAllSent) return { ref }
    const decision = decisions.find(({ id }) => id === refusal?.approval)
    if (!refusal || !decision || decision.state === 'pending') return { ref, refusal }
    if (decision.state === 'sent') say(decision.text)
    const code =
      decision.state === 'rejected' ? 'approval_rejected' : isOpen(decision) ? 'approval_pending' : 'wrong_state'
    return decision.state === 'sent' ? { ref } : { ref, refusal: { ...refusal, code, text: decision.text } }
  })
}
