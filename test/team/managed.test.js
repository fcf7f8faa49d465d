import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { hold, holdableGit } from '../helpers/held-git.js'
import { TestRepository } from '../helpers/repository.js'
import { cli, startTeam, TeamConfig, writeFile } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { startGitHost } from './git-host.js'

const principals = {
  agent: { mode: 'remote-write', repositories: ['*'], author: { name: 'Agent', email: 'agent@example.com' } },
  prometheus: { metrics: true },
}
const cloneOf = ({ config }, name) => new TestRepository(join(config.folder, 'data/repositories', name))
const gauge = async (gateway, series) =>
  (await gateway.metrics('prometheus'))
    .split('\n')
    .find((line) => line.startsWith(`git_mcp_repository_${series} `))
    ?.split(' ')[1]

t.test('a url is cloned, fetched on its schedule, and fast-forwarded only when clean', async (t) => {
  const source = TestRepository.create({ 'a.txt': 'one\n' })
  const host = await startGitHost(t, source)
  const publish = (files) => {
    source.commit('Change', files)
    source.git('push', '--quiet', host.bare.path, 'main')
    return source.head
  }
  const release = host.hold()
  const web = { url: host.url, fetch_every: '0.2s', credentials: { token_file: host.tokenFile } }
  const gateway = await startTeam(t, { mode: 'remote-write', repositories: { web }, principals })
  const [client, clone] = [await gateway.as('agent'), cloneOf(gateway, 'web')]
  const fetches = () => gateway.audit().filter(({ tool }) => tool === 'task:fetch')
  const wholeFetch = (seen = fetches().length) => until(() => fetches().length >= seen + 2)

  t.match(await client.error('git_status', { repo_path: 'web' }), "'web' is not cloned yet")
  release()
  await until(() => existsSync(clone.path))
  t.match(await client.text('git_status', { repo_path: 'web' }), 'working tree clean')

  publish({ 'a.txt': 'two\n' })
  await until(() => clone.head === source.head)
  await until(async () => (await gauge(gateway, 'commits{repository="web",window="1d"}')) === '2')
  t.equal(clone.read('a.txt'), 'two\n')
  t.equal(await gauge(gateway, 'lines_deleted{repository="web",window="30d"}'), '1')

  const kept = clone.write({ 'a.txt': 'unsaved\n' }).head
  const ahead = publish({ 'b.txt': 'b\n' })
  await wholeFetch()
  t.same([clone.git('rev-parse', 'origin/main'), clone.head, clone.read('a.txt')], [ahead, kept, 'unsaved\n'])

  clone.git('add', '.')
  await client.text('git_commit', { repo_path: 'web', message: 'Own work' })
  const own = clone.head
  await wholeFetch()
  t.equal(clone.head, own, 'a branch with commits of its own stays')
  t.same(new Set(fetches().map(({ outcome }) => outcome)), new Set(['ok']))

  await client.text('git_create_branch', { repo_path: 'web', branch_name: 'work' })
  await client.text('git_push', { repo_path: 'web', branch: 'work' })
  t.equal(host.bare.git('rev-parse', 'work'), own)
  const { agent } = gateway.config.tokens
  const sent =
    JSON.stringify(host.requests) + host.requests.map(({ headers }) => atob(headers.authorization?.slice(6) ?? ''))
  t.notOk(sent.includes(agent), "the caller's token never reaches the git host")
  t.notMatch(clone.read('.git/config'), /token|credential/)

  writeFile('the token', 'expired', join(host.tokenFile, '..'))
  await until(async () => (await gauge(gateway, 'fetch_ok{repository="web"}')) === '0')
  t.match(gateway.stderr, /Authentication failed.*scheduled fetch failed/)
  t.match(await client.text('git_log', { repo_path: 'web' }), own, 'reads go on')
})

t.test('a stop breaks a clone off, and two gateways then make one clone between them', async (t) => {
  const host = await startGitHost(t, TestRepository.create({ 'a.txt': 'one\n' }))
  const release = host.hold()
  const web = { url: host.url, credentials: { token_file: host.tokenFile } }
  const config = new TeamConfig({ repositories: { web }, principals })
  const first = await startTeam(t, config)
  await until(() => host.requests.length > 0)
  await first.stop()
  t.equal(first.child.exitCode, 0)
  t.notOk(existsSync(cloneOf(first, 'web').path))

  const replicas = await Promise.all([startTeam(t, config), startTeam(t, config)])
  release()
  for (const replica of replicas) {
    await until(async () => (await gauge(replica, 'fetch_ok{repository="web"}')) === '1')
  }
  t.equal(cloneOf(first, 'web').read('a.txt'), 'one\n')
  t.same(readdirSync(join(config.folder, 'data/repositories/.incoming')), ['.web.lock'])
})

t.test('a folder as url, empty at first, added by a reload', async (t) => {
  const source = TestRepository.create()
  const gateway = await startTeam(t, { repositories: { api: { path: TestRepository.create().path } }, principals })
  gateway.config.write({ repositories: { late: { url: source.path, fetch_every: '0.2s' } }, principals })
  await gateway.reload()
  const clone = cloneOf(gateway, 'late')
  await until(() => existsSync(clone.path))
  source.commit('Start', { 'a.txt': 'a\n' })
  await until(() => clone.tryGit('rev-parse', 'HEAD').stdout.trim() === source.head)
  const client = await gateway.as('agent')
  t.match(await client.text('git_log', { repo_path: 'late' }), source.head)
  t.match(await client.error('git_log', { repo_path: source.path }), 'outside the allowed')

  gateway.config.write({ repositories: { late: { url: TestRepository.create().path } }, principals })
  await gateway.reload()
  await until(() => gateway.stderr.includes('not the configured url'))
  t.match(await cli(['doctor', '--config', gateway.config.path]), {
    code: 1,
    stdout: /FAIL {2}origin of late: the clone is from .*\n.*remote set-url origin/,
  })
})

t.test('a clone counts as the last fetch', async (t) => {
  const url = TestRepository.create({ 'a.txt': 'a\n' }).path
  const gateway = await startTeam(t, { repositories: { web: { url, fetch_every: '1h' } }, principals })
  await until(() => existsSync(cloneOf(gateway, 'web').path))
  const { repositories } = await (await gateway.as('agent')).json('list_repositories')
  t.match(repositories, [{ name: 'web', last_fetch: /^\d{4}-/ }])
})

t.test('fetches go on while the gauges take long', async (t) => {
  const source = TestRepository.create({ 'a.txt': 'one\n' })
  const repositories = { web: { url: source.path, fetch_every: '0.2s' } }
  const gateway = await startTeam(t, { timeout: 600, repositories, principals }, { env: holdableGit() })
  const [clone, commits] = [cloneOf(gateway, 'web'), () => gauge(gateway, 'commits{repository="web",window="1d"}')]
  await until(async () => (await commits()) === '1')

  const counting = hold(t, clone, 'diff-tree')
  const identity = ['-c', 'user.name=Ann', '-c', 'user.email=ann@example.com']
  clone.write({ 'a.txt': 'own\n' }).git(...identity, 'commit', '--all', '--message=Lines to count')
  await counting.started()
  source.commit('Upstream moves', { 'a.txt': 'two\n' })
  await until(() => clone.git('rev-parse', 'origin/main') === source.head)
  t.equal(await commits(), '1', 'the count had not ended')

  counting.release()
  await until(async () => (await commits()) === '2')
})
