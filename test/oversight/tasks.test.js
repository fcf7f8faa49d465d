import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { addWorktree, commitFile, startManaged, upstream, writer } from '../helpers/clones.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { cli, run } from '../helpers/team.js'
import { Visitor } from '../helpers/visitor.js'
import { until } from '../helpers/wait.js'

const { bare, person, publish } = upstream()
const other = TestRepository.create({ a: '1' })
const principals = {
  admin: { repositories: ['*'], oversight: 'admin' },
  outsider: { repositories: ['other'], oversight: 'admin' },
  sandbox: writer('sandbox', { clone: true, branches: ['agent/*'] }),
}
const { gateway, clone, ann, whole } = await startManaged(
  t,
  { url: bare.path, fetch_every: '0.5s', approval: { paths: ['ci.yml'] } },
  { console: true, principals, repositories: { other: { path: other.path } } },
)
const admin = await Visitor.signedIn(gateway, 'admin')
const secret = ['ghp', 'Zq8xT3mW5nK7vB2cL9dF4gH6jP1rS0uY3aEe'].join('_')
const pageOf = (branch) => `/task?repository=web&branch=${branch}`
const rowOf = async (branch) =>
  new RegExp(` ${branch} web (.*?) (just now|\\d+ min ago)`).exec(await admin.read('/tasks'))?.[1]
