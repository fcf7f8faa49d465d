import { listActivity, showWrite, undoWrite } from './activity.js'
import { downloadFromApproval, showApproval } from './approval-view.js'
import { closeApproval, decideApproval, listApprovals, sendApproval } from './approvals.js'
import { resyncRepository, showRepository, surveyRepositories } from './repositories.js'
import { listTasks, showTask } from './tasks/index.js'
import { listWorktrees, previewChange, releaseWorktree, removeWorktree } from './worktrees.js'

/** What people do through the commands and the console. Logs and records show each as `oversight:<key>`. */
export const OVERSIGHT = {
  approvals: listApprovals,
  approval: showApproval,
  download: downloadFromApproval,
  decide: decideApproval,
  close: closeApproval,
  send: sendApproval,
  tasks: listTasks,
  task: showTask,
  activity: listActivity,
  write: showWrite,
  undo: undoWrite,
  worktrees: listWorktrees,
  preview: previewChange,
  release: releaseWorktree,
  remove: removeWorktree,
  repositories: surveyRepositories,
  repository: showRepository,
  resync: resyncRepository,
}
