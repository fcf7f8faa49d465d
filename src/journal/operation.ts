import { relative } from 'node:path'
import { OvertakenError } from '../errors.js'
import { markedAction } from '../git/files/reflog.js'
import type { Repository } from '../git/repository/repository.js'
import type { Change, Kind } from './changes.js'
import { combined, ofKind, SYMBOLIC } from './changes.js'
import { removeHalfMadeWorktree } from './half-made.js'
import type { IndexLock } from './index-lock.js'
import type { Intent } from './intent.js'
import { removeLeftovers } from './leftovers.js'
import type { OperationRecord } from './operation-log.js'
import { newOperationId, removeOperation, writeOperation } from './operation-log.js'
import { learnRefMoves, markOf } from './own-refs.js'
import type { Signature } from './owners.js'
import type { PlannedChanges } from './planned-changes.js'
import { isSymbolic } from './present.js'
import { saveBefore } from './save.js'
import type { Evidence } from './settle.js'
import { closeRecord, findOwnChanges } from './settle.js'
import { Snapshot } from './snapshot.js'
import { thinStowedWorktree } from './stowed-worktree.js'

export interface OperationStart {
  intent: Intent
  /** Held when the write needs the index. */
  index: IndexLock | undefined
  tool: string
  signature: Signature
  planned: PlannedChanges
  maxSnapshotBytes: number
  snapshotSeconds: number
  undoes?: string | undefined
}

/** A write under way. It saves what it may replace, notes each step before taking it, and closes with what it did. */
export class Operation {
  /** With the index that the write works on. */
  readonly repo: Repository
  readonly record: OperationRecord
  readonly snapshot: Snapshot
  readonly #start: OperationStart
  readonly #worktree: Repository
  readonly #evidence: Evidence

  private constructor(repo: Repository, start: OperationStart) {
    const { tool, signature, planned, undoes, index } = start
    const now = Date.now()
    this.#worktree = repo
    this.#start = start
    this.#evidence = { done: [], begun: [], ranGit: false, movedRefs: false, heldIndex: true, ranToItsEnd: true }
    this.repo = index?.work ?? repo
    this.record = {
      id: newOperationId(now),
      time: new Date(now).toISOString(),
      expires: new Date(Math.min(now + start.snapshotSeconds * 1000, LAST_DATE)).toISOString(),
      ...signature,
      tool,
      top: relative(repo.layout.commonDir, repo.top),
      status: 'running',
      changes: [],
      watched: [],
      unclaimed: [],
      fetches: planned.fetches,
      index: index !== undefined,
      worktree: planned.worktree && relative(repo.layout.commonDir, planned.worktree),
      pushes: planned.pushes,
      undoes,
    }
    this.snapshot = new Snapshot(repo, this.record.id)
  }

  static async begin(repo: Repository, start: OperationStart): Promise<Operation> {
    const operation = new Operation(repo, start)
    const { record, snapshot } = operation
    start.intent.add({ operation: record.id })
    try {
      snapshot.create()
      start.index?.startFrom()
      Object.assign(record, await saveBefore(repo, record.id, start.planned, start.maxSnapshotBytes))
      writeOperation(repo, record)
      return operation
    } catch (error) {
      removeOperation(repo, record.id)
      throw error
    }
  }

  /** What a ref holds as far as this write knows: what it saved, or what it has put there since. */
  ref(name: string): string | null {
    return this.known('ref').find((ref) => ref.name === name)?.after ?? null
  }

  /** The commit that HEAD names, likewise. */
  get head(): string | null {
    const head = this.ref('HEAD')
    return isSymbolic(head) ? this.ref(head.slice(SYMBOLIC.length)) : head
  }

  /** All things of a kind that it saved or changed, with what they hold in `after`. */
  known<const Of extends Kind>(kind: Of): Change<Of>[] {
    return ofKind(combined(ofKind([...this.record.watched, ...this.#evidence.done], kind)), kind)
  }

  /** Takes a step that either makes these changes or throws without making them. */
  async step(changes: Change[], act: () => void | Promise<void>): Promise<void> {
    this.#start.intent.add({ steps: changes })
    try {
      await act()
      for (const change of changes) this.#evidence.done.push(change)
    } catch (error) {
      if (!(error instanceof OvertakenError)) this.#evidence.begun = this.#evidence.begun.concat(changes)
      throw error
    }
  }

  /** Notes changes that git has reported as its own. */
  claim(changes: Change[]): Promise<void> {
    return this.step(changes, () => {})
  }

  /**
   * Runs a git that writes files or merge state by itself. With `action` it may move refs too, and its reflog
   * entries tell which.
   */
  async runGit<Result>(action: string | undefined, run: (repo: Repository) => Promise<Result>): Promise<Result> {
    const { repo, record } = this
    this.#start.intent.add({ runsGit: true })
    this.#evidence.ranGit = true
    if (action === undefined) return run(repo)
    this.#evidence.movedRefs = true
    const result = await run(repo.withReflogAction(markedAction(action, markOf(record))))
    await this.claim(await learnRefMoves(repo, record, this.known('ref')))
    this.#evidence.movedRefs = false
    return result
  }

  /** Goes on from a scratch index that was prepared before the lock was taken. */
  adoptIndex(prepared: Repository): void {
    this.#start.index?.startFrom(prepared)
  }

  /** Publishes the index and closes the record. A write that changed nothing is kept only with `keepIfIdle`. */
  async finish(
    status: 'done' | 'failed',
    { keepIfIdle = false, gitWasKilled = false, isStopped = false },
  ): Promise<boolean> {
    const { record } = this
    const { index, intent } = this.#start
    const repo = this.#worktree
    if (gitWasKilled)
      await removeLeftovers(repo, record, this.#evidence.begun, { started: intent.started, lastSeen: Date.now() })
    if (status === 'failed') removeHalfMadeWorktree(repo, record)
    const ranToItsEnd = !gitWasKilled && (status === 'done' || isStopped)
    if (status === 'done') index?.publish()
    const found = await findOwnChanges(status === 'done' ? repo : this.repo, record, { ...this.#evidence, ranToItsEnd })
    // Until it is published, nobody has seen the index.
    const isUnseen = status === 'failed' && !isStopped && found.changes.every(({ kind }) => kind === 'entry')
    const isIdle = isUnseen || found.changes.length === 0
    if (isIdle && !keepIfIdle && !(gitWasKilled && found.unclaimed.length > 0)) {
      removeOperation(repo, record.id)
      return false
    }
    if (!isUnseen) index?.publish()
    await closeRecord(repo, record, status, isUnseen ? { ...found, changes: [] } : found)
    if (status === 'done' && record.worktreeHead)
      await thinStowedWorktree(repo, record, record.worktreeHead).catch(() => {
        // The write is complete, and so is its snapshot at every step of this. It is only larger than it need be.
      })
    return true
  }

  /** Makes a finished transfer part of this operation, so that one undo covers both. */
  absorb(transfer: OperationRecord): void {
    Object.assign(this.record, {
      changes: combined([...transfer.changes, ...this.record.changes]),
      fetches: transfer.fetches,
    })
    writeOperation(this.repo, this.record)
    removeOperation(this.repo, transfer.id)
  }
}

const LAST_DATE = Date.UTC(9999, 0)
