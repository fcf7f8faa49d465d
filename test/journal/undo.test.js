import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { callConfirmed, startAgent } from '../helpers/sessions.js'
import { stateOf } from '../helpers/state.js'
import { until } from '../helpers/wait.js'

const root = tempFolder()
const create = (name, files) => TestRepository.create(files, { path: join(root, name) })
const gateway = await startGateway(t, ['--allow-dir', root, '--mode', 'full', '--max-snapshot-bytes', '100000'])
const client = await gateway.connect()
const undo = (repo, operation_id) => client.call('undo_operation', { repo_path: repo.path, operation_id })
const hardReset = (repo, target) => callConfirmed(client, 'safe_git_reset', { repo_path: repo.path, target })

t.test('a hard reset is undone byte for byte, even after git has collected garbage', async (t) => {
  const repo = create('reset', {
    '.gitattributes': '* text=auto\n',
    'a.txt': 'one\n',
    'run.sh': 'x\n',
    'in-way': 'old\n',
  })
  const dropped = repo.commit('Second', { 'a.txt': 'two\n', 'in-way': null })
  repo.write({ 'a.txt': 'staged only\n', 'new.txt': 'staged\n' }).git('add', '.')
  repo.write({ 'a.txt': 'unstaged\r\n', 'untracked.txt': 'u\n', 'in-way': 'untracked, and precious\n' })
  chmodSync(join(repo.path, 'run.sh'), 0o750)
  const before = stateOf(repo)

  const result = await hardReset(repo, 'HEAD~1')
  t.equal(repo.read('in-way'), 'old\n')
  repo.git('reflog', 'expire', '--expire=now', '--all')
  repo.git('update-ref', '-d', 'ORIG_HEAD')
  repo.git('gc', '--quiet', '--prune=now')
  const { operations } = await client.json('operation_log', { repo_path: repo.path })
  t.match(operations, [
    {
      operation_id: result._meta.operation_id,
      principal: 'local',
      tool: 'safe_git_reset',
      refs: [{ name: 'refs/heads/main', before: dropped, after: repo.head }],
      undoable: true,
    },
  ])
  t.notOk((await undo(repo)).isError)
  t.strictSame(stateOf(repo), before)
  t.equal(repo.git('show', ':a.txt'), 'staged only')
})

t.test('undo restores what its operation changed and nothing else', async (t) => {
  const repo = create('later', { 'a.txt': 'a\n', 'b.txt': 'b\n' })
  const repo_path = repo.path
  repo.write({ 'a.txt': 'A\n', 'b.txt': 'B\n' })
  const first = await client.call('git_add', { repo_path, files: ['a.txt'] })
  await client.text('git_add', { repo_path, files: ['b.txt'] })
  await undo(repo, first._meta.operation_id)
  t.equal(repo.git('status', '--short'), ' M a.txt\nM  b.txt')
  t.match((await undo(repo, first._meta.operation_id)).text, /already as it was/)

  await hardReset(repo)
  repo.write({ 'a.txt': 'later work\n' })
  t.match(await undo(repo), { isError: true, text: /overwrite later work: file a\.txt changed/ })
  t.equal(repo.read('a.txt'), 'later work\n')

  const branch = await client.call('git_create_branch', { repo_path, branch_name: 'topic' })
  repo.git('checkout', '--quiet', 'topic')
  t.match((await undo(repo, branch._meta.operation_id)).text, /'topic' is now checked out/)

  await client.text('commit', { working_dir: repo_path, message: 'Mine' })
  repo.commit('On top')
  t.match((await undo(repo)).text, /ref refs\/heads\/topic changed since/)
  t.match((await undo(repo, '../../config')).text, /no operation/)
})

t.test('a write is refused when something in its way cannot be saved', async (t) => {
  const repo = create('unsaveable', { lib: 'a file\n', 'big.txt': 'small\n' })
  repo.commit('Drop lib', { lib: null })
  TestRepository.create({ 'x.txt': 'x\n' }, { path: join(repo.path, 'lib') })
  t.match(await hardReset(repo, 'HEAD~1'), { isError: true, text: /'lib' is in the way.*repository/ })
  t.ok(existsSync(join(repo.path, 'lib/.git')))

  repo.write({ 'big.txt': 'x'.repeat(100_001) })
  t.match(await hardReset(repo), { isError: true, text: /'big.txt'.*size limit of 100000/ })
  t.equal(repo.read('big.txt').length, 100_001)
  t.strictSame((await client.json('operation_log', { repo_path: repo.path })).operations, [])
})

