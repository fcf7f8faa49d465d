import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { GatewayError } from '../errors.js'
import { folderBytes, namesIn } from '../files/disk.js'
import { tryLockFile } from '../files/file-lock.js'
import { entryAt } from '../files/stamps.js'
import type { Repository } from '../git/repository/repository.js'
import { stopKeeping } from './keep.js'
import type { OperationRecord } from './operation-log.js'
import { expiryOf, idPrefix, listOperationIds, readOperation, removeOperation } from './operation-log.js'
import { Snapshot } from './snapshot.js'
import { limitAtLastSweep, restartTally, snapshotBytes } from './snapshot-room.js'
import { journalPath } from './storage.js'

const UNUSED_LOCK_SECONDS = 86_400

export interface Retention {
  /** For records that carry no expiry. */
  snapshotSeconds: number
  logSeconds: number
  maxTotalSnapshotBytes: number
}

export interface Swept {
  /** The operations whose snapshots stay, newest first. */
  kept: OperationRecord[]
  droppedEarly: number
}

/**
 * Drops expired snapshots and the log's old entries. A write is refused unless its snapshot fits, so others go early
 * only when the operator has lowered their limit. With `only`, it drops nothing but what that principal wrote.
 */
export async function sweep(repo: Repository, retention: Retention, only?: string): Promise<Swept> {
  const now = Date.now()
  const oldestEntry = idPrefix(Math.max(0, now - retention.logSeconds * 1000))
  const mayDrop = ({ status, principal }: OperationRecord): boolean =>
    status !== 'running' && (only ?? principal) === principal
  const live: OperationRecord[] = []
  const expired = new Set<string>()
  for await (const id of paced(repo, listOperationIds(repo))) {
    const snapshot = new Snapshot(repo, id)
    const record = (snapshot.takesSpace || id < oldestEntry) && readableOperation(repo, id)
    if (!record) continue
    const isOver = expiryOf(record, retention.snapshotSeconds) <= now || !entryAt(snapshot.path)
    if (isOver && mayDrop(record)) expired.add(id)
    else live.push(record)
  }
  const limit = retention.maxTotalSnapshotBytes
  const promised = limitAtLastSweep(repo) ?? limit
  const excess = limit < promised ? await beyondLimit(repo, live.filter(mayDrop), limit) : new Set<string>()
  const over = new Set([...expired, ...excess])
  // The refs go first, so that a sweep which is broken off leaves a snapshot for the next one to find.
  if (over.size > 0) await stopKeeping(repo, (id) => over.has(id))
  for await (const id of paced(repo, over)) {
    await new Snapshot(repo, id).drop({ early: excess.has(id) })
    if (id < oldestEntry && expired.has(id)) removeOperation(repo, id)
  }
  restartTally(repo, only === undefined ? limit : promised, await snapshotBytes(repo))
  removeUnusedLocks(repo, now - 1000 * Math.min(UNUSED_LOCK_SECONDS, retention.snapshotSeconds))
  return { kept: live.filter(({ id }) => !excess.has(id)), droppedEarly: excess.size }
}

/** Those that no longer fit beside the newer ones. */
async function beyondLimit(repo: Repository, newestFirst: OperationRecord[], limit: number): Promise<Set<string>> {
  const excess = new Set<string>()
  let total = 0
  for await (const { id } of paced(repo, newestFirst)) {
    const bytes = await folderBytes(new Snapshot(repo, id).path)
    if (total + bytes > limit && bytes > 0) excess.add(id)
    else total += bytes
  }
  return excess
}

/** Lets the other calls of this worker in now and then. */
async function* paced<Item>(repo: Repository, items: Iterable<Item>): AsyncGenerator<Item> {
  let seen = 0
  for (const item of items) {
    if (++seen % 32 === 0) await setImmediate()
    repo.context.control.throwIfStopped()
    yield item
  }
}

/** A record that is damaged, or from a later release, is not ours to judge. */
function readableOperation(repo: Repository, id: string): OperationRecord | undefined {
  try {
    return readOperation(repo, id)
  } catch (error) {
    if (error instanceof GatewayError) return undefined
    throw error
  }
}

/** Each worktree that ever existed has left its lock files. One that is still needed is made again. */
function removeUnusedLocks(repo: Repository, madeBefore: number): void {
  const folder = journalPath(repo, 'locks')
  for (const path of namesIn(folder).map((name) => join(folder, name))) {
    const isOld = /\.(lock|turnstile)$/.test(path) && (entryAt(path)?.mtimeMs ?? madeBefore) < madeBefore
    const lock = isOld && tryLockFile(path)
    if (!lock) continue
    rmSync(path)
    lock.release()
  }
}
