import { spawnSync } from 'node:child_process'
import { chmodSync, existsSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { callConfirmed, startAgent } from '../helpers/sessions.js'
import { stateOf } from '../helpers/state.js'

const root = tempFolder()
const create = (name, files, init) => TestRepository.create(files, { path: join(root, name), init })
const client = await (await startGateway(t, ['--allow-dir', root, '--mode', 'local-write'])).connect()
const call = (repo, name, args) => callConfirmed(client, name, { repo_path: repo.path, ...args })
const undo = (repo, result) => call(repo, 'undo_operation', { operation_id: result?._meta.operation_id })
const DISCARDING = [
  ['safe_git_reset', {}],
  ['safe_git_checkout', { target: 'main', force: true }],
  ['stash_and_isolate', {}],
]

function collectGarbage(repo) {
  repo.git('reflog', 'expire', '--expire=now', '--all')
  repo.git('gc', '--quiet', '--prune=now')
}

t.test("a repository that has taken a tracked file's place is not deleted", async (t) => {
  const repo = create('nested', { lib: 'a file\n', 'a.txt': 'a\n' })
  repo.write({ lib: null, 'a.txt': 'changed\n' })
  TestRepository.create({ 'x.txt': 'x\n' }, { path: join(repo.path, 'lib') })
  for (const isStaged of [false, true]) {
    if (isStaged) repo.git('add', 'lib')
    for (const [name, args] of DISCARDING) {
      t.match(await call(repo, name, args), { isError: true, text: /'lib' is in the way/ }, name)
      t.ok(existsSync(join(repo.path, 'lib/.git')))
    }
  }
})

t.test("a file that has taken a submodule's place is saved", async (t) => {
  const repo = create('was-submodule', { 'a.txt': 'a\n' })
  repo.git('update-index', '--add', '--cacheinfo', `160000,${repo.head},lib`)
  repo.git('commit', '--quiet', '--message=Add a submodule')
  const before = stateOf(repo.write({ lib: 'precious\n', 'a.txt': 'changed\n' }))
  for (const [name, args] of DISCARDING) {
    if (!(await call(repo, name, args)).isError) await undo(repo)
    t.strictSame(stateOf(repo), before, name)
  }
})

t.test('a clean file keeps a mode that git does not track', async (t) => {
  const repo = create('modes', { 'private.txt': 'p\n', 'a.txt': 'a\n' })
  for (const [name, args] of DISCARDING) {
    repo.write({ 'a.txt': 'changed\n' })
    utimesSync(join(repo.path, 'private.txt'), 1000 + name.length, 1000 + name.length)
    chmodSync(join(repo.path, 'private.txt'), 0o600)
    await call(repo, name, args)
    await undo(repo)
    t.equal(statSync(join(repo.path, 'private.txt')).mode & 0o777, 0o600, name)
  }
})

t.test('files that a sparse checkout drops or brings in are restored', async (t) => {
  const repo = create('sparse', { 'in/a.txt': 'a\n', 'out/b.txt': 'b\n', 'far/c.txt': 'c\n' })
  repo.git('branch', 'same')
  repo.git('sparse-checkout', 'set', 'in')
  // The patterns and the files disagree until the next checkout.
  repo.write({ '.git/info/sparse-checkout': '/in/\n/far/\n', 'out/b.txt': 'b\n' })
  repo.git('config', '--worktree', 'core.sparseCheckoutCone', 'false')
  const before = stateOf(repo)
  for (const [name, args] of [...DISCARDING.slice(0, 2), ['git_checkout', { branch_name: 'same' }]]) {
    await call(repo, name, args)
    t.ok(existsSync(join(repo.path, 'far/c.txt')))
    await undo(repo)
    t.strictSame(stateOf(repo), before, name)
  }
})

t.test('with later staging kept, index entries come back with their names and marks', async (t) => {
  const repo = create('entries', { 'assumed.txt': 'a\n', 'skipped.txt': 's\n' })
  const entries = () => repo.git('ls-files', '--stage', '-v') + repo.git('diff', '--cached', '--name-status')
  const undoAfterLaterStaging = async (name, args) => {
    const before = entries()
    const result = await call(repo, name, args)
    t.not(entries(), before)
    repo.write({ 'later.txt': 'later\n' }).git('add', 'later.txt')
    t.notOk((await undo(repo, result)).isError)
    repo.git('rm', '--quiet', '--force', 'later.txt')
    t.equal(entries(), before, name)
  }
  for (const byte of [0xe8, 0xe9]) writeFileSync(Buffer.from([...Buffer.from(`${repo.path}/caf`), byte]), 'latin\n')
  repo.write({ 'intended.txt': 'i\n' }).git('add', '--intent-to-add', 'intended.txt')
  await undoAfterLaterStaging('git_add', { files: ['.'] })

  repo.write({ 'assumed.txt': 'A\n', 'skipped.txt': 'S\n' }).git('add', 'assumed.txt', 'skipped.txt')
  repo.git('update-index', '--assume-unchanged', 'assumed.txt')
  repo.git('update-index', '--skip-worktree', 'skipped.txt')
  await undoAfterLaterStaging('git_reset')
})

t.test('undo does not unstage a later folder to bring a file of that name back', async (t) => {
  const repo = create('file-or-folder', { lib: 'a file\n' }).write({ lib: null })
  const removal = await call(repo, 'git_add', { files: ['.'] })
  repo.write({ 'lib/new.txt': 'later\n' }).git('add', '.')
  t.match(await undo(repo, removal), { isError: true, text: /staged content of lib\/new\.txt changed since/ })
  t.equal(repo.git('ls-files'), 'lib/new.txt')
})

t.test('an edit is undone after git has collected the staged content that it replaced', async (t) => {
  const repo = create('collected', { 'a.txt': 'a\n' })
  repo.write({ 'a.txt': 'staged\n' }).git('add', '.')
  await call(repo, 'write_file', { path: 'a.txt', content: 'written\n' })
  repo.git('add', '.')
  collectGarbage(repo)
  await undo(repo)
  t.equal(repo.read('a.txt'), 'staged\n')
})

t.test('an annotated tag and an aborted merge outlive a garbage collection', async (t) => {
  const repo = create('kept', { 'a.txt': 'a\n' })
  await call(repo, 'git_tag', { name: 'v1', message: 'First' })
  await undo(repo)
  collectGarbage(repo)
  await undo(repo)
  t.match(repo.git('tag', '-n'), /v1 +First/)

  repo.git('checkout', '--quiet', '--detach')
  const theirs = repo.commit('Theirs', { 'a.txt': 'theirs\n' })
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Ours', { 'a.txt': 'ours\n' })
  await call(repo, 'git_merge', { revision: theirs })
  await call(repo, 'git_abort')
  collectGarbage(repo)
  await undo(repo)
  t.equal(repo.tryGit('show', 'MERGE_HEAD:a.txt').stdout, 'theirs\n')
})

t.test('a repository that was moved keeps its undo, its stashes and its removed worktrees', async (t) => {
  const old = create('before-move', { 'a.txt': 'a\n' })
  const { session_id, ...agent } = await startAgent(client, old.path)
  new TestRepository(await agent.worktree('task')).write({ 'draft.txt': 'draft\n' })
  const { operation_id } = (await agent.call('worktree_remove', { name: 'task' }))._meta
  await call(old.write({ 'a.txt': 'stashed\n' }), 'stash_and_isolate')
  const repo = new TestRepository(join(root, 'after-move'))
  renameSync(old.path, repo.path)

  t.notOk((await call(repo, 'restore_stash')).isError)
  t.equal(repo.read('a.txt'), 'stashed\n')
  await client.text('undo_operation', { repo_path: repo.path, operation_id, session_id })
  t.equal(repo.tryGit('-C', '.worktrees/task', 'status', '--short').stdout, '?? draft.txt\n')
  t.notMatch(repo.git('worktree', 'list'), /prunable/)
})

t.test('a pick does not lose an ignored file where a renamed folder takes git', async (t) => {
  const files = { '.gitignore': 'new/local.env\n', 'old/a.txt': 'a\n'.repeat(9), 'old/b.txt': 'b\n'.repeat(9) }
  const repo = create('renamed-folder', files)
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Add to the old folder', { 'old/local.env': 'theirs\n' })
  repo.git('checkout', '--quiet', 'main')
  repo.git('mv', 'old', 'new')
  repo.commit('Rename it')
  const before = stateOf(repo.write({ 'new/local.env': 'mine\n' }))
  for (const [name, args] of [
    ['git_cherry_pick', { commits: ['side'] }],
    ['git_merge', { revision: 'side' }],
  ]) {
    if ((await call(repo, name, args))._meta?.operation_id) await undo(repo)
    t.strictSame(stateOf(repo), before, name)
  }
})

t.test(
  "a commit takes in neither git-workflow-mcp's records nor a file under the gateway's temporary name",
  async (t) => {
    const repo = create('own-files', { 'a.txt': 'a\n' }).write({ '.worktrees/.sessions.json': '[]', 'b.txt': 'b\n' })
    t.match(await call(repo, 'write_file', { path: '.git-mcp-gateway.tmp', content: 'x' }), { text: /own files/ })
    await client.text('commit', { working_dir: repo.path, message: 'All' })
    t.equal(repo.git('ls-files'), 'a.txt\nb.txt')
  },
)

t.test('an ignored file is saved where git sets a file aside to make way for a folder', async (t) => {
  const repo = create('set-aside', { '.gitignore': '*~*\n' })
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('A folder', { 'lib/a.txt': 'a\n' })
  repo.git('checkout', '--quiet', 'main')
  repo.commit('A file', { lib: 'file\n' })
  const before = stateOf(repo.write({ 'lib~HEAD': 'mine\n' }))
  for (const [name, args] of [
    ['git_merge', { revision: 'side' }],
    ['git_cherry_pick', { commits: ['side'] }],
  ]) {
    if ((await call(repo, name, args))._meta?.operation_id) await undo(repo)
    t.strictSame(stateOf(repo), before, name)
  }
})

t.test('an assume-unchanged file whose name is not UTF-8 is not overwritten', async (t) => {
  const repo = create('assumed-latin', { 'a.txt': 'a\n' })
  const file = Buffer.from([...Buffer.from(`${repo.path}/`), 0xe9])
  writeFileSync(file, 'old\n')
  repo.commit('Latin')
  repo.git('update-index', '--assume-unchanged', '-z', '--stdin', { input: Buffer.from([0xe9, 0]) })
  writeFileSync(file, 'precious\n')
  t.match(await call(repo, 'safe_git_reset'), { isError: true, text: /not UTF-8/ })
  t.equal(readFileSync(file, 'utf8'), 'precious\n')
})

t.test('worktrees stay out of status under a .gitignore that lets every folder in', async (t) => {
  const repo = create('allow-list', { '.gitignore': '*\n!*/\n!.gitignore\n' })
  await (await startAgent(client, repo.path)).worktree('task')
  t.equal(repo.git('status', '--short'), '')
})

const readOnly = (path) => ['-rm', 'sh', '-c', 'mount --bind -o ro "$0" "$0" && exec "$@"', path]
const skip = spawnSync('unshare', [...readOnly(root), 'true']).status !== 0 && 'needs mount namespaces'

t.test('a write to a read-only mount says so, and reads go on', { skip }, async (t) => {
  const { path: repo_path } = create('read-only', { 'a.txt': 'a\n' })
  const wrapper = ['unshare', ...readOnly(repo_path)]
  const mounted = await (await startGateway(t, ['-r', repo_path, '--mode', 'local-write'], { wrapper })).connect()
  t.match(await mounted.error('write_file', { repo_path, path: 'b.txt', content: 'b' }), /read-only file system/)
  t.match(await mounted.text('git_status', { repo_path }), 'On branch main')
})
