import { resolve } from 'node:path'
import type { Repository } from '../git/repository/repository.js'
import { refreshIndex } from '../git/update-index.js'
import type { Change } from './changes.js'
import { ofKind, reversed, SYMBOLIC } from './changes.js'
import type { OperationStart } from './operation.js'
import { Operation } from './operation.js'
import type { OperationRecord } from './operation-log.js'
import { ROLLBACK } from './operation-log.js'
import type { PlannedChanges } from './planned-changes.js'
import { changedSince, isSymbolic } from './present.js'
import { Snapshot } from './snapshot.js'
import { applyChanges } from './steps.js'
import { withWholeWorktree } from './stowed-worktree.js'

/** What taking these changes of a record back may change. */
export function plannedReversal(repo: Repository, record: OperationRecord, changes: Change[]): PlannedChanges {
  const refs = ofKind(changes, 'ref')
  const head = refs.find(({ name }) => name === 'HEAD')?.before ?? null
  // What a fetch brought in is not the caller's choice, so no pattern applies to taking it back.
  const fetched = new Set(record.fetches)
  return {
    refs: refs.map(({ name }) => name).filter((name) => name.startsWith('refs/') && !fetched.has(name)),
    reliesOn: record.watched.map(({ name }) => name),
    ...(isSymbolic(head) && { checksOut: head.slice(SYMBOLIC.length) }),
    fetches: record.fetches,
    index: record.index,
    files: ofKind(changes, 'file').map(({ name }) => name),
    worktree: record.worktree && resolve(repo.layout.commonDir, record.worktree),
  }
}

/** Takes changes of an earlier operation back, as steps of this one. */
export async function reverseChanges(operation: Operation, record: OperationRecord, changes: Change[]): Promise<void> {
  const { repo } = operation
  const source = new Snapshot(repo, record.id)
  source.restoreObjects()
  const ids = ofKind(changes, 'file', 'state').flatMap(({ before }) => before?.id ?? [])
  await withWholeWorktree(repo, record, () =>
    source.withContent(ids, (content) =>
      applyChanges(operation, changes.map(reversed), `undo: ${record.tool}`, {
        content,
        yieldsToSaves: operation.record.tool === ROLLBACK,
        folder: (name) => source.folderPath(name),
      }),
    ),
  )
  if (record.index && ofKind(changes, 'file').length > 0) await refreshIndex(repo)
}

/**
 * Takes a failed write back, as an operation of its own so that what it drops is kept. Things that someone has
 * changed since stay, and so does everything once someone has built on a ref that the write moved.
 */
export async function rollBack(
  repo: Repository,
  record: OperationRecord,
  held: Pick<OperationStart, 'intent' | 'index'>,
): Promise<boolean> {
  const overtaken = new Set(await changedSince(repo, record.changes))
  const changes = record.changes.filter((change) => !overtaken.has(change))
  if (changes.length === 0 || ofKind([...overtaken], 'ref').length > 0) return false
  const { principal, session, exclusive, expires = '', time } = record
  const operation = await Operation.begin(repo, {
    ...held,
    tool: ROLLBACK,
    signature: { principal, session, exclusive },
    planned: plannedReversal(repo, record, changes),
    maxSnapshotBytes: Number.POSITIVE_INFINITY,
    snapshotSeconds: (Date.parse(expires) - Date.parse(time)) / 1000,
    undoes: record.id,
  })
  const isDone = await reverseChanges(operation, record, changes).then(
    () => true,
    () => false,
  )
  await operation.finish(isDone ? 'done' : 'failed', {})
  return isDone
}
