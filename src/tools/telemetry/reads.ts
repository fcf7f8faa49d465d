import type { ToolDeclaration } from '../define.js'
import { compareWorkspaceCheckpoints } from './compare-workspace-checkpoints.js'
import { conflictPrelimCheck } from './conflict-prelim-check.js'
import { detectStaleBranches } from './detect-stale-branches.js'
import { devActivity } from './dev-activity.js'
import { explainUncommittedDrift } from './explain-uncommitted-drift.js'
import { getActiveContextPack } from './get-active-context-pack.js'
import { getDeveloperVelocity } from './get-developer-velocity.js'
import { getSessionTimeline } from './get-session-timeline.js'
import { getTemporalSnapshot } from './get-temporal-snapshot.js'
import { gitTimeline } from './git-timeline.js'
import { traceFileEvolution } from './trace-file-evolution.js'
import { workingDirDelta } from './working-dir-delta.js'

export const telemetryReads: ToolDeclaration[] = [
  gitTimeline,
  getSessionTimeline,
  getActiveContextPack,
  devActivity,
  getTemporalSnapshot,
  workingDirDelta,
  explainUncommittedDrift,
  traceFileEvolution,
  getDeveloperVelocity,
  compareWorkspaceCheckpoints,
  conflictPrelimCheck,
  detectStaleBranches,
]
