import t from 'tap'
import { TestRepository } from '../helpers/repository.js'
import { startNginx, startRedis } from '../helpers/servers.js'
import { bearer, callTool, cli, openStream, rpc, startTeam, TeamConfig } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { startGitHost } from '../team/git-host.js'

const api = TestRepository.create({ 'a.txt': 'a\n' })
const host = await startGitHost(t, api)
api.git('remote', 'add', 'origin', host.url)
let redis = await startRedis(t)
const config = new TeamConfig({
  mode: 'remote-write',
  rate_limit: 0,
  redis_url: redis.url,
  trust_proxy: '127.0.0.1',
  repositories: { api: { path: api.path, credentials: { token_file: host.tokenFile } } },
  principals: {
    agent: { mode: 'remote-write', repositories: ['api'] },
    limited: { repositories: ['api'], rate_limit: 4 },
    limitedLater: { repositories: ['api'], rate_limit: 2 },
    prometheus: { metrics: true },
  },
})
const { tokens } = config
const replicas = await Promise.all([startTeam(t, config), startTeam(t, config)])
const [one, two] = replicas
const nginx = await startNginx(t, replicas)
const repo_path = 'api'

const call = (server, name, args, options) =>
  callTool(server.url, tokens.agent, name, args, { ...server.options, ...options })
const result = async (...args) => (await call(...args)).body.result
const textOf = ({ content }) => content[0].text
const records = (gateway, tool) => gateway.audit().filter((record) => record.tool === tool)
const storeIs = (up) =>
  Promise.all(
    replicas.map((gateway) =>
      until(async () => (await gateway.metrics('prometheus')).includes(`git_mcp_store_up ${up}\n`)),
    ),
  )

async function previewReset(server) {
  api.write({ 'a.txt': 'unsaved\n' })
  return (await result(server, 'safe_git_reset', { repo_path })).structuredContent.confirmation_id
}

/** Starts a call that waits for the git host, and returns the host's side of it. */
async function stalled(t, start) {
  t.teardown(host.hold())
  const before = host.requests.length
  const answer = start()
  return { answer, request: await until(() => host.requests[before]) }
}

t.test('nginx passes the endpoint and the probes, but not the metrics', async (t) => {
  const status = async (path, token) =>
    (await fetch(nginx.url + path, { headers: bearer(token), ...nginx.options })).status
  t.same([await status('/ready'), await status('/metrics', tokens.prometheus)], [200, 404])
  t.match(await cli(['doctor', '--config', config.path]), { code: 0, stdout: /ok {4}Redis/ })
})

t.test('a stream is not buffered, and its posts find its replica', async (t) => {
  const stream = await openStream(t, nginx.url, tokens.agent, nginx.options)
  for (const id of ['first', 'second', 'third']) {
    t.equal((await stream.post({ id, method: 'ping' })).status, 202)
    await until(() => stream.text.includes(id))
  }
  t.notMatch(nginx.accessLog(), stream.endpoint.split('=')[1])
})

t.test('a forwarded address is believed only from the proxy', async (t) => {
  const headers = { 'x-forwarded-for': '192.0.2.1' }
  await rpc(nginx.url, 'wrong', 'ping', {}, { headers, ...nginx.from('127.0.0.7') })
  await rpc(one.url, 'wrong', 'ping', {}, { headers, ...nginx.from('127.0.0.8') })
  const refused = () => replicas.flatMap((gateway) => gateway.audit()).filter(({ address }) => address)
  await until(() => refused().length === 2)
  t.same(new Set(refused().map(({ address }) => address)), new Set(['127.0.0.7', '127.0.0.8']))
})

t.test('a client that hangs up ends its git, through nginx', async (t) => {
  const hangUp = new AbortController()
  const { answer, request } = await stalled(t, () => call(nginx, 'git_fetch', { repo_path }, { signal: hangUp.signal }))
  hangUp.abort()
  await t.rejects(answer)
  await until(() => request.closed)
})

