import { chmodSync, symlinkSync } from 'node:fs'
import t from 'tap'
import { startGateway } from '../../helpers/gateway.js'
import { TestRepository, tempFolder } from '../../helpers/repository.js'
import { until } from '../../helpers/wait.js'

const root = tempFolder()
const create = (name, files) => TestRepository.create(files, { path: `${root}/${name}` })
const gateway = await startGateway(t, ['--allow-dir', root])
const client = await gateway.connect()
const text = (repo, tool, args) => client.text(tool, { repo_path: repo.path, ...args })
const error = (repo, tool, args) => client.error(tool, { repo_path: repo.path, ...args })
const subjects = (log) => [...log.matchAll(/^Message: (.*)/gm)].map(([, subject]) => subject)

t.test("status, diffs and branches equal git's own", async (t) => {
  const repo = create('plain', { 'a.txt': 'one\ntwo\n', 'b.txt': 'b\n' })
  repo.git('branch', 'other')
  repo.write({ 'a.txt': 'one\n2\n', 'b.txt': 'c\n', 'new.txt': 'n\n' }).git('add', 'b.txt')
  const repo_path = repo.path
  t.equal(await client.text('git_status', { repo_path }), `Repository status:\n${repo.git('status')}`)
  t.equal(await client.text('git_diff_unstaged', { repo_path }), `Unstaged changes:\n${repo.git('diff')}`)
  t.equal(await client.text('git_diff_staged', { repo_path }), `Staged changes:\n${repo.git('diff', '--cached')}`)
  t.equal(
    await client.text('git_diff', { repo_path, target: 'other', context_lines: 0 }),
    `Diff with other:\n${repo.git('diff', '-U0', 'other')}\nNote: A diff leaves out untracked files: new.txt. Pass untracked to see them.`,
  )
  t.equal(await client.text('git_branch', { repo_path, branch_type: 'local' }), repo.git('branch'))
})

t.test('log and show give whole entries in both protocol eras', async (t) => {
  const repo = create('history', { 'a.txt': 'one\n' })
  const id = repo.commit(
    'Subject\n\nCommit: fake',
    { 'a.txt': 'two\n', 'é b.txt': 'x\n' },
    { date: '2026-08-14T09:00:00+02:00' },
  )
  const entry = `Commit: ${id}\nAuthor: Test Author <author@example.com>\nDate: 2026-08-14T09:00:00+02:00\nMessage: Subject\n    \n    Commit: fake\n`
  for (const each of [client, await gateway.connect({ era: 2025 })]) {
    t.equal(
      await each.text('git_log', { repo_path: repo.path, max_count: '1', start_timestamp: null }),
      `Commit history:\n${entry}`,
    )
    t.equal(
      await each.text('git_show', { repo_path: repo.path, revision: 'HEAD' }),
      `${entry}\n--- a.txt\n+++ a.txt\n@@ -1 +1 @@\n-one\n+two\n\n--- /dev/null\n+++ é b.txt\n@@ -0,0 +1 @@\n+x\n`,
    )
  }
})

t.test('a staged rename and an accented name show as they are on disk', async (t) => {
  const repo = create('names', { 'old.txt': 'one\n' })
  repo.git('mv', 'old.txt', 'new.txt')
  repo.write({ 'café menu.txt': 'x\n' }).git('add', '.')
  t.match(await text(repo, 'git_status'), /new file: +café menu\.txt\n\trenamed: +old\.txt -> new\.txt/)
  t.match(await text(repo, 'git_diff_staged'), /\+\+\+ b\/café menu\.txt.*rename from old\.txt\nrename to new\.txt/s)
})

