import { join } from 'node:path'
import t from 'tap'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { startTeam } from '../helpers/team.js'

const root = tempFolder()
const writer = { repositories: ['*'], mode: 'remote-write', toolsets: ['agent'] }
const gateway = await startTeam(t, {
  mode: 'remote-write',
  allow_dir: [root],
  principals: { agent: writer, other: writer, limited: { ...writer, branches: ['agent/*'], tags: ['v*'] } },
})
const [agent, other, limited] = await Promise.all(['agent', 'other', 'limited'].map((name) => gateway.as(name)))
let made = 0

/** A remote, a clone for the gateway and one for a colleague. */
function setUp() {
  const path = (name) => join(root, `${name}-${made++}`)
  const origin = TestRepository.create({ 'a.txt': 'a\n' }).clone({ path: path('origin'), flags: ['--bare'] })
  const repo = origin.clone({ path: path('clone') })
  const push = (args, client = agent, method = 'text') => client[method]('git_push', { repo_path: repo.path, ...args })
  return { origin, repo, colleague: origin.clone(), push, refused: (args, client) => push(args, client, 'error') }
}

t.test('a rewritten branch is told of the lease, and its old tip is kept', async (t) => {
  const { origin, repo, push, refused } = setUp()
  repo.git('checkout', '--quiet', '-b', 'topic')
  const old = repo.commit('First')
  t.match(await push(), /Pushed 1 commit to origin\/topic/)
  t.equal(repo.git('rev-parse', '--abbrev-ref', '@{upstream}'), 'origin/topic')
  repo.git('commit', '--quiet', '--amend', '--allow-empty', '--message=Second')
  const advice = await refused()
  t.match(advice, 'force_with_lease')
  t.notMatch(advice, /pull/)
  t.match(await push({ force_with_lease: true }), `old tip ${old}`)
  t.equal(origin.git('rev-parse', 'topic'), repo.head)
  t.match(repo.git('for-each-ref', 'refs/mcp-gateway/keep'), old)
})

t.test("someone else's tip is neither replaced nor deleted, even once it is fetched", async (t) => {
  const { origin, repo, colleague, push, refused } = setUp()
  repo.git('checkout', '--quiet', '-b', 'topic')
  repo.commit('Mine')
  await push()
  colleague.git('pull', '--quiet', 'origin', 'topic')
  const theirs = colleague.commit('Theirs')
  colleague.git('push', '--quiet', 'origin', 'HEAD:topic')
  repo.commit('More')
  for (const isFetched of [false, true]) {
    if (isFetched) repo.git('fetch', '--quiet')
    for (const args of [{ force_with_lease: true }, { delete: true }])
      t.match(await refused(args), /someone else's work/)
    t.match(await refused(), /git_fetch, then git_rebase/)
  }
  t.equal(origin.git('rev-parse', 'topic'), theirs)
  repo.git('rebase', '--quiet', 'origin/topic')
  repo.git('reset', '--quiet', '--hard', 'main')
  t.match(await refused({ force_with_lease: true }), theirs.slice(0, 12), 'having had it in the branch earns nothing')
  t.equal(origin.git('rev-parse', 'topic'), theirs)
})

t.test('a deleted local branch can be deleted there only by the principal that pushed it', async (t) => {
  const { origin, repo, push, refused } = setUp()
  repo.git('branch', 'topic', repo.git('commit-tree', 'HEAD^{tree}', '-p', 'HEAD', '-m', 'Mine'))
  await push({ branch: 'topic' })
  repo.git('branch', '-D', 'topic')
  t.match(await refused({ branch: 'topic', delete: true }, other), /someone else's work/)
  t.match(await refused({ branch: 'topic', delete: true }, limited), /your grant has branches/)
  t.match(await push({ branch: 'topic', delete: true }), /Deleted origin\/topic/)
  t.equal(origin.git('branch', '--list', 'topic'), '')
})

t.test('the default branch is never replaced or deleted', async (t) => {
  const { repo, push, refused } = setUp()
  repo.commit('Pushed')
  await push()
  repo.git('reset', '--quiet', '--hard', 'HEAD~1')
  for (const args of [{ force_with_lease: true }, { delete: true }]) t.match(await refused(args), /default branch/)
})

t.test('a tag is pushed under the patterns and the checks, and never moved', async (t) => {
  const { origin, repo, push, refused } = setUp()
  for (const name of ['v1', 'other']) repo.git('tag', '--annotate', '--message=Release', name)
  await push({ tag: 'v1' }, limited)
  t.equal(origin.git('rev-parse', 'v1'), repo.git('rev-parse', 'v1'))
  t.match(await refused({ tag: 'other' }, limited), /your grant has tags/)
  repo.git('tag', '--force', 'v1', repo.commit('Later'))
  t.match(await refused({ tag: 'v1' }), /already exists/)
  repo.git('tag', 'v2', repo.commit('Broken', { 'a.txt': `${'<'.repeat(7)} HEAD\n` }))
  t.match(await refused({ tag: 'v2' }), /conflict marker/)
})

t.test("a worktree for a remote's branch starts there, so a push adds only the new commit", async (t) => {
  const { origin, repo, colleague } = setUp()
  colleague.git('push', '--quiet', 'origin', 'HEAD:release')
  colleague.commit('Only on main')
  colleague.git('push', '--quiet')
  repo.git('pull', '--quiet')
  const answer = await agent.text('worktree_add', { repo_path: repo.path, branch: 'release' })
  t.match(answer, 'Base: origin/release')
  const repo_path = /Path: (.*)/.exec(answer)[1]
  new TestRepository(repo_path).commit('Fix')
  await agent.text('git_push', { repo_path })
  t.equal(origin.git('log', '--format=%s', 'release'), 'Fix\nStart')
  t.match(await other.error('worktree_remove', { repo_path }), /belongs to the principal 'agent'/)
  await agent.text('worktree_remove', { repo_path })
  await agent.text('branch_delete', { repo_path: repo.path, branch: 'release' })
})

t.test("the remote is the one that git's configuration names", async (t) => {
  const { origin, repo, push } = setUp()
  const fork = origin.clone({ path: join(root, 'fork'), flags: ['--bare'] })
  repo.git('remote', 'add', 'fork', fork.path)
  repo.git('config', 'remote.pushDefault', 'fork')
  const id = repo.commit('Mine')
  t.match(await push(), 'to fork/main')
  t.strictSame([fork.head, origin.head === id], [id, false])
})
