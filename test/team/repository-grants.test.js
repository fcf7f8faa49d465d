import { readdirSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { rpc, startTeam } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { argumentsFor, repositoryArgument } from './arguments.js'

const MARK = 'only-in-the-vault'
const root = tempFolder()
const api = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(root, 'api') })
const hidden = (path) => {
  const repo = TestRepository.create(undefined, { path })
  repo.commit(MARK, { 'a.txt': `${MARK}\n`, [MARK]: '' })
  repo.git('branch', `${MARK}-branch`)
  return repo.write({ 'a.txt': `${MARK} changed\n` })
}
// One beside the granted repository, where the gateway also starts, and one inside its working tree.
const vault = hidden(join(root, 'vault'))
const inner = hidden(join(api.path, 'inner'))
symlinkSync(vault.path, join(api.path, 'link'))
api.git('remote', 'add', 'origin', '../link-to-remote')
symlinkSync(vault.path, join(root, 'link-to-remote'))

const gateway = await startTeam(
  t,
  {
    mode: 'remote-write',
    rate_limit: 0,
    workers: 2,
    allow_dir: root,
    repositories: { api: { path: api.path }, vault: { path: vault.path }, nested: { path: inner.path } },
    principals: {
      agent: { mode: 'remote-write', repositories: ['api'] },
      keeper: { mode: 'remote-write', repositories: ['vault'] },
      reader: { repositories: ['api'], toolsets: ['core'] },
    },
  },
  { cwd: vault.path },
)
const { tokens } = gateway.config
const ask = (method, params, token = tokens.agent) => rpc(gateway.url, token, method, params)
const list = async (kind, token) => (await ask(`${kind}/list`, {}, token)).body.result[kind]
const tools = await list('tools')
const startSession = async (repo_root, token) =>
  /[\da-f-]{36}/.exec((await ask('tools/call', { name: 'session_start', arguments: { repo_root } }, token)).text)[0]
const session_id = await startSession('api')
const keepersSession = await startSession('vault', tokens.keeper)

const contents = () =>
  [vault, inner].flatMap(({ path }) =>
    readdirSync(path, { recursive: true }).map((name) => `${name} ${statSync(join(path, name)).mtimeMs}`),
  )
const before = contents()
const heads = [vault.head, inner.head]
const leaks = (text) => [MARK, ...heads].some((secret) => text.includes(secret))

t.test('the walk would notice a leak', async (t) => {
  t.ok(tools.length > 70)
  t.ok(leaks((await ask('tools/call', { name: 'git_log', arguments: { repo_path: 'vault' } }, tokens.keeper)).text))
})

t.test('every tool, resource and prompt refuses an ungranted repository, however it is named', async (t) => {
  const [resources, prompts] = [await list('resources'), await list('prompts')]
  t.ok(resources.length > 0 && prompts.length > 0)
  const names = ['vault', 'nested', vault.path, `${vault.path}/.git`, 'api/../vault', 'api/link', 'api/inner', '.']
  const requests = names.flatMap((repo_path) => [
    ...tools
      .filter(repositoryArgument)
      .map((tool) => ['tools/call', { name: tool.name, arguments: argumentsFor(tool, repo_path, { session_id }) }]),
    ...resources.map(({ uri }) => ['resources/read', { uri: `${uri}?${new URLSearchParams({ repo_path })}` }]),
    ...prompts.map(({ name }) => ['prompts/get', { name, arguments: { repo_path } }]),
  ])
  const records = () => gateway.audit().filter(({ principal, tool }) => principal === 'agent' && tool)
  const seen = records().length
  const telling = []
  for (const request of requests) {
    const { text } = await ask(...request)
    if (leaks(text) || /vault|nested/.test(text)) telling.push([request, text])
  }
  t.same(telling, [], 'no answer so much as names it')
  await until(() => records().length === seen + requests.length)
  t.same(
    records()
      .slice(seen)
      .filter(({ outcome }) => outcome !== 'path_not_allowed'),
    [],
  )
})

t.test('no other argument leads there from the granted repository', async (t) => {
  const ways = ['../vault/a.txt', vault.path, 'link/a.txt', 'inner/a.txt', 'inner']
  const calls = tools.flatMap((tool) => {
    const texts = Object.entries(tool.inputSchema.properties)
      .filter(([name, field]) => /string|array/.test(field.type) && !field.enum && !/cursor|_id$/.test(name))
      .map(([name]) => name)
    const usual = { session_id, since: '1 day ago', time_range: 'today', path: 'a.txt', query: 'vault' }
    const { path: _, ...withoutPath } = usual
    const base = tool.inputSchema.required?.includes('path') ? usual : withoutPath
    const variants = texts.flatMap((name) => ways.map((way) => ({ ...base, [name]: way })))
    return [base, { ...base, session_id: keepersSession }, ...variants].map((values) => ({
      name: tool.name,
      arguments: argumentsFor(tool, 'api', values),
    }))
  })
  const distinct = [...new Map(calls.map((call) => [JSON.stringify(call), call])).values()].values()
  const telling = []
  const walk = async () => {
    for (const call of distinct) {
      const { text } = await ask('tools/call', call)
      if (leaks(text)) telling.push([call, text])
    }
  }
  await Promise.all([walk(), walk()])
  t.same(telling, [])
  t.same(contents(), before, 'nothing there was written')
  t.same(
    gateway.audit().filter(({ outcome }) => outcome === 'internal'),
    [],
  )
})

t.test('lists hold only what was granted', async (t) => {
  const { text } = await ask('tools/call', { name: 'list_repositories' })
  t.match(text, 'api')
  t.notMatch(text, /vault|nested/)
  const offered = await list('tools', tokens.reader)
  t.equal(offered.length, 7)
  const add = await ask('tools/call', { name: 'git_add', arguments: { repo_path: 'api', files: ['a'] } }, tokens.reader)
  t.match(add.body.error, { code: -32602, message: 'needs a grant of local-write' })
  t.match((await ask('tools/call', { name: 'task:fetch', arguments: { repo_path: 'api' } })).body.error, {
    code: -32602,
  })
})
