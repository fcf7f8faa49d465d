import { randomBytes } from 'node:crypto'
import { rmSync } from 'node:fs'
import { type Static, Type } from 'typebox'
import { namesIn } from '../files/disk.js'
import { makeFolder } from '../files/folders.js'
import type { Repository } from '../git/repository/repository.js'
import { keepAlive, stopKeeping } from './keep.js'
import { withBriefLock } from './locks.js'
import { Signature } from './owners.js'
import { checkerOf, journalPath, readDocument, writeDocument } from './storage.js'

const VERSION = 2
const ID = /^[0-9a-f]{12}$/
const ObjectId = Type.String({ pattern: '^[0-9a-f]{40,64}$' })
const IdOrNone = Type.Union([ObjectId, Type.Null()])
const Texts = Type.Array(Type.String())

const ApprovalSchema = Type.Object({
  id: Type.String(),
  /** `sending` is written before anything leaves, so that no crash can lead to a second attempt. */
  status: Type.Enum(['pending', 'approved', 'sending', 'sent', 'rejected', 'failed']),
  requested: Type.String(),
  expires: Type.String(),
  tool: Type.String(),
  /** With what it takes to look the requester's rights up again. */
  requester: Type.Object({
    ...Signature.properties,
    tokenId: Type.Optional(Type.String()),
    groups: Type.Optional(Texts),
  }),
  action: Type.Enum(['push', 'replace', 'delete', 'merge']),
  remote: Type.String(),
  /** The remote's ref, and the local one that a push comes from. */
  ref: Type.String(),
  source: Type.Optional(Type.String()),
  /** What is sent, and what the remote's ref held at the time. Null stands for nothing. */
  commit: IdOrNone,
  tip: IdOrNone,
  pull: Type.Optional(
    Type.Object({
      number: Type.Integer(),
      title: Type.String(),
      url: Type.String(),
      method: Type.Optional(Type.Enum(['merge', 'squash', 'rebase'])),
    }),
  ),
  /** The other refs of an atomic push, which go out with it or not at all. */
  along: Type.Optional(Type.Array(Type.Object({ ref: Type.String(), commit: IdOrNone, tip: IdOrNone }))),
  reasons: Texts,
  /** The guarded files of its tip that nobody had seen, each as `<mode> <id> <path>`. */
  guarded: Type.Optional(Texts),
  /** The commits at which the change under review begins. The first is the other side of its diff. */
  bases: Type.Array(ObjectId),
  decision: Type.Optional(
    Type.Object({ by: Type.String(), time: Type.String(), reason: Type.Optional(Type.String()) }),
  ),
  /** Why it has not been sent. */
  problem: Type.Optional(Type.String()),
  /** The request that took its place. */
  successor: Type.Optional(Type.String()),
})

/** A push, deletion or merge that needs a person's consent. */
export type Approval = Static<typeof ApprovalSchema>
export type ApprovalState = Approval['status'] | 'expired'

const check = checkerOf(ApprovalSchema)
// Version 1 lacks only fields that are optional.
const READERS = { 1: check, [VERSION]: check }

const pathOf = (repo: Repository, id: string): string => journalPath(repo, 'approvals', `${id}.json`)
const keeperOf = (id: string): string => `approval-${id}`

export function stateOf({ status, expires }: Approval): ApprovalState {
  return (status === 'pending' || status === 'approved') && Date.parse(expires) <= Date.now() ? 'expired' : status
}

export function readApproval(repo: Repository, id: string): Approval | undefined {
  return ID.test(id) ? readDocument(pathOf(repo, id), READERS) : undefined
}

/** Newest first. */
export function readApprovals(repo: Repository): Approval[] {
  return namesIn(journalPath(repo, 'approvals'))
    .flatMap((name) => readApproval(repo, name.replace(/\.json$/, '')) ?? [])
    .sort((a, b) => b.requested.localeCompare(a.requested))
}

/** Its commits get refs, so that they outlive the branch that they came from. */
export async function addApproval(repo: Repository, fields: Omit<Approval, 'id'>): Promise<Approval> {
  const approval = { id: randomBytes(6).toString('hex'), ...fields }
  const ids = [approval, ...(approval.along ?? [])].flatMap(({ commit, tip }) => [commit, tip])
  await keepAlive(repo, keeperOf(approval.id), ids)
  makeFolder(repo.layout.commonDir, journalPath(repo, 'approvals'))
  writeDocument(pathOf(repo, approval.id), VERSION, approval)
  return approval
}

/** Changes an approval only if it is in one of these states, across processes. Gives it as it is afterwards. */
export function advanceApproval(
  repo: Repository,
  id: string,
  from: ApprovalState[],
  change: Partial<Approval>,
): Promise<{ approval: Approval; isChanged: boolean }> {
  return withBriefLock(repo, 'approvals', () => {
    const present = readApproval(repo, id)
    if (!present) throw new Error(`The approval ${id} is gone`)
    if (!from.includes(stateOf(present))) return { approval: present, isChanged: false }
    const approval = { ...present, ...change }
    writeDocument(pathOf(repo, id), VERSION, approval)
    return { approval, isChanged: true }
  })
}

/** After its expiry, an approval keeps its commits as long as a snapshot, and its record as long as the log. */
export async function sweepApprovals(
  repo: Repository,
  { snapshotSeconds, logSeconds }: { snapshotSeconds: number; logSeconds: number },
): Promise<void> {
  const approvals = readApprovals(repo)
  const overFor = (seconds: number): string[] =>
    approvals.filter(({ expires }) => Date.parse(expires) + seconds * 1000 < Date.now()).map(({ id }) => id)
  const unkept = new Set(overFor(Math.min(snapshotSeconds, logSeconds)).map(keeperOf))
  if (unkept.size > 0) await stopKeeping(repo, (keeper) => unkept.has(keeper))
  for (const id of overFor(logSeconds)) rmSync(pathOf(repo, id), { force: true })
}
