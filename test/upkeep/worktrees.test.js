import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { addWorktree, commitFile, startManaged, upstream, web, writer } from '../helpers/clones.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../helpers/repository.js'
import { cli, run } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const ownersOf = (repo) => Object.keys(JSON.parse(repo.read('.git/mcp-gateway/owners.json')).owners).sort()
const latest = async (client, more) => (await client.json('operation_log', { ...web, ...more })).operations

t.test('a principal is refused at its limit, counted over its repositories and over calls side by side', async (t) => {
  const api = TestRepository.create({ 'a.txt': 'a\n' })
  const { clone, ann, bob, whole, series } = await startManaged(
    t,
    { url: upstream().bare.path },
    { repositories: { api: { path: api.path } }, principals: { ann: writer('ann', { max_worktrees: 3 }) } },
  )
  await addWorktree(ann, 'elsewhere', { repo_path: 'api' })
  const results = await Promise.all([...'abcdef'].map((branch) => ann.call('worktree_add', { ...web, branch })))
  const refusals = results.filter(({ isError }) => isError).map(({ text }) => text)
  t.equal(refusals.length, 4)
  for (const text of refusals) t.match(text, /You have 3 worktrees, and your limit is 3 .*elsewhere in api/)
  t.equal(clone.git('branch').split('\n').length, 3, 'a refused call leaves no branch')
  await addWorktree(bob, 'bobs')
  await ann.text('worktree_remove', { repo_path: 'api', name: 'elsewhere' })
  const again = await addWorktree(ann, 'again')
  await whole('measure')
  t.equal(await series('repository_worktrees{repository="web"}'), 4)
  t.equal(await series('principal_writes_total{principal="bob"}'), 1)
  t.equal(await series('principal_calls_total{principal="ann"}'), 9)

  clone.git('worktree', 'remove', again.repo_path)
  const reused = await addWorktree(bob, 'other', { name: 'again' })
  await commitFile(bob, reused, 'b.txt')
  t.match(
    await ann.error('write_file', { ...reused, path: 'c', content: '' }),
    'belongs to',
    'a name that plain git freed',
  )
})

t.test('idle worktrees go unless they hold work, and can be brought back', async (t) => {
  const { bare, publish } = upstream({ 'a.txt': 'one\n', '.gitignore': '*.log\n' })
  const { clone, ann, bob, whole } = await startManaged(
    t,
    { url: bare.path, fetch_every: '0.5s' },
    { remove_idle_worktrees: '3s' },
  )
  const make = async (name, prepare) => {
    const where = await addWorktree(ann, name)
    await prepare?.(where, new TestRepository(where.repo_path))
    return where
  }
  await make('unpushed', (where) => commitFile(ann, where, 'b.txt'))
  await make('untracked', (_, tree) => tree.write({ 'new.txt': 'new\n' }))
  await make('hidden', (_, tree) =>
    tree.write({ 'a.txt': 'mine\n' }).git('update-index', '--assume-unchanged', 'a.txt'),
  )
  await make('locked', (_, tree) => tree.git('worktree', 'lock', '.'))
  clone.git('worktree', 'add', '--quiet', '.worktrees/persons')
  await make('deleted', ({ repo_path }) => rmSync(repo_path, { recursive: true }))
  await make('plain', ({ repo_path }) => clone.git('worktree', 'remove', repo_path))
  clone.git('branch', '--delete', 'plain')
  await make('squashed', async (where) => {
    await commitFile(ann, where, 'c.txt')
    publish({ 'c.txt': 'c.txt\n' })
  })
  const pushed = await make('pushed', async (where, tree) => {
    await commitFile(ann, where, 'd.txt')
    await ann.text('git_push', where)
    tree.write({ 'build.log': 'ignored\n' })
  })
  const read = await make('read')
  const marker = await make('marker')
  await until(async () => (await bob.text('git_status', read)) && !existsSync(marker.repo_path))
  const left = ['hidden', 'locked', 'persons', 'read', 'unpushed', 'untracked']
  t.same(readdirSync(join(clone.path, '.worktrees')).sort(), left)
  t.equal(clone.git('worktree', 'list').split('\n').length, left.length + 1)
  t.same(
    ownersOf(clone).filter((key) => /plain|deleted/.test(key)),
    ['branch/deleted'],
  )

  const removal = (await latest(ann)).find(({ worktree }) => worktree === pushed.repo_path)
  t.match(removal, { tool: 'task:remove_idle_worktree', principal: 'gateway:schedule', undoable: true })
  t.match(await bob.error('undo_operation', { ...web, operation_id: removal.operation_id }), 'belongs to')
  await ann.text('undo_operation', { ...web, operation_id: removal.operation_id })
  await whole('sweep')
  t.equal(new TestRepository(pushed.repo_path).read('build.log'), 'ignored\n')
  await commitFile(ann, pushed, 'e.txt')
})

