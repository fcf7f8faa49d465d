import { cloneManaged } from './clone-managed.js'
import { keepCommitGraph } from './commit-graph.js'
import { measureActivity } from './measure-activity.js'
import { measureUpkeep } from './measure-upkeep.js'
import { noteOutage, refreshManaged, refreshSubmodules } from './refresh-managed.js'
import { keepTextIndex } from './text-index.js'
import { deleteIdleBranch, removeIdleWorktree, sweepRepository } from './upkeep.js'

/** The gateway's own work. Logs and records show each as `task:<key>`. */
export const TASKS = {
  clone: cloneManaged,
  fetch: refreshManaged,
  submodules: refreshSubmodules,
  outage: noteOutage,
  activity: measureActivity,
  measure: measureUpkeep,
  commit_graph: keepCommitGraph,
  text_index: keepTextIndex,
  sweep: sweepRepository,
  remove_idle_worktree: removeIdleWorktree,
  delete_idle_branch: deleteIdleBranch,
}

export type TaskName = keyof typeof TASKS
