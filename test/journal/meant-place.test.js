import { rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { connectStdio } from '../helpers/gateway.js'
import { startWithRoot } from '../helpers/hazards.js'
import { callConfirmed } from '../helpers/sessions.js'
import { atEachStep, steppedGit } from '../helpers/stepped-git.js'
import { startTeam } from '../helpers/team.js'

const { create, client, text, error } = await startWithRoot(t)

t.test('a write moves the branch that was checked, whenever a person switches to another', async (t) => {
  const [git, repo] = [await steppedGit(), create()]
  const start = repo.head
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Side', { 'side.txt': 'side\n' })
  const principals = { agent: { mode: 'local-write', repositories: ['*'], branches: ['agent/*'] } }
  const team = await startTeam(
    t,
    { mode: 'local-write', repositories: { web: { path: repo.path } }, principals },
    { env: git.env },
  )
  const agent = await team.as('agent')
  for (const [tool, args] of [
    ['git_commit', { all: true, message: 'Agent' }],
    ['git_merge', { revision: 'side' }],
  ]) {
    await atEachStep(git, async (interrupt) => {
      repo.git('checkout', '--quiet', '--force', '-B', 'agent/task', start)
      repo.tryGit('branch', '--delete', '--force', 'mine')
      repo.write({ 'a.txt': 'two\n' })
      let made
      const result = await interrupt(
        () => agent.call(tool, { repo_path: 'web', ...args }),
        () => {
          repo.git('switch', '--quiet', '--create', 'mine')
          made = repo.head
        },
      )
      if (made)
        t.equal(repo.git('reflog', '--format=%H', 'mine'), made, `${tool}: nothing else ever moved their branch`)
      t.equal(repo.git('rev-parse', 'agent/task') === start, Boolean(result.isError), result.text)
    })
  }
})

t.test('a caller who has made a worktree and names none is asked which one it means', async (t) => {
  const repo = create()
  const agent = await connectStdio(t, ['--mode', 'local-write'], { cwd: repo.path })
  const [, path] = /Path: (.*)/.exec(await agent.text('worktree_add', { branch: 'task' }))
  repo.write({ 'a.txt': "a person's edit\n" })
  const changes = [{ action: 'write', path: 'b.txt', content: 'b\n' }]
  t.match(await agent.error('change_files', { changes }), `your own (${path}), or the checkout (${repo.path})`)
  t.match(await agent.error('git_commit', { all: true, message: 'All' }), 'Say which worktree')
  t.equal(repo.git('status', '--short'), ' M a.txt')
  await agent.text('change_files', { repo_path: path, changes })
  t.match(await agent.text('git_commit', { repo_path: path, all: true, message: 'All' }), 'On branch task: b.txt')
  await agent.text('worktree_remove', { repo_path: path })
  await agent.text('change_files', { changes })
})

t.test('either name of a staged rename commits both', async (t) => {
  for (const [paths, edits] of [[['b.txt']], [['a.txt']], [['b.txt'], { 'b.txt': 'edited since\n' }]]) {
    const repo = create().write({ 'other.txt': 'other\n' })
    repo.git('mv', 'a.txt', 'b.txt')
    repo.write(edits ?? {}).git('add', 'other.txt')
    await text(repo, 'git_commit', { paths, message: 'Move' })
    t.strictSame([repo.git('ls-tree', '--name-only', 'HEAD'), repo.git('status', '--short')], ['b.txt', 'A  other.txt'])
  }
})

t.test('a HEAD that is a symbolic link stays on its branch through an undo', async (t) => {
  const repo = create().write({ 'a.txt': 'two\n' })
  const { head } = repo
  rmSync(join(repo.path, '.git/HEAD'))
  symlinkSync('refs/heads/main', join(repo.path, '.git/HEAD'))
  await text(repo, 'git_commit', { all: true, message: 'Two' })
  await text(repo, 'undo_operation')
  t.strictSame([repo.git('symbolic-ref', 'HEAD'), repo.git('rev-parse', 'main')], ['refs/heads/main', head])
})

t.test('a reset is undone after the other branch that held its commit is gone', async (t) => {
  const repo = create()
  const dropped = repo.commit('Dropped', { 'b.txt': 'b\n' })
  repo.git('branch', 'holder')
  await callConfirmed(client, 'safe_git_reset', { repo_path: repo.path, target: 'HEAD~', mode: '--hard' })
  repo.git('branch', '--delete', '--force', 'holder')
  repo.git('update-ref', '-d', 'ORIG_HEAD')
  repo.git('reflog', 'expire', '--expire=now', '--all')
  repo.git('gc', '--quiet', '--prune=now')
  await text(repo, 'undo_operation')
  t.strictSame([repo.head, repo.read('b.txt')], [dropped, 'b\n'])
})

t.test('a thousand paths are answered, and more are refused at that limit', async (t) => {
  const names = Array.from({ length: 10_000 }, (_, at) => `${at}.txt`)
  const some = names.slice(0, 1000)
  const repo = create(Object.fromEntries(some.map((name) => [name, 'old\n'])))
  repo.write(Object.fromEntries(some.map((name) => [name, null])))
  for (const [tool, args] of [['git_diff'], ['git_log'], ['git_commit', { message: 'Many' }]]) {
    t.match(await error(repo, tool, { paths: names, ...args }), 'more than the limit of 1000', tool)
    await text(repo, tool, { paths: some, ...args })
  }
  t.equal(repo.git('ls-files'), '')
  t.match(await text(repo, 'git_log', { paths: names.slice(-1000) }), 'After 20 paths that match no file')
})

t.test('a rebase does not drop what a merge commit changed by itself', async (t) => {
  const lines = (first, last) => `${first}\n${'same\n'.repeat(9)}${last}\n`
  for (const [inMerge, refusal] of [
    [{ 'a.txt': lines('resolved', 'last'), 'added.txt': 'only here\n' }, /changes of its own in added.txt,/],
    [{ 'a.txt': lines('resolved', 'edited too') }, /changes of its own in a.txt,/],
    [{ 'a.txt': lines('resolved', 'last') }, /stopped at .* with conflicts in a.txt/],
  ]) {
    const repo = create({ 'a.txt': lines('first', 'last') })
    repo.git('branch', 'topic')
    repo.commit('Main', { 'a.txt': lines('main', 'last') })
    repo.git('checkout', '--quiet', 'topic')
    repo.commit('Topic', { 'a.txt': lines('topic', 'last') })
    repo.tryGit('merge', 'main')
    const merge = repo.commit('Merge', inMerge)
    t.match(await error(repo, 'git_rebase', { onto: 'main' }), refusal)
    t.equal(repo.git('rev-parse', 'topic'), merge)
  }
})

t.test('a rebase does not bring back what a merge commit left out', async (t) => {
  for (const [inMerge, lost] of [
    [{ 'a.txt': 'one\n' }, 'a.txt'],
    [{ 'side.txt': null }, 'side.txt'],
  ]) {
    const repo = create({ 'a.txt': 'one\n' })
    repo.git('branch', 'topic')
    repo.git('branch', 'side')
    repo.commit('Main', { 'main.txt': 'main\n' })
    repo.git('checkout', '--quiet', 'side')
    repo.commit('Side', { 'a.txt': 'one\nunwanted\n', 'side.txt': 'side\n' })
    repo.git('checkout', '--quiet', 'topic')
    repo.git('merge', '--no-ff', '--no-commit', 'side')
    const merge = repo.commit('Merge', inMerge)
    t.match(await error(repo, 'git_rebase', { onto: 'main' }), `changes of its own in ${lost},`)
    t.equal(repo.git('rev-parse', 'topic'), merge)
  }
})
