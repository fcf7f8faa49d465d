import type { NextStep } from '../errors.js'
import { isInPreset } from './selection.js'

/** Git's hints, and the gateway's own sentences that start with a command. */
const SHELL_ADVICE = /\n?^hint:.*| ?(?<=\. )'git [^'\n]*'[^.\n]*\./gm

/** A caller who has only the preset is taken to have no shell on the gateway's machine. */
export const lacksShell = (tools: readonly string[]): boolean => tools.length > 0 && tools.every(isInPreset)

/** For each kind of next step, the ways to say it, the best first, each with the tools that it names. */
const WORDINGS: Record<NextStep, [tools: string[], sentence: string][]> = {
  stage: [
    [['git_add'], 'Stage them with git_add.'],
    [['git_commit'], 'Pass paths or all to git_commit.'],
  ],
  'stage-resolved': [
    [['git_add'], 'Stage them with git_add.'],
    [['git_continue', 'change_files'], 'Then name them in paths, or restore ours or theirs with change_files.'],
  ],
  'create-file': [
    [['write_file'], 'Create it with write_file.'],
    [['change_files'], 'Create it with the action write.'],
  ],
  'move-file': [
    [['change_files'], 'To give a file another path, use the action move of change_files, which keeps its secrets.'],
    [[], 'To give a file another path, have it moved instead of writing it again.'],
  ],
  lease: [[['git_push'], 'To replace what was pushed, pass force_with_lease to git_push.']],
  'catch-up': [
    [['git_fetch', 'git_rebase'], "Use git_fetch, then git_rebase onto the remote's branch, and push again."],
    [['git_pull'], 'Use git_pull first.'],
  ],
  push: [[['git_push'], 'Use git_push.']],
  fetch: [[['git_fetch'], 'Use git_fetch.']],
  'read-pull-request': [[['read_pull_request'], 'See read_pull_request.']],
  'drop-purged': [
    [['git_rebase'], "git_rebase onto the remote's branch, without steps, leaves them out."],
    [[], "Start a new branch from the remote's."],
  ],
  'read-upstream': [[['git_show'], 'Pass that remote branch as the revision to read what it holds.']],
  'find-operation': [[['operation_log'], 'See operation_log.']],
  resolve: [
    [
      ['list_conflicts', 'git_add', 'git_continue', 'git_abort'],
      'See list_conflicts, edit the files, stage them with git_add, then git_continue. git_abort gives up.',
    ],
    [
      ['list_conflicts', 'change_files', 'git_continue', 'git_abort'],
      'See list_conflicts. Mend the files with change_files and name them in paths of git_continue, or restore ours or theirs. git_abort gives up.',
    ],
  ],
  'resolve-stash': [
    [
      ['list_conflicts', 'git_add', 'undo_operation'],
      'See list_conflicts, edit the files and git_add them; or undo_operation.',
    ],
  ],
  'go-on': [[['git_continue', 'git_abort'], 'git_continue goes on, and git_abort gives up.']],
  'reword-merge': [
    [
      ['git_commit', 'git_abort'],
      'git_commit with a message that the hook accepts finishes the merge, and git_abort gives up.',
    ],
  ],
  restack: [
    [
      ['git_fetch', 'git_rebase', 'open_pull_request'],
      'Use git_fetch, git_rebase onto its base, push again, and then open_pull_request for a new one.',
    ],
  ],
  'put-away': [
    [['stash_and_isolate'], 'Commit them, or use stash_and_isolate.'],
    [[], 'Commit them first.'],
  ],
  integrate: [[['git_rebase', 'git_merge'], 'Use git_rebase or git_merge.']],
  'rebase-first': [
    [['git_rebase'], "In the branch's worktree, git_rebase onto the target and resolve them; then merge again."],
  ],
  'remove-worktree': [
    [['worktree_remove'], 'Use worktree_remove first, or check another branch out there.'],
    [[], 'Check another branch out there first.'],
  ],
  release: [[['session_release'], 'If its agent is gone, use session_release.']],
  undo: [[['undo_operation'], 'undo_operation brings them back.']],
  'see-log': [[['operation_log'], 'See operation_log for what was changed.']],
  'show-commit': [[['git_show'], 'git_show gives the patch of each.']],
  'list-files': [[['list_files'], 'See list_files.']],
  'find-lines': [
    [['search_code'], 'Find its lines with search_code, and pass those.'],
    [[], 'Pass line numbers.'],
  ],
  'file-history': [
    [['trace_file_evolution'], 'Use trace_file_evolution.'],
    [['git_log'], 'git_log with paths lists its commits.'],
  ],
  'show-file': [
    [['git_show'], 'git_show <commit>:<path> reads any text.'],
    [['read_file'], 'read_file reads any text.'],
  ],
}

/** A message, followed by its next step in the terms of tools that the caller has. */
export function withNextStep(message: string, next: NextStep | undefined, tools: readonly string[]): string {
  const sentence = next && WORDINGS[next].find(([needed]) => needed.every((name) => tools.includes(name)))?.[1]
  const usable = lacksShell(tools)
    ? message.replace(SHELL_ADVICE, (advice) => (advice.includes('hint:') ? '' : ' Only a person can change that.'))
    : message
  return sentence ? `${usable} ${sentence}` : usable
}