const stepsOf = async (branch) => {
  const story = /<ol class="card story">.*?<\/ol>/s.exec((await admin.get(pageOf(branch))).text)[0]
  return story.match(/(?<=<li>\s*<span class="badge[^>]*>)[^<]+/g).join(', ')
}
async function mergeOnHost(branch, ...how) {
  person.git('fetch', '--quiet')
  person.git('merge', '--quiet', ...how, `origin/${branch}`)
  if (how.includes('--squash')) person.git('commit', '--quiet', '--message', 'Squashed')
  publish()
  bare.git('branch', '--quiet', '-D', branch)
  await whole('fetch')
}

t.test('a task by tools goes through its states, and its page tells the story', async (t) => {
  const where = await addWorktree(ann, 'retry')
  t.equal(await rowOf('retry'), 'ann In progress No commits')
  await ann.text('write_file', { ...where, path: 'a.txt', content: 'two\n' })
  await ann.text('write_file', { ...where, path: 'b.txt', content: 'b\n' })
  await ann.text('git_commit', { ...where, message: 'Retry twice\n\nIt fails at night.', paths: ['a.txt', 'b.txt'] })
  await ann.text('git_push', where)
  t.equal(await rowOf('retry'), 'ann Pushed 1 commit, 2 files +2 −1')
  await commitFile(ann, where, 'ci.yml')
  const { approval_id } = (await ann.call('git_push', where))._meta
  t.equal(await rowOf('retry'), 'ann Waiting for approval 2 commits, 3 files +3 −1')
  await (await admin.openApproval(approval_id))()
  publish({ 'theirs.txt': 'not of the task\n' })
  await mergeOnHost('retry', '--no-ff', '--no-edit')
  t.equal(await rowOf('retry'), 'ann Merged 2 commits, 3 files +3 −1')
  t.equal(await stepsOf('retry'), 'Write, Edit, Commit, Push, Edit, Commit, Request, Approved, Push')
  const page = await admin.read(pageOf('retry'))
  t.match(
    page,
    /2 edits to a.txt, b.txt.*Retry twice \w+ It fails at night.*approved by admin.*− one 1 \+ two.*\+ ci.yml/,
  )
  t.notMatch(page, 'theirs.txt')
})

t.test('a branch that the remote has lost is abandoned, and its name can begin another task', async (t) => {
  const where = await addWorktree(ann, 'again')
  await commitFile(ann, where, 'first-try.txt')
  await ann.text('git_push', where)
  bare.git('branch', '--quiet', '-D', 'again')
  publish({ 'meanwhile.txt': 'not of the task\n' })
  await whole('fetch')
  t.match(await rowOf('again'), /^ann Abandoned 1 commit/)
  await ann.text('worktree_remove', where)
  await ann.text('branch_delete', { repo_path: 'web', branch: 'again', force: true })
  await addWorktree(ann, 'again')
  t.equal(await rowOf('again'), 'ann In progress No commits')
  t.equal(await stepsOf('again'), 'Write')
})

t.test('a task by plain git has its commits, pushes and refusals', async (t) => {
  const sandbox = new TestRepository(tempFolder())
  const url = `${gateway.url.replace('//', `//agent:${gateway.config.tokens.sandbox}@`)}/git/web.git`
  const git = (...args) => run('git', args, { cwd: sandbox.path, env: { PATH: process.env.PATH } })
  await git('clone', '--quiet', '-c', 'user.name=Sandbox', '-c', 'user.email=sandbox@example.com', url, '.')
  const push = (branch = 'agent/plain') => git('push', 'origin', `HEAD:${branch}`)
  sandbox.commit('Add the token', { 'config.js': `export const token = '${secret}'\n` })
  await push()
  t.match(await push(), { code: 1 })
  t.equal(await rowOf('agent/plain'), 'sandbox In progress No commits')
  const refused = await admin.read(pageOf('agent/plain'))
  t.match(refused, /The rule contents refused a push with plain git, 2 times .*config\.js/)
  t.notMatch(refused + clone.read('.git/mcp-gateway/refusals.json'), secret)

  sandbox.git('reset', '--quiet', '--hard', 'HEAD^')
  sandbox.commit('Read the token from a file', { 'config.js': 'export const token = read()\n' })
  sandbox.commit('Say so', { 'README.md': 'See config.js\n' })
  t.match(await push(), { code: 0 })
  t.equal(await rowOf('agent/plain'), 'sandbox Pushed 2 commits, 2 files +2 −0')
  t.match(
    await admin.read(pageOf('agent/plain')),
    /Read the token.*Say so.*Pushed 2 commits to origin\/agent\/plain with plain git/,
  )
  await mergeOnHost('agent/plain', '--ff-only')
  t.equal(await rowOf('agent/plain'), 'sandbox Merged 2 commits, 2 files +2 −0')

  sandbox.commit('Squash me', { 'c.txt': 'c\n' })
  await push('agent/squashed')
  await mergeOnHost('agent/squashed', '--squash')
  t.equal(await rowOf('agent/squashed'), 'sandbox Merged 1 commit, 1 file +1 −0')

  sandbox.git('reset', '--quiet', '--hard', 'HEAD^')
  sandbox.commit('A dead end', { 'd.txt': 'd\n' })
  await push('agent/dropped')
  await git('push', 'origin', ':agent/dropped')
  t.equal(await rowOf('agent/dropped'), 'sandbox Abandoned 1 commit, 1 file +1 −0')

  sandbox.git('reset', '--quiet', '--hard', 'HEAD^')
  for (const name of ['e', 'f']) sandbox.commit('Another job', { [name]: '\n' })
  await push('agent/dropped')
  sandbox.git('reset', '--quiet', '--hard', 'HEAD^')
  await git('push', '--force', 'origin', 'HEAD:agent/dropped')
  await push('outside')
  t.equal(await stepsOf('agent/dropped'), 'Commit, Push, Push, Refused')
  t.match(await admin.read(pageOf('agent/dropped')), 'by force, which took 1 commit off the branch')
  t.equal(await rowOf('outside'), undefined)

  sandbox.commit('On top', { g: '\n' })
  await push('agent/above')
  t.equal(await rowOf('agent/above'), 'sandbox Pushed 1 commit, 1 file +1 −0')
})

t.test('a task that starts from another branch holds only its own commits', async (t) => {
  person.git('checkout', '--quiet', '-b', 'release')
  person.commit('Not of the task', { 'release.txt': '1\n' })
  person.git('push', '--quiet', 'origin', 'release')
  person.git('checkout', '--quiet', 'main')
  await whole('fetch')
  const made = await ann.text('worktree_add', { repo_path: 'web', branch: 'backport', base_branch: 'origin/release' })
  await commitFile(ann, { repo_path: /Path: (.*)/.exec(made)[1] }, 'fix.txt')
  t.equal(await rowOf('backport'), 'ann In progress 1 commit, 1 file +1 −0')
})

t.test('a branch that only caught up is not merged, and the filters and grants hold', async (t) => {
  const where = await addWorktree(ann, 'idle')
  person.git('commit', '--quiet', '--allow-empty', '--message', 'Later', {
    env: { GIT_COMMITTER_DATE: '2020-01-01T00:00:00Z' },
  })
  const tip = publish()
  await until(() => clone.head === tip)
  await ann.text('git_rebase', { ...where, onto: 'origin/main' })
  t.equal(await rowOf('idle'), 'ann In progress No commits')
  const branchesAt = async (path, visitor = admin) =>
    (await visitor.get(path)).text.match(/(?<=class="title"[^>]*>)[^<]+/g)
  t.strictSame(await branchesAt('/tasks?principal=ann&since=yesterday'), ['idle', 'backport', 'again', 'retry'])
  t.equal(await branchesAt('/tasks?until=2020-01-01'), null)
  const outsider = await Visitor.signedIn(gateway, 'outsider')
  t.equal(await branchesAt('/tasks', outsider), null)
  t.equal((await outsider.get(pageOf('retry'))).status, 404)
  t.equal((await admin.get(`${pageOf('retry')}&commit=${tip}`)).status, 404)
  t.equal((await admin.get('/tasks?page=99')).headers.get('location'), '/console/tasks?page=1')
})

t.test('an edit belongs to the branch that a person had checked out', async (t) => {
  for (const branch of ['one', 'two']) {
    other.git('checkout', '--quiet', '-b', branch)
    await sleep(1000)
    await ann.text('write_file', { repo_path: 'other', path: `${branch}.txt`, content: 'x\n' })
  }
  other.git('checkout', '--quiet', 'main')
  for (const branch of ['one', 'two'])
    t.strictSame((await admin.read(`/task?repository=other&branch=${branch}`)).match(/\w+\.txt/g), [`${branch}.txt`])
})

t.test('activity has the newest writes of all repositories, whatever its limit', async (t) => {
  for (const [at, repo_path] of ['web', 'other', 'web'].entries())
    await ann.text('write_file', { repo_path, path: `${at}.md`, content: 'x\n' })
  for (const limit of [1, 2, 3]) {
    const { stdout } = await cli(['activity', '--json', '--limit', String(limit), '--config', gateway.config.path])
    t.strictSame(
      JSON.parse(stdout).map(({ summary }) => summary),
      ['2.md', '1.md', '0.md'].slice(0, limit),
    )
  }
})
