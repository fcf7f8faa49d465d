import { GatewayError, messageOf, systemErrorCode } from '../errors.js'
import { trackingPrefix } from '../git/fetch.js'
import { shortName } from '../git/refs.js'
import { commitsBeyond } from '../git/rev-list.js'
import type { Change } from '../journal/changes.js'
import type { Operation } from '../journal/operation.js'
import type { Sent } from '../journal/operation-log.js'
import { readRef } from '../journal/present.js'
import { applyChanges } from '../journal/steps.js'
import { closeOvertaken } from './approval.js'
import type { Brought, Update } from './brought.js'
import type { GateContext } from './context.js'
import { droppedBy } from './dropped.js'
import type { Fate } from './gate.js'
import { noteOwners } from './owners.js'
import { admitObjects } from './quarantine.js'

export async function sentOf(updates: Update[], brought: Brought, context: GateContext): Promise<Sent[]> {
  const sent: Sent[] = []
  for (const update of updates) {
    const { ref, action, before, after, commits } = update
    const { carried } = await droppedBy(update, brought, context)
    const isForced = action === 'replace' && before && after
    const replaced = isForced ? (await commitsBeyond(brought.repo, [before], { commits: [after] })).length : 0
    sent.push({
      remote: brought.remote.name,
      ref,
      before,
      after,
      commits: commits.length,
      ...(carried.length > 0 && { carried }),
      ...(replaced > 0 && { replaced }),
    })
  }
  return sent
}

/** Notes what the remote now has, and who put it there. */
export async function noteArrival(
  context: GateContext,
  brought: Brought,
  fates: Fate[],
  operation: Operation,
): Promise<void> {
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
