import { relative } from 'node:path'
import { OvertakenError } from '../errors.js'
import { linkIndexFile } from '../files/scratch.js'
import { entryAt } from '../files/stamps.js'
import { IndexFile } from '../git/files/index-file.js'
import { markedAction } from '../git/files/reflog.js'
import { workingBranch } from '../git/repository/in-progress.js'
import type { Repository } from '../git/repository/repository.js'
import { headCommit } from '../git/revisions.js'
import type { Change, Kind } from './changes.js'
import { combined, ofKind, SYMBOLIC } from './changes.js'
import { type FileVersion, readVersions } from './file-versions.js'
import { removeHalfMadeWorktree } from './half-made.js'
import type { IndexLock } from './index-lock.js'
import type { Intent } from './intent.js'
import { removeLeftovers } from './leftovers.js'
import type { OperationRecord } from './operation-log.js'
import { newOperationId, removeOperation, writeOperation } from './operation-log.js'
import { learnRefMoves, markOf } from './own-refs.js'
import type { Signature } from './owners.js'
import { withPinnedHead } from './pinned-head.js'
import type { PlannedChanges } from './planned-changes.js'
import { isSymbolic } from './present.js'
import { Privacy } from './privacy.js'
import { saveBefore } from './save.js'
import { SetAside } from './set-aside.js'
import type { Evidence } from './settle.js'
import { closeRecord, findOwnChanges } from './settle.js'
import { Snapshot, type SnapshotLimits } from './snapshot.js'
import { addToTally, noRoom, roomWithin } from './snapshot-room.js'
import { thinStowedWorktree } from './stowed-worktree.js'

export interface OperationStart {
  intent: Intent
  /** Held when the write needs the index. */
  index: IndexLock | undefined
  tool: string
  signature: Signature
  planned: PlannedChanges
  maxSnapshotBytes: number
  /** Of all the repository's snapshots. An undo is never refused for it. */
  maxTotalSnapshotBytes?: number | undefined
  snapshotSeconds: number
  undoes?: string | undefined
}

/** A write under way. It saves what it may replace, notes each step before taking it, and closes with what it did. */
export class Operation {
  /** With the index that the write works on. */
  readonly repo: Repository
  readonly record: OperationRecord
  readonly snapshot: Snapshot
  readonly aside: SetAside
  readonly #privacy: Privacy
  readonly #start: OperationStart
  readonly #worktree: Repository
  readonly #evidence: Evidence

