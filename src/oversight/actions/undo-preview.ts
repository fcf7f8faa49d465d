import { resolve } from 'node:path'
import { GatewayError } from '../../errors.js'
import { listCommitIds } from '../../git/log.js'
import type { Repository } from '../../git/repository/repository.js'
import { commitsBeyond } from '../../git/rev-list.js'
import { type Change, describeThing, keyOf, ofKind } from '../../journal/changes.js'
import type { OperationRecord } from '../../journal/operation-log.js'
import { planUndo } from '../../operations/committing/undo.js'
import { planRescue } from '../../operations/managed/rescue.js'
import { count, listSome, oneLine } from '../../output/text.js'
import type { ToolContext } from '../../tools/context.js'
import {
  operationsFrom,
  ownedThing,
  shortRef,
  shortValue,
  undosAmong,
  viewOfWrite,
  type WriteView,
} from './write-view.js'

const MOST_STEPS = 40
const MOST_BLOCKERS = 10
const RESYNC = 'oversight:resync'

export interface UndoPreview {
  /** A sentence for each thing that it will do. */
  steps: string[]
  /** Why it cannot be undone, and the later writes that are the cause, newest first. */
  obstacle?: string
  blockers?: WriteView[]
}

const isLaterWork = (error: unknown): boolean => error instanceof GatewayError && error.code === 'would_lose_work'

/** A resync's work comes back even when later work blocks its undo. Throws the error for anything else. */
export async function rescueOr(repo: Repository, record: OperationRecord | undefined, error: unknown) {
  const mayRescue = record?.tool === RESYNC && isLaterWork(error)
  const rescue =
    mayRescue && !undosAmong(operationsFrom(repo, record.id)).has(record.id) && (await planRescue(repo, record))
  if (rescue) return rescue
  throw error
}

/** `later` has the record and all that followed it, newest first. */
export async function previewUndo(
  { repo, caller, settings }: ToolContext,
  record: OperationRecord,
  later: OperationRecord[],
): Promise<UndoPreview> {
  const undos = undosAmong(later)
  try {
    const steps = await planUndo(repo, record, { ...caller, overridesOwners: true }, settings.snapshotSeconds).then(
      () => stepsOf(repo, record),
      async (error) => (await rescueOr(repo, record, error)).steps,
    )
    return { steps }
  } catch (error) {
    repo.context.control.throwIfStopped()
    if (!(error instanceof GatewayError)) throw error
    const undo = undos.get(record.id)
    if (undo) return { steps: [], obstacle: `${undo.principal} has undone it already, with ${undo.id}.` }
    // A write and its undo cancel out.
    const standing = later.filter(
      ({ id, undoes }) => id > record.id && !undos.has(id) && !(undoes && undoes > record.id),
    )
    const blockers = isLaterWork(error) ? standing.filter(blocking(record)).slice(0, MOST_BLOCKERS) : []
    return { steps: [], obstacle: error.message, blockers: blockers.map((one) => viewOfWrite(repo, one)) }
  }
}

/** Tells whether a later write changed something that the undo of this one needs unchanged. */
function blocking(record: OperationRecord): (later: OperationRecord) => boolean {
  const placeOf = (top: string, change: Change): string => {
    const isCommon = change.kind === 'ref' ? change.name.startsWith('refs/') : !/file|entry|state/.test(change.kind)
    return `${isCommon ? '' : top}\0${keyOf(change)}`
  }
  const needed = new Set([...record.changes, ...record.watched].map((change) => placeOf(record.top, change)))
  return ({ top, worktree, changes }) =>
    worktree === record.top ||
    (top === record.worktree && changes.length > 0) ||
    changes.some((change) => needed.has(placeOf(top, change)))
}

async function stepsOf(repo: Repository, record: OperationRecord): Promise<string[]> {
  const steps = record.changes.flatMap((change) => stepFor(repo, record, change) ?? [])
  const staged = ofKind(record.changes, 'entry').length
  return [
    ...steps.slice(0, MOST_STEPS),
    ...(steps.length > MOST_STEPS ? [`Take back ${count(steps.length - MOST_STEPS, 'more change')}`] : []),
    ...(staged > 0 || record.indexInSnapshot ? ['Restore what was staged'] : []),
    ...(ofKind(record.changes, 'state').length > 0 ? ['Restore the state of the merge or rebase'] : []),
    ...(record.unclaimed.length > 0 ? [`Leave alone ${listSome(record.unclaimed.map(describeThing))}`] : []),
    ...(await keptByRemote(repo, record)),
  ]
}

function stepFor(repo: Repository, record: OperationRecord, change: Change): string | undefined {
  const { kind, name, before, after } = change
  if (kind === 'entry' || kind === 'state' || (kind === 'folder' && name !== record.worktree)) return undefined
  if (kind === 'ref')
    return before ? `Move ${shortRef(name)} back to ${shortValue(before)}` : `Delete ${shortRef(name)}`
  if (kind === 'file') return `${before ? (after ? 'Restore' : 'Bring back') : 'Delete'} ${oneLine(name)}`
  if (kind === 'folder')
    return `${before ? 'Bring back' : 'Remove'} the worktree ${resolve(repo.layout.commonDir, name)}`
  if (kind !== 'owner')
    return `${before ? 'Restore' : 'Remove'} the ${kind === 'config' ? 'settings of the branch' : kind} ${name}`
  if (before?.released) return `Leave ${ownedThing(name)} released, so that any caller with a grant may write there`
  return before ? `Give ${ownedThing(name)} back to ${before.principal}` : undefined
}

/** Undo is local, which is easy to forget once a commit has been pushed. */
async function keptByRemote(repo: Repository, { changes, time, sources = [] }: OperationRecord): Promise<string[]> {
  const steps: string[] = []
  for (const { name, before, after } of ofKind(changes, 'ref').slice(0, MOST_STEPS)) {
    if (!name.startsWith('refs/heads/') || !before || !after) continue
    const unpushed = new Set(await commitsBeyond(repo, [after], 'remotes'))
    // The write only caught up with its sources and with older commits.
    const made = await listCommitIds(repo, {
      revisions: ['--ignore-missing', after, ...[before, ...sources].map((id) => `^${id}`)],
      since: Math.floor(Date.parse(time) / 1000),
    })
    const pushed = made.filter((id) => !unpushed.has(id))
    if (pushed.length > 0)
      steps.push(
        `Change nothing on the remote, which keeps ${listSome(pushed.map(shortValue))}. To take that back there, push a revert`,
      )
  }
  return steps
}
