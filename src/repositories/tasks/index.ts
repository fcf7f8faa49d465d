import type { ToolDeclaration } from '../../tools/define.js'
import { cloneManaged } from './clone-managed.js'
import { keepCommitGraph } from './commit-graph.js'
import { measureActivity } from './measure-activity.js'
import { measureUpkeep } from './measure-upkeep.js'
import { noteOutage, refreshManaged, refreshSubmodules } from './refresh-managed.js'
import { deleteIdleBranch, removeIdleWorktree, sweepRepository } from './upkeep.js'

/** The gateway's own scheduled work. No caller can list or call it. */
export const tasks: ToolDeclaration[] = [
  cloneManaged,
  refreshManaged,
  refreshSubmodules,
  noteOutage,
  measureActivity,
  measureUpkeep,
  keepCommitGraph,
  sweepRepository,
  removeIdleWorktree,
  deleteIdleBranch,
]
