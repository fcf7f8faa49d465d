import { parentPort, workerData } from 'node:worker_threads'
import { historyCache } from '../src/files/cache-size.js'
import { allowLazyFetch } from '../src/git/lazy-fetch.js'
import { Control } from '../src/git/process/control.js'
import { neverUsePosixSpawn } from '../src/git/process/posix-spawn.js'
import { openRepository } from '../src/git/repository/open.js'
import type { GitContext, Repository } from '../src/git/repository/repository.js'
import { type Approval, stateOf } from '../src/journal/approvals.js'
import { TRANSFERS } from '../src/journal/locks.js'
import type { OperationRecord } from '../src/journal/operation-log.js'
import { describeRequest } from '../src/outgoing/approval-text.js'
import { Redactor } from '../src/output/redact.js'
import { listSome } from '../src/output/text.js'
import type { ToolContext, ToolSettings } from '../src/tools/context.js'
import type { Job } from '../src/tools/job.js'
import { lacksShell, withNextStep } from '../src/tools/next-steps.js'
import { emptyTrace, type Progress, type Task, type Trace } from '../src/tools/task.js'
import type { Limit, Tool } from '../src/tools/tool.js'
import { effectsOf } from '../src/tools/undo/describe.js'
import { runWrite, type WriteCall } from '../src/writes/write-path.js'

export const settings = workerData as ToolSettings
if (!settings.posixSpawn) neverUsePosixSpawn()
export const redactor = new Redactor(settings.redactPatterns)
const HISTORY_CACHE = historyCache(settings.cacheDir)

/** What one call gathers while it runs in this worker. */
export class CallState {
  readonly task: Task
  readonly job: Job
  /** Set when the job is a tool, a resource or a prompt. */
  readonly tool: Tool | undefined
  readonly trace: Trace = emptyTrace()
  readonly notes = new Set<string>()
  /** Those notes which say that a managed clone is not up to date. */
  staleness: string[] = []
  readonly limits: Limit[] = []
  readonly git: GitContext
  repo: Repository | undefined
  readonly #changes: OperationRecord[] = []
  #progress = -1

  constructor(task: Task, job: Job, tool: Tool | undefined) {
    this.task = task
    this.job = job
    this.tool = tool
    if (task.ignored.length > 0)
      this.notes.add(`Ignored, as ${task.name} has no such argument: ${listSome(task.ignored)}.`)
    this.git = {
      host: settings.host,
      scope: task.scope,
      author: task.caller.author,
      defaultAuthor: settings.defaultAuthor,
      stallSeconds: settings.stallSeconds,
      control: new Control(task.control),
      lowPriority: task.lowPriority,
      maxMemoryBytes: settings.maxGitMemoryBytes,
      onExit: (command, seconds) => this.trace.git.push([command, seconds]),
      caches: {
        root: HISTORY_CACHE,
        want: (cache, { root, top }) => {
          // A worktree's attributes decide which of its files are text.
          this.trace.cacheWishes = [
            ...(this.trace.cacheWishes ?? []),
            { cache, path: cache === 'text_index' ? top : root },
          ]
        },
      },
      onOpen: allowLazyFetch,
      note: (text, next) => this.notes.add(withNextStep(text, next, task.tools)),
    }
  }

  /** Opens the call's repository as it is now. */
  async open(): Promise<Repository | undefined> {
    if (!this.task.target) return undefined
    const repo = await openRepository(this.task.target.path, this.git, this.task.target.shownAs)
    const name = repo.isNamed ? repo.grant.name : undefined
    this.trace.repository = { root: repo.root, top: repo.top, commonDir: repo.layout.commonDir, name }
    this.repo = repo
    return repo
  }

  /** The call as the write path sees it. */
  asWrite(): WriteCall {
    const { task } = this
    return {
      tool: task.name,
      actor: task.caller,
      deadline: task.deadline,
      confirmed: task.confirmed,
      maxSnapshotBytes: settings.maxSnapshotBytes,
      maxTotalSnapshotBytes: settings.maxTotalSnapshotBytes,
      snapshotSeconds: settings.snapshotSeconds,
      minFreeBytes: settings.minFreeBytes,
      open: async () => (await this.open()) as Repository,
      onRecorded: ({ id }) => (this.trace.operationId = id),
      onChanged: (record) => {
        this.#changes.push({ ...record })
        this.trace.effects = effectsOf(...this.#changes)
      },
    }
  }

  #onApproval(approval: Approval, isNew = false): void {
    const { id, decision, reasons } = approval
    this.trace.approval = { id, status: stateOf(approval), approver: decision?.by }
    const announcement = redactor.text(`${describeRequest(approval)}. ${reasons.join(' ')}`)
    if (isNew) this.trace.requests = [...(this.trace.requests ?? []), { id, announcement }]
  }

  context(): ToolContext {
    const { task, trace } = this
    return {
      // Absent only for a job that is about no single repository.
      repo: this.repo as Repository,
      name: task.name,
      scope: task.scope,
      git: this.git,
      caller: task.caller,
      settings,
      deadline: task.deadline,
      open: (path) => openRepository(path, this.git),
      has: (tool) => task.tools.includes(tool),
      lacksShell: lacksShell(task.tools),
      note: this.git.note,
      partial: (confidence, reason) => this.limits.push({ confidence, reason }),
      warn: (text) => trace.warnings.push(text),
      progress: (progress, total, message) => {
        // The protocol wants each report to be larger than the last.
        if (!task.wantsProgress || progress <= this.#progress) return
        this.#progress = progress
        parentPort?.postMessage({ requestId: task.requestId, progress, total, message } satisfies Progress)
      },
      onIndexUse: (use) => trace.indexUses.push(use),
      onPullRequest: ({ number, branch, base, head }) => (trace.pullRequest = { number, branch, base, head }),
      onApproval: (approval, isNew) => this.#onApproval(approval, isNew),
      transfer: async (plan, lockName = TRANSFERS) => {
        const written = await runWrite(this.repo as Repository, lockName, this.asWrite(), plan)
        if ('result' in written) return written.result
        throw new Error('A transfer asked for confirmation')
      },
      findSecrets: (text) => redactor.find(text),
      redactLines: (chunks) => redactor.stream(chunks, trace.redactions, true),
      redact: (text) => redactor.text(text, trace.redactions),
    }
  }
}
