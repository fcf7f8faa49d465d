import { chmodSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { basename, join } from 'node:path'
import t from 'tap'
import { connectStdio } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { cli, sha256, writeFile } from '../helpers/team.js'

t.jobs = 2
const folder = tempFolder()
const api = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(folder, 'api') })
let files = 0
const file = (text) => writeFile(`${++files}.yaml`, text, folder)
const REPOSITORIES = 'repositories:\n  api:\n    path: api\n'
const SAMPLE = `# The team's gateway
mode: full # the ceiling
${REPOSITORIES}principals:
  # Reviews pull requests
  review-bot:
    token_sha256: ["${sha256('first')}"] # since March
    repositories: [api]
    branches: ["agent/*", 007]
`

t.test('CRLF, a BOM and comments change nothing, and paths start at the file', async (t) => {
  const summary = async (text) => (await cli(['config', 'check', file(text)])).stdout.split('\n').slice(1, -1)
  const expected = [
    'mode remote-write at most, with authentication',
    `repository api: ${api.path}`,
    'principal review-bot: read in api; branches agent/*, 007',
  ]
  t.same(await summary(SAMPLE), expected)
  t.same(await summary(`\uFEFF${SAMPLE.replaceAll('\n', '\r\n')}`), expected)
  t.same(await summary(SAMPLE.replaceAll('\n', '\r')), expected)
  t.same(await summary(SAMPLE.replace(/#.*/g, '')), expected)
})

t.test('a flag beats its variable, which beats the file', async (t) => {
  const path = file(`mode: read-remote\n${REPOSITORIES}`)
  const mode = async (args, env) => /^mode (\S+)/m.exec((await cli(['config', 'check', ...args], { env })).stdout)[1]
  t.equal(await mode([], { GIT_MCP_CONFIG: path }), 'read-remote')
  t.equal(await mode(['--config', path], { GIT_MCP_MODE: 'local-write' }), 'local-write')
  t.equal(await mode([path, '--mode', 'read'], { GIT_MCP_MODE: 'local-write' }), 'read')
})

t.test('a bad file is refused with its key and line', async (t) => {
  const principal = (lines) => `${REPOSITORIES}principals:\n  bot:\n    ${lines}\n`
  const password = ['hunter', '22'].join('')
  const cases = [
    ['mode: read\r\nrate-limit: 5\r\n', /line 2: unknown key "rate-limit"\. Write it as rate_limit/],
    [principal('branchs: [a]'), /line 6: unknown key "principals\.bot\.branchs"/],
    [principal('branches:'), /line 6: principals\.bot\.branches: it has no value/],
    [principal('branches: ["!main"]'), /line 6: principals\.bot\.branches: exclusions alone allow nothing/],
    [principal('branches: [refs/heads/main]'), /line 6: principals\.bot\.branches: expected one pattern/],
    [principal('repositories: [*]'), /line 6: .*in quotes/],
    [principal('repositories:\n      - api\n      - web'), /line 8: .*expected one of \*, api/],
    [principal(`token_sha256: [${password}]`), /line 6: .*64 hex digits/],
    [
      `${principal(`token_sha256: ${sha256('x')}`)}  twin: { token_sha256: ${sha256('x')} }`,
      /line 7: .*bot has the same/,
    ],
    ['principals:\n  local: {}', /line 2: .*is taken/],
    ['principals:\n  "team:ana": {}', /line 2: .*a name starts with/],
    ['', /has no settings/],
    ['port: 1\nport: 2', /line 2: Map keys must be unique/],
    ['\nport: many', /Invalid port \(.*line 2\) "many"/],
    [`redis_url: "http://:${password}@localhost"`, /Invalid redis_url \(.*line 1\): expected a URL/],
    [`repositories:\n  web: { url: "https://me:${password}@example.com/web.git" }`, /line 2: .*holds credentials/],
    ['repositories:\n  web: { url: "ext::sh -c true" }', /line 2: .*expected an https/],
    ['repositories:\n  ../web: { url: /srv/web.git }', /line 2: .*a name starts with/],
    ['repositories:\n  web: { path: . }', /line 2: .*not the top of a git repository/],
    [`${REPOSITORIES}  again: { path: ./api/ }`, /line 4: .*cannot be told from api/],
    [
      'oidc: { issuer: "http://id.example.com", audience: "https://a.example.com", groups: {} }',
      /issuer: expected an https/,
    ],
    [`host: 0.0.0.0\n${REPOSITORIES}`, /needs authentication/],
  ]
  for (const [text, expected] of cases) {
    const { code, stderr } = await cli(['config', 'check', file(text)])
    t.match({ code, stderr, leaks: stderr.includes(password) }, { code: 1, stderr: expected, leaks: false })
  }
})

t.test('token create, list and revoke keep comments, line ends, mode and links', async (t) => {
  const real = file(SAMPLE.replaceAll('\n', '\r\n'))
  chmodSync(real, 0o640)
  const path = join(folder, 'link.yaml')
  symlinkSync(real, path)
  const token = (...args) => cli(['token', ...args, '--config', path])
  const { stdout } = await token('create', 'review-bot')
  t.match(stdout, /^\S{40,}\n$/, 'the token is alone on stdout')
  const hash = sha256(stdout.trim())
  const [created] = /(?<=created: )[\dT:-]+Z/.exec(readFileSync(real, 'utf8'))
  const expected = `${SAMPLE}    tokens:\n      - {sha256: ${hash}, created: ${created}}\n`
  t.equal(readFileSync(real, 'utf8'), expected.replaceAll('\n', '\r\n'))
  t.equal(statSync(real).mode & 0o777, 0o640)
  t.ok(lstatSync(path).isSymbolicLink())

  const [first, second] = [sha256('first').slice(0, 12), hash.slice(0, 12)]
  t.equal((await token('list')).stdout, `review-bot\t${first}\nreview-bot\t${second}\n`)
  t.match(await token('revoke', 'review-bot', 'abc'), { code: 1, stderr: /has no token abc/ })
  t.match(await token('revoke', 'nobody'), { code: 1, stderr: /no principal "nobody"/ })
  t.notOk(existsSync(`${real}.lock`))
  await token('revoke', 'review-bot', first)
  t.equal((await token('list')).stdout, `review-bot\t${second}\n`)
  await token('revoke', 'review-bot')
  t.equal((await token('list')).stdout, 'review-bot\t(no token)\n')
  t.match((await cli(['config', 'check', path])).stdout, /with authentication/, 'the last token gone leaves it closed')
})

t.test('token create adds what the file lacks', async (t) => {
  for (const text of ['# Note\n', 'principals: # Note\n', 'principals:\n  bot: # Note\n  other: {}\nport: 1\n']) {
    const path = file(text)
    const { stdout } = await cli(['token', 'create', 'bot', '--config', path])
    t.match((await cli(['token', 'list', '--config', path])).stdout, `bot\t${sha256(stdout.trim()).slice(0, 12)}\n`)
    await cli(['token', 'revoke', 'bot', '--config', path])
    t.match((await cli(['token', 'list', '--config', path])).stdout, 'bot\t(no token)')
    t.match(readFileSync(path, 'utf8'), '# Note')
  }
})

t.test('token create leaves the file alone when it is locked or shares the principal', async (t) => {
  const shared = 'principals:\n  one: &both { mode: read }\n  two: *both\n'
  const path = file(shared)
  for (const name of ['one', 'two']) {
    t.match(await cli(['token', 'create', name, '--config', path]), { code: 1, stdout: /^$/, stderr: /anchor/ })
  }
  const lock = writeFile(`${basename(path)}.lock`, '', folder)
  t.match(await cli(['token', 'create', 'three', '--config', path]), { code: 1, stderr: /Retry/ })
  t.ok(existsSync(lock))
  t.equal(readFileSync(path, 'utf8'), shared)
})

t.test('under --stdio the names work and the principals do not apply', async (t) => {
  const client = await connectStdio(t, ['--config', file(SAMPLE)])
  t.match(await client.text('git_status', { repo_path: 'api' }), 'On branch main')
})
