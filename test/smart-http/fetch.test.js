import { createHmac } from 'node:crypto'
import { readdirSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { upstream } from '../helpers/clones.js'
import { plainGit, Sandbox, startDoor } from '../helpers/door.js'
import { pkt } from '../helpers/pkt.js'
import { TestRepository } from '../helpers/repository.js'
import { writeFile } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { startGitHost } from '../team/git-host.js'

const remote = upstream({ 'a.txt': 'one\n', 'old.txt': 'only far back\n' })
const { bare, person, publish } = remote
const first = person.head
person.git('tag', '--annotate', '--message=First', 'v1')
for (let number = 0; number < 40; number++)
  person.git(
    'branch',
    `topic-${number}`,
    person.commit(`Change ${number}`, { 'a.txt': `${number}\n`, 'old.txt': `${number}\n` }),
  )
person.git('push', '--quiet', '--tags', 'origin', 'refs/heads/*')
bare.git('update-ref', 'refs/pull/1/head', first)
const wide = TestRepository.create({ 'w.txt': 'w\n' }, { init: ['--object-format=sha256'] }).clone({
  flags: ['--bare'],
})
const empty = TestRepository.create(undefined, { init: ['--bare'] })
const SECRET = 'hook secret'
const door = await startDoor(t, {
  remote,
  webhook_secret_file: writeFile('hook', `${SECRET}\n`),
  repositories: { wide: { url: wide.path }, empty: { url: empty.path } },
})
const { clone } = door
const inVersion = (version) => ['-c', `protocol.version=${version}`]
const listing = async (url, version = 2) =>
  (await plainGit(...inVersion(version), 'ls-remote', '--symref', url, 'HEAD', 'refs/heads/*', 'refs/tags/*')).stdout
const fetchBody = (...lines) => `${pkt('command=fetch')}0001${[...lines, 'done'].map(pkt).join('')}0000`
const v2 = { headers: { 'git-protocol': 'version=2' } }

clone.git('checkout', '--quiet', '-b', 'unpushed')
clone.git('config', 'user.name', 'Agent')
clone.git('config', 'user.email', 'agent@example.com')
const below = clone.commit('Private', { 'private.txt': 'not for sandboxes\n' })
const unpushed = clone.commit('On top')
clone.git('tag', 'local-tag')

for (const version of [0, 2]) {
  t.test(`v${version}: a client sees the host's refs, and clones in full, shallow or partially`, async (t) => {
    t.equal(await listing(door.url(), version), await listing(bare.path))
    t.notMatch((await plainGit('ls-remote', door.url())).stdout, /pull|unpushed|local-tag/)
    const full = await door.sandbox('ann', inVersion(version))
    t.strictSame([full.head, full.git('tag'), full.tryGit('fsck').status], [bare.head, 'v1', 0])
    const shallow = await door.sandbox('ann', [...inVersion(version), '--depth=1'])
    await shallow.must('fetch', '--deepen=2')
    t.equal(shallow.git('rev-list', '--count', 'HEAD'), '3')
    await shallow.must('fetch', '--unshallow')
    t.equal(shallow.git('rev-list', '--count', 'HEAD'), bare.git('rev-list', '--count', 'HEAD'))
    const partial = await door.sandbox('ann', [...inVersion(version), '--filter=blob:none'])
    t.equal((await partial.must('show', `${first}:old.txt`)).stdout, 'only far back\n')
    const newest = publish({ [`v${version}.txt`]: 'new\n' })
    await full.must('pull')
    t.equal(full.head, newest, "the refs are the host's of this moment")
  })
}

t.test('unpushed work is not served by its id either', async (t) => {
  for (const name of [unpushed, `${unpushed}^{tree}`, `${unpushed}:private.txt`]) {
    const id = clone.git('rev-parse', name)
    for (const answer of [
      await door.post('git-upload-pack', fetchBody(`want ${id}`), v2),
      await door.post('git-upload-pack', `${pkt(`want ${id} ofs-delta\n`)}0000${pkt('done\n')}`),
    ])
      t.match(answer, /^\w{4}ERR not_found/, name)
  }
  const answer = await door.post(
    'git-upload-pack',
    fetchBody(`want ${bare.head}`, `shallow ${unpushed}`, 'deepen 2147483647', 'no-progress'),
    v2,
  )
  const objects = Buffer.from(answer.slice(answer.indexOf('PACK')), 'latin1').readUInt32BE(8)
  t.equal(
    objects,
    bare.git('rev-list', '--objects', 'HEAD').split('\n').length,
    `nor is ${below}, as the parent of a shallow commit`,
  )
  for (const request of [
    `${pkt('command=object-info')}0001${pkt('size')}${pkt(`oid ${unpushed}`)}0000`,
    fetchBody(`want ${unpushed.toUpperCase()}`),
  ])
    t.match(await door.post('git-upload-pack', request, v2), /^\w{4}ERR malformed_request/)
})

t.test('nor is a commit that a force-push has purged, though its pack was cached', async (t) => {
  const purged = publish({ 'oops.txt': 'oops\n' })
  const ask = () => door.post('git-upload-pack', fetchBody(`want ${purged}`), v2)
  for (const _ of [1, 2]) t.match(await ask(), 'PACK')
  person.git('reset', '--quiet', '--hard', 'HEAD~1')
  publish()
  await listing(door.url())
  t.match(await ask(), 'ERR not_found')
})

t.test('equal requests share one pack, also after another branch has moved', async (t) => {
  publish({ 'shared.txt': 'x\n' })
  const made = () => door.series('pack_cache_total{result="miss"}'.replace(/[{}]/g, '\\$&'))
  const before = await made()
  const cloneOne = () => door.sandbox('bob', ['--depth=1'])
  await Promise.all([cloneOne(), cloneOne(), cloneOne()])
  const atFirst = (await made()) - before
  t.ok(atFirst <= 2, `${atFirst} packs were made`)
  bare.git('branch', 'elsewhere', first)
  t.equal((await cloneOne()).head, bare.head)
  t.equal((await made()) - before, atFirst)
  rmSync(join(door.config.folder, 'cache'), { recursive: true })
  t.equal((await cloneOne()).head, bare.head, 'the cache folder is disposable')
})

t.test('a repository with SHA-256 ids, and an empty one, are cloned and pushed to', async (t) => {
  for (const [name, host] of [
    ['wide', wide],
    ['empty', empty],
  ]) {
    await until(async () => (await plainGit('ls-remote', door.url('ann', name))).code === 0)
    const box = await Sandbox.clone(door.url('ann', name))
    box.commit('Work', { 'b.txt': 'b\n' })
    await box.must('push', 'origin', 'HEAD:refs/heads/agent/work')
    t.equal(host.git('rev-parse', 'agent/work'), box.head, name)
  }
})

t.test('when the host is down, the last known state is served with a warning, and no push is taken', async (t) => {
  const [box, known] = [await door.sandbox(), await listing(door.url())]
  renameSync(bare.path, `${bare.path}-away`)
  t.teardown(() => renameSync(`${bare.path}-away`, bare.path))
  t.equal(await listing(door.url()), known)
  for (const version of [0, 2])
    t.match((await door.sandbox('ann', inVersion(version))).cloning.stderr, 'warning: The host cannot be reached')
  t.match(
    (await box.ask('push', 'origin', 'HEAD:agent/x')).stderr,
    /nothing can be pushed now.*the remote folder does not exist/s,
  )
})

t.test("a signed push event starts that clone's fetch", async (t) => {
  const project = bare.path.split('/').slice(-2).join('/')
  const send = (body, headers) =>
    fetch(`${door.gateway.url}/webhook`, {
      method: 'POST',
      body,
      headers: { 'content-type': 'application/json', ...headers },
    })
  const sign = (body, key = SECRET) => createHmac('sha256', key).update(body).digest('hex')
  const json = JSON.stringify({ repository: { full_name: project } })
  const form = new URLSearchParams({ payload: json }).toString()
  const hosts = {
    GitHub: [
      form,
      { 'x-hub-signature-256': `sha256=${sign(form)}`, 'content-type': 'application/x-www-form-urlencoded' },
    ],
    Gitea: [json, { 'x-gitea-signature': sign(json) }],
    GitLab: [JSON.stringify({ project: { path_with_namespace: project } }), { 'x-gitlab-token': SECRET }],
  }
  for (const [host, event] of Object.entries(hosts)) {
    const newest = publish({ [host]: 'x\n' })
    t.strictSame(await (await send(...event)).json(), { fetching: ['acme/api'] }, host)
    await until(() => clone.git('rev-parse', 'origin/main') === newest)
  }
  for (const headers of [{}, { 'x-gitea-signature': sign(json, 'other') }, { 'x-gitlab-token': '' }])
    t.equal((await send(json, headers)).status, 401)
})

t.test('requests that come together share a look at the host, and a served clone gets a bitmap', async (t) => {
  const host = await startGitHost(t, person)
  const other = await startDoor(t, {
    remote: { bare: host.bare },
    repository: { url: host.url, credentials: { token_file: host.tokenFile } },
    snapshot_expiry: '10s',
  })
  await other.sandbox()
  const looks = () =>
    host.requests.filter(({ url, headers }) => url.includes('/info/refs') && headers.authorization).length
  const [before, release] = [looks(), host.hold()]
  const answers = Array.from({ length: 10 }, () => other.post('git-upload-pack', `${pkt('command=ls-refs')}0000`, v2))
  // The gateway takes requests in order, so those ten are waiting by now.
  await other.gateway.metrics('prometheus')
  release()
  for (const answer of await Promise.all(answers)) t.match(answer, 'refs/heads/main')
  t.ok(looks() - before <= 3, `${looks() - before} looks`)
  t.equal(
    (
      await fetch(`${other.gateway.url}/webhook`, {
        method: 'POST',
        headers: { authorization: `Bearer ${other.config.tokens.ann}` },
      })
    ).status,
    404,
  )
  await until(() => readdirSync(join(other.clone.path, '.git/objects/pack')).some((name) => name.endsWith('.bitmap')))
  t.equal((await other.sandbox()).head, host.bare.head)
})
