import t from 'tap'
import { startGateway } from '../../helpers/gateway.js'
import { TestRepository, tempFolder } from '../../helpers/repository.js'

const root = tempFolder()
const create = (name, files) => TestRepository.create(files, { path: `${root}/${name}` })
const gateway = await startGateway(t, ['--allow-dir', root])
const client = await gateway.connect()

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
    `Diff with other:\n${repo.git('diff', '-U0', 'other')}`,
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
