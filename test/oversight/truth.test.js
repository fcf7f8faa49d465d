import { chmodSync, existsSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { addWorktree, commitFile, startManaged, upstream, web } from '../helpers/clones.js'
import { cli } from '../helpers/team.js'
import { textOf, Visitor } from '../helpers/visitor.js'
import { until } from '../helpers/wait.js'

const { bare, person, publish } = upstream({ 'a.txt': 'one\n', 'b.txt': 'one\n', 'run.sh': 'true\n' })
const settings = { console: true, principals: { admin: { repositories: ['*'], oversight: 'admin' } } }
const { gateway, clone, ann, bob, whole } = await startManaged(t, { url: bare.path, fetch_every: '0.5s' }, settings)
const admin = await Visitor.signedIn(gateway, 'admin')
const command = (...args) => cli([...args, '--config', gateway.config.path])
const write = async (tool, args) => (await ann.call(tool, args))._meta.operation_id
const pageOf = (id) => `/activity/${id}?repository=web`
const undo = (id) => admin.confirm(`/activity/${id}/undo?repository=web`)
const removal = (name) => `/worktree/remove?repository=web&name=${name}`
const idIn = (report) => /\/activity\/([\w-]+)/.exec(report.text)[1]

t.test('a day counts whole, and the page shows its window', async (t) => {
  const id = await write('git_create_branch', { ...web, branch_name: 'early' })
  const day = id.replace(/^(\d{4})(\d\d)(\d\d).*/, '$1-$2-$3')
  const page = await admin.read(`/activity?since=${day}+UTC&until=${day}+UTC`)
  t.match(page, /From [\d-]+ [\d:]+ to [\d-]+ \d\d:[25]9:59, in the time zone .*created early/)
  t.match(await admin.read('/activity?since=yesterday&until=today'), 'created early')
  t.match(await admin.get('/activity?since=today&until=2020-01-01'), { status: 400, text: 'is reversed' })
  t.match(await admin.get('/activity?since=tomorrow'), { status: 400, text: 'is reversed' })
  t.match(await command('activity', '--since', `${day} UTC`, '--until', `${day} UTC`), {
    stdout: 'created early',
    stderr: 'in the time zone',
  })
})

t.test('a write keeps its diff', async (t) => {
  const where = await addWorktree(ann, 'diffs')
  const overwritten = await write('write_file', { ...where, path: 'a.txt', content: 'by the agent\n' })
  clone.write({ '.worktrees/diffs/a.txt': 'by a person\n' })
  const second = await write('write_file', { ...where, path: 'a.txt', content: 'again\n' })
  chmodSync(join(where.repo_path, 'run.sh'), 0o755)
  const staged = await write('git_add', { ...where, files: ['run.sh'] })
  const mode = await write('change_files', {
    ...where,
    changes: [{ action: 'write', path: 'b.txt', content: 'one\n', executable: true }],
  })
  await admin.confirm(removal('diffs'))
  t.match(await admin.read(pageOf(overwritten)), /− one 1 \+ by the agent/)
  t.match(await admin.read(pageOf(second)), /− by a person 1 \+ again.*/)
  t.match(await admin.read(pageOf(staged)), 'run.sh made executable')
  t.match(await admin.read(pageOf(mode)), 'b.txt made executable')
  t.match(await admin.read(pageOf(second)), /in its way: remove: removed worktree diffs by admin/)
})

t.test('a confirmation says what will happen to a worktree', async (t) => {
  clone.git('worktree', 'add', '--quiet', '--detach', '.worktrees/plain')
  const identity = ['-c', 'user.name=Person', '-c', 'user.email=person@example.com']
  clone.git(...identity, '-C', '.worktrees/plain', 'commit', '--quiet', '--allow-empty', '--message', 'Mine')
  const head = clone.git('-C', '.worktrees/plain', 'rev-parse', 'HEAD')
  const fate = /on no branch, so only an undo before .* can bring back its 1 unpushed commit/
  t.match(await admin.read(removal('plain')), fate)
  const removed = await admin.confirm(removal('plain'))
  t.match(textOf(removed.text), fate)
  t.notOk(existsSync(join(clone.path, '.worktrees/plain')))
  await undo(idIn(removed))
  t.equal(clone.git('-C', '.worktrees/plain', 'rev-parse', 'HEAD'), head)
  clone.git('worktree', 'lock', '.worktrees/plain')
  t.match(await admin.get(removal('plain')), { status: 409, text: 'is locked' })

  const where = await addWorktree(ann, 'freed')
  await admin.confirm('/worktree/release?repository=web&name=freed')
  const id = idIn(await admin.confirm(removal('freed')))
  const question = await admin.read(`/activity/${id}/undo?repository=web`)
  t.match(question, 'Leave worktree freed released')
  t.notMatch(question, 'back to ann')
  await undo(id)
  await bob.text('write_file', { ...where, path: 'c.txt', content: 'c\n' })
})

t.test('two clicks are one, and a reload shows the outcome again', async (t) => {
  await addWorktree(ann, 'twice')
  const fields = await admin.form(removal('twice'), '/worktree/remove')
  const click = () => admin.follow(admin.post('/worktree/remove', fields))
  const reports = [...(await Promise.all([click(), click()])), await click()]
  for (const report of reports) t.match(report, { status: 200, text: 'Removed twice. The branch twice stays' })
  const records = gateway
    .audit()
    .filter(({ tool, arguments: args }) => tool === 'oversight:remove' && args.name === 'twice')
  t.strictSame(
    records.map(({ outcome }) => outcome),
    ['ok'],
  )
})

t.test('undo names who undid a write, what blocks it, and what the remote keeps', async (t) => {
  const where = await addWorktree(ann, 'pushed')
  const first = await write('write_file', { ...where, path: 'a.txt', content: 'first\n' })
  await write('write_file', { ...where, path: 'other.txt', content: 'beside\n' })
  const second = await write('write_file', { ...where, path: 'a.txt', content: 'second\n' })
  t.strictSame((await admin.get(pageOf(first))).text.match(/(?<=<li><a href="\/console\/activity\/)[\w-]+/g), [second])
  t.match(await command('undo', first, '--yes'), { code: 1, stderr: `In its way: ${second}` })
  const undone = idIn(await undo(second))
  t.match(await admin.read('/activity?principal=ann'), 'a.txt undone by admin')
  t.match(await admin.read(pageOf(second)), 'admin undid it')
  await undo(undone)
  t.notMatch(await admin.read('/activity?principal=ann'), 'undone by')

  const commit = await write('git_commit', { ...where, message: 'Work', paths: ['a.txt'] })
  const question = `/activity/${commit}/undo?repository=web`
  t.notMatch(await admin.read(question), 'remote')
  await ann.text('git_push', where)
  t.match(await admin.read(question), `the remote, which keeps ${bare.git('rev-parse', 'pushed').slice(0, 8)}`)
})

t.test("an undo does not blame a rebase for the remote's commits, however new they are", async (t) => {
  const where = await addWorktree(ann, 'catching-up')
  await write('write_file', { ...where, path: 'own.txt', content: 'x\n' })
  await write('git_commit', { ...where, message: 'Own', all: true })
  const ahead = { date: `@${Math.ceil(Date.now() / 1000) + 60} +0000` }
  person.git('checkout', '--quiet', '--detach')
  const theirs = person.commit('Theirs', { 'theirs.txt': 'x\n' }, ahead)
  person.git('push', '--quiet', 'origin', 'HEAD:refs/heads/theirs')
  person.git('checkout', '--quiet', '-')
  await ann.text('git_fetch', where)
  const rebase = await write('git_rebase', { ...where, onto: theirs })
  const question = await admin.read(`/activity/${rebase}/undo?repository=web`)
  t.match(question, 'Move catching-up back')
  t.notMatch(question, 'remote')
})

t.test('the owner of a pushed branch is listed and released', async (t) => {
  await ann.text('git_push', await addWorktree(ann, 'other'))
  await admin.confirm(removal('other'))
  t.match(await admin.read('/repository?repository=web'), /with an owner 2 .*origin\/pushed ann.*origin\/other ann/)
  t.match((await command('worktrees', 'list')).stdout, /web +origin\/other +ann/)
  await admin.confirm('/worktree/release?repository=web&name=origin/pushed')
  t.match(await command('worktrees', 'release', 'other'), { code: 0, stdout: 'Released other' })
  t.notMatch(await admin.read('/repository?repository=web'), 'with an owner')
})

t.test('hotspots count as git does, and name the generated files that they leave out', async (t) => {
  for (const version of [1, 2, 3]) {
    person.write({ 'package.json': `${version}\n`, 'package-lock.json': `${version}\n` })
    person.git('add', '.')
    person.git(
      'commit',
      '--quiet',
      '--message',
      'Bump',
      ...(version > 1 ? ['--author', 'dependabot[bot] <b@example.com>'] : []),
    )
  }
  const tip = publish()
  await until(() => clone.head === tip)
  const page = await admin.read('/repository?repository=web')
  t.match(
    page,
    `generated files (package-lock.json). package.json ${clone.git('rev-list', '--count', 'HEAD', '--', 'package.json')} commits`,
  )
  t.notMatch(page, /package-lock.json \d/)
})

t.test("a resync's work comes back on a branch once the checkout has moved on", async (t) => {
  await commitFile(ann, web, 'local.txt')
  const own = clone.head
  clone.write({ 'b.txt': 'staged\n' })
  clone.git('add', 'b.txt')
  clone.write({ 'b.txt': 'unsaved\n', 'run.sh': null, 'new.txt': 'untracked\n' })
  publish({ 'a.txt': 'two\n', 'new.txt': 'theirs\n' })
  await whole('fetch')
  const id = idIn(await admin.confirm('/resync?repository=web'))
  const tip = publish({ 'a.txt': 'three\n' })
  await until(() => clone.head === tip)
  await whole('fetch')
  const branch = `before-resync-${id.slice(-6)}/main`
  t.match(
    await admin.read(`/activity/${id}/undo?repository=web`),
    `${branch}, with 1 commit and the uncommitted changes to 3 files`,
  )
  await undo(id)
  t.strictSame(
    [clone.head, clone.git('rev-parse', `${branch}~2`), clone.git('show', `${branch}~:b.txt`)],
    [tip, own, 'staged'],
  )
  t.equal(clone.git('diff', '--name-status', own, branch), 'M\tb.txt\nA\tnew.txt\nD\trun.sh')
  t.strictSame([clone.git('show', `${branch}:b.txt`), clone.git('show', `${branch}:new.txt`)], ['unsaved', 'untracked'])
  t.match(await command('undo', id, '--yes'), { code: 1, stderr: 'admin has undone it already' })
})

t.test('a resync while the remote is down says how far it got', async (t) => {
  await commitFile(ann, web, 'again.txt')
  renameSync(bare.path, `${bare.path}.away`)
  t.teardown(() => renameSync(`${bare.path}.away`, bare.path))
  await until(async () => (await admin.read('/repositories')).includes('Out of touch'))
  const report = textOf((await admin.confirm('/resync?repository=web')).text)
  t.match(
    report,
    `is at origin/main (${clone.head.slice(0, 12)}). Scheduled fetches are failing, so this clone may be behind`,
  )
})
