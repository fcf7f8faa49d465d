import t from 'tap'
import { linesOf, startTelemetry } from '../../helpers/telemetry.js'

const { ask, refusal, newRepo, newPath } = await startTelemetry(t)

function diverged() {
  const repo = newRepo({ a: '1\n' })
  repo.git('checkout', '-b', 'topic')
  repo.commit('Theirs', { a: '2\n' })
  repo.git('checkout', 'main')
  repo.commit('Ours', { a: '3\n' })
  return repo
}

t.test('the context pack', async (t) => {
  const repo = newRepo({ a: '1' }).clone({ path: newPath() })
  repo.git('remote', 'add', 'hosted', 'https://short@git.example.com/x.git')
  repo.commit('Local', { a: '2' })
  repo.write(Object.fromEntries(Array.from({ length: 25 }, (_, n) => [`é ${n}`, ''])))
  const pack = await ask('get_active_context_pack', repo)
  t.equal(pack.summary, "On 'main' with 25 modified files, 1 unpushed commits")
  t.same(pack.unpushed_commits, [repo.git('log', '-1', '--format=%h %s')])
  t.match(pack.recent_commits, [/^\w+ Local \(\d+ seconds? ago\)$/, /Start/])
  t.has(pack, {
    modified_files: { 0: 'é 0', length: 20 },
    remotes: ['hosted\thttps://git.example.com/x.git (fetch)'],
    confidence: 0.9,
  })
  repo.git('checkout', '--detach')
  t.has(await ask('get_active_context_pack', repo), { branch: '', has_upstream: false, commits_on_no_remote: 1 })
  t.has(await ask('get_active_context_pack', newRepo()), { branch: 'main', recent_commits: { length: 0 } })
})

t.test('a merge or rebase that stopped', async (t) => {
  const repo = diverged()
  for (const [command, ...flags] of [['merge'], ['rebase'], ['rebase', '--apply']]) {
    repo.tryGit(command, ...flags, 'topic')
    t.same((await ask('get_active_context_pack', repo)).state, {
      in_merge: command === 'merge',
      in_rebase: command === 'rebase',
    })
    t.has(await ask('working_dir_delta', repo), { unstaged: { files: ['a'] }, conflicted: ['a'] })
    t.has((await ask('explain_uncommitted_drift', repo)).analysis, { files_changed: 1, additions: 4 })
    repo.git(command, '--abort')
  }
})

t.test('the delta', async (t) => {
  const repo = newRepo({ old: linesOf('old'), 'q.sql': '-- one\n', 'yarn.lock': '1\n' })
  repo.git('mv', 'old', 'né w')
  repo.write({ 'q.sql': '++ two\n', 'yarn.lock': '2\n', 'v1.0/Makefile': '', 'x.tar.gz': '' })
  const delta = await ask('working_dir_delta', repo, { include_diff: true, exclude_patterns: ['*.lock'] })
  t.same([delta.staged.files, delta.unstaged.files], [['né w'], ['q.sql', 'yarn.lock']])
  t.same(delta.untracked, [
    { file: 'v1.0/Makefile', type: 'unknown' },
    { file: 'x.tar.gz', type: 'gz' },
  ])
  t.equal(delta.unstaged.stat, repo.git('diff', '--stat').trim())
  t.equal(delta.hunk_diffs.unstaged, `${repo.git('diff', 'q.sql')}\n`)
  const patchLines = (delta.hunk_diffs.unstaged + delta.hunk_diffs.staged).split('\n').length - 1
  t.equal(delta.change_entropy, Number((2 / patchLines).toFixed(4)))
  t.match(await refusal('working_dir_delta', repo.clone({ path: newPath(), flags: ['--bare'] })), /bare/)
})

t.test('a large patch is cut, and says so', async (t) => {
  const repo = newRepo({ a: '' }).write({ a: linesOf('line', 50_000) })
  const delta = await ask('working_dir_delta', repo, { include_diff: true })
  t.match(delta, { truncated: true, hunk_diffs: { unstaged: /^diff --git/ }, unstaged: { stat: /50000 insertions/ } })
  t.ok(delta.confidence < 1)
})

t.test('drift names new functions and imports, but not edited ones or prose', async (t) => {
  const repo = newRepo({
    'src/a.js': "import x from 'x'\nfunction old(a) {}\n",
    'b.go': '',
    'src/c.rs': '',
    'd.py': '',
    'R.md': '',
  })
  repo.write({
    'src/a.js':
      "import y from 'y'\nfunction old(a, b) {}\nexport async function one() {}\nexport const two = (a) => a\nimport x from 'x'\n",
    'b.go': 'func (s *Server) Three() {}\n',
    'src/c.rs': 'use std::io;\npub(crate) fn four<T>() {}\n',
    'd.py': 'from os import path\n    async def five(self):\n',
    'R.md': 'import taxes rose\nfunction six() {}\n',
    'new.txt': '',
  })
  const drift = await ask('explain_uncommitted_drift', repo)
  t.same(drift.analysis.new_functions.sort(), ['Three', 'five', 'four', 'one', 'two'])
  t.same(drift.analysis.new_imports, ['from os import path', "import y from 'y'", 'use std::io;'])
  t.has(drift.analysis, { files_changed: 5, net_change: 10, directories_touched: { '.': 3, src: 2 } })
  t.match(drift, {
    drift_summary: /^Mostly additive \(new code\); New functions: .*; New dependencies/,
    untracked_files: ['new.txt'],
  })
})

t.test('drift before the first commit, and with none', async (t) => {
  const repo = newRepo()
  t.equal((await ask('explain_uncommitted_drift', repo)).drift_summary, 'Minimal changes')
  repo.write({ a: '1\n' }).git('add', 'a')
  t.has((await ask('explain_uncommitted_drift', repo)).analysis, { files_changed: 1, additions: 1 })
})
