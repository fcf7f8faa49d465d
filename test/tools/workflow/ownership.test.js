import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { connectStdio, startGateway } from '../../helpers/gateway.js'
import { openStream, toolCall } from '../../helpers/http.js'
import { TestRepository, tempFolder } from '../../helpers/repository.js'
import { callConfirmed, startAgent } from '../../helpers/sessions.js'
import { stateOf } from '../../helpers/state.js'
import { until } from '../../helpers/wait.js'

const root = tempFolder()
const ARGS = ['--allow-dir', root, '--mode', 'full']
const create = (name, files = { 'a.txt': 'a\n' }) => TestRepository.create(files, { path: join(root, name) })
const gateway = await startGateway(t, ARGS)
const client = await gateway.connect()

t.test("the contract's flow works with no session id over stdio and with Mcp-Session-Id", async (t) => {
  for (const [name, each] of [
    ['stdio', await connectStdio(t, ARGS)],
    ['http', await gateway.connect({ era: 2025 })],
  ]) {
    const repo = create(name)
    t.match(await each.error('worktree_list'), /^session not started/)
    const started = await each.text('session_start', { repo_root: repo.path })
    const id = /ID: (.*)/.exec(started)[1]
    t.equal(started, `Session started.\n- Session ID: ${id}\n- Repo root: ${repo.path}`)
    t.equal(await each.text('session_start', { repo_root: repo.path }), started, 'starting again keeps the id')
    const tree = new TestRepository(join(repo.path, '.worktrees/fix'))
    t.equal(
      await each.text('worktree_add', { name: 'fix', branch: 'agent/fix', base_branch: 'main' }),
      `Worktree created.\n- Path: ${tree.path}\n- Branch: agent/fix\n- Session: ${id}\n- Base: main at ${repo.head.slice(0, 7)} (Start)`,
    )
    t.equal(repo.git('status', '--short'), '')
    t.equal(
      await each.text('worktree_list'),
      `- ${repo.path} [main] owner=untracked\n- ${tree.path} [agent/fix] owner=session:${id} (this session)`,
    )
    tree.write({ 'a.txt': 'fixed\n', 'b.txt': 'b\n' })
    const committed = await each.text('commit', { working_dir: tree.path, message: 'Fix' })
    t.equal(
      committed,
      `Committed.\n- Hash: ${tree.git('rev-parse', '--short', 'HEAD')}\n- Message: Fix\n- Files changed: 2\nOn branch agent/fix: a.txt, b.txt`,
    )
    t.match(
      await each.text('merge', { branch: 'agent/fix', into_branch: 'main' }),
      /^Merged 'agent\/fix' into 'main'\.\nMerge made/,
    )
    t.match(repo.git('log', '-1', '--format=%s %p'), /^merge: agent\/fix \w+ \w+$/)
    t.equal(await each.text('worktree_remove', { name: 'fix' }), "Worktree 'fix' removed.")
    t.equal(await each.text('branch_delete', { branch: 'agent/fix' }), "Branch 'agent/fix' deleted.")
    t.equal(repo.git('branch'), '* main')
    t.strictSame(readdirSync(repo.path).sort(), ['.git', 'a.txt', 'b.txt'])
  }
})

t.test('an SSE stream is a session', async (t) => {
  const repo = create('sse')
  const stream = await openStream(gateway)
  t.teardown(stream.close)
  await stream.post(toolCall('session_start', { repo_root: repo.path }))
  await stream.next()
  await stream.post(toolCall('worktree_add', { name: 'w', branch: 'w' }, 2))
  t.match(await stream.next(), 'Worktree created')
})

