// Kills the gateway with SIGKILL at random points in writes, and checks what a restart finds.
// Usage: node bench/crash.js [kills = 200] [seed = 1]
import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { startGateway } from '../test/helpers/gateway.js'
import { seededRandom } from '../test/helpers/random.js'
import { TestRepository } from '../test/helpers/repository.js'
import { stateOf } from '../test/helpers/state.js'
import { until } from '../test/helpers/wait.js'

const FILES = 60
const filesOf = (version, from = 0, to = FILES) =>
  Object.fromEntries(
    Array.from({ length: to - from }, (_, index) => [`src/${from + index}.txt`, `${version} ${from + index}\n`]),
  )

const writesTo = (repo_path) => [
  ['safe_git_reset', { repo_path, target: 'side' }],
  ['safe_git_checkout', { repo_path, target: 'side', force: true }],
  ['git_add', { repo_path, files: ['.'] }],
  ['commit', { working_dir: repo_path, message: 'All' }],
  ['stash_and_isolate', { repo_path }],
  ['write_file', { repo_path, path: 'src/50.txt', content: 'written\n' }],
  ['worktree_add', { name: 'new', branch: 'new' }],
  ['worktree_remove', { name: 'own' }],
  ['git_merge', { repo_path, revision: 'side' }, { clean: true }],
  ['git_rebase', { repo_path, onto: 'side' }, { clean: true }],
  ['git_cherry_pick', { repo_path, commits: ['main..side'] }, { clean: true }],
]

/** Resolves with how many kills ended in each way, and throws at the first that loses work or needs a person. */
export async function crashRepeatedly(kills, seed) {
  const random = seededRandom(seed)
  const repo = TestRepository.create(filesOf('base'))
  repo.git('checkout', '--quiet', '-b', 'side')
  for (const from of [0, 20]) repo.commit('Side', filesOf('side', from, from + 20))
  repo.git('checkout', '--quiet', 'main')
  for (const from of [40, 45]) repo.commit('Main', filesOf('main', from, from + 5))

  const tally = { untouched: 0, complete: 0, interrupted: 0, 'git killed too': 0 }
  let server = await restart(repo)
  try {
    await server.client.text('worktree_add', { name: 'own', branch: 'own' })
    const durations = new Map()
    for (let done = 0; done < kills; ) {
      const [name, given, { clean } = {}] = random.pick(writesTo(repo.path))
      repo.git('reset', '--quiet', '--hard')
      repo.git('clean', '--quiet', '--force')
      if (!clean) repo.write(filesOf(`staged ${done}`, 30, 55)).git('add', '.')
      if (!clean) repo.write({ ...filesOf(`unstaged ${done}\r`, 50, 60), 'untracked.txt': 'u\n' })
      const before = stateOf(repo)
      const [latest] = await logOf(server, repo)
      const preview = name.startsWith('safe_') && (await server.client.call(name, given)).structuredContent
      const started = performance.now()
      const call = server.client.call(name, { ...given, ...(preview && { confirmation_id: preview.confirmation_id }) })
      // The first call of each kind runs to its end, to learn how long the kills should be spread over.
      const isKilled = durations.has(name)
      if (isKilled) {
        call.catch(() => {})
        await sleep((durations.get(name) * random.below(100)) / 100)
        await kill(server, repo, random.chance(0.5) && tally)
        server = await restart(repo, server.session_id)
        done++
      } else {
        assert.ok(!(await call).isError, `${name}: ${(await call).text}`)
        durations.set(name, performance.now() - started)
      }
      const outcome = await checkAndUndo(server, repo, before, latest).catch((error) => {
        throw new Error(`After kill ${done}, in ${name}: ${error.message}`)
      })
      if (isKilled) tally[outcome]++
    }
  } finally {
    await server.gateway.stop()
  }
  return tally
}

async function restart(repo, resumed) {
  const gateway = await startGateway({ teardown() {} }, ['-r', repo.path, '--mode', 'local-write', '--workers', '1'])
  const client = await gateway.connect({ era: 2025 })
  const started = await client.text('session_start', { repo_root: repo.path, session_id: resumed })
  return { gateway, client, session_id: /ID: (\S+)/.exec(started)[1] }
}

/** With a tally, git dies as well, as it does when a container is killed. */
async function kill({ gateway, client }, repo, tally) {
  gateway.child.kill('SIGKILL')
  await gateway.exited
  const intent = join(repo.path, '.git/mcp-gateway/write.intent')
  const group =
    tally && existsSync(intent) && Number(readFileSync(intent, 'utf8').trimEnd().split('\n').slice(1).at(-1))
  try {
    if (group > 0 && process.kill(-group, 'SIGKILL')) tally['git killed too']++
  } catch {
    // That git had ended already.
  }
  await client.mcp.close()
}

async function logOf({ client }, repo) {
  return (await client.json('operation_log', { repo_path: repo.path, max_count: 1 })).operations
}

async function checkAndUndo(server, repo, before, latest) {
  // A git that outlived the gateway is waited for.
  const entry = await until(async () => {
    const [newest = {}] = await logOf(server, repo)
    return newest.status !== 'running' && !existsSync(join(repo.path, '.git/mcp-gateway/write.intent')) && newest
  })
  const locks = readdirSync(join(repo.path, '.git'), { recursive: true }).filter((name) =>
    /^(?!mcp-gateway|worktrees\/new).*\.lock$/.test(name),
  )
  assert.deepEqual(locks, [])
  const isNew = entry.operation_id !== latest?.operation_id
  if (isNew && entry.undoable)
    await server.client.text('undo_operation', { repo_path: repo.path, operation_id: entry.operation_id })
  assert.deepEqual(stateOf(repo), before, `the state differs (${entry.status}: ${entry.reason})`)
  assert.equal(repo.tryGit('fsck', '--no-dangling').status, 0)
  return !isNew ? 'untouched' : entry.status === 'done' ? 'complete' : 'interrupted'
}

if (process.argv[1] === import.meta.filename) {
  console.log(await crashRepeatedly(Number(process.argv[2] ?? 200), Number(process.argv[3] ?? 1)))
}
