import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { post, rpc, send, toolCall } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'
import { INITIALIZE } from '../helpers/stdio.js'

const repo = TestRepository.create({ 'a.txt': 'one\n' })
const gateway = await startGateway(t, ['--repository', repo.path])
const show = (id) => toolCall('git_show', { repo_path: repo.path, revision: 'HEAD:a.txt' }, id)
const shown = (id) => ({ jsonrpc: '2.0', id, result: { content: [{ type: 'text', text: 'one\n' }] } })

/** A request as 2026-07-28 frames it. */
function postCurrent(method, version = '2026-07-28') {
  const _meta = { 'io.modelcontextprotocol/protocolVersion': version, 'io.modelcontextprotocol/clientCapabilities': {} }
  return post(gateway, rpc(method, { _meta }), { 'mcp-protocol-version': version, 'mcp-method': method })
}

t.test('a call without initialize gets plain JSON, whatever it accepts', async (t) => {
  for (const accept of ['*/*', 'application/json', 'application/json, text/event-stream']) {
    const { status, json, headers } = await post(gateway, show('a'), { accept })
    t.same([status, json], [200, shown('a')], accept)
    t.match(headers, { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'git_show' })
  }
})

t.test("a client that sends only the 2026 version header, as git-telemetry-mcp's may, is answered", async (t) => {
  const { json } = await post(gateway, show(1), { 'mcp-protocol-version': '2026-07-28' })
  t.match(json, shown(1))
})

t.test('initialize negotiates each older revision and gives a fresh session id', async (t) => {
  const sessions = new Set()
  for (const protocolVersion of ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05']) {
    const { json, headers } = await post(gateway, rpc('initialize', { ...INITIALIZE.params, protocolVersion }))
    t.equal(json.result.protocolVersion, protocolVersion)
    t.equal(headers['mcp-protocol-version'], protocolVersion)
    sessions.add(headers['mcp-session-id'])
  }
  t.equal(sessions.size, 4)
  const { json } = await post(gateway, rpc('initialize', { ...INITIALIZE.params, protocolVersion: '1999-01-01' }))
  t.equal(json.result.protocolVersion, '2025-11-25')
})

t.test('an initialize without parameters, as one types it for curl, is answered', async (t) => {
  for (const params of [undefined, {}, { protocolVersion: '2025-06-18' }]) {
    const { json } = await post(gateway, rpc('initialize', params))
    t.match(json.result, { serverInfo: { name: 'git-mcp-gateway' }, capabilities: { tools: { listChanged: false } } })
  }
})

t.test('unknown methods get -32601 in both eras', async (t) => {
  for (const method of ['no/such', 'completion/complete', 'sampling/createMessage', 'resources/subscribe']) {
    t.match((await post(gateway, rpc(method, {}, 7))).json, { id: 7, error: { code: -32601 } }, method)
  }
  t.match(await postCurrent('no/such'), { status: 404, json: { error: { code: -32601 } } })
  t.same((await post(gateway, rpc('ping'))).json.result, {})
})

t.test('an unknown revision is refused with those that work', async (t) => {
  t.match(await postCurrent('tools/list', '2099-01-01'), { status: 400, json: { error: { code: -32022 } } })
  const older = await post(gateway, rpc('tools/list'), { 'mcp-protocol-version': '2023-01-01' })
  t.match(older, { status: 400, text: /2025-11-25/ })
})

t.test('a batch is answered in order, without its notifications', async (t) => {
  const initialized = { jsonrpc: '2.0', method: 'notifications/initialized' }
  const { json } = await post(gateway, [show(2), initialized, rpc('no/such', {}, 'x'), show(0)])
  t.same([json.length, json[0], json[1].error.code, json[2]], [3, shown(2), -32601, shown(0)])
  t.same((await post(gateway, [show(1)])).json, [shown(1)])
  t.match(await post(gateway, initialized), { status: 202, text: /^$/ })
  t.match(await post(gateway, [show(1), show(1)]), { status: 400, json: { error: { code: -32600 } } })
})

t.test('what is not JSON-RPC gets its own error', async (t) => {
  t.match((await post(gateway, '{"jsonrpc":')).json, { id: null, error: { code: -32700 } })
  t.match((await post(gateway, '')).json, { error: { code: -32700 } })
  for (const body of ['null', '3', '"text"', '[]', '[1]', '{}', '{"id":1,"method":"ping"}']) {
    t.match(await post(gateway, body), { status: 400, json: { error: { code: -32600 } } }, body)
  }
})

t.test('parameters of the wrong shape get -32602', async (t) => {
  for (const params of [undefined, {}, { name: 3 }, { name: 'git_status', arguments: 'x' }]) {
    t.match((await post(gateway, rpc('tools/call', params))).json, { id: 1, error: { code: -32602 } })
  }
  for (const method of ['resources/read', 'prompts/get']) {
    t.match((await post(gateway, rpc(method, {}))).json, { id: 1, error: { code: -32602 } }, method)
  }
})

t.test('?toolsets= narrows both the list and the calls', async (t) => {
  const narrowed = (body, toolsets) => send(`${gateway.url}/mcp?toolsets=${toolsets}`, { body })
  const names = async (toolsets) =>
    (await narrowed(rpc('tools/list'), toolsets)).json.result.tools.map(({ name }) => name)
  t.equal((await names('core')).length, 7)
  t.notOk((await names('browse')).includes('git_show'))
  t.match((await narrowed(show(1), 'browse')).json.error, { code: -32602, message: "toolset 'core'" })
  t.match(await narrowed(show(1), 'kore'), { status: 400, text: /core, telemetry/ })
})

t.test('other methods and paths say where to go', async (t) => {
  t.match(await send(`${gateway.url}/mcp`), { status: 405, headers: { allow: 'POST' } })
  t.match(await send(`${gateway.url}/`), { status: 404, text: /POST \/mcp/ })
})
