import type { Tool } from '../tools/tool.js'

export const REPOSITORY_WORDS = ['repo_path', 'working_dir', 'repo_root', 'repo', 'repository', 'repoPath', 'cwd']
const REVISION_WORDS = ['revision', 'ref', 'rev', 'commit', 'sha', 'range', 'commit_range', 'target']

/** The words that models use for an argument, and the arguments that each row can mean, the likeliest first. */
const SYNONYMS: { words: string[]; means: string[]; unless?: string }[] = [
  { words: [...REVISION_WORDS, 'branch'], means: ['revision', 'commit_range', 'range', 'target', 'commit', 'commits'] },
  { words: ['branch', 'branch_name'], means: ['branch', 'branch_name'] },
  // Beside a base, a revision could be either the new branch or its start.
  { words: REVISION_WORDS, means: ['onto', 'branch', 'branch_name'], unless: 'base_branch' },
  { words: ['base', 'base_branch'], means: ['base', 'base_branch'] },
  {
    words: ['path', 'paths', 'file', 'files', 'file_path', 'filename'],
    means: ['paths', 'path', 'files', 'file_path'],
  },
  { words: ['since', 'start_timestamp', 'after'], means: ['since', 'start_timestamp'] },
  { words: ['until', 'end_timestamp', 'before'], means: ['until', 'end_timestamp'] },
  {
    words: ['max_count', 'max_commits', 'max_results', 'limit', 'count', 'n'],
    means: ['max_count', 'limit', 'max_commits'],
  },
  { words: ['pattern'], means: ['query'] },
  { words: ['grep'], means: ['query', 'message'] },
  { words: ['function', 'function_name', 'class'], means: ['symbol'] },
  { words: ['context', 'unified'], means: ['context_lines'] },
  { words: ['pull_number', 'pullNumber', 'pr_number', 'pr', 'iid', 'issue_number', 'issue'], means: ['number'] },
  { words: ['description'], means: ['body'] },
  { words: ['cached'], means: ['staged'] },
]

const NARROWING_WORDS = new Set(
  `after all author base before blob branch branches cached commit commits committer contains date dir directory end
  exclude extension file filename files filter folder from glob grep hash head id include into line merged merges message
  name onto parent path paths pattern patterns prefix principal query range ref refs refspec regex remote repo repositories
  repository rev revision root session sha since source staged start stash symbol tag tags target time timestamp to type
  until worktree days steps recursive unowned number draft reviewers untracked labels label state upstream`.split(
    /\s+/,
  ),
)

/** The argument of a tool that a name stands for, if any. */
export function argumentMeant(
  { input: { properties }, repositoryArgument }: Pick<Tool, 'input' | 'repositoryArgument'>,
  word: string,
): string | undefined {
  if (repositoryArgument && REPOSITORY_WORDS.includes(word)) return repositoryArgument
  if (Object.hasOwn(properties, word)) return word
  return SYNONYMS.filter(({ words, unless = '' }) => words.includes(word) && !(unless in properties))
    .flatMap(({ means }) => means)
    .find((name) => name in properties)
}

/** Whether an argument names a revision, a path or a filter, so that an answer without it would be wrong. */
export function narrowsTheAnswer(name: string): boolean {
  const words = name
    .replace(/(?<=[a-z])(?=[A-Z])/g, '_')
    .toLowerCase()
    .split(/[^a-z]+/)
  // `request_id` and the like are a client's own.
  return name !== 'cursor' && words.some((word) => NARROWING_WORDS.has(word) && (word !== 'id' || words.length === 1))
}

/** Tools that models ask for, and the one that does that job. */
const STAND_INS: Record<string, string[]> = {
  line_history: ['blame', 'annotate', 'trace_file_evolution'],
  search_code: ['grep', 'search'],
  list_files: ['ls', 'ls_files', 'ls_tree', 'list_directory'],
  read_file: ['cat', 'cat_file'],
  change_files: ['apply', 'mv', 'rm', 'restore', 'edit_file', 'write_file', 'remove_file', 'move_file'],
  git_commit: ['add', 'commit', 'amend'],
  git_checkout: ['switch', 'checkout', 'create_branch'],
  git_status: ['status', 'worktree_list', 'worktree_state'],
  git_diff: ['diff', 'diff_staged', 'diff_unstaged'],
  git_log: ['log'],
  git_fetch: ['fetch', 'pull'],
  review_branch: ['range_diff'],
  list_tags: ['describe', 'tags'],
  stash_and_isolate: ['stash'],
  open_pull_request: ['create_pull_request', 'update_pull_request', 'create_merge_request'],
  read_pull_request: ['get_pull_request', 'list_pull_requests'],
  read_issue: ['get_issue', 'list_issues', 'search_issues'],
  comment_on_issue: ['add_issue_comment'],
  operation_log: ['reflog'],
  undo_operation: ['undo', 'reset'],
  worktree_add: ['worktree', 'session_start'],
}

export function toolMeant(name: string): string | undefined {
  return Object.keys(STAND_INS).find((tool) => STAND_INS[tool]?.includes(name.replace(/^git_/, '')))
}
