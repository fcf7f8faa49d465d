import { existsSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { post, rpc } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'

const ODD_NAMES = ['$(touch ran)', '`touch ran`', "a'; touch ran; '", ' lead\\ing ', '*', 'two\nlines', 'é']
const repo = TestRepository.create(Object.fromEntries(ODD_NAMES.map((name) => [name, 'x\n'])))
const gateway = await startGateway(t, ['-r', repo.path])
const CURRENT = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
}

t.test('a read is answered alike with the SDK, which a progress token brings in, and without', async (t) => {
  const repo_path = repo.path
  const calls = [
    ['git_log', { repo_path }],
    ['list_tags', { repo_path }],
    ['git_show', { repo_path, revision: 'nope' }],
    ['git_log', {}],
    ['remote_list', { working_dir: repo_path }],
  ]
  for (const [name, args] of calls) {
    const accept = 'application/json, text/event-stream'
    const headers = { accept, 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': name }
    for (const [_meta, sent] of [
      [CURRENT, headers],
      [undefined, { accept }],
    ]) {
      const ask = async (meta) => {
        const { status, json } = await post(gateway, rpc('tools/call', { name, arguments: args, _meta: meta }), sent)
        return { status, json }
      }
      t.strictSame(await ask(_meta), await ask({ ..._meta, progressToken: 1 }), `${name} ${JSON.stringify(args)}`)
    }
  }
})

t.test('an argument reaches git as it is through the process that was forked ahead', async (t) => {
  const client = await gateway.connect()
  for (const path of [...ODD_NAMES, ...ODD_NAMES]) {
    t.strictSame((await client.json('list_files', { repo_path: repo.path, revision: 'HEAD', path })).files, [path])
  }
  t.notOk(existsSync(join(repo.path, 'ran')))
})
