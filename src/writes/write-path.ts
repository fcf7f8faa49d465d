import { isDeepStrictEqual } from 'node:util'
import { GatewayError, OvertakenError } from '../errors.js'
import { requireRoom } from '../files/disk.js'
import { entryAt, fileStamp } from '../files/stamps.js'
import { requireAllowedFilters } from '../git/attributes.js'
import { Control } from '../git/process/control.js'
import { headRef } from '../git/refs.js'
import type { Repository } from '../git/repository/repository.js'
import { WORKTREES_FOLDER } from '../git/repository/scope.js'
import { readSpecialEntries } from '../git/repository/special-entries.js'
import { disarmSubmodules, noteSubmodulesBehind } from '../git/repository/submodules.js'
import { headCommit } from '../git/revisions.js'
import { excludeFolder } from '../git/worktree.js'
import { IndexLock } from '../journal/index-lock.js'
import { Intent } from '../journal/intent.js'
import type { WriteLock } from '../journal/locks.js'
import { isNetworkLock, TRANSFERS, takeLock, withSharedState, worktreeLockName } from '../journal/locks.js'
import { Operation } from '../journal/operation.js'
import type { OperationRecord } from '../journal/operation-log.js'
import { legacyRecordsPath } from '../journal/owners.js'
import type { PlannedChanges } from '../journal/planned-changes.js'
import { touchesWorkingTree } from '../journal/planned-changes.js'
import { recover } from '../journal/recovery.js'
import { rollBack } from '../journal/reverse.js'
import type { Actor } from './ownership.js'
import { signatureOf } from './ownership.js'
import { requirePermission } from './permission.js'
import type { Plan } from './plan.js'
import { previewDigest } from './preview-digest.js'

const CLOSING_MS = 60_000
const ATTEMPTS = 4

/** The call that writes. */
export interface WriteCall {
  tool: string
  actor: Actor
  deadline: number
  /** The digest of the preview that the caller confirmed. */
  confirmed: string | undefined
  maxSnapshotBytes: number
  maxTotalSnapshotBytes?: number
  snapshotSeconds: number
  minFreeBytes?: number | undefined
  /** Opens the call's repository as it is now. */
  open(): Promise<Repository>
  onRecorded(record: OperationRecord): void
  /** Told of a recorded write unless it was rolled back. */
  onChanged(record: OperationRecord): void
}

export type Written<Result> =
  | { result: Result; operation?: Operation | undefined }
  | { confirm: NonNullable<Plan<Result>['confirm']>; digest: string }

/** Every write of every toolset: lock, plan, check, confirm, prepare, save, apply, record. */
export async function runWrite<Result>(
  repo: Repository,
  lockName: string,
  call: WriteCall,
  plan: () => Promise<Plan<Result>>,
): Promise<Written<Result>> {
  for (let attempt = 1; ; attempt++) {
    const write = new LockedWrite(repo, await takeLock(repo, lockName, call.deadline), call, plan)
    try {
      const written = await write.run()
      if (typeof written === 'object') return written
      lockName = written
      if (attempt >= ATTEMPTS) throw new OvertakenError('the worktree')
    } catch (error) {
      if (!(error instanceof OvertakenError) || write.leftChanges || attempt >= ATTEMPTS) throw error
    } finally {
      write.release()
    }
  }
}

/** One attempt at a write, under its lock. */
class LockedWrite<Result> {
  /** It failed, and some of what it did is still there. */
  leftChanges = false
  readonly #repo: Repository
  readonly #lock: WriteLock
  readonly #call: WriteCall
  readonly #plan: () => Promise<Plan<Result>>
  #intent: Intent | undefined
  #index: IndexLock | undefined
  #gitWasKilled = false
  /** The operation, from its first change until it is closed. */
  #open: Operation | undefined

  constructor(repo: Repository, lock: WriteLock, call: WriteCall, plan: () => Promise<Plan<Result>>) {
    this.#repo = repo
    this.#lock = lock
    this.#call = call
    this.#plan = plan
  }

