import { entryAt, readIfFile } from '../files/stamps.js'
import { encodeName, IndexFile } from '../git/files/index-file.js'
import type { Repository } from '../git/repository/repository.js'
import { emptyTree } from '../git/revisions.js'
import type { Change, Kind } from './changes.js'
import { combined, differs, entryChanges, keyOf, ofKind, SYMBOLIC } from './changes.js'
import { keepReplaced } from './keep.js'
import type { OperationRecord } from './operation-log.js'
import { writeOperation } from './operation-log.js'
import { learnFileWrites } from './own-files.js'
import { learnRefMoves } from './own-refs.js'
import { changedSince, isSymbolic, PSEUDO_REFS, readPresent, stateFiles } from './present.js'
import { Snapshot } from './snapshot.js'

const OBJECT_ID = /\b[0-9a-f]{40,64}\b/g

/** What is known of a write that has ended. */
export interface Evidence {
  /** Its own steps that are known to have happened. */
  done: Change[]
  /** Those that it began, which count if the thing now holds what they were to put there. */
  begun: Change[]
  /** It ran a git that writes merge state by itself. */
  ranGit: boolean
  /** That git had the real working tree to write to. */
  wroteFiles: boolean
  /** That git may also have moved refs, which `done` does not have yet. */
  movedRefs: boolean
  /** It has held `index.lock` throughout, so nobody else has changed the index or the merge state. */
  heldIndex: boolean
  /** No git was killed, and the gateway was not. */
  ranToItsEnd: boolean
}

/** Works out what a write changed itself, and what else differs from what it saved. Changes nothing. */
export async function findOwnChanges(
  repo: Repository,
  record: OperationRecord,
  evidence: Evidence,
): Promise<Pick<OperationRecord, 'changes' | 'unclaimed'>> {
  const undone = new Set(await changedSince(repo, evidence.begun))
  const firstBefore = new Map(combined(evidence.begun).map((step) => [keyOf(step), step.before]))
  let own = combined([
    ...evidence.done,
    ...evidence.begun
      .filter((step) => !undone.has(step))
      .map((step) => ({ ...step, before: firstBefore.get(keyOf(step)) }) as Change),
  ])
  const expected = <const Of extends Kind>(kind: Of): Change<Of>[] =>
    ofKind(combined([...record.watched, ...own]), kind)
  if (evidence.movedRefs) own = own.concat(await learnRefMoves(repo, record, expected('ref')))
  if (record.index) {
    const snapshot = new Snapshot(repo, record.id)
    const before = await IndexFile.read(repo, snapshot.indexPath('before'))
    const left = evidence.heldIndex ? repo.indexPath : snapshot.indexPath('after')
    const after = evidence.heldIndex || entryAt(left) ? await IndexFile.read(repo, left) : before
    const entries = entryChanges(before, after)
    const changed = entries.map(({ name }) => name)
    own = own.concat(entries)
    if (evidence.wroteFiles) {
      own = own.concat(
        await learnFileWrites(repo, record, expected('file'), { before, after, changed }, evidence.ranToItsEnd),
      )
    }
    if (evidence.ranGit && evidence.heldIndex) own = own.concat(await readSequenceState(repo, record.watched))
  }
  const changes = combined(own).filter(differs)
  const claimed = new Set(changes.map(keyOf))
  // A file that only the gateway's own steps could have written needs no second look.
  const rest = record.watched.filter(
    (thing) => !claimed.has(keyOf(thing)) && (evidence.ranGit || !evidence.ranToItsEnd || thing.kind === 'ref'),
  )
  return { changes, unclaimed: (await readPresent(repo, rest)).filter(differs) }
}

function readSequenceState(repo: Repository, watched: Change[]): Promise<Change[]> {
  const known = watched.filter(({ kind, name }) => kind === 'state' || (kind === 'ref' && PSEUDO_REFS.includes(name)))
  const present = stateFiles(repo).map((name): Change => ({ kind: 'state', name, before: null, after: null }))
  return readPresent(repo, combined([...known, ...present]))
}

/** Closes a record, and leaves in its snapshot just what undo needs and git could lose. */
export async function closeRecord(
  repo: Repository,
  record: OperationRecord,
  status: OperationRecord['status'],
  { changes, unclaimed }: Pick<OperationRecord, 'changes' | 'unclaimed'>,
): Promise<void> {
  const snapshot = new Snapshot(repo, record.id)
  const namedInState = ofKind(changes, 'state').flatMap(
    ({ before }) => (before && readIfFile(snapshot.filePath(before.id))?.match(OBJECT_ID)) ?? [],
  )
  await keepReplaced(repo, record, ofKind(changes, 'ref'), namedInState)
  await snapshot.saveStashes(ofKind(changes, 'stash').flatMap(({ name, after }) => (after === null ? [name] : [])))
  const replaced = new Set(
    ofKind([...changes, ...unclaimed], 'file', 'state').flatMap(({ before }) => before?.id ?? []),
  )
  if (record.index) {
    const touched = [
      ...ofKind(changes, 'entry').map(({ name }) => name),
      ...ofKind([...changes, ...unclaimed], 'file', 'state').map(({ name }) => encodeName(name)),
    ]
    const unstaged = ofKind(changes, 'entry').flatMap(({ before }) => (before ?? []).map(({ id }) => id))
    await snapshot.saveReplacedEntries(headBefore(repo, record), touched, new Set([...unstaged, ...replaced]))
  }
  const moved = new Set(changes.map(keyOf))
  const watched = ofKind(record.watched, 'ref').filter((ref) => !moved.has(keyOf(ref)))
  const prefixes = record.fetches
  const fetches =
    prefixes &&
    ofKind(changes, 'ref')
      .map(({ name }) => name)
      .filter((name) => prefixes.some((prefix) => name.startsWith(prefix)))
  Object.assign(record, { status, changes, unclaimed, watched, fetches })
  writeOperation(repo, record)
  snapshot.keepOnlyFiles(replaced)
}

/** The commit that was checked out when the write began. */
export function headBefore(repo: Repository, { watched }: OperationRecord): string {
  const savedRef = (ref: string): string | null | undefined =>
    ofKind(watched, 'ref').find(({ name }) => name === ref)?.before
  const head = savedRef('HEAD') ?? null
  return (isSymbolic(head) ? savedRef(head.slice(SYMBOLIC.length)) : head) ?? emptyTree(repo)
}
