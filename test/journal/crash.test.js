import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { crashRepeatedly } from '../../bench/crash.js'
import { startGateway } from '../helpers/gateway.js'
import { hold, holdableGit } from '../helpers/held-git.js'
import { send } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'
import { until } from '../helpers/wait.js'

t.test('after SIGKILL at random points, each write is untouched, complete or can be undone', async (t) => {
  const { untouched, complete, interrupted } = await crashRepeatedly(3, 1)
  t.equal(untouched + complete + interrupted, 3)
})

async function killDuringCommit(t) {
  const repo = TestRepository.create({ 'a.txt': 'a\n' })
  const args = ['-r', repo.path, '--mode', 'local-write', '--workers', '1']
  const doomed = await startGateway(t, args, { env: holdableGit() })
  const held = hold(t, repo, 'commit')
  repo.write({ 'a.txt': 'b\n' })
  const writer = await doomed.connect()
  writer.call('commit', { working_dir: repo.path, message: 'Held' }).catch(() => {})
  const [group] = await held.started()
  // Git can start before it has been sent its message. By the worker's next answer it has.
  await writer.text('git_branch', { repo_path: repo.path })
  doomed.child.kill('SIGKILL')
  await doomed.exited
  return { repo, held, group, client: await (await startGateway(t, args)).connect() }
}

t.test('the next write waits for a git that outlived the gateway', async (t) => {
  const { repo, held, client } = await killDuringCommit(t)
  const next = client.text('git_tag', { repo_path: repo.path, name: 'after' })
  t.match(await client.json('operation_log', { repo_path: repo.path }), { operations: [{ status: 'running' }] })
  held.release()
  await next
  t.equal(repo.git('log', '-1', '--format=%s', 'after'), 'Held')
  t.match(await client.json('operation_log', { repo_path: repo.path }), {
    operations: [{ tool: 'git_tag' }, { status: 'interrupted', undoable: true }],
  })
})

t.test("recovery leaves a lock file that is someone else's", async (t) => {
  const { repo, group, client } = await killDuringCommit(t)
  process.kill(-group, 'SIGKILL')
  // Past the time in which the dead operation could have made it.
  await sleep(600)
  const lock = join(repo.path, '.git/index.lock')
  writeFileSync(lock, '')
  t.match(await client.error('git_reset', { repo_path: repo.path }), /another git process holds .*index\.lock/)
  t.ok(existsSync(lock))
})

t.test('SIGTERM in the middle of a write lets it finish, answer and be undone', async (t) => {
  const repo = TestRepository.create({ 'a.txt': 'one\n' }).write({ 'a.txt': 'two\n' })
  const args = ['-r', repo.path, '--mode', 'local-write']
  const gateway = await startGateway(t, args, { env: holdableGit() })
  const held = hold(t, repo, 'commit')
  const answer = (await gateway.connect()).text('commit', { working_dir: repo.path, message: 'Second' })
  await held.started()
  gateway.child.kill('SIGTERM')
  await until(() =>
    send(`${gateway.url}/ready`).then(
      () => false,
      () => true,
    ),
  )
  held.release()
  t.match(await answer, 'Committed.')
  t.same(await gateway.exited, [0, null])

  const client = await (await startGateway(t, args)).connect()
  t.match((await client.json('operation_log', { repo_path: repo.path })).operations, [{ status: 'done' }])
  await client.text('undo_operation', { repo_path: repo.path })
  t.equal(repo.git('log', '--format=%s'), 'Start')
  t.equal(repo.git('status', '--short'), ' M a.txt')
})
