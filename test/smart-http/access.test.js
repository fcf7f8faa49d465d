import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { upstream, writer } from '../helpers/clones.js'
import { plainGit, Sandbox, startDoor } from '../helpers/door.js'
import { TestRepository } from '../helpers/repository.js'
import { rpc } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const local = TestRepository.create({ 'a.txt': 'a\n' })
const door = await startDoor(t, {
  repositories: { other: { url: upstream().bare.path }, local: { path: local.path } },
  principals: {
    plain: writer('plain'),
    reader: { repositories: ['acme/api'], clone: true },
    split: {
      author: writer('split').author,
      grants: [
        { repositories: ['acme/*'], clone: true },
        { repositories: ['*'], mode: 'remote-write' },
      ],
    },
    hasty: { repositories: ['*'], clone: true, rate_limit: 2 },
  },
})
const { tokens } = door.config
const list = (url, ...flags) => plainGit(...flags, 'ls-remote', url)
const urlOf = async (args) =>
  (await (await door.gateway.as('ann')).json('get_clone_url', { repo_path: 'acme/api', ...args })).url
const box = await door.sandbox()
box.commit('Work')
const push = (url, name) => box.ask('push', url, `HEAD:refs/${name}`)

t.test('plain git needs a token, a grant of its own and a managed repository', async (t) => {
  const bare = `${door.gateway.url}/git/acme/api`
  t.match((await list(bare)).stderr, 'could not read Username')
  t.match((await list(bare.replace('//', '//a:wrong@'))).stderr, 'Authentication failed')
  t.equal((await list(bare, '-c', `http.extraHeader=Authorization: Bearer ${tokens.ann}`)).code, 0)
  t.match((await list(door.url('plain'))).stderr, 'not_granted: Plain git needs clone: true')
  for (const [who, name] of [
    ['reader', 'other'],
    ['ann', 'local'],
    ['ann', 'missing'],
    ['ann', 'acme/api/a'],
  ])
    t.match((await list(door.url(who, name))).stderr, 'is not a managed repository that you may clone', name)
  t.match((await push(door.url('reader'), 'heads/agent/a')).stderr, 'A push needs remote-write')
  t.equal((await push(door.url('split'), 'heads/split')).code, 0, 'grants add up')
  t.match((await push(door.url('split', 'other'), 'heads/split')).stderr, 'that you may push to')
  await list(door.url('hasty'))
  t.match((await list(door.url('hasty'))).stderr, 'rate_limited')
  t.equal(
    door.gateway.audit().filter(({ outcome }) => outcome === 'unauthenticated').length,
    1,
    'being asked for a token is no failure',
  )
})

t.test('get_clone_url is listed only for a caller who may clone', async (t) => {
  const has = async (who) =>
    (await (await door.gateway.as(who)).mcp.listTools()).tools.some(({ name }) => name === 'get_clone_url')
  t.strictSame([await has('reader'), await has('plain')], [true, false])
  const ann = await door.gateway.as('ann')
  t.match(await ann.error('get_clone_url', { repo_path: 'local' }), 'Only a managed repository')
  for (const expires of ['2d', 'soon', '0'])
    t.match(await ann.error('get_clone_url', { repo_path: 'acme/api', expires }), 'at most a day')
  const { expires } = await ann.json('get_clone_url', { repo_path: 'acme/api' })
  t.equal(Math.round((Date.parse(expires) - Date.now()) / 600_000), 6)
})

t.test('a clone URL has no more than its maker, narrowed by its arguments', async (t) => {
  const url = await urlOf({ branches: ['agent/one', 'main'] })
  t.equal((await push(url, 'heads/agent/one')).code, 0)
  t.match((await push(url, 'heads/agent/two')).stderr, 'this clone URL is only for')
  t.match((await push(url, 'tags/v1')).stderr, 'this clone URL is only for')
  t.match((await push(url, 'heads/main')).stderr, 'your grant has branches')
  t.match((await list(url.replace('acme/api', 'other'))).stderr, 'that you may clone')
  t.equal((await rpc(door.gateway.url, new URL(url).password)).status, 401)
  const readOnly = await urlOf({ read_only: true })
  t.equal((await Sandbox.clone(readOnly)).head, door.tip('main'))
  t.match((await push(readOnly, 'heads/agent/three')).stderr, 'may only read')
  const brief = await urlOf({ expires: '1 second' })
  await until(async () => (await list(brief)).stderr.includes('expired'))
})

t.test('its token is stored as a hash, and hidden wherever it turns up', async (t) => {
  const url = await urlOf()
  const { password } = new URL(url)
  const folder = join(door.config.folder, 'data/clone-tokens')
  t.notMatch(
    readdirSync(folder)
      .map((name) => name + readFileSync(join(folder, name), 'utf8'))
      .join(),
    password.slice(4),
  )
  const careless = await Sandbox.clone(url)
  careless.commit('Note', { 'notes.md': `clone ${url}\n` })
  t.match((await careless.ask('push', 'origin', 'HEAD:agent/notes')).stderr, 'notes.md:1: a secret (GATEWAY_TOKEN)')
  t.notMatch(
    await (await door.gateway.as('ann')).error('git_show', { repo_path: 'acme/api', revision: password }),
    password,
  )
  t.notMatch(door.gateway.stderr, password)
})

t.test('it survives a restart, and ends with the grant or the token that made it', async (t) => {
  const made = await urlOf()
  await door.gateway.stop()
  await door.start()
  const url = made.replace(new URL(made).host, new URL(door.gateway.url).host)
  t.equal((await list(url)).code, 0)
  const { ann } = door.content.principals
  for (const [loss, problem] of [
    [{ clone: false }, 'needs clone: true'],
    [{ token_sha256: ['0'.repeat(64)] }, 'revoked'],
  ]) {
    door.content.principals.ann = { ...ann, ...loss }
    door.config.write(door.content)
    await door.gateway.reload()
    t.match((await list(url)).stderr, problem)
  }
})
