import { GatewayError } from '../src/errors.js'
import { openRepository } from '../src/git/repository/open.js'
import type { Repository } from '../src/git/repository/repository.js'
import { TRANSFERS, worktreeLockName } from '../src/journal/locks.js'
import type { Operation } from '../src/journal/operation.js'
import { ROLLBACK } from '../src/journal/operation-log.js'
import { planUndo } from '../src/operations/committing/undo.js'
import { count } from '../src/output/text.js'
import type { WriteJob } from '../src/tools/job.js'
import type { Task } from '../src/tools/task.js'
import { refuseSecretMessages } from '../src/writes/checks.js'
import type { WriteCall, Written } from '../src/writes/write-path.js'
import { runWrite } from '../src/writes/write-path.js'
import type { CallState } from './call-state.js'
import { requireChosenWorktree } from './which-worktree.js'

type Write = WriteJob<Task['args'], unknown>

/** The lock that a write waits for: that of the transfers, or of the worktree that it writes to. */
export function lockNameFor(job: Write, call: CallState, repo: Repository, args = call.task.args): string {
  if (job.effect === 'transfer') return TRANSFERS
  return worktreeLockName(repo, job.worktree?.(args, call.context()) ?? repo.top)
}

/** Takes a write's plans through the write path. */
export async function runWriteJob(job: Write, call: CallState): Promise<Written<unknown>> {
  const { repo, task } = call
  if (!repo) return { result: await ((await job.run(task.args, call.context())).apply as () => Promise<unknown>)() }
  refuseSecretMessages(task.args)
  requireChosenWorktree(call, repo)
  const write = call.asWrite()
  const series = job.split?.(task.args, call.context())
  if (series && series.length > 1) return runSeries(job, series, call, write)
  const { afterTransfer } = job
  const first = await runWrite(repo, lockNameFor(job, call, repo), write, () => job.run(task.args, call.context()))
  if (!afterTransfer || 'confirm' in first) return first
  const second = await runWrite(repo, worktreeLockName(repo, repo.top), write, () =>
    afterTransfer(task.args, call.context(), first.result),
  )
  if ('result' in second && first.operation) second.operation?.absorb(first.operation.record)
  return second
}

/** Each is an operation of its own, since they may be in different worktrees. If one fails, the earlier ones are taken back. */
async function runSeries(
  job: Write,
  series: Task['args'][],
  call: CallState,
  write: WriteCall,
): Promise<Written<unknown>> {
  // The call's own worktree may be among what is taken away.
  const main = await openRepository((call.repo as Repository).root, call.git)
  const each = { ...write, open: async () => (call.repo = await openRepository(main.top, call.git)) }
  const done: { result: unknown; operation?: Operation | undefined }[] = []
  try {
    for (const args of series) {
      await each.open()
      const written = await runWrite(main, lockNameFor(job, call, main, args), each, () =>
        job.run(args, call.context()),
      )
      if ('result' in written) done.push(written)
    }
    return { result: done.map(({ result }) => result).join('\n') }
  } catch (error) {
    if (!(error instanceof GatewayError)) throw error
    let standing = done.length
    try {
      for (const { record } of done.flatMap(({ operation }) => operation ?? []).reverse()) {
        await runWrite(main, worktreeLockName(main, main.top), { ...each, tool: ROLLBACK }, () =>
          planUndo(main, record, write.actor, write.snapshotSeconds),
        )
        standing--
      }
    } catch {
      // The message below says how far it got.
    }
    const outcome =
      standing === 0 ? 'None of the steps was taken.' : `${count(standing, 'earlier step')} could not be taken back.`
    throw new GatewayError(
      error.code,
      `Step ${done.length + 1} of ${series.length}: ${error.message} ${outcome}`,
      standing ? 'see-log' : undefined,
    )
  }
}