t.test('a cancellation that reaches the other replica ends the call', async (t) => {
  const headers = { 'mcp-session-id': 'cancelling' }
  const { answer, request } = await stalled(t, () => call(one, 'git_fetch', { repo_path }, { headers, id: 7 }))
  await rpc(two.url, tokens.agent, 'notifications/cancelled', { requestId: 7 }, { headers, id: null })
  t.match((await answer).text, 'cancelled')
  await until(() => request.closed)
})

t.test('the rate limit is shared', async (t) => {
  const statuses = []
  for (let count = 0; count < 6; count++) {
    statuses.push(
      (await callTool(nginx.url, tokens.limited, 'git_branch', { repo_path, branch_type: 'local' }, nginx.options))
        .status,
    )
  }
  t.same(statuses, [200, 200, 200, 200, 429, 429])
  await until(() => replicas.every((gateway) => records(gateway, 'git_branch').length === 3))
})

t.test('a preview on one replica is confirmed on the other, exactly once', async (t) => {
  const confirmation_id = await previewReset(one)
  t.match(textOf(await result(two, 'safe_git_reset', { confirmation_id })), '"executed": true')
  t.equal(api.read('a.txt'), 'a\n')

  const racing = { confirmation_id: await previewReset(nginx) }
  const texts = (await Promise.all(Array.from({ length: 8 }, () => result(nginx, 'safe_git_reset', racing)))).map(
    textOf,
  )
  t.equal(texts.filter((text) => text.includes('"executed": true')).length, 1)
  t.equal(texts.filter((text) => text.includes('Confirmation expired or invalid')).length, 7)
})

t.test('with Redis silent or down, reads and sessions go on under a local limit and confirmations fail', async (t) => {
  const headers = { 'mcp-session-id': 'working' }
  await result(one, 'session_start', { repo_root: 'api' }, { headers })
  t.notOk((await result(two, 'worktree_list', {}, { headers })).isError, 'a session is shared')
  const confirmation_id = await previewReset(one)

  redis.child.kill('SIGSTOP')
  t.match((await callTool(one.url, tokens.limitedLater, 'git_log', { repo_path })).text, api.head)
  await redis.stop()
  await storeIs(0)
  const ping = async () => (await rpc(one.url, tokens.limitedLater)).status
  t.same([await ping(), await ping()], [200, 429])
  for (const gateway of replicas) {
    t.notOk((await result(gateway, 'worktree_list', {}, { headers })).isError)
    t.match(textOf(await result(gateway, 'safe_git_reset', { confirmation_id })), 'Redis')
    t.match(textOf(await result(gateway, 'safe_git_reset', { repo_path })), 'Redis')
    t.equal((await fetch(`${gateway.url}/ready`)).status, 200)
  }
  t.equal(api.read('a.txt'), 'unsaved\n')
  t.notOk((await result(two, 'git_create_branch', { repo_path, branch_name: 'meanwhile' }, { headers })).isError)
  const late = await startTeam(t, config)
  t.match(textOf(await result(late, 'git_log', { repo_path })), api.head, 'a replica starts without Redis')

  redis = await startRedis(t, redis.port)
  await storeIs(1)
  t.match(textOf(await result(two, 'safe_git_reset', { confirmation_id })), 'expired or invalid')
  t.match(textOf(await result(two, 'safe_git_reset', { confirmation_id: await previewReset(one) })), '"executed": true')
})

t.test('stopping one replica under load drops no call', async (t) => {
  let loading = true
  const answers = []
  const load = Array.from({ length: 8 }, async () => {
    while (loading) answers.push(await call(nginx, 'git_show', { repo_path, revision: 'HEAD' }))
  })
  await until(() => replicas.every((gateway) => records(gateway, 'git_show').length > 50))
  await one.stop()
  const atStop = answers.length
  await until(() => answers.length > atStop + 50)
  loading = false
  await Promise.all(load)
  t.equal(one.child.exitCode, 0)
  t.same(
    answers.filter(({ text }) => !text.includes(api.head)).map(({ status }) => status),
    [],
  )
})
