// Partial clones, sparse checkouts and index flags: content that git does not have, or does not look at.
import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'
import { KINDS, makeOne } from './kinds.js'

const { newPath, text, error } = await startWithRoot(t, ['--mode', 'local-write'])

t.test('a caller who may not fetch is told what a partial clone lacks, and nothing changes', async (t) => {
  const repo = makeOne(KINDS['a clone without blobs'], newPath())
  const state = () => [
    repo.git('count-objects', '-v').match(/packs: \d+/)[0],
    repo.git('status', '-sb'),
    repo.git('for-each-ref', 'refs/heads', 'refs/remotes', 'refs/tags'),
  ]
  const before = state()
  const calls = [
    ['git_show', { revision: 'origin/side' }],
    ['git_show', { revision: 'v1:out/c.txt' }],
    ['read_file', { path: 'out/c.txt', revision: 'v1' }],
    ['search_code', { query: 'elsewhere', revision: 'v1' }],
    ['search_history', { query: 'elsewhere' }],
    ['line_history', { path: 'out/c.txt', start_line: 1, end_line: 1 }],
    ['git_diff', { target: 'v1', stat: true }],
    ['review_branch', { branch: 'origin/side' }],
    ['conflict_prelim_check', { target_branch: 'origin/side' }],
    ['git_checkout', { branch_name: 'side' }],
    ['worktree_add', { branch: 'task', base_branch: 'origin/side' }],
    ['git_merge', { revision: 'origin/side' }],
    ['git_cherry_pick', { commits: ['origin/side'] }],
    ['change_files', { changes: [{ action: 'restore', path: 'out/c.txt', from: 'v1' }] }],
  ]
  for (const [tool, input] of calls) t.match(await error(repo, tool, input), /partial clone.*who may fetch/, tool)
  t.strictSame(state(), before)
})

t.test('a file outside a sparse checkout is named as such, and a new one is committed', async (t) => {
  const repo = makeOne(KINDS['a sparse checkout'], newPath())
  const change = (action, path) => ({ changes: [{ action, path, ...(action === 'write' && { content: 'new\n' }) }] })
  t.match(await text(repo, 'list_files'), 'This sparse checkout leaves out 1 file')
  t.match(await text(repo, 'search_code', { query: 'e' }), /in\/b.txt.*This sparse checkout leaves out 1 file/s)
  for (const action of ['write', 'delete'])
    t.match(await error(repo, 'change_files', change(action, 'out/c.txt')), 'outside this sparse checkout', action)
  await text(repo, 'change_files', change('write', 'out/new.txt'))
  await text(repo, 'git_commit', { message: 'New', all: true })
  t.equal(repo.git('show', '--format=', '--name-status'), 'A\tout/new.txt')
})

t.test('a change that an index flag hides is named wherever it is left out', async (t) => {
  const repo = makeOne(KINDS['a change that an index flag hides'], newPath())
  const named = /assume-unchanged or skip-worktree: local.cfg, other.cfg/
  for (const tool of ['git_status', 'git_diff', 'status', 'working_dir_delta']) t.match(await text(repo, tool), named)
  t.match(await text(repo, 'git_add', { files: ['local.cfg', 'other.cfg'] }), named)
  t.match(await error(repo, 'git_commit', { message: 'All', all: true }), named)
})