  /** Gives the name of another lock when the plan turns out to need that one. */
  async run(): Promise<Written<Result> | string> {
    await recover(this.#repo, this.#lock)
    // Its configuration may have changed during the wait.
    const named = await this.#call.open()
    // git-workflow-mcp left its folder for a commit to sweep in.
    if (entryAt(legacyRecordsPath(named))) await withSharedState(named, () => excludeFolder(named, WORKTREES_FOLDER))
    for (let repo = named; ; ) {
      const basis = await basisOf(repo)
      const plan = await this.#plan()
      const { changes, confirm } = plan
      if (!changes) return { result: await (plan.apply as () => Promise<Result>)() }
      const isBasisOfPlan = (plan.repo ?? named).top === repo.top
      repo = plan.repo ?? named
      const written = changes.worktree ?? (touchesWorkingTree(changes) ? repo.top : undefined)
      if (written && worktreeLockName(repo, written) !== this.#lock.name) return worktreeLockName(repo, written)

      await requireAllowed(repo, changes, this.#call.actor)
      // A push needs no room, and takes work to safety.
      if (!changes.freesSpace && !changes.pushes) requireRoom(repo.layout.commonDir, this.#call.minFreeBytes)
      const digest = confirm && (await previewDigest(repo, changes, confirm.target))
      if (confirm && digest && this.#call.confirmed === undefined) return { confirm, digest }
      if (this.#call.confirmed !== digest) {
        throw new GatewayError(
          'not_confirmed',
          'The repository changed since the preview, so nothing was done. Ask for a new preview.',
        )
      }
      const intent = this.#declareIntent(repo)
      // A fetch can be broken off at any point; anything else runs to its end from here.
      if (this.#lock.name !== TRANSFERS || changes.pushes) repo.context.control.beginWriting()
      await plan.prepare?.()
      if (changes.index && !this.#index) {
        this.#index = await IndexLock.take(repo, this.#call.deadline)
        // Someone got in while the write was being prepared. With the index locked, nobody can again.
        if (!isBasisOfPlan || !isDeepStrictEqual(basis, await basisOf(repo))) continue
      }
      return this.#apply(repo, { ...plan, changes }, intent, basis.head)
    }
  }

  release(): void {
    this.#repo.context.lock = undefined
    try {
      this.#intent?.end(!this.#open)
      if (this.#open) this.#open.leaveToRecovery()
      else this.#index?.release()
    } finally {
      this.#lock.release()
    }
  }

  #declareIntent(repo: Repository): Intent {
    const intent = this.#intent ?? new Intent(repo, this.#lock.name)
    this.#intent = intent
    repo.context.lock = {
      fds: this.#lock.fds,
      onSpawn: (group) => intent.addGroup(group),
      onKilled: () => (this.#gitWasKilled = true),
    }
    return intent
  }

  async #apply(
    repo: Repository,
    plan: Plan<Result> & { changes: PlannedChanges },
    intent: Intent,
    plannedHead: string | null,
  ): Promise<Written<Result>> {
    const { tool, actor, maxSnapshotBytes, maxTotalSnapshotBytes, snapshotSeconds, onRecorded, onChanged } = this.#call
    const { changes: planned, undoes } = plan
    const held = { intent, index: this.#index }
    const signature = signatureOf(actor)
    const operation = await Operation.begin(repo, {
      ...held,
      tool,
      signature,
      planned,
      maxSnapshotBytes,
      maxTotalSnapshotBytes,
      snapshotSeconds,
      undoes,
    })
    const isTransfer = isNetworkLock(this.#lock.name)
    const bringsCommits = planned.index && planned.incoming
    const submodules = bringsCommits && (await readSpecialEntries(repo)).submodules
    this.#open = operation
    let result: Result
    try {
      if (planned.index && operation.head !== plannedHead) throw new OvertakenError('HEAD')
      result = await plan.apply(operation)
    } catch (error) {
      const isStopped = error instanceof GatewayError && error.code === 'conflict'
      const gitWasKilled = this.#gitWasKilled || repo.context.control.stopped
      await this.#close(repo, async () => {
        if (!(await operation.finish('failed', { gitWasKilled, isStopped }))) return
        onRecorded(operation.record)
        this.leftChanges = isStopped || isTransfer || !(await rollBack(repo, operation.record, held))
        if (this.leftChanges) onChanged(operation.record)
      })
      throw error
    }
    const isKept = await this.#close(repo, () => operation.finish('done', { keepIfIdle: !plan.quiet }))
    if (isKept) for (const tell of [onRecorded, onChanged]) tell(operation.record)
    // The write has happened, and must not fail over a remark.
    if (submodules) await noteSubmodulesBehind(repo, submodules).catch(() => {})
    return { result, operation: isKept ? operation : undefined }
  }

  /** An operation must be closed even when its call has run out of time. If that fails, it is left to recovery. */
  async #close<Closed>({ context }: Repository, work: () => Promise<Closed>): Promise<Closed> {
    const original = context.control
    const control = new Control()
    const timer = setTimeout(() => control.expire(), CLOSING_MS)
    context.control = control
    try {
      const closed = await work()
      this.#open = undefined
      return closed
    } finally {
      clearTimeout(timer)
      context.control = original
    }
  }
}

/** What a plan for this worktree rests on. */
async function basisOf(repo: Repository): Promise<{ index: string; branch: string | null; head: string | null }> {
  return {
    index: fileStamp(repo.indexPath),
    branch: (await headRef(repo)) ?? null,
    head: (await headCommit(repo)) ?? null,
  }
}

async function requireAllowed(repo: Repository, changes: PlannedChanges, actor: Actor): Promise<void> {
  const { files = [], staged = [], incoming = [] } = changes
  await requirePermission(repo, changes, actor)
  await requireAllowedFilters(repo, incoming.length > 0 ? [...files, ...staged] : staged, incoming)
  if (changes.index) await disarmSubmodules(repo)
}
