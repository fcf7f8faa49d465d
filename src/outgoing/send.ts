import { GatewayError, messageOf, systemErrorCode } from '../errors.js'
import { trackingPrefix } from '../git/fetch.js'
import { lfsUploads, uploadLfsContent } from '../git/lfs.js'
import { pushRefs, type RefAnswer, requireHarmlessRefspecs } from '../git/push.js'
import { shortName } from '../git/refs.js'
import { openRemote, type Remote, withoutCredentials } from '../git/remote.js'
import { type Approval, advanceApproval } from '../journal/approvals.js'
import type { Change } from '../journal/changes.js'
import { keepAlive } from '../journal/keep.js'
import type { Operation } from '../journal/operation.js'
import { type Sent, writeOperation } from '../journal/operation-log.js'
import { readRef } from '../journal/present.js'
import { applyChanges } from '../journal/steps.js'
import { noteRefusals } from '../journal/stories.js'
import { patternProblem } from '../writes/permission.js'
import type { Plan } from '../writes/plan.js'
import { closeOvertaken } from './approval.js'
import { describeState } from './approval-text.js'
import { type Brought, type Shipment, type Update, workOutBrought } from './brought.js'
import type { GateContext } from './context.js'
import { droppedBy } from './dropped.js'
import { judge, type Verdict } from './gate.js'
import { hasMoved } from './history.js'
import { noteOwners } from './owners.js'
import { admitObjects } from './quarantine.js'
import type { Refusal } from './refusal.js'

/** What became of one ref. `summary` is git's, such as `* [new branch]`. */
export type Fate = Exclude<Verdict, { kind: 'cleared' }> | { kind: 'sent'; update: Update; summary: string }

export interface Sending {
  fates: Fate[]
  /** What the remote's hooks printed. */
  messages: string[]
}

/** No ref went out. Its code and text are those of the first refusal. */
export class PushRefused extends GatewayError {
  readonly sending: Sending
  readonly refusal: Refusal

  constructor(sending: Sending) {
    const refusals = sending.fates.flatMap((fate) => (fate.kind === 'refused' ? fate.refusal : []))
    const refusal = (refusals.find(({ rule }) => rule !== 'atomic') ?? refusals[0]) as Refusal
    super(refusal.code, [...sending.messages.map((line) => `remote: ${line}`), refusal.text].join('\n'), refusal.next)
    this.sending = sending
    this.refusal = refusal
  }
}

/** The only way to a remote's refs: every push goes through the gate, and exactly what it cleared is sent. */
export async function planSending(
  context: GateContext,
  name: string,
  shipment: Shipment,
  resumed?: Approval,
): Promise<Plan<Sending & { urls: string[] }>> {
  const { repo } = context
  const remote = await openRemote(repo, name, 'push')
  requireHarmlessRefspecs(repo, name)
  // The others are the gate's to refuse, each by itself.
  const branches = shipment.wanted.filter(({ ref }) => ref.startsWith('refs/heads/') && !patternProblem(repo, ref))
  let brought: Brought
  let verdicts: Verdict[]
  return {
    changes: {
      refs: branches.flatMap(({ ref, source }) => [trackingPrefix(name) + shortName(ref), ...(source ? [source] : [])]),
      pushes: branches.map(({ ref }) => shortName(ref)),
    },
    async prepare() {
      brought = await workOutBrought(repo, remote, shipment)
      verdicts = await judge(brought, context, resumed)
      await recordRefusals(context, name, verdicts)
      requireAny({ fates: verdicts.filter((verdict) => verdict.kind !== 'cleared'), messages: [] }, verdicts.length)
    },
    async apply(operation) {
      const cleared = verdicts.filter((verdict) => verdict.kind === 'cleared')
      const { refs: answers, messages } = await underApprovals(
        context,
        cleared,
        operation,
        () =>
          push(
            context,
            remote,
            brought,
            cleared.map(({ update }) => update),
            operation,
          ),
        ({ refs }, update) => refusalIn(name, update, refs.get(update.ref)),
      )
      const fates = verdicts.map((verdict): Fate => {
        if (verdict.kind !== 'cleared') return verdict
        const { update } = verdict
        const answer = answers.get(update.ref)
        if (answer?.kind === 'accepted') return { kind: 'sent', update, summary: answer.summary }
        return { kind: 'refused', update, refusal: refusalIn(name, update, answer) as Refusal }
      })
      const declined = fates.filter(({ update }) => answers.has(update.ref))
      await recordRefusals(context, name, declined, messages)
      requireAny({ fates, messages }, fates.length)
      await noteArrival(context, brought, fates, operation)
      return { fates, messages, urls: remote.urls.map(withoutCredentials) }
    },
  }
}