t.test("two agents on one connection cannot touch each other's work, through any toolset", async (t) => {
  const repo = create('shared')
  const shared = await connectStdio(t, ARGS)
  const [owner, other] = [await startAgent(shared, repo.path), await startAgent(shared, repo.path)]
  const repo_path = await owner.worktree('mine')
  await owner.text('write_file', { repo_path, path: 'a.txt', content: 'work\n' })
  const { operation_id } = (await owner.call('git_add', { repo_path, files: ['.'] }))._meta
  const before = stateOf(new TestRepository(repo_path))
  const attempts = [
    ['git_commit', { repo_path, message: 'x' }],
    ['commit', { working_dir: repo_path, message: 'x' }],
    ['git_reset', { repo_path }],
    ['git_checkout', { repo_path, branch_name: 'HEAD~0' }],
    ['safe_git_reset', { repo_path }],
    ['safe_git_checkout', { repo_path, target: 'HEAD', force: true }],
    ['stash_and_isolate', { repo_path }],
    ['git_merge', { repo_path, revision: 'main' }],
    ['remove_file', { repo_path, path: 'a.txt' }],
    ['write_file', { repo_path: repo.path, path: '.worktrees/mine/a.txt', content: '' }],
    ['undo_operation', { repo_path: repo.path, operation_id }],
  ]
  for (const [name, args] of attempts) {
    t.match(await other.error(name, args), /session mismatch: worktree 'mine' belongs to session '\w{8}'/, name)
    t.match(await shared.error(name, args), /session mismatch/, `${name} without an id`)
  }
  t.match(await other.error('worktree_remove', { name: 'mine' }), /session mismatch/)
  t.match(await other.error('merge', { branch: 'mine', into_branch: 'main' }), /session mismatch/)
  t.match(await other.error('merge', { branch: 'refs/heads/mine', into_branch: 'main' }), /branch not found/)
  t.match(await other.error('undo_operation', { repo_path }), /no operation to undo/)
  const label = /owner=session:(\S+)/.exec(await other.text('worktree_list'))[1]
  t.match(await shared.error('git_reset', { repo_path, session_id: label }), /^session not started/)
  t.strictSame(stateOf(new TestRepository(repo_path)), before)

  await owner.text('worktree_remove', { name: 'mine' })
  t.match(await other.error('branch_delete', { branch: 'mine', force: true }), /session mismatch: branch 'mine'/)
  repo.git('checkout', '--quiet', 'mine')
  repo.write({ 'a.txt': 'theirs\n' })
  t.match(await other.error('commit', { working_dir: repo.path, message: 'x' }), /session mismatch: branch 'mine'/)
})

t.test('ownership is shared with a second process, where the id resumes the session', async (t) => {
  const repo = create('restart')
  const owner = await startAgent(client, repo.path)
  await owner.worktree('kept')
  const second = await connectStdio(t, ARGS)
  const { session_id } = owner
  t.match(
    await second.error('worktree_remove', { name: 'kept', session_id }),
    /call session_start with this session_id/,
  )
  t.match(await second.text('session_start', { repo_root: repo.path, session_id }), session_id)
  await second.text('session_start', { repo_root: repo.path })
  t.match(await second.error('worktree_remove', { name: 'kept' }), /session mismatch/)
  await second.text('worktree_remove', { name: 'kept', session_id })

  t.equal(await second.text('session_release', { name: 'kept' }), "Session ownership released for worktree 'kept'.")
  await second.text('session_release', { name: 'unknown' })
  await second.text('branch_delete', { branch: 'kept' })
})

t.test("another principal's worktree is released only when idle, and its id is of no use", async (t) => {
  const repo = create('idle')
  const path = await (await startAgent(client, repo.path)).worktree('busy')
  const connectAsToken = async (idle) => {
    const started = await startGateway(t, [...ARGS, '--release-idle', idle], { env: { GIT_MCP_AUTH_TOKEN: 'other' } })
    const connected = await started.connect({ token: 'other' })
    return { started, connected, agent: await startAgent(connected, repo.path) }
  }
  const patient = await connectAsToken('1h')
  t.match(await patient.agent.error('session_release', { name: 'busy' }), /another principal.*after 3600 s/)
  const foreign = await startAgent(client, repo.path)
  await foreign.worktree('second')
  t.match(
    await patient.connected.error('session_start', { repo_root: path, session_id: foreign.session_id }),
    /not one of yours/,
  )

  const { started, agent } = await connectAsToken('0.01')
  await agent.text('session_release', { name: 'busy' })
  await agent.text('worktree_remove', { name: 'busy' })
  t.match(await until(() => started.audit().find(({ tool }) => tool === 'session_release')), {
    principal: 'token',
    arguments: { name: 'busy' },
    outcome: 'ok',
  })
})

t.test('a branch that no session made is safe; one from .sessions.json counts as released, once', async (t) => {
  const repo = create('legacy')
  repo.git('branch', 'human')
  repo.git('worktree', 'add', '--quiet', '-b', 'old', '.worktrees/old')
  repo.write({
    '.worktrees/.sessions.json': JSON.stringify([
      { worktree_name: 'old', branch: 'old', session_id: 'x', created_at: '1' },
    ]),
  })
  const agent = await startAgent(client, repo.path)
  t.match(await agent.error('merge', { branch: 'human', into_branch: 'main' }), /No session created/)
  t.match(await agent.error('branch_delete', { branch: 'human', force: true }), /No session created/)
  await agent.text('worktree_remove', { name: 'old' })
  await agent.text('branch_delete', { branch: 'old' })
  repo.git('branch', 'old')
  t.match(await agent.error('branch_delete', { branch: 'old' }), /No session created/)
})

t.test('a damaged record of owners stops writes', async (t) => {
  // The repository has had no write, so no upkeep runs that could replace the file.
  const repo = create('damaged')
  const agent = await startAgent(client, repo.path)
  repo.write({ '.git/mcp-gateway/owners.json': '{"version": 1, "own' })
  t.match(await agent.error('git_reset', { repo_path: repo.path }), /owners\.json is damaged/)
})

