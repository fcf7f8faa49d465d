// One real call of each tool, for the reference. They run in this order, on a small repository named shop.
import { TestRepository } from '../../test/helpers/repository.js'

const RETRY = 'export function retries() {\n  return 3\n}\n'
const TREE = 'shop/.worktrees/agent-retry'
const FIX = 'shop/.worktrees/fix'
const shop = { repo_path: 'shop' }
const inShop = { working_dir: 'shop' }
const tree = { repo_path: TREE }
const since = '30 days ago'
const daysAgo = (days) => ({ date: new Date(Date.now() - days * 86_400_000).toISOString() })

export function createShop(root) {
  const colleague = TestRepository.create()
  const both = (count) => ({
    'src/retry.js': RETRY.replace('3', count),
    'test/retry.test.js': `equal(retries(), ${count})\n`,
  })
  colleague.commit('Add the retry helper', { 'README.md': '# Shop\n', ...both('1') }, daysAgo(9))
  colleague.git('tag', 'v1.0.0')
  colleague.commit('Retry three times\n\nThe database restarts in under a minute.', both('3'), daysAgo(2))
  colleague.git('tag', 'v1.1.0')
  const origin = colleague.clone({ path: `${root}/origin.git`, flags: ['--bare'] })
  colleague.git('remote', 'add', 'origin', origin.path)
  return { colleague, origin, repo: origin.clone({ path: `${root}/shop` }) }
}

/**
 * `show(tool, args)` makes the tool's example. `call` makes a call that only sets the scene. With `'error'` as a third
 * argument, either must fail.
 */
