import { TOOLSETS } from './define.js'

/** The short list that takes an agent from a task to a merged pull request, by job. */
export const AGENT_PRESET: Record<string, string[]> = {
  Look: [
    'list_repositories',
    'git_status',
    'git_log',
    'git_diff',
    'git_show',
    'git_branch',
    'list_tags',
    'list_files',
    'read_file',
    'search_code',
    'search_history',
    'line_history',
    'review_branch',
  ],
  Change: ['worktree_add', 'worktree_remove', 'git_checkout', 'change_files', 'git_commit', 'git_tag', 'branch_delete'],
  Integrate: [
    'git_rebase',
    'git_merge',
    'git_cherry_pick',
    'git_revert',
    'list_conflicts',
    'git_continue',
    'git_abort',
  ],
  Share: [
    'get_clone_url',
    'git_fetch',
    'git_push',
    'read_issue',
    'comment_on_issue',
    'open_pull_request',
    'read_pull_request',
    'comment_on_pull_request',
    'merge_pull_request',
  ],
  Recover: ['operation_log', 'undo_operation'],
}

/** For an agent that has a shell: what its own git cannot do, or does slowly. */
export const SANDBOX_PRESET = [
  'list_repositories',
  'get_clone_url',
  'read_issue',
  'comment_on_issue',
  'open_pull_request',
  'read_pull_request',
  'comment_on_pull_request',
  'merge_pull_request',
  'search_history',
  'line_history',
]

const PRESETS = {
  agent: new Set([...Object.values(AGENT_PRESET).flat(), ...SANDBOX_PRESET]),
  sandbox: new Set(SANDBOX_PRESET),
}

/** The names that stand for several tools. A single tool's name can stand wherever one of these can. */
export const GROUP_NAMES = [...Object.keys(PRESETS), ...TOOLSETS]

export const isInPreset = (name: string): boolean => PRESETS.agent.has(name)

/** Whether a list of toolsets, presets and tools takes a tool in. No list takes all. */
export function selects(
  names: readonly string[] | undefined,
  { name, toolset }: { name: string; toolset: string },
): boolean {
  if (!names || names.includes(toolset) || names.includes(name)) return true
  return Object.entries(PRESETS).some(([preset, tools]) => names.includes(preset) && tools.has(name))
}