/** For the story of each branch. A request for approval is on record already. */
async function recordRefusals(
  { repo, caller, name: tool, redact }: GateContext,
  remote: string,
  outcomes: (Verdict | Fate)[],
  messages: string[] = [],
): Promise<void> {
  const refused = outcomes.flatMap((outcome) => {
    if (outcome.kind !== 'refused' || outcome.refusal.code.startsWith('approval_')) return []
    const { update, refusal } = outcome
    const text = redact([...messages.map((line) => `remote: ${line}`), refusal.text].join('\n'))
    const ref = redact(update.ref)
    return { principal: caller.principal, tool, remote, ref, commit: update.after, rule: refusal.rule, text }
  })
  if (refused.length === 0) return
  await noteRefusals(repo, refused).catch(() => {
    // The caller must hear of the refusal, even when the disk is full.
  })
}

function requireAny(sending: Sending, refs: number): void {
  if (sending.fates.filter(({ kind }) => kind === 'refused').length === refs) throw new PushRefused(sending)
}

async function push(
  context: GateContext,
  remote: Remote,
  brought: Brought,
  updates: Update[],
  operation: Operation,
): ReturnType<typeof pushRefs> {
  if (updates.length === 0) return { refs: new Map(), messages: [] }
  const { repo, quarantine, atomic } = brought
  const dropped = updates.filter(({ action }) => action !== 'push').map(({ before }) => before)
  await keepAlive(context.repo, operation.record.id, dropped)
  // A push that comes from no local ref is a sandbox's.
  const storage = updates.some(({ source }) => source) ? undefined : lfsUploads(repo.layout.commonDir)
  await uploadLfsContent(
    repo,
    remote,
    updates.flatMap(({ commit }) => commit ?? []),
    storage,
  )
  const refs = updates.map(({ ref, before, after, action }) => ({ ref, before, after, isForced: action !== 'push' }))
  // After a crash, this is all that tells whose commits these are.
  const branches = updates.filter(({ ref }) => ref.startsWith('refs/heads/'))
  writeOperation(context.repo, { ...operation.record, sent: await sentOf(branches, brought, context) })
  // By its address, or git would point a tracking ref at objects that are still in quarantine.
  return pushRefs(repo, remote, refs, { atomic, address: quarantine && remote.urls[0] })
}

function refusalIn(remote: string, { ref }: Update, answer: RefAnswer | undefined): Refusal | undefined {
  if (!answer || answer.kind === 'accepted') return undefined
  if (answer.kind === 'moved') return { ...hasMoved(remote, ref), rule: 'lease' }
  const text =
    answer.kind === 'declined'
      ? `git push: [remote rejected] ${remote}/${shortName(ref)} (${answer.reason}).`
      : `${remote} did not say whether it took '${shortName(ref)}' (${answer.reason}). Push again to find out.`
  return { rule: 'remote', code: answer.kind === 'declined' ? 'git_failed' : 'unavailable', text }
}

