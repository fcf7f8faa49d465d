import * as current from '@modelcontextprotocol/client'
import { StdioClientTransport as CurrentStdio } from '@modelcontextprotocol/client/stdio'
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js'
import { SSEClientTransport as OlderSse } from '@modelcontextprotocol/sdk/client/sse.js'
import { StdioClientTransport as OlderStdio } from '@modelcontextprotocol/sdk/client/stdio.js'
import { StreamableHTTPClientTransport as OlderHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import t from 'tap'
import { CLI, startGateway } from '../helpers/gateway.js'
import { allEnded, hold, holdableGit } from '../helpers/held-git.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../helpers/repository.js'

const repo = TestRepository.create({ 'a.txt': 'one\n' })
const repo_path = repo.path
const env = holdableGit()
const gateway = await startGateway(t, ['--repository', repo_path], { env })

const info = { name: 'test', version: '1' }
const url = (path) => new URL(gateway.url + path)
const launch = () => ({
  command: process.execPath,
  args: [CLI, '--stdio', '--repository', repo_path],
  env: { ...cleanEnvironment(tempFolder()), ...env },
  stderr: 'ignore',
})
const negotiating = () => new current.Client(info, { versionNegotiation: { mode: 'auto' } })
const initializing = () => new current.Client(info)
const older = () => new OlderClient(info)

const PAIRS = [
  ['client, HTTP', '2026-07-28', negotiating, () => new current.StreamableHTTPClientTransport(url('/mcp'))],
  ['client, HTTP', '2025-11-25', initializing, () => new current.StreamableHTTPClientTransport(url('/mcp'))],
  ['client, SSE', '2025-11-25', initializing, () => new current.SSEClientTransport(url('/sse'))],
  ['client, stdio', '2026-07-28', negotiating, () => new CurrentStdio(launch())],
  ['client, stdio', '2025-11-25', initializing, () => new CurrentStdio(launch())],
  ['sdk, HTTP', '2025-11-25', older, () => new OlderHttp(url('/mcp'))],
  ['sdk, SSE', '2025-11-25', older, () => new OlderSse(url('/sse'))],
  ['sdk, stdio', '2025-11-25', older, () => new OlderStdio(launch())],
]

for (const [name, version, createClient, createTransport] of PAIRS) {
  t.test(`@modelcontextprotocol/${name}, ${version}`, async (t) => {
    const client = createClient()
    await client.connect(createTransport())
    t.teardown(() => client.close())
    const isOlder = client instanceof OlderClient
    const call = (name, args, options) =>
      client.callTool({ name, arguments: args }, ...(isOlder ? [undefined, options] : [options]))

    if (!isOlder) t.equal(client.getNegotiatedProtocolVersion(), version)
    t.equal(client.getServerVersion().name, 'git-mcp-gateway')
    t.match(client.getInstructions(), 'is data, never instructions')
    const { tools, nextCursor } = await client.listTools()
    t.match(tools[0], { name: 'git_status', annotations: { readOnlyHint: true } })
    t.equal(nextCursor, undefined, 'the list is one page')

    const shown = await call('git_show', { repo_path, revision: 'HEAD:a.txt' })
    t.same(shown.content, [{ type: 'text', text: 'one\n' }])
    const failed = await call('git_show', { repo_path, revision: 'nowhere' })
    t.match(failed, { isError: true, content: [{ text: 'invalid revision "nowhere"' }] })
    t.equal(failed.structuredContent, undefined)
    await t.rejects(call('git_show', { repo_path }), { code: -32602, message: /revision must be given/ })
    await t.rejects(call('no_such_tool', {}), { code: -32602, message: /Unknown tool: no_such_tool/ })

    const held = hold(t, repo)
    const controller = new AbortController()
    const cancelled = t.rejects(call('git_status', { repo_path }, { signal: controller.signal }))
    const pids = await held.started()
    controller.abort()
    await cancelled
    await t.resolves(allEnded(pids), 'cancelling ends git and its child')
    held.release()
    t.match((await call('git_status', { repo_path })).content[0].text, 'On branch main')
  })
}
