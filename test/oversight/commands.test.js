import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { addWorktree, commitFile, startManaged, upstream, web } from '../helpers/clones.js'
import { connectStdio } from '../helpers/gateway.js'
import { TestRepository } from '../helpers/repository.js'
import { cli } from '../helpers/team.js'

t.test('on a laptop, undo with no flags says what it will restore, asks, and goes back write by write', async (t) => {
  const repo = TestRepository.create({ 'notes.txt': 'committed\n', 'src/a.txt': 'a\n' })
  const undo = (input, ...args) => cli(['undo', ...args], { cwd: join(repo.path, 'src'), input })
  t.match(await undo(''), { code: 1, stderr: 'There is no write to undo' })
  repo.write({ 'notes.txt': 'a day of work\n' })
  const agent = await connectStdio(t, ['--mode', 'local-write'], { cwd: repo.path })
  for (const content of ['overwritten\n', 'twice\n'])
    await agent.text('write_file', { repo_path: '.', path: 'notes.txt', content })

  t.match(await undo('n\n'), { code: 1, stdout: /undoes write_file by local.*\n {2}Restore notes.txt\nGo ahead\?/ })
  t.equal(repo.read('notes.txt'), 'twice\n')
  t.match(await undo('y\r\n'), { code: 0 })
  t.equal(repo.read('notes.txt'), 'overwritten\n')
  const { stdout } = await undo('', '--yes')
  t.equal(repo.read('notes.txt'), 'a day of work\n')

  repo.write({ 'notes.txt': 'and more\n' })
  t.match(await undo('', /To redo it: undo (\S+)/.exec(stdout)[1], '--yes'), { code: 1, stderr: 'notes.txt' })
  t.equal(repo.read('notes.txt'), 'and more\n', "a person's later work is never overwritten")
})

t.test("on the gateway's host", async (t) => {
  const { bare, publish } = upstream()
  const { gateway, clone, ann, bob, whole } = await startManaged(t, { url: bare.path, fetch_every: '0.5s' })
  const command = (...args) => cli([...args, '--config', gateway.config.path])
  const json = async (...args) => JSON.parse((await command(...args, '--json')).stdout)
  const where = await addWorktree(ann, 'task')
  await commitFile(ann, where, 'b.txt')
  await ann.text('write_file', { ...where, path: 'red\x1b[31m.txt', content: 'unsaved\n' })

  await t.test('activity lists writes with their effects, and nothing steers the terminal', async (t) => {
    const { stdout } = await command('activity', '--principal', 'ann', '--since', 'yesterday', '--repo', 'web')
    t.match(stdout, /^TIME +REPOSITORY +PRINCIPAL +TOOL +EFFECTS +APPROVED BY +ID\n/)
    t.match(stdout, new RegExp(`web +ann +git_commit +task \\w+ → ${clone.git('rev-parse', 'task').slice(0, 8)}`))
    t.notMatch(stdout, '\x1b')
    t.same(await json('activity', '--principal', 'bob'), [])
    t.match(await command('activity', '--repo', 'wbe'), { code: 1, stderr: 'wbe' })
    t.match(await command('activity', '--since', 'whenever'), { code: 1, stderr: 'whenever' })
  })

  await t.test("a worktree is released or removed at once, and comes back with its owner's unsaved work", async (t) => {
    const listed = { name: 'task', owner: 'ann', unpushed_commits: 1, uncommitted_files: 1 }
    t.match(await json('worktrees', 'list'), [listed])
    const { operation_id } = await json('worktrees', 'remove', 'task')
    t.notOk(existsSync(join(clone.path, '.worktrees/task')))
    t.match(await command('undo', operation_id, '--yes'), { code: 0, stdout: 'Bring back the worktree' })
    t.equal(clone.read('.worktrees/task/red\x1b[31m.txt'), 'unsaved\n')
    const write = { ...where, path: 'c.txt', content: 'c\n' }
    t.match(await bob.error('write_file', write), /session|belongs/)
    t.match(await command('worktrees', 'release', 'task'), { code: 0 })
    await bob.text('write_file', write)
    t.match(await command('worktrees', 'release', 'nope'), { code: 1, stderr: "no worktree 'nope'" })
  })

  await t.test('resync catches up while the gateway is stopped, and can be undone', async (t) => {
    await commitFile(ann, web, 'local.txt')
    const [own, tip] = [clone.head, publish({ 'a.txt': 'two\n' })]
    await whole('fetch')
    await gateway.stop()
    const { operation_id } = await json('resync', 'web')
    t.equal(clone.head, tip)
    await command('undo', operation_id, '--yes')
    t.equal(clone.head, own)
  })

  await t.test('the commands leave audit records', async (t) => {
    const folder = join(gateway.config.folder, 'data/audit')
    const text = readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), 'utf8'))
      .join('')
    for (const name of ['activity', 'remove', 'undo', 'release', 'resync'])
      t.match(text, new RegExp(`"principal":"operator:.*"tool":"oversight:${name}"`))
  })
})