/** Sends under the approvals that the cleared refs have, which this uses up. */
export async function underApprovals<Result>(
  { repo, onApproval }: GateContext,
  cleared: (Verdict & { kind: 'cleared' })[],
  operation: Operation,
  send: () => Promise<Result>,
  refusalOf: (result: Result, update: Update) => Refusal | undefined = () => undefined,
): Promise<Result> {
  const approved = cleared.flatMap(({ update, approval }) => (approval ? { update, id: approval.id } : []))
  for (const { id } of approved) {
    const { approval, isChanged } = await advanceApproval(repo, id, ['approved'], { status: 'sending' })
    if (!isChanged) throw new GatewayError('wrong_state', describeState(approval))
    operation.record.approval ??= { id, approver: approval.decision?.by ?? '' }
  }
  const conclude = async (id: string, change: Partial<Approval>): Promise<void> => {
    const { approval } = await advanceApproval(repo, id, ['sending'], change)
    onApproval(approval)
    if (approval.status === 'sent') repo.context.note(describeState(approval))
  }
  const result = await send().catch(async (error) => {
    // After any failure but the host's refusal, only the remote can tell whether it arrived.
    const isRefusal = error?.code === 'forge_refused' || error?.code === 'forge_denied'
    for (const { id } of error instanceof GatewayError ? approved : [])
      await conclude(id, { problem: error.message, ...(isRefusal && { status: 'failed' }) })
    throw error
  })
  for (const { id, update } of approved) {
    const refusal = refusalOf(result, update)
    const status = !refusal ? 'sent' : refusal.code === 'unavailable' ? 'sending' : 'failed'
    await conclude(id, { status, problem: refusal?.text })
  }
  return result
}

async function sentOf(updates: Update[], brought: Brought, context: GateContext): Promise<Sent[]> {
  const sent: Sent[] = []
  for (const update of updates) {
    const { ref, before, after, commits } = update
    const { carried } = await droppedBy(update, brought, context)
    sent.push({
      remote: brought.remote.name,
      ref,
      before,
      after,
      commits: commits.length,
      ...(carried.length > 0 && { carried }),
    })
  }
  return sent
}

/** Notes what the remote now has, and who put it there. */
async function noteArrival(context: GateContext, brought: Brought, fates: Fate[], operation: Operation): Promise<void> {
  const { repo } = context
  const sent = fates.flatMap(({ kind, update }) => (kind === 'sent' ? update : []))
  operation.record.pushes = sent.filter(({ ref }) => ref.startsWith('refs/heads/')).map(({ ref }) => shortName(ref))
  operation.record.sent = await sentOf(sent, brought, context)
  try {
    await noteOwners(brought, sent, context)
    await closeOvertaken(repo, brought.remote.name, new Map(sent.map(({ ref, after }) => [ref, after])))
    await admitObjects(brought, sent, context)
    await moveTrackingRefs(brought.remote.name, fates, operation)
  } catch (error) {
    // The push has happened, and must neither fail nor be tried again for this.
    if (!(error instanceof GatewayError) && !systemErrorCode(error)) throw error
    repo.context.note(`The push shows here after the next fetch: ${messageOf(error)}`)
  }
}

async function moveTrackingRefs(remote: string, fates: Fate[], operation: Operation): Promise<void> {
  const { repo } = operation
  const tracksAll = repo.config
    .all(`remote.${remote}.fetch`)
    .some((refspec) => refspec.endsWith(`:${trackingPrefix(remote)}*`))
  const moves: Change<'ref'>[] = []
  for (const { ref, after } of fates.flatMap(({ kind, update }) => (kind === 'refused' ? [] : update))) {
    const isBranch = ref.startsWith('refs/heads/')
    const name = isBranch ? trackingPrefix(remote) + shortName(ref) : ref
    const now = await readRef(repo, name)
    if (isBranch && now === after) await operation.claim([{ kind: 'ref', name, before: operation.ref(name), after }])
    else if (isBranch ? tracksAll : now === null) moves.push({ kind: 'ref', name, before: now, after })
  }
  await applyChanges(operation, moves, 'update by push')
}