  private constructor(repo: Repository, start: OperationStart) {
    const { tool, signature, planned, undoes, index } = start
    const now = Date.now()
    this.#worktree = repo
    this.#start = start
    this.#evidence = {
      done: [],
      begun: [],
      ranGit: false,
      wroteFiles: false,
      movedRefs: false,
      heldIndex: true,
      ranToItsEnd: true,
    }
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
    this.aside = new SetAside(repo, this.snapshot)
    this.#privacy = new Privacy(repo)
  }

  static async begin(repo: Repository, start: OperationStart): Promise<Operation> {
    const operation = new Operation(repo, start)
    const { record, snapshot } = operation
    start.intent.add({ operation: record.id })
    try {
      snapshot.create()
      start.index?.startFrom()
      Object.assign(record, await saveBefore(repo, record.id, start.planned, operation.#limits()))
      await operation.#privacy.guard(start.planned.files ?? [])
      writeOperation(repo, record)
      return operation
    } catch (error) {
      removeOperation(repo, record.id)
      throw error
    }
  }

  #limits(): SnapshotLimits {
    const { maxSnapshotBytes: maxBytes, maxTotalSnapshotBytes: limit, undoes } = this.#start
    if (limit === undefined || undoes) return { maxBytes }
    let room: number | undefined
    const requireRoom = async (bytes: number): Promise<void> => {
      room ??= await roomWithin(this.repo, limit)
      if (bytes > room) throw noRoom(bytes, limit)
    }
    return { maxBytes, requireRoom }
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

  /** Takes one such step for each change. `act` gives false for one that it passes over. */
  async steps<Of extends Change>(changes: Of[], act: (change: Of) => Promise<boolean>): Promise<void> {
    this.#start.intent.add({ steps: changes })
    for (const change of changes) if (await act(change)) this.#evidence.done.push(change)
  }

  /** Saves files that the plan did not foresee, and gives the versions of those that exist. */
  async saveFiles(names: string[]): Promise<Map<string, FileVersion>> {
    if (names.length === 0) return new Map()
    const { repo } = this
    await this.#privacy.guard(names)
    const saver = this.snapshot.fileSaver(this.#limits(), await IndexFile.read(repo))
    return readVersions(repo, repo.top, names, saver)
  }

  /** Notes changes that git has reported as its own. */
  claim(changes: Change[]): Promise<void> {
    return this.step(changes, () => {})
  }

  /**
   * Runs a git that writes files or merge state by itself. With `action` it may move refs too, and its reflog
   * entries tell which. `scratch` is the repository with a scratch tree, if git is to write its files there.
   */
  async runGit<Result>(
    action: string | undefined,
    run: (repo: Repository) => Promise<Result>,
    scratch?: Repository,
  ): Promise<Result> {
    const { repo, record } = this
    const git = scratch ?? repo
    const branch = action && (await this.#requireBranch())
    this.#start.intent.add({ runsGit: true })
    this.#evidence.ranGit = true
    this.#evidence.wroteFiles ||= !scratch
    if (action === undefined) return run(git)
    this.#evidence.movedRefs = true
    const marked = git.withReflogAction(markedAction(action, markOf(record)))
    // A rebase moves HEAD itself, and the hooks of a merge look for its state in the usual place.
    const canPin = action.startsWith('commit') || (scratch && action !== 'rebase')
    const result = await (branch && canPin ? withPinnedHead(marked, branch, run) : run(marked))
    const moves = await learnRefMoves(repo, record, this.known('ref'))
    await this.claim(moves)
    this.#evidence.movedRefs = false
    // Someone has switched branches, and the files and the index would not fit the one that HEAD is on now.
    const isStray = moves.some(({ name }) => name !== 'HEAD' && name !== branch)
    if (
      isStray ||
      ((await workingBranch(repo)) !== branch && (moves.length === 0 || (await headCommit(repo)) !== this.head))
    )
      throw new OvertakenError('HEAD')
    return result
  }

  /** The branch that the write was checked for, provided that git would still move that one. */
  async #requireBranch(): Promise<string | undefined> {
    const branch = await workingBranch(this.repo)
    if (branch !== this.#start.planned.refs?.[0]) throw new OvertakenError('HEAD')
    return branch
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
    await this.aside.release()
    if (status === 'failed') removeHalfMadeWorktree(repo, record)
    const ranToItsEnd = !gitWasKilled && (status === 'done' || isStopped)
    if (status === 'done') index?.publish()
    const found = await findOwnChanges(status === 'done' ? repo : this.repo, record, { ...this.#evidence, ranToItsEnd })
    found.unclaimed.push(...this.aside.rescued)
    // Until it is published, nobody has seen the index.
    const isUnseen = status === 'failed' && !isStopped && found.changes.every(({ kind }) => kind === 'entry')
    const isIdle = isUnseen || found.changes.length === 0
    if (!isUnseen) index?.publish()
    await this.#privacy.settle(ofKind(found.changes, 'file').map(({ name }) => name)).catch(() => {
      // The write has happened. More files stay private than need to.
    })
    const holdsWork = this.aside.rescued.length > 0 || (gitWasKilled && found.unclaimed.length > 0)
    if (isIdle && !keepIfIdle && !holdsWork) {
      removeOperation(repo, record.id)
      return false
    }
    await closeRecord(repo, record, status, isUnseen ? { ...found, changes: [] } : found)
    if (status === 'done' && record.worktreeHead)
      await thinStowedWorktree(repo, record, record.worktreeHead).catch(() => {
        // The write is complete, and so is its snapshot at every step of this. It is only larger than it need be.
      })
    await addToTally(repo, this.snapshot).catch(() => {
      // The next sweep counts it.
    })
    return true
  }

  /**
   * Frees the index of a write that cannot be closed, as on a full disk, so that a person's git goes on working. Neither
   * a rename nor a link takes room, and the link tells recovery what the write had staged.
   */
  leaveToRecovery(): void {
    const { index } = this.#start
    if (!index) return
    index.publish()
    if (entryAt(this.snapshot.indexPath('before')))
      linkIndexFile(this.#worktree.indexPath, this.snapshot.indexPath('after'))
    index.release()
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
