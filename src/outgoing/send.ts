import { GatewayError } from '../errors.js'
import { entryAt } from '../files/stamps.js'
import { trackingPrefix } from '../git/fetch.js'
import { lfsObjectPath, lfsUploads, uploadLfsContent } from '../git/lfs.js'
import { pushRefs, type RefAnswer, requireHarmlessRefspecs } from '../git/push.js'
import { shortName } from '../git/refs.js'
import { openRemote, type Remote, withoutCredentials } from '../git/remote.js'
import type { Approval } from '../journal/approvals.js'
import { keepAlive } from '../journal/keep.js'
import type { Operation } from '../journal/operation.js'
import { writeOperation } from '../journal/operation-log.js'
import { noteRefusals } from '../journal/stories.js'
import { listSome } from '../output/text.js'
import { patternProblem } from '../writes/permission.js'
import type { Plan } from '../writes/plan.js'
import { underApprovals } from './approved.js'
import { noteArrival, sentOf } from './arrival.js'
import { type Brought, type Shipment, type Update, workOutBrought } from './brought.js'
import { findingsOf } from './contents.js'
import type { GateContext } from './context.js'
import { type Fate, judge, type Verdict } from './gate.js'
import { hasMoved } from './history.js'
import type { Refusal } from './refusal.js'
import { discardUploads } from './uploads.js'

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
      // The request was made in the session that owns its branch, and is sent outside any.
      overridesOwners: resumed !== undefined,
    },
    async prepare() {
      brought = await workOutBrought(repo, remote, shipment)
      verdicts = await judge(brought, context, resumed)
      await recordRefusals(context, name, verdicts)
      await discardUploads(brought, verdicts, context)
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
  ).catch(async (error) => {
    const findings = await findingsOf(brought, context)
    const pointers = updates.flatMap(({ commits }) => commits.flatMap((id) => findings.get(id)?.pointers ?? []))
    const absent = pointers
      .filter(({ oid }) => storage && !entryAt(lfsObjectPath(storage, oid)))
      .map(({ path }) => path)
    if (absent.length === 0 || error?.code !== 'git_failed') throw error
    const text = `The LFS content of ${listSome(absent)} was not uploaded. Run git lfs push --all origin with this branch, and push again.`
    throw new GatewayError('not_found', text)
  })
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