t.test('git_diff takes a revision, even one that is also a file name', async (t) => {
  const repo = create('targets', { main: 'one\n' })
  t.equal(await text(repo, 'git_diff_staged'), 'Staged changes:\n')
  repo.write({ main: 'two\n' })
  t.equal(await text(repo, 'git_diff', { target: 'main' }), `Diff with main:\n${repo.git('diff', 'main', '--')}`)
  for (const target of ['main..HEAD', 'main...HEAD'])
    t.equal(await text(repo, 'git_diff', { target }), `Diff of ${target}:\n`)
  t.match(await error(repo, 'git_diff', { target: 'nowhere' }), /^invalid revision "nowhere": /)
  for (const target of ['a\nb', 'a\0', 'a\x7f']) t.match(await error(repo, 'git_diff', { target }), /^Invalid target/)
  t.match(await error(repo, 'git_diff_unstaged', { context_lines: -1 }), /context_lines/)
})

t.test('a 150 KB diff comes in pages that join to the whole, until it changes', async (t) => {
  const lines = Array.from({ length: 6000 }, (_, number) => `line ${number} of a long é file\n`).join('')
  const repo = create('long', { 'a.txt': '' }).write({ 'a.txt': lines })
  const pages = await client.pages('git_diff_unstaged', { repo_path: repo.path })
  t.equal(pages.length, 4)
  t.ok(pages.join('') === `Unstaged changes:\n${repo.git('diff')}`)
  t.ok(pages.slice(0, -1).every((page) => page.endsWith('\n') && Buffer.byteLength(page) < 49_152))
  const [, cursor] = /\n\[truncated: call again with cursor="(.*)"\]$/.exec(await text(repo, 'git_diff_unstaged'))
  repo.write({ 'a.txt': `${lines}more\n` })
  t.match(await error(repo, 'git_diff_unstaged', { cursor }), 'content changed')
})

t.test('git_log has one format with and without times, and a date counts whole', async (t) => {
  const repo = create('dated')
  for (const date of ['2026-08-13T23:59:59Z', '2026-08-14T00:00:00Z', '2026-08-14T23:00:00Z', '2026-08-15T00:00:01Z'])
    repo.commit(`${date}\n\nBody`, {}, { date })
  const log = (args) => text(repo, 'git_log', args)
  t.equal(await log({ start_timestamp: 'Jan 15 2024' }), await log())
  t.match(await log(), /^Commit history:\n(Commit: \w{40}\nAuthor: .*\nDate: .*\nMessage: .*\n {4}\n {4}Body\n\n?){4}$/)
  t.same(subjects(await log({ start_timestamp: '2026-08-14' })), [
    '2026-08-15T00:00:01Z',
    '2026-08-14T23:00:00Z',
    '2026-08-14T00:00:00Z',
  ])
  t.same(subjects(await log({ start_timestamp: '2026-08-14', end_timestamp: '2026-08-14', max_count: 1 })), [
    '2026-08-14T23:00:00Z',
  ])
  for (const start_timestamp of ['last sprint', '2024-13-45', '--all'])
    t.match(await error(repo, 'git_log', { start_timestamp }), start_timestamp)
  for (let more = 0; more < 7; more++) repo.commit('More')
  t.equal(subjects(await log()).length, 10)
})

t.test('the cursor of a log from a relative time still works a second later', async (t) => {
  const repo = create('relative')
  repo.commit('a line\n'.repeat(6000))
  const args = { start_timestamp: '2 weeks ago' }
  const [, cursor] = /cursor="(.*)"\]$/.exec(await text(repo, 'git_log', args))
  const issued = Date.now()
  await until(() => Date.now() > issued + 1000)
  t.match(await text(repo, 'git_log', { ...args, cursor }), /^( {4}a line\n)+$/)
})

