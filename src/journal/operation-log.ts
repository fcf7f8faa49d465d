import { randomBytes } from 'node:crypto'
import { readdirSync, rmSync } from 'node:fs'
import { type Static, Type } from 'typebox'
import { entryAt } from '../files/stamps.js'
import type { Repository } from '../git/repository/repository.js'
import { ChangeSchema } from './changes.js'
import { Signature } from './owners.js'
import { checkerOf, journalPath, readDocument, writeDocument } from './storage.js'
import { fromVersion1 } from './version-1.js'

const VERSION = 3
const Changes = Type.Array(ChangeSchema)
const IdOrNone = Type.Union([Type.String(), Type.Null()])
const Names = Type.Array(Type.String())
const Move = Type.Object({ remote: Type.String(), ref: Type.String(), before: IdOrNone, after: IdOrNone })
const Sent = Type.Object({
  ...Move.properties,
  /** How many commits the remote lacked. */
  commits: Type.Optional(Type.Integer()),
  /** Those of them that are someone else's in rewritten form. */
  carried: Type.Optional(Names),
  /** How many commits a forced push took off the ref. */
  replaced: Type.Optional(Type.Integer()),
})
export type Sent = Static<typeof Sent>

const RecordSchema = Type.Object({
  id: Type.String(),
  time: Type.String(),
  /** When its snapshot may go. A record of version 1 has none. */
  expires: Type.Optional(Type.String()),
  ...Signature.properties,
  tool: Type.String(),
  /** Its worktree's top, relative to the common directory. */
  top: Type.String(),
  status: Type.Enum(['running', 'done', 'failed', 'interrupted']),
  /** Exactly what the write itself changed. */
  changes: Changes,
  /** While it runs, all that it saved. Afterwards, the refs that it left alone and that undo needs unmoved. */
  watched: Changes,
  /** What else changed while it ran, which undo leaves alone. */
  unclaimed: Changes,
  /** The refs that came from a remote, to which no branch or tag pattern applies; while it runs, their prefixes. */
  fetches: Type.Optional(Names),
  /** Whether it needs the worktree's index. */
  index: Type.Boolean(),
  /** The commits or trees from which git writes files. */
  sources: Type.Optional(Names),
  /** The worktree that it made or removed, relative to the common directory. */
  worktree: Type.Optional(Type.String()),
  /** The commit that a removed worktree had checked out. */
  worktreeHead: Type.Optional(Type.String()),
  pushes: Type.Optional(Names),
  /** What a push changed on the remote. */
  sent: Type.Optional(Type.Array(Sent)),
  /** The pull request that it had the host merge. `after` is null when the host did not say. */
  merged: Type.Optional(Type.Object({ ...Move.properties, number: Type.Integer(), head: Type.String() })),
  approval: Type.Optional(Type.Object({ id: Type.String(), approver: Type.String() })),
  undoes: Type.Optional(Type.String()),
})

/** One write. `indexInSnapshot` marks a record of version 1 whose index entries must be read from its snapshot. */
export type OperationRecord = Static<typeof RecordSchema> & { indexInSnapshot?: boolean }

/** The `tool` of the entry that takes a failed write back. */
export const ROLLBACK = 'rollback'

const checkRecord = checkerOf(RecordSchema)
const READERS = {
  1: (value: unknown) => checkRecord(fromVersion1(value)),
  2(value: unknown) {
    // A push then had one ref.
    const { sent, ...rest } = value as { sent?: unknown }
    return checkRecord(sent ? { ...rest, sent: [sent] } : rest)
  },
  [VERSION]: checkRecord,
}
const ID = /^\d{8}T\d{9}Z-[0-9a-f]{6}$/

/** Ids sort by time. */
export function idPrefix(time: number): string {
  return new Date(time).toISOString().replace(/[-:.]/g, '')
}

export function newOperationId(time: number): string {
  return `${idPrefix(time)}-${randomBytes(3).toString('hex')}`
}

/** Newest first. */
export function listOperationIds(repo: Repository): string[] {
  const folder = journalPath(repo, 'operations')
  return (entryAt(folder) ? readdirSync(folder) : [])
    .filter((name) => ID.test(name))
    .sort()
    .reverse()
}

export function readOperation(repo: Repository, id: string): OperationRecord | undefined {
  return ID.test(id) ? readDocument(journalPath(repo, 'operations', id, 'operation.json'), READERS) : undefined
}

/** Newest first. */
export function* readOperations(repo: Repository): Generator<OperationRecord> {
  for (const id of listOperationIds(repo)) {
    const record = readOperation(repo, id)
    if (record) yield record
  }
}

export function writeOperation(repo: Repository, record: OperationRecord): void {
  writeDocument(journalPath(repo, 'operations', record.id, 'operation.json'), VERSION, record)
}

export function removeOperation(repo: Repository, id: string): void {
  if (ID.test(id)) rmSync(journalPath(repo, 'operations', id), { recursive: true, force: true })
}

/** A record of version 1 does not say, so the gateway's own setting decides. */
export function expiryOf({ expires, time }: OperationRecord, snapshotSeconds: number): number {
  return expires ? Date.parse(expires) : Date.parse(time) + snapshotSeconds * 1000
}

export function changedAnything({ changes, indexInSnapshot }: OperationRecord): boolean {
  return changes.length > 0 || indexInSnapshot === true
}
