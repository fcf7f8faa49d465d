import type { Approval } from '../journal/approvals.js'
import { Approvals } from './approval.js'
import type { Brought, Update } from './brought.js'
import { contents, provenance, submodules } from './contents.js'
import type { GateContext } from './context.js'
import { droppedWork, fastForward, lease, purged, tagRules, trunk } from './history.js'
import { owner } from './owners.js'
import type { Objection, Refusal } from './refusal.js'
import { grant, remoteHooks } from './rights.js'

type Step = (
  update: Update,
  brought: Brought,
  context: GateContext,
) => Promise<Objection | undefined> | Objection | undefined

/** What every ref must pass, in this order, before a person is asked. The first objection ends its way. */
const STEPS: Record<string, Step> = {
  grant,
  lease,
  owner,
  'remote-hooks': remoteHooks,
  provenance,
  tag: tagRules,
  purged,
  'fast-forward': fastForward,
  'default-branch': trunk,
  'dropped-work': droppedWork,
  contents,
  submodules,
}

/** All that applies to a ref which is already where it should be. */
const FOR_UNCHANGED = ['grant', 'lease']

export type Verdict = { update: Update } & (
  | { kind: 'cleared'; approval: Approval | undefined }
  | { kind: 'unchanged' }
  | { kind: 'refused'; refusal: Refusal }
)

/** What became of one ref. `summary` is git's, such as `* [new branch]`. */
export type Fate = Exclude<Verdict, { kind: 'cleared' }> | { kind: 'sent'; update: Update; summary: string }

const isUnchanged = ({ action, before, after }: Update): boolean =>
  action !== 'merge' && after !== null && before === after

/** Judges each ref by itself. The lock of the transfers or of the merges must be held. */
export async function judge(brought: Brought, context: GateContext, resumed?: Approval): Promise<Verdict[]> {
  const refusals = new Map<Update, Refusal>()
  const approvals = new Approvals(brought, context, resumed)
  for (const [rule, step] of [
    ...Object.entries(STEPS),
    ['approval', (update: Update) => approvals.pass(update)] as const,
  ]) {
    for (const update of brought.updates) {
      if (refusals.has(update) || (isUnchanged(update) && !FOR_UNCHANGED.includes(rule))) continue
      const objection = await step(update, brought, context)
      if (objection) refusals.set(update, { ...approvals.withDecision(update, objection), rule })
    }
    if (brought.atomic && refusals.size > 0) break
  }
  const [first] = refusals.values()
  return brought.updates.map((update): Verdict => {
    const refusal = refusals.get(update)
    if (refusal) return { update, kind: 'refused', refusal }
    if (isUnchanged(update)) {
      approvals.noteDecision(update)
      return { update, kind: 'unchanged' }
    }
    if (!brought.atomic || !first) return { update, kind: 'cleared', approval: approvals.granted(update) }
    const fate = first.code === 'approval_pending' ? 'waits for approval. All go out together then' : 'was refused'
    const text = `The push is atomic, and another of its refs ${fate}.`
    return { update, kind: 'refused', refusal: { rule: 'atomic', code: first.code, text } }
  })
}