t.test('a worktree that began on a purged commit goes once its own work is merged, and not before', async (t) => {
  const { bare, person, publish } = upstream()
  publish({ 'leaked.txt': 'leak\n' })
  const settings = { remove_idle_worktrees: '2s' }
  const { clone, ann, whole } = await startManaged(t, { url: bare.path, fetch_every: '0.5s' }, settings)
  const commit = async (name, files) => {
    const where = await addWorktree(ann, name)
    for (const [path, content] of Object.entries(files)) await commitFile(ann, where, path, content)
    return where
  }
  await commit('unmerged', { 'b.txt': 'b\n' })
  await commit('half-merged', { 'c.txt': 'c\n', 'd.txt': 'd\n' })
  await commit('respaced', { 'e.txt': '  e\n' })
  const merged = await commit('merged', { 'f.txt': 'f\n', 'g.txt': 'g\n' })
  person.git('reset', '--hard', 'HEAD~')
  for (const files of [{ 'c.txt': 'c\n' }, { 'e.txt': 'e\n' }, { 'f.txt': 'f\n', 'g.txt': 'g\n' }]) publish(files)
  await until(() => !existsSync(merged.repo_path))
  await whole('sweep')
  t.same(readdirSync(join(clone.path, '.worktrees')).sort(), ['half-merged', 'respaced', 'unmerged'])
})

t.test("a removed worktree's snapshot holds only what git cannot give back, and undo is exact", async (t) => {
  const files = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`src/${at % 4}/${at}.txt`, `${at}\n`]))
  const { bare, person, publish } = upstream({ ...files, '.gitignore': '*.log\n', 'run.sh': '', empty: '' })
  chmodSync(join(person.path, 'run.sh'), 0o755)
  symlinkSync('run.sh', join(person.path, 'link'))
  publish({ '.gitattributes': '*.bat eol=crlf\n', 'x.bat': 'a\n' })
  const { gateway, clone, ann } = await startManaged(t, { url: bare.path, fetch_every: '1h' })
  const task = await addWorktree(ann, 'task')
  const tree = new TestRepository(task.repo_path)
  tree.write({ 'src/0/0.txt': 'staged\n', 'src/1/1.txt': null }).git('add', '.')
  tree.write({ 'src/0/0.txt': 'changed\n', 'src/2/2.txt': null, 'new.txt': 'new\n', 'a.log': 'log\n' })
  chmodSync(join(tree.path, 'src/3/3.txt'), 0o600)
  const state = () => [
    tree.git('ls-files', '--stage'),
    tree.git('status', '--porcelain', '--ignored'),
    filesBelow(tree.path),
  ]
  const before = state()

  for (const remove of [() => ann.call('worktree_remove', task), () => ann.call('undo_operation', web)]) {
    const { _meta } = await remove()
    const saved = filesBelow(join(clone.path, '.git/mcp-gateway/operations', _meta.operation_id, 'snapshot/folders'))
    const names = Object.keys(saved)
    t.same(
      names.filter((name) => name.startsWith('..')).map((name) => name.replace(/.*?\//, '')),
      ['.git', 'a.log', 'new.txt', 'src/0/0.txt', 'src/3/3.txt', 'x.bat'],
    )
    t.notOk(names.some((name) => name.endsWith('/index')))
    clone.git('gc', '--quiet', '--prune=now')
    await ann.text('undo_operation', web)
    t.same(state(), before)
  }

  const { operation_id: ID } = (await ann.call('worktree_remove', task))._meta
  const manual = readFileSync(new URL('../../docs/journal.md', import.meta.url), 'utf8')
  const recipe = [/^snapshot=.*/m, /^# The files of a removed worktree[^`]*/m].map((part) => part.exec(manual)[0])
  const thinned = JSON.parse(clone.read(`.git/mcp-gateway/operations/${ID}/snapshot/thinned.json`))
  const env = { ...cleanEnvironment(), ID, COMMIT: thinned.commit }
  t.match(await run('sh', ['-ec', recipe.join('\n')], { cwd: clone.path, env }), { code: 0 })
  const { '.git': _, ...expected } = before[2]
  t.has(filesBelow(join(clone.path, 'rescued-task')), expected, "the manual's way to recover it by hand")
  clone.git('worktree', 'remove', '--force', 'rescued-task')
  await ann.text('undo_operation', web)

  await gateway.stop()
  const restored = join(tempFolder(), 'restored')
  cpSync(clone.path, restored, { recursive: true, verbatimSymlinks: true })
  rmSync(clone.path, { recursive: true })
  const doctor = () => cli(['doctor', '--repository', restored])
  t.match(await doctor(), {
    code: 1,
    stdout: /FAIL {2}worktrees of .*task and the repository do not point.*\n.*worktree repair/,
  })
  new TestRepository(restored).git('worktree', 'repair', '.worktrees/task')
  t.match(await doctor(), { code: 0 })
})

/** The mode and content of each file and link. */
function filesBelow(top) {
  const entries = readdirSync(top, { recursive: true })
    .sort()
    .map((name) => [name, lstatSync(join(top, name))])
  const contentOf = (path, stats) => (stats.isSymbolicLink() ? readlinkSync(path) : readFileSync(path, 'latin1'))
  return Object.fromEntries(
    entries
      .filter(([, stats]) => !stats.isDirectory())
      .map(([name, stats]) => [name, [stats.mode, contentOf(join(top, name), stats)]]),
  )
}
