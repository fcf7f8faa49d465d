import type { ToolDeclaration } from '../define.js'
import { gitBranch } from './git-branch.js'
import { gitDiff, gitDiffStaged, gitDiffUnstaged } from './git-diff.js'
import { gitLog } from './git-log.js'
import { gitShow } from './git-show.js'
import { gitStatus } from './git-status.js'

export const core: ToolDeclaration[] = [gitStatus, gitDiffUnstaged, gitDiffStaged, gitDiff, gitLog, gitShow, gitBranch]
