import { rmSync } from 'node:fs'
import { resolve } from 'node:path'
import { GatewayError, systemErrorCode } from '../errors.js'
import { entryAt } from '../files/stamps.js'
import { openWorktree } from '../git/repository/open.js'
import type { Repository } from '../git/repository/repository.js'
import type { Change } from './changes.js'
import { differs, ofKind } from './changes.js'
import { removeHalfMadeWorktree } from './half-made.js'
import { IndexLock } from './index-lock.js'
import { Intent, intentPath, listIntents, readIntent } from './intent.js'
import { keepAlive } from './keep.js'
import { removeLeftovers } from './leftovers.js'
import type { WriteLock } from './locks.js'
import { TRANSFERS, tryTakeLock, worktreeLockName } from './locks.js'
import { readOperation, removeOperation, writeOperation } from './operation-log.js'
import { readPresent } from './present.js'
import { rollBack } from './reverse.js'
import { removeScratchTree } from './scratch-tree.js'
import { SetAside } from './set-aside.js'
import { closeRecord, findOwnChanges } from './settle.js'
import { Snapshot } from './snapshot.js'
import { journalPath } from './storage.js'

/** Closes the writes of gateways that crashed. `held` is the lock that the caller has; others are only tried. */
export async function recover(repo: Repository, held?: WriteLock): Promise<void> {
  const released = [TRANSFERS, 'write'].filter((name) => entryAt(journalPath(repo, `${name}.intent`)))
  for (const name of new Set([...listIntents(repo), ...released])) {
    // An intent under a free lock is a crashed gateway's, and its git has ended too.
    let lock: WriteLock | undefined
    try {
      lock = name === held?.name ? held : tryTakeLock(repo, name)
      if (!lock) continue
      if (released.includes(name)) await closeVersion1(repo, journalPath(repo, `${name}.intent`))
      if (entryAt(intentPath(repo, name))) await closeCrashed(repo, name)
    } catch (error) {
      // Only a write to that worktree has to fail with it. A read's mount may be read-only.
      if (name === held?.name || !(error instanceof GatewayError || systemErrorCode(error))) throw error
    } finally {
      if (lock !== held) lock?.release()
    }
  }
}

async function closeCrashed(anyWorktree: Repository, lockName: string): Promise<void> {
  const path = intentPath(anyWorktree, lockName)
  const intent = readIntent(path)
  const record = intent.operation === undefined ? undefined : readOperation(anyWorktree, intent.operation)
  const worktree = await openWorktree(anyWorktree, resolve(anyWorktree.layout.commonDir, intent.top ?? '.'))
  const repo = worktree ?? anyWorktree
  // A transfer, or a write to another worktree, began in this one without owning its index.
  const index = worktree && lockName === worktreeLockName(repo, repo.top) ? IndexLock.leftIn(worktree) : undefined
  // Without a record it was still saving, and had changed nothing.
  if (intent.operation && !record) removeOperation(repo, intent.operation)
  if (record?.status === 'running') {
    if (!worktree) Object.assign(record, { index: false, watched: record.watched.filter(isShared) })
    await removeLeftovers(repo, record, intent.steps, intent)
    const wasHalfMade = removeHalfMadeWorktree(repo, record)
    const wasUnpublished = index !== undefined && removeScratchTree(repo)
    const aside = new SetAside(repo, new Snapshot(repo, record.id))
    const files = worktree ? ofKind(intent.steps, 'file', 'state') : []
    if (files.length > 0) await aside.recover(files)
    index?.publish()
    const found = await findOwnChanges(repo, record, {
      done: [],
      begun: worktree ? intent.steps : intent.steps.filter(isShared),
      ranGit: intent.ranGit,
      wroteFiles: intent.ranGit && !wasUnpublished,
      movedRefs: intent.ranGit,
      heldIndex: index !== undefined,
      ranToItsEnd: false,
    })
    found.unclaimed.push(...aside.rescued)
    if (found.changes.length + found.unclaimed.length === 0 && !record.pushes) removeOperation(repo, record.id)
    else await closeRecord(repo, record, 'interrupted', found)
    // Git may have moved the branch, whose files and index would then look like a change that takes it back.
    if (wasHalfMade || wasUnpublished) {
      const own = new Intent(repo, lockName)
      await rollBack(repo, record, { intent: own, index }).finally(() => own.end(false))
    }
  }
  index?.release()
  rmSync(path)
}

const isShared = ({ kind, name }: Change): boolean =>
  !['file', 'state', 'entry'].includes(kind) && (kind !== 'ref' || name.startsWith('refs/'))

/** A release with format 1 noted no steps, so nothing can be proved to be its doing. What it saved is kept. */
async function closeVersion1(repo: Repository, path: string): Promise<void> {
  const intent = readIntent(path)
  const record = intent.operation === undefined ? undefined : readOperation(repo, intent.operation)
  if (intent.operation && !record) removeOperation(repo, intent.operation)
  if (record?.status === 'running') {
    const worktree = await openWorktree(repo, resolve(repo.layout.commonDir, record.top))
    if (worktree) await removeLeftovers(worktree, record, [], intent, true)
    const unclaimed = worktree ? (await readPresent(worktree, record.watched)).filter(differs) : []
    await keepAlive(
      repo,
      record.id,
      ofKind(unclaimed, 'ref').map(({ before }) => before),
    )
    writeOperation(repo, { ...record, status: 'interrupted', watched: [], unclaimed })
  }
  rmSync(path, { force: true })
}
