import { once } from 'node:events'
import { request } from 'node:http'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { post, rpc, send, toolCall } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'

const repo = TestRepository.create({ 'a.txt': 'one\n' })
const token = ['only', 'for', 'tests'].join('-')
const bearer = { authorization: `Bearer ${token}` }
const [open, guarded] = await Promise.all([
  startGateway(t, ['-r', repo.path, '--max-request-bytes', '20000']),
  startGateway(
    t,
    ['-r', repo.path, '--allowed-hosts', 'git.example.com,127.0.0.1', '--allowed-origins', 'https://app.example.com'],
    {
      env: { GIT_MCP_AUTH_TOKEN: token },
    },
  ),
])
const ping = async (gateway, headers) => (await post(gateway, rpc('ping'), headers)).status

t.test('Host must be loopback, or one of --allowed-hosts', async (t) => {
  for (const host of ['localhost', 'LOCALHOST:1', '127.0.0.1:8787', '[::1]:8787'])
    t.equal(await ping(open, { host }), 200, host)
  for (const host of ['evil.example', 'localhost.evil.example', '127.0.0.1.evil.example', 'localhost@evil.example']) {
    t.equal(await ping(open, { host }), 403, host)
  }
  t.equal(await ping(guarded, { ...bearer, host: 'git.example.com' }), 200)
  t.match(await post(guarded, rpc('ping'), { ...bearer, host: 'localhost' }), { status: 403, text: /--allowed-hosts/ })
  for (const path of ['/sse', '/metrics'])
    t.equal((await send(open.url + path, { headers: { host: 'evil.example' } })).status, 403, path)
  t.equal((await send(`${open.url}/health`, { headers: { host: '10.0.0.7' } })).status, 200, 'probes come by address')
})

t.test('an Origin must be loopback, or one of --allowed-origins', async (t) => {
  for (const origin of ['http://localhost:3000', 'https://127.0.0.1'])
    t.equal(await ping(open, { origin }), 200, origin)
  for (const origin of ['https://evil.example', 'null', '', 'http://localhost.evil.example'])
    t.equal(await ping(open, { origin }), 403, origin)
  t.equal(await ping(guarded, { ...bearer, origin: 'https://app.example.com' }), 200)
  for (const origin of ['http://app.example.com', 'https://app.example.com:8443', 'http://localhost']) {
    t.equal(await ping(guarded, { ...bearer, origin }), 403, origin)
  }
})

t.test('without authentication, a request that came through a proxy is refused', async (t) => {
  for (const name of ['forwarded', 'x-forwarded-for', 'x-real-ip']) {
    t.equal(await ping(open, { [name]: '192.0.2.1' }), 403, name)
    t.equal(await ping(guarded, { ...bearer, [name]: '192.0.2.1' }), 200, name)
  }
})

t.test('the token guards everything but the probes', async (t) => {
  for (const path of ['/mcp', '/sse', '/metrics', '/elsewhere', `/mcp?access_token=${token}`]) {
    t.match(await send(guarded.url + path), { status: 401, headers: { 'www-authenticate': /^Bearer/ } }, path)
  }
  for (const authorization of [`Bearer ${token}x`, `Bearer ${token.slice(1)}`, `Basic ${token}`, token, 'Bearer']) {
    t.equal(await ping(guarded, { authorization }), 401)
  }
  t.equal(await ping(guarded, { authorization: `bearer ${token}` }), 200)
  t.match((await send(`${guarded.url}/health`)).json, {
    status: 'ok',
    server: { name: 'git-mcp-gateway', version: /^\d/ },
  })
  t.match(await send(`${guarded.url}/ready`), { status: 200, json: { status: 'ready' } })
  t.equal((await send(`${guarded.url}/metrics`, { headers: bearer })).status, 200)
  const client = await guarded.connect({ token })
  t.match(await client.text('git_status', { repo_path: repo.path }), 'On branch main')
  t.notMatch(guarded.stderr, token.slice(1), 'no log line holds a token, right or wrong')
})

t.test('a body past the limit is refused while it is still being sent', async (t) => {
  for (const headers of [{ 'content-length': '1000000000' }, { 'transfer-encoding': 'chunked' }]) {
    const outgoing = request(`${open.url}/mcp`, {
      method: 'POST',
      agent: false,
      headers: { 'content-type': 'application/json', ...headers },
    })
    outgoing.on('error', () => {}).write(' '.repeat(20_001))
    const [response] = await once(outgoing, 'response')
    t.equal(response.statusCode, 413)
    outgoing.destroy()
  }
  t.match(
    (await post(open, rpc('ping', { padding: 'x'.repeat(20_000) }))).json.error,
    '20000 bytes (--max-request-bytes)',
  )
})

t.test('nesting, batch size, content type and session id have stated limits', async (t) => {
  const nested = (depth) =>
    JSON.stringify(toolCall('git_status', { repo_path: repo.path, x: 0 })).replace(
      '"x":0',
      `"x":${'['.repeat(depth)}${']'.repeat(depth)}`,
    )
  t.equal((await post(open, nested(29))).status, 200)
  for (const depth of [30, 9000]) t.match(await post(open, nested(depth)), { status: 400, text: /more than 32 levels/ })
  const batch = (length) => Array.from({ length }, (_, id) => rpc('ping', {}, id))
  t.equal((await post(open, batch(100))).json.length, 100)
  t.match(await post(open, batch(101)), { status: 400, text: /1 to 100 messages/ })
  t.match(await post(open, rpc('ping'), { 'content-type': 'text/plain' }), { status: 415, text: /application\/json/ })
  t.equal(await ping(open, { 'content-type': 'application/json; charset=utf-8' }), 200)
  t.equal(await ping(open, { 'mcp-session-id': 'x'.repeat(257) }), 400)
})
