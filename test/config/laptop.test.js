import { chmodSync, existsSync } from 'node:fs'
import { basename, join } from 'node:path'
import t from 'tap'
import { CLI, connectStdio } from '../helpers/gateway.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../helpers/repository.js'
import { cli, run, TeamConfig } from '../helpers/team.js'

function withHooks(hooks) {
  const repo = TestRepository.create({ 'a.txt': 'one\n' })
  for (const [name, script] of Object.entries(hooks)) {
    repo.write({ [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` })
    chmodSync(join(repo.path, '.git/hooks', name), 0o755)
  }
  return repo
}
const start = (t, repo, ...flags) => connectStdio(t, ['--mode', 'local-write', ...flags], { cwd: repo.path })

t.test('skipped hooks get one note, and doctor names them', async (t) => {
  const names = ['pre-commit', 'prepare-commit-msg', 'commit-msg', 'post-commit']
  const repo = withHooks(Object.fromEntries(names.map((name) => [name, 'exit 1']))).write({ 'a.txt': 'two\n' })
  const answer = await (await start(t, repo)).text('git_commit', { all: true, message: 'Two' })
  t.equal(answer.match(/Note: .*hook.*--hooks/g).length, 1)
  t.match(answer, 'On branch main: a.txt')
  const { code, stdout } = await cli(['doctor'], { cwd: repo.path })
  t.equal(code, 0)
  t.match(stdout, `these hooks are skipped without --hooks: ${names.join(', ')}`)
})

for (const how of [{ all: true }, { paths: ['a.txt'] }]) {
  t.test(`with --hooks, what a hook reformats is undone with its commit of ${Object.keys(how)}`, async (t) => {
    const repo = withHooks({ 'pre-commit': 'tr a-z A-Z < a.txt > upper; mv upper a.txt; git add a.txt' })
    repo.write({ 'b.txt': 'staged\n' }).git('add', 'b.txt')
    const [client, { head }] = [await start(t, repo, '--hooks'), repo]
    await client.text('write_file', { repo_path: repo.path, path: 'a.txt', content: 'two\n' })
    await client.text('git_commit', { message: 'Two', ...how })
    t.strictSame([repo.git('show', 'HEAD:a.txt'), repo.git('status', '--short', 'a.txt')], ['TWO', ''])
    await client.text('undo_operation', { steps: 2 })
    t.strictSame([repo.head, repo.read('a.txt'), repo.git('status', '--short')], [head, 'one\n', 'A  b.txt'])
  })
}

t.test('--lfs allows the filter without a config file', async (t) => {
  const repo = TestRepository.create({ '.gitattributes': '*.bin filter=lfs\n' }).write({ 'a.bin': 'content\n' })
  const commit = async (...flags) =>
    (await (await start(t, repo, ...flags)).call('git_add', { repo_path: repo.path, files: ['a.bin'] })).text
  t.match(await commit(), "needs the 'lfs' filter")
  t.match(await commit('--lfs'), /staged successfully|git-lfs.*not found/)
})

t.test('a principal that may commit needs an identity', async (t) => {
  const repositories = { web: { url: `file://${TestRepository.create({ 'a.txt': 'a\n' }).path}` } }
  const rights = { repositories: ['web'], mode: 'local-write' }
  const author = { name: 'Build', email: 'build@example.com' }
  const principals = { nameless: rights, named: { ...rights, author }, reader: { repositories: ['web'] } }
  const { path } = new TeamConfig({ mode: 'local-write', repositories, principals })
  for (const command of [['config', 'check'], ['doctor']]) {
    const { code, stdout, stderr } = await cli([...command, '--config', path])
    t.equal(code, 1)
    t.match(stdout + stderr, /[:,] nameless may commit, but with no identity/)
  }
  for (const flags of [
    ['--author', 'Gateway <gateway@example.com>'],
    ['--mode', 'read'],
  ])
    t.equal((await cli(['config', 'check', '--config', path, ...flags])).code, 0)
})

t.test('a command whose reader has left ends quietly, and does its work', async (t) => {
  const repo = withHooks({})
  await (await start(t, repo)).text('write_file', { repo_path: repo.path, path: 'new.txt', content: 'new\n' })
  const options = { cwd: repo.path, env: cleanEnvironment(tempFolder()) }
  const { stderr } = await run('sh', ['-c', '"$0" "$1" undo --yes | true', process.execPath, CLI], options)
  t.notMatch(stderr, 'EPIPE')
  t.notOk(existsSync(join(repo.path, 'new.txt')))
})

t.test("a repository that the gateway was started in also goes by its folder's name", async (t) => {
  const repo = withHooks({})
  const client = await start(t, repo)
  await client.text('worktree_add', { repo_path: basename(repo.path), branch: 'task' })
  t.match(await client.text('git_status', { repo_path: `${basename(repo.path)}/.worktrees/task` }), 'On branch task')
  t.match(await client.error('git_status', { repo_path: 'other/.worktrees/task' }), 'does not exist')
})