t.test('git_show: deletions, modes, links, bytes that are not UTF-8, binaries and merges', async (t) => {
  const repo = create('kinds', { 'gone.txt': 'x\n', 'run.sh': 'x\n', link: 'x\n' })
  const patchOf = async (revision) => (await text(repo, 'git_show', { revision })).replace(/^(.*\n){4}/, '')
  t.match(await patchOf('HEAD'), /^\n--- \/dev\/null\n\+\+\+ gone\.txt\n/, 'a root commit')
  chmodSync(`${repo.path}/run.sh`, 0o755)
  symlinkSync('run.sh', `${repo.write({ link: null }).path}/link`)
  repo.commit('Kinds', {
    'gone.txt': null,
    'latin.txt': Buffer.from([0x61, 0xff, 0x0a]),
    'logo.png': Buffer.from([0, 1, 2]),
  })
  const expected = [
    '--- gone.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n',
    '--- /dev/null\n+++ latin.txt\n@@ -0,0 +1 @@\n+a\ufffd\n',
    '--- link\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n',
    '--- /dev/null\n+++ link\n@@ -0,0 +1 @@\n+run.sh\n\\ No newline at end of file\n',
    '--- /dev/null\n+++ logo.png\nBinary files differ\n',
    '--- run.sh\n+++ run.sh\nold mode 100644\nnew mode 100755\n',
  ]
  const note = 'Note: Where a file is not UTF-8, \ufffd stands for bytes that cannot be shown.'
  t.equal(await patchOf('HEAD'), `\n${expected.join('\n')}\n${note}`)
  t.match(await text(repo, 'git_show', { revision: 'HEAD:logo.png' }), /^Binary file, 3 bytes/)
  t.equal(await patchOf(repo.commit('Empty')), '')
  repo.git('checkout', '--quiet', '-b', 'side', 'HEAD~')
  repo.commit('Side', { 'side.txt': 's\n' })
  repo.git('checkout', '--quiet', 'main')
  repo.git('merge', '--quiet', '-m', 'Merge', 'side')
  t.equal(
    await patchOf('HEAD'),
    '\n--- /dev/null\n+++ side.txt\n@@ -0,0 +1 @@\n+s\n',
    'a merge, against its first parent',
  )
})

t.test('git_show: tags, searches, files and directories', async (t) => {
  const repo = create('objects', { 'dir/a.txt': 'one\n', 'dir/sub/b.txt': '' })
  repo.git('tag', '-a', '-m', 'Release', 'v1')
  const show = (revision) => text(repo, 'git_show', { revision })
  for (const revision of ['v1', ':/Sta', repo.head.slice(0, 7), 'main@{0}'])
    t.equal(await show(revision), await show('HEAD'), revision)
  t.equal(await show('v1:dir/a.txt'), 'one\n')
  t.equal(await show('HEAD:dir'), 'a.txt\nsub/\n')
  t.equal(await show('HEAD:dir/sub/b.txt'), '')
  t.match(await error(repo, 'git_show', { revision: 'HEAD:' }), 'is empty')
  t.match(await error(repo, 'git_show', { revision: 'HEAD:none' }), 'no such path')
  for (const revision of ['HEAD@{999}', 'HEAD~9', '@{upstream}', 'f'.repeat(40)])
    t.match(await error(repo, 'git_show', { revision }), 'invalid revision', revision)
})

t.test('a repeated call sees each change to the repository', async (t) => {
  const repo = create('moving', { 'a.txt': 'one\n' })
  for (const message of ['Two', 'Three', 'Four']) {
    repo.commit(message)
    if (message === 'Three') repo.git('gc', '--quiet', '--prune=now')
    for (const _ of [1, 2])
      t.same(
        [await text(repo, 'git_log', { max_count: 1 }), await text(repo, 'git_show', { revision: 'main' })].flatMap(
          subjects,
        ),
        [message, message],
      )
  }
})

t.test('git_branch: types and filters', async (t) => {
  const repo = create('source', { 'a.txt': 'one\n' }).clone({ path: `${root}/branches` })
  repo.git('branch', 'behind')
  const tip = repo.commit('Ahead')
  const branches = (args) => text(repo, 'git_branch', args)
  t.equal(await branches(), '  behind\n* main')
  t.equal(await branches({ branch_type: 'remote' }), repo.git('branch', '--remotes'))
  t.equal(await branches({ branch_type: 'all', not_contains: tip }), repo.git('branch', '--all', '--no-contains', tip))
  t.equal(await branches({ branch_type: 'local', contains: tip, not_contains: null }), '* main')
  t.match(await error(repo, 'git_branch', { branch_type: 'tags' }), /^Invalid branch type: tags/)
})
