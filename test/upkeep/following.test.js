import { existsSync, renameSync, rmSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { addWorktree, commitFile, startManaged, upstream, web } from '../helpers/clones.js'
import { touch } from '../helpers/hazards.js'
import { silentPort } from '../helpers/slow-network.js'
import { cli, startTeam } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const readA = (client) => client.text('read_file', { ...web, path: 'a.txt' })
const branchesOf = (repo) => repo.git('for-each-ref', '--format=%(refname:short) %(upstream:short)', 'refs/heads')
const tagsOf = (repo) => repo.git('for-each-ref', '--format=%(refname) %(objectname)', 'refs/tags')

t.test('the checkout follows whatever the remote does', async (t) => {
  const { bare, person, publish } = upstream()
  publish({ 'secret.txt': 'oops\n' })
  const { clone, ann, whole, series } = await startManaged(t, { url: bare.path })
  const follows = async (branch, what) => {
    await whole('fetch')
    const state = [clone.head, branchesOf(clone), clone.git('status', '--porcelain')]
    t.same(state, [person.head, `${branch} origin/${branch}`, ''], what)
    t.notMatch(await readA(ann), 'Note:')
  }
  const rename = (to) => {
    bare.git('branch', '--move', to)
    person.git('branch', '--move', to)
  }

  person.git('reset', '--quiet', '--hard', 'HEAD~')
  publish({ 'a.txt': 'rewritten\n' })
  await follows('main', 'a force-push')
  t.notOk(existsSync(join(clone.path, 'secret.txt')))

  person.git('reset', '--quiet', '--hard', 'HEAD~')
  publish()
  await follows('main', 'a rewind')

  rename('trunk')
  await follows('trunk', 'a rename alone')
  t.match(await ann.json('list_repositories'), { repositories: [{ default_branch: 'trunk', behind: undefined }] })

  rename('trunk/2')
  publish({ 'a.txt': 'renamed\n' })
  await follows('trunk/2', 'a rename to a name below the old one')

  person.git('checkout', '--quiet', '--orphan', 'fresh')
  publish({ 'a.txt': 'fresh\n' })
  bare.git('symbolic-ref', 'HEAD', 'refs/heads/fresh')
  await follows('fresh', 'another default with no common history')
  t.match(await ann.text('worktree_add', { ...web, branch: 'task' }), 'Base: origin/fresh')
  t.equal(await series('repository_behind{repository="web"}'), 0)

  renameSync(bare.path, `${bare.path}.away`)
  await until(async () => /fetches are failing.*last heard from origin at 20/.test(await readA(ann)))
  t.match((await ann.json('list_repositories')).repositories[0].behind, 'fetches are failing')
  // As in the moment after a fetch has pruned a renamed branch.
  clone.git('update-ref', '-d', 'refs/remotes/origin/fresh')
  await commitFile(ann, web, 'stray.txt')
  await addWorktree(ann, 'meanwhile')
  t.equal(clone.git('rev-parse', 'meanwhile'), person.head, 'a worktree starts from the last fetched tip')
  clone.git('reset', '--quiet', '--hard', 'HEAD~')
  renameSync(`${bare.path}.away`, bare.path)
  await whole('fetch')
  t.notMatch(await readA(ann), 'Note:')
})

t.test('work in the way holds the checkout back, and everything says so', async (t) => {
  const { bare, person, publish } = upstream({ 'a.txt': 'one\n', '.gitignore': '*.log\n' })
  const { gateway, clone, ann, bob, whole, series } = await startManaged(t, { url: bare.path })
  const holds = async (reason, hold, free, files = { 'a.txt': `${reason}\n` }) => {
    await hold()
    const { head } = clone
    person.write(files).git('add', '--force', '.')
    publish({})
    await whole('fetch')
    t.equal(clone.head, head)
    t.match(await readA(bob), `Note: This checkout is held back and may be behind origin/main: ${reason}`)
    await free()
    await until(() => clone.head === person.head)
  }

  await holds(
    'main has 1 commit of its own',
    () => commitFile(ann, web, 'refused.txt'),
    async () => {
      t.match(await ann.error('git_push', web), 'rejected')
      t.match((await bob.json('list_tags', web)).notes, [/held back/])
      t.match(await bob.error('read_file', { ...web, path: 'new.txt' }), '\nNote: This checkout is held back')
      t.match((await bob.json('list_repositories')).repositories[0].behind, '1 commit of its own')
      t.equal(await series('repository_behind{repository="web"}'), 1)
      const second = await addWorktree(bob, 'second')
      await commitFile(bob, second, 'b.txt')
      await bob.text('git_push', second)
      t.equal(bare.git('rev-parse', 'second~'), person.head, "a new branch starts from the remote's main")
      t.notMatch(await bob.text('git_status', second), 'held back')
      clone.git('reset', '--quiet', '--hard', 'HEAD~')
    },
  )
  await holds(
    'it has uncommitted changes in a.txt',
    () => clone.write({ 'a.txt': 'mine\n' }),
    () => clone.git('checkout', '--', 'a.txt'),
  )
  await holds(
    'untracked files would be overwritten: build.log',
    () => clone.write({ 'build.log': 'mine\n', 'harmless.txt': 'stays\n' }),
    () => clone.write({ 'build.log': null }),
    { 'build.log': 'theirs\n' },
  )
  t.equal(clone.read('harmless.txt'), 'stays\n')
  await holds(
    'the branch side was checked out',
    () => until(() => clone.tryGit('checkout', '-b', 'side').status === 0),
    () => clone.git('checkout', '--quiet', 'main'),
  )
  t.notMatch(gateway.stderr, 'scheduled fetch failed')
})

t.test('purged commits do not travel back', async (t) => {
  const { bare, person, publish } = upstream()
  const purged = publish({ 'secret.txt': 'oops\n' })
  const { clone, ann, whole } = await startManaged(t, { url: bare.path })
  const task = await addWorktree(ann, 'task')
  await commitFile(ann, task, 'work.txt')
  person.git('checkout', '--quiet', '--orphan', 'clean')
  person.commit('All anew', { 'secret.txt': null })
  person.git('push', '--quiet', '--force', 'origin', 'clean:main')
  await whole('fetch')

  await ann.text('git_create_branch', { ...web, branch_name: 'copy', base_branch: purged })
  await ann.text('git_tag', { ...web, name: 'old', revision: purged })
  for (const push of [task, { ...web, branch: 'copy' }, { ...web, tag: 'old' }])
    t.match(
      await ann.error('git_push', push),
      `2 commits that a force-push removed from origin (${purged.slice(0, 12)}`,
    )
  t.match(await ann.text('git_rebase', { ...task, onto: 'origin/main' }), 'Left out: 2 commits')
  await ann.text('git_push', task)
  t.equal(bare.git('log', '--format=%s', 'task'), 'Add work.txt\nAll anew')
  t.equal(bare.git('ls-tree', '--name-only', 'task'), 'a.txt\nwork.txt')
  t.equal(clone.head, person.head)
})

t.test('nor do they in the time before the next fetch', async (t) => {
  const { bare, person, publish } = upstream()
  const purged = publish({ 'secret.txt': 'oops\n' })
  person.commit('Side', { 'side.txt': 'side\n' })
  person.git('push', '--quiet', 'origin', 'HEAD:refs/heads/side')
  person.git('reset', '--quiet', '--hard', purged)
  const { clone, ann } = await startManaged(t, { url: bare.path, fetch_every: '1h' })
  const task = await addWorktree(ann, 'task')
  await commitFile(ann, task, 'work.txt')
  await ann.text('git_create_branch', { ...web, branch_name: 'stacked', base_branch: 'origin/side' })

  bare.git('branch', '--delete', '--force', 'side')
  publish({ 'a.txt': 'two\n' })
  for (const branch of ['task', 'stacked']) {
    await ann.text('git_push', { ...task, branch })
    t.equal(bare.git('rev-parse', branch), clone.git('rev-parse', branch), 'a moved or deleted branch purges nothing')
    bare.git('branch', '--delete', '--force', branch)
  }
  t.equal(clone.git('rev-parse', 'origin/main'), purged, 'asking the remote moves no ref')

  person.git('reset', '--quiet', '--hard', `${purged}~`)
  publish({ 'a.txt': 'clean\n' })
  const refusal = new RegExp(`1 commit that a force-push removed from origin \\(${purged.slice(0, 12)}.*fetch first`)
  t.match(await ann.error('git_push', task), refusal)
  bare.git('branch', '--move', 'trunk')
  t.match(await ann.error('git_push', task), refusal, 'also when the branch was renamed')
  bare.git('branch', '--move', 'main')
  t.equal(bare.git('for-each-ref', '--contains', purged), '')

  await ann.text('git_fetch', task)
  const afterTheFetch = new RegExp(`removed from origin \\(${purged.slice(0, 12)}(?!.*fetch first)`)
  t.match(await ann.error('git_push', task), afterTheFetch, 'also while deleted branches are still tracked')
  clone.git('remote', 'prune', 'origin')
  await ann.text('git_rebase', { ...task, onto: 'origin/main' })
  await ann.text('git_push', task)
  t.equal(bare.git('ls-tree', '--name-only', 'task'), 'a.txt\nwork.txt')
})

t.test('reads say so when fetches were missed, as after a long stop', async (t) => {
  const { clone, ann } = await startManaged(t, { url: upstream().bare.path, fetch_every: '1h' })
  const lastHeard = (hours) => {
    const time = new Date(Date.now() - hours * 3_600_000)
    for (const path of ['.git/mcp-gateway/fetched', '.git/FETCH_HEAD'].map((name) => join(clone.path, name)))
      if (existsSync(path)) utimesSync(path, time, time)
  }
  lastHeard(1.5)
  t.notMatch(await readA(ann), 'Note:')
  lastHeard(3)
  t.match(await readA(ann), /Note: Scheduled fetches are overdue.*last heard from origin at 20/)
  t.match((await ann.json('list_repositories')).repositories[0].behind, 'overdue')
  await ann.text('git_fetch', web)
  t.notMatch(await readA(ann), 'Note:')
})

t.test("tags follow the remote's, and a caller's own stay and are named", async (t) => {
  const { bare, person, publish } = upstream()
  for (const name of ['moved', 'deleted', 'v1']) bare.git('tag', '--annotate', '--message=Tag', name)
  const { clone, ann, whole } = await startManaged(t, { url: bare.path })
  for (const name of ['mine', 'clash', 'pushed']) await ann.text('git_tag', { ...web, name })
  await ann.text('git_push', { ...web, tag: 'pushed' })
  const own = clone.git('rev-parse', 'clash')
  publish({ 'a.txt': 'two\n' })
  bare.git('tag', '--delete', 'deleted', 'v1', 'pushed')
  for (const name of ['moved', 'clash', 'v1/rc']) bare.git('tag', '--force', '--annotate', '--message=Again', name)
  person.commit('On no branch')
  person.git('push', '--quiet', 'origin', 'HEAD:refs/tags/loose')
  await whole('fetch')

  const others = (repo) => tagsOf(repo).replace(/.*(mine|clash).*\n/g, '')
  t.equal(others(clone), others(bare))
  t.equal(clone.git('rev-parse', 'clash'), own)
  t.match((await ann.json('list_tags', web)).notes, [/lacks these tags.*: (mine, clash|clash, mine)\.$/])
})

t.test(
  '`branch` is followed in place of the default, also in a clone that an earlier release left behind',
  async (t) => {
    const { bare, person, publish } = upstream()
    person.git('checkout', '--quiet', '-b', 'develop')
    publish({ 'a.txt': 'develop\n' })
    bare.git('tag', 'moved', 'develop')
    const { gateway, clone, ann } = await startManaged(t, { url: bare.path, branch: 'develop' })
    t.equal(branchesOf(clone), 'develop origin/develop')
    t.match(await ann.text('worktree_add', { ...web, branch: 'task' }), 'Base: origin/develop')
    await gateway.stop()

    person.git('reset', '--quiet', '--hard', 'main')
    publish({ 'a.txt': 'rewritten\n' })
    bare.git('tag', '--force', 'moved', 'develop')
    clone.git('fetch', '--quiet')
    for (const name of ['following.json', 'tags.json']) rmSync(join(clone.path, '.git/mcp-gateway', name))
    const again = await startTeam(t, gateway.config)
    await until(() => clone.head === person.head)
    t.equal(tagsOf(clone), tagsOf(bare))

    const principals = { ann: { repositories: ['*'] } }
    for (const branch of ['main', 'missing']) {
      again.config.write({ repositories: { web: { url: bare.path, branch } }, principals })
      await again.reload()
      await until(() => clone.git('branch', '--show-current') === 'main')
    }
    t.match(await readA(await again.as('ann')), 'origin/missing: origin has no such branch')
    t.match(await cli(['doctor', '--config', again.config.path]), {
      code: 1,
      stdout: /FAIL {2}checkout of web: This checkout is held back.*\n.*next scheduled fetch/,
    })
  },
)

t.test('a remote that stalls is counted, and reads say that the clone may be behind', async (t) => {
  const { bare } = upstream()
  const { gateway, clone, ann, series } = await startManaged(t, { url: bare.path }, { stall_timeout: 1 })
  const url = `http://${(await silentPort(t)).address}/web.git`
  clone.git('remote', 'set-url', 'origin', url)
  const principals = { ann: { repositories: ['*'] }, prometheus: { metrics: true } }
  gateway.config.write({ mode: 'remote-write', stall_timeout: 1, repositories: { web: { url } }, principals })
  await gateway.reload()
  await until(async () => (await series('transfers_stalled_total')) > 0)
  await until(async () => /fetches are failing/.test(await readA(ann)))
  t.ok((await series('calls_total{tool="task:fetch",outcome="stalled"}')) > 0)
})

t.test('doctor notices that a rename took the default branch out of approval.branches', async (t) => {
  const { bare } = upstream()
  const { gateway, whole } = await startManaged(t, { url: bare.path, approval: { branches: ['main'] } })
  const doctor = async () => (await cli(['doctor', '--config', gateway.config.path])).stdout
  t.match(await doctor(), /ok +approval in web: guards the default branch main/)
  bare.git('branch', '--move', 'trunk')
  await whole('fetch')
  t.match(await doctor(), /FAIL +approval in web: .*names main, which origin lacks.*trunk is not guarded/)
})

t.test('a file that git calls modified from the start does not hold the checkout back', async (t) => {
  const { bare, person, publish } = upstream({ 'dos.txt': 'one\r\n' })
  person.write({ '.gitattributes': '*.txt text\n' }).git('add', '.gitattributes')
  person.git('commit', '--quiet', '--message=Attributes')
  publish()
  const { clone } = await startManaged(t, { url: bare.path })
  touch(clone, 'dos.txt')
  t.equal(clone.git('--no-optional-locks', 'status', '--short'), ' M dos.txt')
  const tip = publish({ 'dos.txt': 'two\n' })
  await until(() => clone.head === tip && clone.git('--no-optional-locks', 'status', '--short') === '')
  t.equal(clone.read('dos.txt'), 'two\n')
})
