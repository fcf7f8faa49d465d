import { chmodSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { writer } from '../helpers/clones.js'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { GITHUB_TOKEN, keyBlock } from '../helpers/secrets.js'
import { cli, startTeam } from '../helpers/team.js'

const root = tempFolder()
const gateway = await startTeam(t, {
  mode: 'remote-write',
  rate_limit: 0,
  allow_dir: [root],
  max_file_bytes: 2_000_000,
  principals: { ann: writer('ann', { branches: ['agent/*'], tags: ['*'] }), bob: writer('bob') },
})
const [ann, bob] = await Promise.all(['ann', 'bob'].map((name) => gateway.as(name)))
let made = 0

/** A remote, the gateway's clone on `agent/work`, and a person's clone. */
function setUp(files = { 'a.txt': 'a\n' }) {
  const path = (name) => join(root, `${name}-${made++}`)
  const origin = TestRepository.create(files).clone({ path: path('origin'), flags: ['--bare'] })
  const repo = origin.clone({ path: path('clone') })
  repo.git('checkout', '--quiet', '-b', 'agent/work')
  const person = origin.clone()
  person.git('config', 'user.email', 'person@example.com')
  const refs = () => origin.git('for-each-ref')
  const push = (args, client = ann) => client.text('git_push', { repo_path: repo.path, ...args })
  async function refused(args, client = ann) {
    const before = refs()
    const text = await client.error('git_push', { repo_path: repo.path, ...args })
    if (refs() !== before) throw new Error(`The remote changed in spite of: ${text}`)
    return text
  }
  return { origin, repo, person, push, refused }
}

/** Merges a side branch, and has the merge commit itself add `files`. */
function mergeAdding(repo, files) {
  const side = repo.git('commit-tree', 'HEAD^{tree}', '-p', 'HEAD', '-m', 'Side')
  repo.git('merge', '--quiet', '--no-ff', '--no-commit', side)
  return repo.commit('Merge', files)
}

t.test('a secret in a message is refused when it is written, and when it is pushed', async (t) => {
  const { repo, refused } = setUp()
  const message = `Use ${GITHUB_TOKEN}`
  repo.write({ 'b.txt': 'b\n' })
  for (const [tool, args] of [
    ['git_commit', { message, all: true }],
    ['git_tag', { name: 'v1', message }],
  ])
    t.match(await ann.error(tool, { repo_path: repo.path, ...args }), 'the message holds a secret (GH_TOKEN)', tool)
  repo.commit(message)
  t.match(await refused(), 'the message or a header: a secret (GH_TOKEN)')
})

t.test('a secret is found in every part of what is sent', async (t) => {
  const padding = 'padding\n'.repeat(65_530)
  const places = {
    'an author': (repo) => repo.commit('Work', {}, { author: `${GITHUB_TOKEN} <a@example.com>` }),
    'a file name': (repo) => repo.commit('Work', { [`${GITHUB_TOKEN}.txt`]: '' }),
    'a merge': (repo) => mergeAdding(repo, { 'b.txt': GITHUB_TOKEN }),
    'a binary in a merge': (repo) => mergeAdding(repo, { 'b.bin': `\0\n${GITHUB_TOKEN}` }),
    'UTF-16': (repo) => repo.commit('Work', { 'b.ps1': Buffer.from(`\ufeff$t = "${GITHUB_TOKEN}"\r\n`, 'utf16le') }),
    'UTF-32': (repo) => repo.commit('Work', { 'b.txt': `t = ${GITHUB_TOKEN}\n`.replace(/./gs, '$&\0\0\0') }),
    'the middle of a large file': (repo) =>
      repo.commit('Work', { 'b.txt': `${padding}x = ${GITHUB_TOKEN}\n${padding}` }),
    'an empty folder': (repo) => {
      const empty = repo.git('mktree', { input: '' })
      const tree = repo.git('mktree', { input: `040000 tree ${empty}\t${GITHUB_TOKEN}\n` })
      repo.git('update-ref', 'HEAD', repo.git('commit-tree', tree, '-p', 'HEAD', '-m', 'Work'))
    },
  }
  for (const [place, plant] of Object.entries(places)) {
    const { repo, refused } = setUp()
    plant(repo)
    const text = await refused()
    t.match(text, place.includes('large') ? 'b.txt:65531: a secret (GH_TOKEN)' : 'a secret (GH_TOKEN)', place)
    t.notMatch(text, GITHUB_TOKEN)
  }
  const { repo, refused } = setUp({ 'key.pem': `${keyBlock('RSA PRIVATE KEY')}\n` })
  repo.git('branch', `agent/${GITHUB_TOKEN}`)
  t.match(await refused({ branch: `agent/${GITHUB_TOKEN}` }), 'its name: a secret')
  repo.git('tag', '--annotate', `--message=${GITHUB_TOKEN}`, 'inner')
  repo.git('tag', '--annotate', '--message=Harmless', 'outer', 'inner')
  t.match(await refused({ tag: 'outer' }), "the tag's message: a secret")
  repo.commit('Another key', { 'key.pem': repo.read('key.pem').replace('a1B2', 'z9Y8') })
  t.match(await refused(), 'key.pem:1: a secret (PEM)', 'a key whose first line was there before')
})

t.test('a merge commit cannot add an oversized file', async (t) => {
  const { repo, refused } = setUp()
  mergeAdding(repo, { 'big.bin': 'x'.repeat(2_000_001) })
  t.match(await refused(), 'big.bin: 2000001 bytes')
})

t.test('only the remote says what it has', async (t) => {
  const { origin, repo, person, push, refused } = setUp({ 'fixture.txt': `${GITHUB_TOKEN}\n` })
  person.commit('Newer', { 'new.txt': 'new\n' })
  person.git('push', '--quiet')
  repo.commit('Harmless', { 'fixture.txt': `# A fixture\n${GITHUB_TOKEN}\n` })
  t.match(await push(), 'Pushed 1 commit', 'though its default branch has moved on')
  repo.git('update-ref', 'refs/remotes/origin/faked', repo.commit('Leak', { 'b.txt': GITHUB_TOKEN }))
  t.match(await refused(), 'b.txt:1: a secret')

  const other = TestRepository.create(undefined, { path: join(root, 'elsewhere'), init: ['--bare'] })
  repo.git('reset', '--quiet', '--hard', 'HEAD~1')
  repo.git('config', 'remote.origin.pushurl', other.path)
  t.match(await refused(), 'fixture.txt:1: a secret', 'the place that is pushed to, not the one that is fetched from')
  t.equal(other.git('for-each-ref'), '')
  t.equal(origin.git('rev-parse', 'agent/work'), repo.head)
})

t.test("having checked someone's branch out earns nothing", async (t) => {
  const { repo, person, refused } = setUp()
  person.commit('Theirs', { 'theirs.txt': 'x\n' })
  person.git('push', '--quiet', 'origin', 'HEAD:agent/theirs')
  repo.git('fetch', '--quiet')
  await ann.text('worktree_add', { repo_path: repo.path, branch: 'agent/theirs' })
  t.match(await refused({ branch: 'agent/theirs', delete: true }), "someone else's work")
})

t.test("another's commit may be rebased, and is still not the caller's", async (t) => {
  const { origin, repo, person, push, refused } = setUp()
  repo.commit('Mine', { 'mine.txt': 'x\n' })
  await push()
  person.commit('On main', { 'main.txt': 'x\n' })
  person.git('push', '--quiet')
  person.git('fetch', '--quiet')
  person.git('checkout', '--quiet', 'agent/work')
  person.git('merge', '--quiet', '--no-edit', 'main')
  person.commit('Theirs', { 'theirs.txt': 'x\n' })
  person.git('push', '--quiet')
  repo.git('pull', '--quiet', '--ff-only')
  repo.git('rebase', '--quiet', '--force-rebase', 'origin/main')
  await push({ force_with_lease: true })
  t.equal(origin.git('log', '--format=%s', 'agent/work'), 'Theirs\nMine\nOn main\nStart')
  repo.git('reset', '--quiet', '--hard', 'HEAD~1')
  t.match(await refused({ force_with_lease: true }), "someone else's work")
})

const CODE = 'read\n1\n2\n3\n4\n5\n6\n7\ndelete\nend\n'
const GUARDED_CODE = CODE.replace('delete\n', 'delete\nguard\n')

/** The agent's pushed branch, on which a person has added a guard. `onMain` is a later commit of the remote's main. */
async function joinedByPerson(onMain, theirs = GUARDED_CODE) {
  const world = setUp({ 'code.txt': CODE })
  const { repo, person } = world
  repo.commit('Mine', { 'mine.txt': 'x\n' })
  await world.push()
  person.commit('On main', onMain)
  person.git('push', '--quiet')
  person.git('fetch', '--quiet')
  person.git('checkout', '--quiet', 'agent/work')
  person.commit('Guard', { 'code.txt': theirs })
  person.git('push', '--quiet')
  repo.git('pull', '--quiet', '--ff-only')
  return world
}

t.test("another's change counts as kept after any honest rewrite, and not for the same line elsewhere", async (t) => {
  const rewrites = {
    'a rebase over a rename': [
      { 'code.txt': null, 'moved.txt': CODE },
      (repo) => repo.git('rebase', '--quiet', 'origin/main'),
    ],
    'a rebase through a conflict': [
      { 'code.txt': CODE.replace('delete\n', 'delete\nlog\n') },
      (repo) => {
        repo.tryGit('rebase', 'origin/main')
        repo.write({ 'code.txt': CODE.replace('delete\n', 'delete\nguard\nlog\n') }).git('add', '.')
        repo.git('-c', 'core.editor=true', 'rebase', '--continue')
      },
    ],
    'a squash': [
      {},
      (repo) => {
        repo.git('reset', '--quiet', '--soft', 'main')
        repo.commit('All in one')
      },
    ],
  }
  for (const [name, [onMain, rewrite]] of Object.entries(rewrites)) {
    const { origin, repo, push } = await joinedByPerson(onMain)
    rewrite(repo)
    await push({ force_with_lease: true })
    t.equal(origin.git('rev-parse', 'agent/work'), repo.head, name)
  }
  const { repo, refused } = await joinedByPerson({})
  repo
    .write({ 'code.txt': CODE.replace('read\n', 'read\nguard\n') })
    .git('commit', '--quiet', '--all', '--amend', '--no-edit')
  t.match(await refused({ force_with_lease: true }), "someone else's work")
})

t.test("a conflict is no way to drop another's change", async (t) => {
  const onMain = CODE.replace('delete\n', 'delete\nlog\n')
  const theirs = `header\n${GUARDED_CODE}`
  for (const [loss, resolution] of Object.entries({
    'in the conflict': `header\n${onMain}`,
    'for other words': `header\n${onMain.replace('log', 'log more')}`,
    'beside the conflict': onMain.replace('log', 'guard\nlog'),
  })) {
    const { repo, refused } = await joinedByPerson({ 'code.txt': onMain }, theirs)
    repo.tryGit('rebase', 'origin/main')
    repo.write({ 'code.txt': resolution }).git('add', '.')
    repo.git('-c', 'core.editor=true', 'rebase', '--continue')
    t.match(await refused({ force_with_lease: true }), "someone else's work", loss)
  }
})

t.test('a squashed branch is deleted though its commits overwrite each other', async (t) => {
  const { origin, repo, person, push } = await joinedByPerson({})
  repo.commit('Mine again', { 'code.txt': GUARDED_CODE.replace('guard', 'better guard') })
  await push()
  person.git('checkout', '--quiet', 'main')
  person.git('pull', '--quiet', '--squash', '--no-rebase', '--ff', 'origin', 'agent/work')
  person.commit('Squash')
  person.git('push', '--quiet')
  await push({ delete: true })
  t.equal(origin.git('branch', '--list', 'agent/work'), '')
})

t.test(
  "a commit that a person has rebased is still the caller's, and a branch that they made anew is not",
  async (t) => {
    const { origin, repo, person, push } = setUp()
    repo.commit('Mine', { 'mine.txt': 'x\n' })
    await push()
    person.commit('On main', { 'main.txt': 'x\n' })
    person.git('push', '--quiet')
    person.git('fetch', '--quiet')
    person.git('cherry-pick', 'origin/agent/work')
    person.git('push', '--quiet', '--force', 'origin', 'HEAD:agent/work')
    repo.write({ 'mine.txt': 'better\n' }).git('commit', '--quiet', '--all', '--amend', '--no-edit')
    await push({ force_with_lease: true })
    t.equal(origin.git('show', 'agent/work:mine.txt'), 'better')

    person.git('reset', '--quiet', '--hard', 'origin/main')
    person.commit('Unrelated')
    person.git('push', '--quiet', '--force', 'origin', 'HEAD:agent/work')
    repo.git('fetch', '--quiet')
    repo.git('reset', '--quiet', '--hard', 'origin/agent/work')
    repo.commit('On top')
    await push({}, bob)
    t.equal(origin.git('rev-parse', 'agent/work'), repo.head)
  },
)

t.test('a branch belongs to its principal, here and on the remote, until it is released', async (t) => {
  const { origin, repo, push, refused } = setUp()
  const repo_path = /Path: (.*)/.exec(await ann.text('worktree_add', { repo_path: repo.path, branch: 'agent/own' }))[1]
  new TestRepository(repo_path).commit('Unpushed')
  t.match(await refused({ branch: 'agent/own' }, bob), "belongs to the principal 'ann'")

  await push()
  repo.commit('On top')
  for (const args of [{}, { delete: true }]) t.match(await refused(args, bob), "belongs to the principal 'ann'")
  const release = ['worktrees', 'release', 'agent/work', '--repo', repo.path, '--config', gateway.config.path]
  t.match(await cli(release), { code: 0, stdout: 'Released agent/work' })
  await push({}, bob)
  t.equal(origin.git('rev-parse', 'agent/work'), repo.head)
  repo.commit('More')
  t.match(await refused(), "belongs to the principal 'bob'")
})

t.test('a local user may drop their own commits, and nobody else’s', async (t) => {
  const { origin, repo, person, push, refused } = setUp()
  const user = await (await startGateway(t, ['--allow-dir', root, '--mode', 'remote-write'])).connect()
  repo.commit('By hand', { 'b.txt': 'b\n' })
  repo.git('push', '--quiet', 'origin', 'HEAD')
  repo.git('reset', '--quiet', '--hard', 'main')
  t.match(
    await refused({ force_with_lease: true }, bob),
    "someone else's work",
    'an address proves nothing on a shared gateway',
  )
  await push({ force_with_lease: true }, user)
  t.equal(origin.git('rev-parse', 'agent/work'), repo.head)
  person.commit('Theirs', { 'c.txt': 'c\n' })
  person.git('push', '--quiet', 'origin', 'HEAD:agent/work')
  t.match(await refused({ force_with_lease: true }, user), "someone else's work")
})

t.test("a folder's receive hook is never skipped", async (t) => {
  const { origin, repo, refused } = setUp()
  const [hook, mark] = [join(origin.path, 'hooks/pre-receive'), join(tempFolder(), 'ran')]
  writeFileSync(hook, `#!/bin/sh\ntouch '${mark}'\necho Frozen\nexit 1\n`)
  chmodSync(hook, 0o755)
  repo.commit('Work')
  t.match(await refused(), 'a pre-receive hook')
  t.notOk(existsSync(mark))
  const allowing = await startTeam(t, {
    mode: 'remote-write',
    repositories: { work: { path: repo.path }, origin: { path: origin.path, hooks: true } },
    principals: { ann: writer('ann') },
  })
  t.match(await refused({}, await allowing.as('ann')), /remote: Frozen\n.*pre-receive hook declined/)
})
