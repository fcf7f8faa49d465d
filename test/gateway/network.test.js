import { spawnSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGitHttpServer } from '../helpers/git-http-server.js'
import { configure, startWithRoot } from '../helpers/hazards.js'
import { hold, holdableGit } from '../helpers/held-git.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { silentPort, slowProxy } from '../helpers/slow-network.js'
import { startTeam } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const STALLED = /stalled: nothing moved .* for 2 s.*--stall-timeout/
const noSsh = spawnSync('ssh', ['-V']).error && 'needs ssh'
const env = holdableGit()
const [patient, hasty] = await Promise.all([
  startWithRoot(t, ['--stall-timeout', '200'], { env }),
  startWithRoot(t, ['--stall-timeout', '2']),
])
const pointedAt = ({ create }, url) => configure(create(), { 'remote.origin.url': url })
const twelve = (make) => Array.from({ length: 12 }, make)
const auditOf = ({ gateway }, repo) =>
  gateway.audit().filter((record) => JSON.stringify(record).includes(`${repo.path}"`))

async function served(t, files = { 'a.txt': 'a\n' }) {
  const root = tempFolder()
  const bare = TestRepository.create(files).clone({ path: join(root, 'repo.git'), flags: ['--bare'] })
  return { bare, ...(await startGitHttpServer(t, root)) }
}

/** Calls reach a worker in the order they came, so by its answer the earlier ones have been there too. */
async function afterEarlierCalls(client, repo) {
  for (let round = 0; round < 3; round++)
    await client.call('tag_pushed', { working_dir: repo.path, tag: 'v', remote: 'none' })
}

t.test('fetches that hang in twelve repositories leave reads and writes their places', async (t) => {
  const port = await silentPort(t)
  const fetches = twelve(() => pointedAt(patient, `http://${port.address}/x`)).map((repo) =>
    patient.error(repo, 'git_fetch'),
  )
  await until(() => port.sockets.length === 12)
  const other = patient.create()
  t.match(await patient.text(other, 'git_status'), 'working tree clean')
  t.match(await patient.text(other, 'git_create_branch', { branch_name: 'work' }), 'work')
  t.equal(port.sockets.filter((socket) => !socket.destroyed).length, 12, 'while all of them still wait')
  port.hangUp()
  await Promise.all(fetches)
})

t.test('so do reads that ask a remote', async (t) => {
  const port = await silentPort(t)
  const repo = pointedAt(patient, `http://${port.address}/x`)
  const asked = twelve(() => patient.client.error('tag_pushed', { working_dir: repo.path, tag: 'v1' }))
  await until(() => port.sockets.length === 12)
  t.match(await patient.text(repo, 'git_status'), 'working tree clean')
  port.hangUp()
  await Promise.all(asked)
})

t.test('a transfer that stalls is ended', async (t) => {
  t.jobs = 8
  for (const scheme of ['http', 'https', 'ssh']) {
    t.test(`fetch, push, ls-remote and clone over ${scheme}`, { skip: scheme === 'ssh' && noSsh }, async (t) => {
      const url = `${scheme}://${(await silentPort(t)).address}/x`
      const [team, ...errors] = await Promise.all([
        startTeam(t, { stall_timeout: 2, repositories: { web: { url } } }),
        hasty.error(pointedAt(hasty, url), 'git_fetch'),
        hasty.error(pointedAt(hasty, url), 'git_push'),
        hasty.client.error('tag_pushed', { working_dir: pointedAt(hasty, url).path, tag: 'v1' }),
      ])
      for (const error of errors) t.match(error, STALLED)
      t.match(await until(() => /git clone .*/.exec(team.stderr)?.[0]), STALLED)
    })
  }
  t.test('in the middle of its pack', async (t) => {
    const { url } = await served(t, { big: randomBytes(500_000) })
    const proxy = await slowProxy(t, url, { bytes: 50_000, limit: 200_000 })
    t.match(await hasty.error(pointedAt(hasty, `http://${proxy.address}/repo.git`), 'git_fetch'), STALLED)
  })
})

for (const places of [1, 12]) {
  t.test(`twelve fetches in ${places} of the repositories end as stalled`, async (t) => {
    const port = await silentPort(t)
    const repos = Array.from({ length: places }, () => pointedAt(hasty, `http://${port.address}/x`))
    const other = hasty.create()
    const fetches = twelve((_, index) => hasty.error(repos[index % places], 'git_fetch'))
    t.match(await hasty.text(other, 'git_status'), 'working tree clean')
    for (const error of await Promise.all(fetches)) t.match(error, STALLED)
    t.equal(port.sockets.length, places, 'with one connection for each repository')
    const records = () => repos.flatMap((repo) => auditOf(hasty, repo))
    await until(() => records().length === 12)
    t.same(new Set(records().map(({ outcome }) => outcome)), new Set(['stalled']))
  })
}