export async function playExamples({ show, call }, { repo, colleague }) {
  await show('list_repositories', {})
  await show('list_files', shop)
  await show('search_code', { ...shop, query: 'retries' })
  await show('read_file', { ...shop, path: 'src/retry.js' })
  await show('line_history', { ...shop, path: 'src/retry.js', symbol: 'retries', max_count: 1 })
  await show('search_history', { ...shop, query: 'return 3' })
  await show('git_log', { ...shop, revision: 'v1.0.0..main' })
  await show('git_show', { ...shop, revision: 'v1.1.0', paths: ['src'] })
  await show('list_tags', { ...shop, contains: 'HEAD' })

  await show('worktree_add', { ...shop, branch: 'agent/retry' })
  const changes = [
    { action: 'replace', path: 'src/retry.js', old_text: 'return 3', new_text: 'return 5' },
    { action: 'move', path: 'README.md', to: 'docs/README.md' },
  ]
  await show('change_files', { ...tree, changes })
  await show('git_status', { ...tree, short: true })
  await show('git_diff', { ...tree, paths: ['src'] })
  await show('git_commit', { ...tree, all: true, message: 'Retry five times' })
  await show('review_branch', { ...shop, branch: 'agent/retry', summary_only: true })
  await call('git_push', tree)
  colleague.commit('Retry four times', { 'src/retry.js': RETRY.replace('3', '4') })
  colleague.git('push', '--quiet', 'origin', 'main')
  await show('git_fetch', shop)
  await show('conflict_prelim_check', { ...shop, source_branch: 'agent/retry', target_branch: 'origin/main' })
  await call('git_merge', { ...tree, revision: 'origin/main' }, 'error')
  await show('git_abort', tree)
  await show('git_rebase', { ...tree, onto: 'origin/main' }, 'error')
  await show('list_conflicts', tree)
  await call('change_files', { ...tree, changes: [{ action: 'restore', path: 'src/retry.js', from: 'theirs' }] })
  await show('git_continue', tree)
  await show('git_push', { ...tree, force_with_lease: true })
  await show('git_branch', { ...shop, details: true })
  await show('git_pull', shop)
  await show('git_checkout', { ...shop, branch_name: 'trial', create: true })
  await show('git_cherry_pick', { ...shop, commits: ['agent/retry'], record_origin: true })
  await show('git_revert', { ...shop, commits: ['HEAD'] })
  await show('safe_git_checkout', { ...shop, target: 'main' })
  await show('git_merge', { ...shop, revision: 'agent/retry', squash: true })
  await show('git_tag', { ...shop, name: 'v1.2.0', message: 'Retry more' })
  await show('operation_log', { ...shop, max_count: 1 })
  await show('undo_operation', shop)
  await show('worktree_remove', tree)
  await show('branch_delete', { ...shop, branch: 'agent/retry' })

  await show('write_file', { ...shop, path: 'src/wait.js', content: 'export function wait() {}\n' })
  await show('edit_file', { ...shop, path: 'test/retry.test.js', old_text: '3', new_text: '5' })
  await show('git_diff_unstaged', shop)
  await show('status', inShop)
  await show('diff', { ...inShop, name_only: true })
  await show('working_dir_delta', shop)
  await show('explain_uncommitted_drift', shop)
  await show('git_add', { ...shop, files: ['src/wait.js'] })
  await show('git_diff_staged', shop)
  await show('generate_smart_commit', shop)
  await show('git_reset', shop)
  await show('stash_and_isolate', { ...shop, message: 'Half done' })
  await show('restore_stash', shop)
  await show('remove_file', { ...shop, path: 'src/wait.js' })
  await show('safe_git_reset', { ...shop, target: 'HEAD' })
  await show('commit', { ...inShop, message: 'Expect five retries' })
  await show('git_create_branch', { ...shop, branch_name: 'release', base_branch: 'v1.1.0' })
  await show('log', { ...inShop, range: 'origin/main..main' })
  await show('branch_status', { ...inShop, branch: 'main', base: 'origin/main' })
  await show('unpushed_commits', { ...inShop, branch: 'main' })
  await show('is_pushed', { ...inShop, commit: 'v1.1.0' })
  await show('reset_target', { ...inShop, steps_back: 1 })
  await show('worktree_state', inShop)
  await show('remote_list', inShop)
  await show('tag_pushed', { ...inShop, tag: 'v1.1.0' })
  colleague.git('push', '--quiet', 'origin', 'main:next')
  await show('fetch', { ...inShop, prune: true })

  await show('get_active_context_pack', shop)
  await show('git_timeline', { ...shop, since: '1 hour ago' })
  await show('get_session_timeline', { ...shop, since: '1 hour ago' })
  await show('dev_activity', { ...shop, since: '1 hour ago' })
  await show('get_temporal_snapshot', { ...shop, time_range: 'last 45m', granularity: 'summary' })
  await show('trace_file_evolution', { ...shop, file_path: 'src/retry.js', max_commits: 1 })
  await show('get_developer_velocity', { ...shop, since })
  await show('compare_workspace_checkpoints', { ...shop, ref1: 'v1.0.0', ref2: 'v1.1.0' })
  await show('detect_stale_branches', shop)
  await show('code_hotspots', { ...shop, since, limit: 1 })
  await show('change_coupling', { ...shop, since })
  await show('code_owners', { ...shop, path: 'src' })

  await show('session_start', { repo_root: 'shop' })
  await call('worktree_add', { branch: 'fix' })
  await call('write_file', { repo_path: FIX, path: 'NOTES.md', content: 'Notes\n' })
  await call('commit', { working_dir: FIX, message: 'Add notes' })
  await show('worktree_list', {})
  await show('merge', { branch: 'fix', into_branch: repo.git('branch', '--show-current') })
  await show('session_release', { name: 'fix' })
}

/** These need a host, which a stand-in for GitHub plays. Its repository is named api. */
export async function playPullRequests({ show, call }, host) {
  const [api, number] = [{ repo_path: 'api' }, 1]
  const work = { repo_path: 'api/.worktrees/agent-retry' }
  const issue = host.openIssue('Three tries are too few', 'The import fails at night.', ['bug'])
  await show('get_clone_url', { ...api, branches: ['agent/retry'] })
  await show('read_issue', { ...api, number: issue })
  await call('worktree_add', { ...api, branch: 'agent/retry' })
  await call('write_file', { ...work, path: 'src/retry.js', content: RETRY.replace('3', '5') })
  await call('git_commit', { ...work, all: true, message: 'Retry five times' })
  await call('git_push', work)
  await show('open_pull_request', { ...work, title: 'Retry five times', reviewers: ['reviewer'] })
  await show('comment_on_issue', { ...api, number: issue, body: 'Pull request 1 closes this.' })
  const head = host.tip('agent/retry')
  host.check(head, false, 'The database did not start')
  const asked = host.commentOnLine(number, 'src/retry.js', 2, 'Why five?')
  await show('read_pull_request', { ...api, number })
  await show('comment_on_pull_request', { ...api, number, body: 'A restart takes longer now.', reply_to: `${asked}` })
  host.check(head, true)
  host.approve(number)
  await show('merge_pull_request', { ...api, number, expected_head: head, method: 'squash' })
}