t.test('a true merge saves the ignored file that git overwrites', async (t) => {
  const repo = create('ignored', { '.gitignore': '*.env\n' })
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.write({ 'local.env': 'theirs\n' }).git('add', '--force', 'local.env')
  repo.commit('Track it')
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Diverge', { 'a.txt': 'a\n' })
  const before = stateOf(repo.write({ 'local.env': 'mine\n' }))
  const merged = await client.call('git_merge', { repo_path: repo.path, revision: 'side' })
  if (!merged.isError) await undo(repo)
  t.strictSame(stateOf(repo), before)
})

t.test('a pull is one operation, and a push cannot be undone', async (t) => {
  const origin = create('origin', { 'a.txt': 'one\n' })
  const repo = origin.clone({ path: join(root, 'puller') })
  origin.commit('Upstream', { 'a.txt': 'two\n' })
  origin.git('tag', 'v1')
  const before = stateOf(repo)
  await client.text('git_pull', { repo_path: repo.path })
  t.equal(repo.head, origin.head)
  t.equal((await client.json('operation_log', { repo_path: repo.path })).operations.length, 1)
  await undo(repo)
  t.strictSame(stateOf(repo), before)

  repo.git('branch', 'topic')
  await client.text('git_push', { repo_path: repo.path, branch: 'topic' })
  t.match(await undo(repo), { isError: true, text: /git_push.*a push has left this machine/ })
})

t.test('no revision, mirror push or read tool reaches a snapshot', async (t) => {
  const repo = create('hidden', { 'a.txt': 'a\n' })
  const dropped = repo.commit('Dropped subject')
  repo.write({ 'a.txt': 'never committed\n' })
  const blob = repo.git('hash-object', 'a.txt')
  const { operation_id } = (await hardReset(repo, 'HEAD~1'))._meta
  const saved = `.git/mcp-gateway/operations/${operation_id}/snapshot/files/${blob}`
  t.equal(repo.read(saved), 'never committed\n', 'plain tools can recover it, as the manual says')
  t.not(repo.tryGit('cat-file', '-e', blob).status, 0)
  t.equal(repo.git('for-each-ref', '--format=%(objectname)', 'refs/mcp-gateway'), dropped)
  t.match(await client.error('read_file', { repo_path: repo.path, path: saved }), /inside \.git/)
  t.match(await client.text('search_code', { repo_path: repo.path, query: 'never committed' }), /^No matches/)
  const { data } = await client.json('git_timeline', { repo_path: repo.path, since: '1 hour ago' })
  t.strictSame(
    data.commits.map(({ message }) => message),
    ['Start'],
  )

  const agent = await startAgent(client, repo.path)
  await agent.worktree('gone')
  const removal = await agent.call('worktree_remove', { name: 'gone' })
  const folders = join(repo.path, '.git/mcp-gateway/operations', removal._meta.operation_id, 'snapshot/folders')
  for (const name of readdirSync(folders)) await client.error('list_files', { repo_path: join(folders, name) })
  t.equal(readdirSync(folders).length, 2)
})

t.test('snapshots expire, and their entries stay in the log', async (t) => {
  const repo = create('expiry', { 'a.txt': 'a\n' })
  repo.commit('Dropped')
  const brief = await (
    await startGateway(t, ['--allow-dir', root, '--mode', 'full', '--snapshot-expiry', '1s'])
  ).connect()
  const { operation_id } = (await callConfirmed(brief, 'safe_git_reset', { repo_path: repo.path, target: 'HEAD~1' }))
    ._meta
  await until(async () => {
    await brief.text('git_status', { repo_path: repo.path })
    return !existsSync(join(repo.path, '.git/mcp-gateway/operations', operation_id, 'snapshot'))
  })
  t.equal(repo.git('for-each-ref', 'refs/mcp-gateway'), '')
  t.match((await brief.json('operation_log', { repo_path: repo.path })).operations, [
    { undoable: false, reason: /expired/ },
  ])
})

t.test('a record from a later release is refused, not misread', async (t) => {
  const repo = create('format', { 'a.txt': 'a\n' })
  const { operation_id } = (await client.call('git_tag', { repo_path: repo.path, name: 'v1' }))._meta
  const file = join(repo.path, '.git/mcp-gateway/operations', operation_id, 'operation.json')
  const record = JSON.parse(readFileSync(file, 'utf8'))
  t.equal(record.version, 3)
  writeFileSync(file, JSON.stringify({ ...record, version: 4 }))
  t.match((await undo(repo)).text, /has format 4: upgrade the gateway/)
})

t.test('the log says what a session can undo', async (t) => {
  const repo = create('session-log', { 'a.txt': 'a\n' })
  const agent = await startAgent(client, repo.path)
  await agent.worktree('task')
  const args = { repo_path: repo.path }
  t.match(JSON.parse(await agent.text('operation_log', args)).operations, [{ undoable: true }])
  t.match((await client.json('operation_log', args)).operations, [{ undoable: false, reason: /session mismatch/ }])
  t.match((await undo(repo)).text, 'pass its session_id')
})
