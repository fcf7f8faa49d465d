import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { tryLockFile } from '../../files/file-lock.js'
import { makeFolder } from '../../files/folders.js'
import { entryAt } from '../../files/stamps.js'
import { recheckText } from '../../git/caches/text-folders.js'
import { sweepApprovals } from '../../journal/approvals.js'
import { following } from '../../journal/following.js'
import type { OperationRecord } from '../../journal/operation-log.js'
import { journalPath } from '../../journal/storage.js'
import { sweep } from '../../journal/sweep.js'
import { repackIfDue } from '../../operations/managed/repack.js'
import { worktreePath } from '../../operations/worktrees/worktree.js'
import {
  dropStaleOwners,
  idleBranches,
  idleWorktrees,
  planIdleBranchDeletion,
  planIdleWorktreeRemoval,
} from '../../operations/worktrees/worktree-upkeep.js'
import type { ToolContext, ToolSettings } from '../../tools/context.js'
import { defineJob } from '../../tools/job.js'

/** Each removal is a write of its own, and the rest wait for the next sweep. */
const MOST_REMOVALS = 200
const NOTHING = { dropped_early: 0, repacked: false, worktrees: [], branches: [] }

const idleSince = ({ idleWorktreeSeconds }: ToolSettings): number =>
  idleWorktreeSeconds === undefined ? Number.NEGATIVE_INFINITY : Date.now() - idleWorktreeSeconds * 1000

/**
 * Drop old snapshots, log entries and owners, repack a managed clone, and name what has been left idle. With
 * `only_own`, as in a read mode, it drops nothing that a caller made.
 */
export const sweepRepository = defineJob({
  effect: 'read',
  // A repack needs a transfer's time, and must not hold a place that callers need.
  network: true,
  async run({ only_own }: { only_own: boolean }, context) {
    const { repo, settings, caller } = context
    makeFolder(repo.layout.commonDir, journalPath(repo))
    const lock = tryLockFile(journalPath(repo, 'upkeep.lock'))
    // Another replica is at it.
    if (!lock) return NOTHING
    try {
      const { kept, droppedEarly } = await sweep(repo, settings, only_own ? caller.principal : undefined)
      recheckText(repo)
      if (!only_own) await dropStaleOwners(repo)
      if (!only_own) await sweepApprovals(repo, settings)
      const before = only_own ? Number.NEGATIVE_INFINITY : idleSince(settings)
      return {
        dropped_early: droppedEarly,
        worktrees: (await idleWorktrees(repo, before)).slice(0, MOST_REMOVALS),
        branches: (await idleBranches(repo, before, kept)).slice(0, MOST_REMOVALS),
        repacked: repo.settings.url !== undefined && (await repackClone(context, kept, only_own)),
      }
    } finally {
      lock.release()
    }
  },
})

/** A repack that fails must not keep idle worktrees from being removed. */
async function repackClone(context: ToolContext, undoable: OperationRecord[], onlyOwn: boolean): Promise<boolean> {
  const { repo, settings, caller } = context
  try {
    for (const path of following.read(repo).submodules?.paths ?? []) {
      if (!entryAt(join(repo.top, path, '.git'))) continue
      const submodule = await context.open(join(repo.top, path))
      const { kept } = await sweep(submodule, settings, onlyOwn ? caller.principal : undefined)
      await repackIfDue(submodule, kept, settings)
    }
    return await repackIfDue(repo, undoable, settings)
  } catch (error) {
    repo.context.control.throwIfStopped()
    if (!(error instanceof GatewayError)) throw error
    context.warn(`The clone was not repacked: ${error.message}`)
    return false
  }
}

/** Remove a worktree that is still idle and holds no work. Its branch stays. */
export const removeIdleWorktree = defineJob({
  effect: 'write',
  worktree: ({ name }: { name: string }, { repo }) => worktreePath(repo, name),
  run: ({ name }: { name: string }, context) => planIdleWorktreeRemoval(context, name, idleSince(context.settings)),
})

/** Delete a branch that has outlived its worktree and holds nothing unpushed. */
export const deleteIdleBranch = defineJob({
  effect: 'write',
  run: ({ name }: { name: string }, { repo }) => planIdleBranchDeletion(repo, name),
})