t.test('a slow transfer that still moves goes on, and its report has no meters', async (t) => {
  // At most 200 KB a second, so the fetch and the clone take twice the stall timeout or more.
  const { bare, url } = await served(t, { big: randomBytes(800_000) })
  const slowUrl = `http://${(await slowProxy(t, url, { bytes: 4000 })).address}/repo.git`
  const [fetching, pushing] = [pointedAt(hasty, slowUrl), pointedAt(hasty, slowUrl)]
  pushing.git('checkout', '--quiet', '-b', 'topic')
  pushing.commit('Large', { large: randomBytes(100_000) })
  const team = await startTeam(t, { stall_timeout: 2, repositories: { web: { url: slowUrl } } })
  const [fetched, pushed] = await Promise.all([hasty.text(fetching, 'git_fetch'), hasty.text(pushing, 'git_push')])
  t.match(fetched, /^Fetched from 'origin': From \S+(\n\* \[new branch\] .*)+$/)
  t.match(pushed, /^To \S+\n\* \[new branch\] +topic -> topic\nPushed 2 commits to origin\/topic\.$/)
  t.equal(bare.git('rev-parse', 'topic'), pushing.head)
  await until(() => existsSync(join(team.config.folder, 'data/repositories/web/big')))
  t.notMatch(team.stderr, 'stalled')
})

t.test("a fetch's report names every ref", async (t) => {
  const origin = patient.create()
  const { head } = origin
  const input = Array.from({ length: 500 }, (_, n) => `create refs/heads/${'long-'.repeat(5)}${n} ${head}\n`).join('')
  origin.git('update-ref', '--stdin', { input })
  const report = await patient.text(pointedAt(patient, origin.path), 'git_fetch')
  t.equal(report.match(/\[new branch\]/g).length, 501)
})

t.test('a shared fetch goes on while anyone waits for it, and a different one is not shared', async (t) => {
  const { bare, url } = await served(t)
  const repo = pointedAt(patient, `${url}/repo.git`)
  const held = hold(t, repo, 'fetch')
  const { client } = patient
  const fetch = (args, options) => client.call('fetch', { working_dir: repo.path, ...args }, options)
  const first = new AbortController()
  const cancelled = t.rejects(fetch({}, { signal: first.signal }))
  await held.started()
  const [same, pruning] = [fetch({ remote: 'origin', prune: false }), fetch({ prune: true })]
  await afterEarlierCalls(client, repo)
  first.abort()
  await cancelled
  await until(() => auditOf(patient, repo).some(({ outcome }) => outcome === 'cancelled'))
  held.release()
  t.match((await same).text, '[new branch]')
  t.equal((await pruning).text, 'fetch completed (no output)')
  t.equal(held.count(), 1, 'the first git was not replaced')
  t.equal(repo.git('rev-parse', 'origin/main'), bare.head)
})

t.test('the last caller to cancel ends the transfer', async (t) => {
  const port = await silentPort(t)
  const repo = pointedAt(patient, `http://${port.address}/x`)
  const all = new AbortController()
  const calls = [1, 2].map(() =>
    t.rejects(patient.client.call('git_fetch', { repo_path: repo.path }, { signal: all.signal })),
  )
  await until(() => port.sockets.length === 1)
  all.abort()
  await Promise.all(calls)
  t.ok(await until(() => port.sockets.every((socket) => socket.destroyed)))
})

t.test('a caller who may not reach the remote cannot join its transfer', async (t) => {
  const origin = TestRepository.create({ 'a.txt': 'a\n' })
  const repo = configure(TestRepository.create({ 'b.txt': 'b\n' }), { 'remote.origin.url': origin.path })
  const mode = 'remote-write'
  const repositories = { origin: { path: origin.path }, web: { path: repo.path } }
  const principals = { wide: { mode, repositories: ['*'] }, narrow: { mode, repositories: ['web'] } }
  const team = await startTeam(t, { mode, repositories, principals }, { env })
  const held = hold(t, repo, 'fetch')
  const fetched = (await team.as('wide')).text('git_fetch', { repo_path: 'web' })
  await held.started()
  t.match(await (await team.as('narrow')).error('git_fetch', { repo_path: 'web' }), 'outside the allowed')
  held.release()
  t.match(await fetched, '[new branch]')
})
