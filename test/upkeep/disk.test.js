import { randomBytes } from 'node:crypto'
import { existsSync, readdirSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { addWorktree, commitFile, startManaged, upstream, web, writer } from '../helpers/clones.js'
import { TestRepository } from '../helpers/repository.js'
import { cli, startTeam } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const has = (repo, id) => repo.tryGit('cat-file', '-e', id).status === 0
const looseIn = (repo) => Number.parseInt(repo.git('count-objects'), 10)
const LONG_AGO = new Date('2020-01-01')

/** Makes every object, and the last repack, look old. */
function age(repo) {
  const objects = join(repo.path, '.git/objects')
  for (const name of readdirSync(objects, { recursive: true })) utimesSync(join(objects, name), LONG_AGO, LONG_AGO)
  repo.write({ '.git/mcp-gateway/packed': '' })
  utimesSync(join(repo.path, '.git/mcp-gateway/packed'), LONG_AGO, LONG_AGO)
}

t.test('a managed clone is repacked and pruned without harming undo; a path is left alone', async (t) => {
  const api = TestRepository.create({ 'a.txt': 'a\n' })
  const { gateway, clone, ann } = await startManaged(
    t,
    { url: upstream().bare.path, fetch_every: '1h' },
    { repositories: { api: { path: api.path } } },
  )
  await commitFile(ann, { repo_path: 'api' }, 'b.txt')
  await commitFile(ann, web, 'dropped.txt')
  const dropped = clone.head
  clone.git('branch', 'holder')
  const reset = { ...web, target: 'HEAD~', mode: '--hard' }
  const { confirmation_id } = (await ann.call('safe_git_reset', reset)).structuredContent
  await ann.text('safe_git_reset', { ...reset, confirmation_id, confirm: true })
  await gateway.stop()
  // Nothing but the journal now knows of the commit.
  clone.git('branch', '--delete', '--force', 'holder')
  clone.git('reflog', 'expire', '--expire=now', '--all')
  const env = { GIT_COMMITTER_DATE: LONG_AGO.toISOString() }
  for (const text of ['1', '2'])
    clone.write({ 'a.txt': text }).git('-c', 'user.name=A', '-c', 'user.email=a@example.com', 'stash', { env })
  const garbage = clone.git('hash-object', '-w', '--stdin', { input: 'garbage' })
  clone.write({ '.git/objects/pack/.tmp-1-pack-abandoned': '' })
  age(clone)
  age(api)
  const fresh = clone.git('hash-object', '-w', '--stdin', { input: 'about to be committed' })

  const again = await startTeam(t, gateway.config)
  await until(async () => /calls_total\{tool="task:sweep",outcome="ok"\} 2/.test(await again.metrics('prometheus')))
  t.same([looseIn(clone), has(clone, garbage), has(clone, fresh)], [0, false, true])
  t.notMatch(readdirSync(join(clone.path, '.git/objects/pack')).join(), 'tmp')
  t.equal(clone.git('stash', 'list').split('\n').length, 2)
  t.equal(looseIn(api), 6)
  await (await again.as('ann')).text('undo_operation', web)
  t.same([clone.head, clone.read('dropped.txt')], [dropped, 'dropped.txt\n'])
  clone.git('fsck', '--strict')
})

t.test('a write whose snapshot does not fit is refused, and only a lowered limit drops the oldest', async (t) => {
  // The idle time only makes the sweeps frequent.
  const settings = { max_total_snapshot_bytes: 45_000, remove_idle_worktrees: '2s' }
  const { gateway, clone, ann, whole } = await startManaged(t, { url: upstream().bare.path }, settings)
  await ann.text('git_create_branch', { ...web, branch_name: 'holds-nothing' })
  const replace = (path) => {
    clone.write({ [path]: randomBytes(5000).toString('hex') })
    return ann.call('write_file', { ...web, path, content: 'replaced' })
  }
  for (const path of ['1', '2', '3', '4']) await replace(path)
  t.match(await replace('5'), { isError: true, text: /--max-total-snapshot-bytes.*Nothing was changed/ })
  await whole('sweep')
  // A scheduled fetch is in the log while it runs.
  const writes = async (client) =>
    (await client.json('operation_log', web)).operations.filter(({ principal }) => principal === 'ann')
  const undoable = async (client) => (await writes(client)).map((each) => each.undoable)
  t.strictSame(await undoable(ann), [true, true, true, true, true])
  await gateway.stop()

  const lowered = await startTeam(t, gateway.config, { args: ['--max-total-snapshot-bytes', '25000'] })
  await until(async () => /^git_mcp_snapshots_dropped_early_total 2$/m.test(await lowered.metrics('prometheus')))
  await until(async () => /snapshot_bytes\{repository="web"\} 20016$/m.test(await lowered.metrics('prometheus')))
  const again = await lowered.as('ann')
  t.strictSame(await undoable(again), [true, true, false, false, true])
  t.match((await writes(again))[2].reason, /dropped early.*--max-total-snapshot-bytes/)
})

t.test("a worktree's build output evicts nothing, and is left out only by the caller's choice", async (t) => {
  const settings = { max_total_snapshot_bytes: 3_000_000, remove_idle_worktrees: '2s' }
  const { clone, ann, whole } = await startManaged(
    t,
    { url: upstream({ '.gitignore': 'out/\n.env\n' }).bare.path },
    settings,
  )
  clone.write({ notes: 'older work\n' })
  const older = await ann.call('write_file', { ...web, path: 'notes', content: 'replaced' })
  const where = await addWorktree(ann, 'task')
  const worktree = new TestRepository(where.repo_path)
  worktree.write({ untracked: 'work\n', '.env': 'small\n', 'out/big': Buffer.alloc(3_100_000) })
  t.match(await ann.error('worktree_remove', where), /ignored files \(out\/.*Nothing was changed.*discard_ignored/)
  t.match(
    await ann.text('worktree_remove', { ...where, discard_ignored: true }),
    'Deleted for good, being ignored and bulky: out/.',
  )
  await whole('sweep')
  await ann.text('undo_operation', web)
  t.strictSame(
    [worktree.read('untracked'), worktree.read('.env'), existsSync(join(worktree.path, 'out'))],
    ['work\n', 'small\n', false],
  )
  await ann.text('undo_operation', { ...web, operation_id: older._meta.operation_id })
  t.equal(clone.read('notes'), 'older work\n')
})

t.test('in the end nothing is left of a finished task, and a read mode drops only its own', async (t) => {
  const { bare, publish } = upstream()
  const times = { snapshot_expiry: '1s', operation_log_expiry: '1s', remove_idle_worktrees: '1s' }
  const { gateway, clone, ann } = await startManaged(t, { url: bare.path }, times)
  const operations = () => readdirSync(join(clone.path, '.git/mcp-gateway/operations'))
  await addWorktree(ann, 'finished')
  await until(() => clone.git('branch') === '* main' && operations().length === 0)
  t.same(JSON.parse(clone.read('.git/mcp-gateway/owners.json')).owners, {})
  t.equal(clone.git('for-each-ref', 'refs/mcp-gateway'), '')

  const { repo_path } = await addWorktree(ann, 'stays')
  await gateway.stop()
  const callers = operations()
  const principals = { ann: writer('ann', { mode: 'read' }) }
  gateway.config.write({ ...times, repositories: { web: { url: bare.path, fetch_every: '0.1s' } }, principals })
  const head = publish({ 'a.txt': 'two\n' })
  await startTeam(t, gateway.config)
  await until(
    () =>
      clone.head === head && callers.every((id) => operations().includes(id)) && operations().length === callers.length,
  )
  t.ok(existsSync(repo_path))
})

t.test('on a nearly full disk, only reads, pushes and removals go on', async (t) => {
  const { bare } = upstream()
  const { gateway, clone, ann } = await startManaged(t, { url: bare.path })
  const task = await addWorktree(ann, 'task')
  await commitFile(ann, task, 'b.txt')
  await gateway.stop()
  const flags = ['--min-free-bytes', String(Number.MAX_SAFE_INTEGER)]
  const client = await (await startTeam(t, gateway.config, { args: flags })).as('ann')
  t.match(await client.error('write_file', { ...task, path: 'c.txt', content: '' }), /nearly full.*Nothing was changed/)
  t.notOk(existsSync(join(task.repo_path, 'c.txt')))
  await until(async () => /fetches are failing/.test(await client.text('git_log', web)))
  await client.text('git_push', task)
  await client.text('worktree_remove', task)
  t.equal(bare.git('rev-parse', 'task'), clone.git('rev-parse', 'task'))
  t.match(await cli(['doctor', '--config', gateway.config.path, ...flags]), { code: 1, stdout: /FAIL {2}disk of web/ })
})
