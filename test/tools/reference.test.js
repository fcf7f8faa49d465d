import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { runExamples } from '../../scripts/reference/run-examples.js'
import { writer } from '../helpers/clones.js'
import { startGateway } from '../helpers/gateway.js'
import { post, rpc } from '../helpers/http.js'
import { tempFolder } from '../helpers/repository.js'
import { bearer, startTeam, writeFile } from '../helpers/team.js'

const snapshots = new URL('../snapshots/tools/', import.meta.url)

async function listed(mode) {
  const gateway = await startGateway(t, ['--allow-dir', tempFolder(), '--mode', mode, '--workers', '1'])
  return (await post(gateway, rpc('tools/list'))).json.result.tools
}

/** For a principal who has a forge and may clone. */
async function listedInFull() {
  const forge = { kind: 'gitea', api_url: 'http://127.0.0.1:1/api/v1', token_file: writeFile('token', 'unused') }
  const gateway = await startTeam(t, {
    mode: 'remote-write',
    workers: 1,
    repositories: { api: { url: 'http://127.0.0.1:1/acme/api.git', forge } },
    principals: { agent: writer('agent', { clone: true }) },
  })
  return (await post(gateway, rpc('tools/list'), bearer(gateway.config.tokens.agent))).json.result.tools
}

const [read, readRemote, localWrite, remoteWrite, tools] = await Promise.all([
  ...['read', 'read-remote', 'local-write', 'remote-write'].map((mode) => listed(mode)),
  listedInFull(),
])

t.test('the reference page and the snapshots are up to date', async (t) => {
  const cwd = fileURLToPath(new URL('../..', import.meta.url))
  const { status, stderr } = spawnSync(process.execPath, ['scripts/write-reference.js', '--check'], {
    cwd,
    encoding: 'utf8',
  })
  t.same({ status, stderr }, { status: 0, stderr: '' })
})

t.test('each example in the reference still is a call that works, and its result still starts as shown', async (t) => {
  const kept = JSON.parse(readFileSync(new URL('../examples.json', snapshots), 'utf8'))
  const outline = (examples) =>
    Object.entries(examples)
      .map(
        ([name, { args, text }]) =>
          `${name} ${JSON.stringify(args).replace(/\b[\da-f]{40}\b/g, '0')} ${text
            .split('\n')[0]
            .replace(/\b[\da-fTZ:-]*\d[\da-fTZ:-]*\b/g, '0')
            .replace(/\b[a-f]{7}\b/g, '0')}`,
      )
      .sort()
  t.strictSame(outline(await runExamples()), outline(kept))
})

t.test('a client is sent exactly the snapshots', async (t) => {
  const kept = readdirSync(snapshots).map((name) => JSON.parse(readFileSync(new URL(name, snapshots), 'utf8')))
  const byName = (list) => Object.fromEntries(list.map((tool) => [tool.name, tool]))
  t.strictSame(byName(tools), byName(kept))
})

t.test('each mode offers its own tools', async (t) => {
  const beyond = (list, smaller) =>
    list
      .map(({ name }) => name)
      .filter((name) => !smaller.some((tool) => tool.name === name))
      .sort()
  t.same([read.length, remoteWrite.length, tools.length], [40, 76, 83])
  t.same(
    read.filter(({ annotations }) => !annotations.readOnlyHint).map(({ name }) => name),
    ['session_start'],
  )
  t.same(beyond(readRemote, read), ['fetch', 'remote_list', 'tag_pushed'])
  t.same(beyond(remoteWrite, localWrite), ['fetch', 'git_fetch', 'git_pull', 'git_push', 'remote_list', 'tag_pushed'])
})

// One schema that a client cannot read can cost it the whole list.
t.test('every schema keeps to what the strictest clients accept', async (t) => {
  const isPlain = (schema) =>
    typeof schema.type === 'string' &&
    !['anyOf', 'oneOf', 'allOf', '$ref', '$defs', 'format'].some((key) => key in schema) &&
    schema.default !== null &&
    [...Object.values(schema.properties ?? {}), ...(schema.type === 'array' ? [schema.items ?? {}] : [])].every(isPlain)
  const failing = (rule) => tools.filter((tool) => !rule(tool)).map(({ name }) => name)
  t.same(
    failing(({ inputSchema }) => inputSchema.type === 'object' && isPlain(inputSchema)),
    [],
  )
  t.same(
    failing(({ name }) => /^\w{1,30}$/.test(name)),
    [],
  )
  t.same(
    failing(({ annotations }) => Object.values(annotations).filter((hint) => typeof hint === 'boolean').length === 4),
    [],
  )
})
