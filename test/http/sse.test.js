import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { allEnded, hold, holdableGit } from '../helpers/held-git.js'
import { openStream, post, rpc, send, toolCall } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'
import { until } from '../helpers/wait.js'

const repo = TestRepository.create({ 'big.txt': 'a line of text\n'.repeat(140_000) })
const gateway = await startGateway(t, ['-r', repo.path, '--rate-limit', '0', '--max-output-bytes', '3000000'], {
  env: holdableGit(),
})

t.test('a reply comes on the stream that the query or the header names', async (t) => {
  const stream = await openStream(gateway)
  t.teardown(stream.close)
  const [, id] = /^\/mcp\?session_id=([\w-]{36})$/.exec(stream.endpoint)
  t.equal((await stream.post(rpc('ping', {}, 1))).status, 202)
  t.same(JSON.parse(await stream.next()), { jsonrpc: '2.0', id: 1, result: {} })
  t.equal((await post(gateway, rpc('no/such', {}, 2), { 'mcp-session-id': id })).status, 202)
  t.match(JSON.parse(await stream.next()), { id: 2, error: { code: -32601 } })
  t.match(await send(`${gateway.url}/mcp?session_id=mine`, { body: rpc('ping') }), { status: 404, text: /GET \/sse/ })
})

t.test('closing a stream ends its calls and its id', async (t) => {
  const held = hold(t, repo)
  const stream = await openStream(gateway)
  await stream.post(toolCall('git_status', { repo_path: repo.path }))
  const pids = await held.started()
  stream.close()
  await allEnded(pids)
  t.equal((await stream.post(rpc('ping'))).status, 404)
})

t.test('a reader that falls far behind loses its stream rather than single replies', async (t) => {
  const stream = await openStream(gateway)
  t.teardown(stream.close)
  stream.response.socket.removeAllListeners('data').pause()
  const show = (id) => toolCall('git_show', { repo_path: repo.path, revision: 'HEAD:big.txt' }, id)
  let sent = 0
  await until(async () => {
    const answered = gateway.audit().length
    if ((await stream.post(show(++sent))).status === 404) return true
    await until(() => gateway.audit().length > answered)
  })
  t.ok(sent > 4 && sent < 30, `the backlog is bounded: ${sent} replies of 2 MB`)
})

t.test('a caller has at most 128 streams, and gets a place back by closing one', async (t) => {
  const streams = []
  t.teardown(() => streams.map((stream) => stream.close()))
  while (streams.length < 128) streams.push(await openStream(gateway))
  t.equal(new Set(streams.map(({ endpoint }) => endpoint).filter(Boolean)).size, 128)
  t.match(await send(`${gateway.url}/sse`), {
    status: 429,
    headers: { 'retry-after': '5' },
    text: /Too many open streams/,
  })
  streams[0].close()
  await t.resolves(until(async () => streams.push(await openStream(gateway)) && streams.at(-1).endpoint))
})