t.test('a removed worktree and a deleted branch come back whole', async (t) => {
  const origin = create('origin', { 'a.txt': 'a\n', '.gitignore': '*.env\n' })
  const repo = origin.clone({ path: join(root, 'removal') })
  const agent = await startAgent(client, repo.path)
  const tree = new TestRepository(await agent.worktree('w'))
  tree.commit('Unmerged')
  tree.write({ 'a.txt': 'staged\n' }).git('add', '.')
  tree.write({ 'a.txt': 'unstaged\n', 'new.txt': 'n\n', 'local.env': 'ignored\n' })
  const before = stateOf(tree)
  const removal = await agent.call('worktree_remove', { name: 'w' })
  t.match(removal.text, /uncommitted changes in a\.txt, new\.txt/)
  t.match(await agent.error('branch_delete', { branch: 'w' }), /not fully merged/)
  await agent.text('branch_delete', { branch: 'w', force: true })
  repo.git('gc', '--quiet', '--prune=now')
  const undoRemoval = { repo_path: repo.path, operation_id: removal._meta.operation_id }
  t.match(await agent.error('undo_operation', undoRemoval), /refs\/heads\/w changed since/)
  await agent.text('undo_operation', { repo_path: repo.path })
  await agent.text('undo_operation', undoRemoval)
  t.strictSame(stateOf(tree), before)
  t.equal(tree.git('show', ':a.txt'), 'staged')
  t.match(
    (await callConfirmed(client, 'safe_git_reset', { repo_path: tree.path })).text,
    /session mismatch/,
    'and is owned again',
  )

  await agent.text('git_push', { repo_path: tree.path })
  rmSync(tree.path, { recursive: true })
  await agent.text('worktree_remove', { name: 'w' })
  t.equal(await agent.text('branch_delete', { branch: 'w' }), "Branch 'w' deleted.", 'a remote has it')
})

t.test('a failed worktree_add leaves nothing behind', async (t) => {
  const repo = create('failing')
  const agent = await startAgent(client, repo.path)
  repo.git('checkout', '--quiet', '-b', 'broken')
  repo.commit('Lose a blob', { 'lost.txt': 'lost\n' })
  const blob = repo.git('rev-parse', 'HEAD:lost.txt')
  repo.git('checkout', '--quiet', 'main')
  rmSync(join(repo.path, '.git/objects', blob.slice(0, 2), blob.slice(2)))
  const before = stateOf(repo.write({ 'untracked.txt': 'u\n' }))
  const failures = [
    [{ base_branch: 'broken' }, /^git error: git reset: .*lost\.txt/],
    [{ base_branch: 'main' }, `git error: base_branch has uncommitted changes: main at ${repo.path}`],
    [{ branch: 'main' }, 'git error: branch already exists: main'],
    [{ branch: 'main/x' }, /exists/],
    [{ branch: 'a..b' }, /Invalid branch name/],
    [{ name: '../out' }, /Invalid worktree name/],
    [{ name: root }, /Invalid worktree name/],
  ]
  for (const [args, expected] of failures)
    t.match(await agent.error('worktree_add', { name: 'w', branch: 'w', ...args }), expected)
  t.strictSame(stateOf(repo), before)
  t.notOk(existsSync(join(repo.path, '.worktrees')))
  await agent.worktree('w')
  t.equal(await agent.error('worktree_add', { name: 'w', branch: 'v' }), 'worktree already exists: w')
})

t.test('a conflicting merge changes nothing and names the files', async (t) => {
  const repo = create('conflict', { 'a.txt': 'a\n', 'b.txt': 'b\n' })
  const agent = await startAgent(client, repo.path)
  new TestRepository(await agent.worktree('w')).commit('Theirs', { 'a.txt': 'theirs\n', 'new.txt': 'n\n' })
  repo.commit('Ours', { 'a.txt': 'ours\n' })
  const before = stateOf(repo.write({ 'b.txt': 'dirty\n' }))
  t.match(
    await agent.error('merge', { branch: 'w', into_branch: 'main' }),
    /conflicts in a\.txt, so nothing was changed/,
  )
  t.strictSame(stateOf(repo), before)
  t.equal(
    await agent.error('merge', { branch: 'w', into_branch: 'dev' }),
    "git error: must be on branch 'dev' to merge, currently on 'main'",
  )
  t.match(
    await agent.error('merge', { branch: 'w', into_branch: 'main', working_dir: create('unrelated').path }),
    /neither the session's repository/,
  )
})

t.test('a bare repository has worktrees too', async (t) => {
  const bare = create('source').clone({ path: join(root, 'bare.git'), flags: ['--bare'] })
  const agent = await startAgent(client, bare.path)
  const repo_path = await agent.worktree('w')
  await agent.text('write_file', { repo_path, path: 'b.txt', content: 'b\n' })
  await agent.text('commit', { working_dir: repo_path, message: 'In a bare one' })
  await agent.text('worktree_remove', { name: 'w' })
  t.equal(bare.git('show', 'w:b.txt'), 'b')
})
