import { chmodSync, chownSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { CLI } from '../helpers/gateway.js'
import { TestRepository } from '../helpers/repository.js'
import { cli, openStream, rpc, run, sha256, startTeam, TeamConfig, writeFile } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const [api, web, payroll] = [1, 2, 3].map(() => TestRepository.create({ 'a.txt': 'a\n' }))
const gateway = await startTeam(t, {
  mode: 'local-write',
  watch_config: true,
  repositories: { 'acme/api': { path: api.path }, 'acme/web': { path: web.path }, 'acme/pay': { path: payroll.path } },
  principals: {
    agent: {
      repositories: ['acme/*', '!acme/pay'],
      grants: [
        { repositories: ['acme/api'], mode: 'local-write', branches: ['*', '!release/*'] },
        { repositories: ['acme/api'], mode: 'local-write', branches: ['release/next'] },
      ],
    },
    retired: { repositories: ['*'], disabled: true },
    late: { repositories: ['*'], tokens: [{ sha256: sha256('old'), expires: '2020-01-01' }] },
  },
})
const { url, config } = gateway
const command = (...args) => cli([...args, '--config', config.path])
const status = async (token) => (await rpc(url, token)).status

/** Waits on the log, since asking with a token that is not known yet would count as guessing. */
async function reloadedAfter(change) {
  const reloads = () => gateway.stderr.split('configuration reloaded').length
  const before = reloads()
  const result = await change()
  await until(() => reloads() > before)
  return result
}

t.test('patterns, exclusions and grants decide calls as config check says', async (t) => {
  const client = await gateway.as('agent')
  const listed = await client.text('list_repositories', {})
  t.same(listed.match(/(?<="name": ?")acme\/\w+/g), ['acme/api', 'acme/web'])
  t.match(await client.error('git_log', { repo_path: payroll.path }), /outside the allowed/)
  const create = (repo_path, branch_name) => ['git_create_branch', { repo_path, branch_name }]
  t.match(await client.error(...create('acme/web', 'fix')), /outside the allowed/)
  t.match(await client.error(...create('acme/api', 'release/1')), '["*","!release/*"] or ["release/next"]')
  await client.text(...create('acme/api', 'fix'))
  await client.text(...create('acme/api', 'release/next'))
  t.equal(api.git('branch', '--format=%(refname:short)'), 'fix\nmain\nrelease/next')
  t.match(await command('config', 'check', '--principal', 'agent', '--repo', 'acme/api', '--branch', 'release/1'), {
    code: 0,
    stdout: /!release\/\* excludes release\/1.*write locally: not on release\/1/s,
  })
})

t.test('a disabled principal and an expired token are told so', async (t) => {
  t.match(await rpc(url, config.tokens.retired), { status: 401, text: 'retired is disabled' })
  t.match(await rpc(url, 'old'), { status: 401, text: 'expired at 2020-01-01' })
  t.equal(await status(config.tokens.late), 200)
})

t.test('a labelled token works and is revoked with no signal, and the list shows its use', async (t) => {
  const label = 'CI: "nightly", #2'
  const created = await reloadedAfter(() => command('token', 'create', 'agent', '--label', label, '--expires', '90d'))
  const token = created.stdout.trim()
  const id = sha256(token).slice(0, 12)
  const stream = await openStream(t, url, token)
  const rows = JSON.parse((await command('token', 'list', '--json')).stdout)
  const row = rows.find((candidate) => candidate.id === id)
  t.match(row, { principal: 'agent', label, state: 'active' })
  t.equal(Math.round((Date.parse(row.expires) - Date.parse(row.created)) / 3_600_000), 90 * 24)
  t.ok(row.last_used >= row.created)
  t.same(
    rows.filter(({ state }) => state !== 'active').map(({ state, last_used }) => [state, last_used]),
    [
      ['disabled', null],
      ['expired', null],
    ],
  )
  t.match((await command('token', 'list')).stdout, `agent\t${id}\t${label}\t${row.created}\t${row.expires}\t`)

  await reloadedAfter(() => command('token', 'revoke', 'agent', id))
  t.equal(await status(token), 401)
  await until(() => stream.ended)
  t.equal(await status(config.tokens.agent), 200)
})

t.test('a bad expiry or label leaves the file alone', async (t) => {
  const before = readFileSync(config.path, 'utf8')
  for (const [flag, value, stderr] of [
    ['--expires', '90', /such as 12h or 90d/],
    ['--expires', '2020-01-01', /in the past/],
    ['--label', 'two\nlines', /one line/],
  ]) {
    t.match(await command('token', 'create', 'agent', flag, value), { code: 1, stdout: /^$/, stderr })
  }
  t.equal(readFileSync(config.path, 'utf8'), before)
})

const withoutChown = ['--clear-groups', '--bounding-set=-chown', '--inh-caps=-chown']
const skip = (await run('setpriv', [...withoutChown, 'true'])).code !== 0 && 'needs root and setpriv'

t.test('a group that cannot be kept stops a token only if it has rights of its own', { skip }, async (t) => {
  const { path } = new TeamConfig({
    repositories: { api: { path: api.path } },
    principals: { agent: { repositories: ['api'] } },
  })
  const create = () =>
    run('setpriv', [...withoutChown, process.execPath, CLI, 'token', 'create', 'agent', '--config', path])
  chownSync(path, 0, 12_345)
  chmodSync(path, 0o640)
  t.match(await create(), { code: 1, stderr: 'keep its owner 0 and group 12345' })
  chmodSync(path, 0o644)
  const { stdout } = await create()
  t.match(readFileSync(path, 'utf8'), sha256(stdout.trim()))
})

t.test('a swapped link is a change too, and a bad file changes nothing', async (t) => {
  const text = readFileSync(config.path, 'utf8')
  writeFileSync(config.path, `${text}mod: full\n`)
  await until(() => gateway.stderr.includes('old configuration stays in force'))
  t.equal(await status(config.tokens.agent), 200)
  // As Kubernetes updates a mounted ConfigMap.
  const link = join(config.folder, 'link')
  symlinkSync(writeFile('next.yaml', text.replace('disabled: true', 'disabled: false'), config.folder), link)
  await reloadedAfter(() => renameSync(link, config.path))
  t.equal(await status(config.tokens.retired), 200)
})

t.test('config check names oversight, and the approval that a push would wait for', async (t) => {
  const file = join(t.testdir(), 'gateway.json')
  const approval = { branches: ['main'], paths: ['.github/**'] }
  const principals = { lead: { repositories: ['*'], mode: 'remote-write', oversight: 'approve' } }
  writeFileSync(
    file,
    JSON.stringify({ mode: 'remote-write', repositories: { api: { path: api.path, approval } }, principals }),
  )
  const check = async (...flags) => (await cli(['config', 'check', '--config', file, ...flags])).stdout
  t.match(await check(), 'approval for branches main; approval for paths .github/**')
  t.match(
    await check('--principal', 'lead', '--branch', 'main'),
    /oversight approve.*waits: approval for branches main/s,
  )
  t.same((await check('--principal', 'lead', '--branch', 'fix')).match(/waits.*/g), [
    'waits: approval for paths .github/**',
  ])
})
