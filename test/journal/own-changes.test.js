import { execFile } from 'node:child_process'
import { appendFileSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { promisify } from 'node:util'
import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'
import { cleanEnvironment } from '../helpers/repository.js'
import { callConfirmed } from '../helpers/sessions.js'
import { stateOf } from '../helpers/state.js'
import { atEachStep, steppedGit } from '../helpers/stepped-git.js'

const git = await steppedGit()
const { create, client, call, text } = await startWithRoot(t, [], { env: git.env })
const logOf = async (repo) => JSON.parse(await text(repo, 'operation_log')).operations

/** Runs `work`, and `act` once: before or after the first git of that name. */
function at(moment, work, act) {
  let hasActed = false
  return git.during(work, ({ when, command }) => {
    if (hasActed || `${when} ${command}` !== moment) return undefined
    hasActed = true
    return act()
  })
}

/** A commit that needs no index, as one whose editor was open when the write began. */
function commitBeside(repo) {
  const id = repo.git('commit-tree', 'HEAD^{tree}', '-p', 'HEAD', '-m', 'Mine')
  repo.git('update-ref', 'HEAD', id)
  return id
}

function withSide() {
  const repo = create({ 'a.txt': 'a\n', 'b.txt': 'b\n' })
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Side', { 'a.txt': 'side\n' })
  repo.git('checkout', '--quiet', 'main')
  return repo
}

t.test('a commit that lands just before or after git is neither claimed nor undone', async (t) => {
  for (const moment of ['before commit', 'after commit']) {
    const repo = create().write({ 'a.txt': 'two\n' })
    let mine
    await at(
      moment,
      () => text(repo, 'git_commit', { all: true, message: 'Agent' }),
      () => (mine = commitBeside(repo)),
    )
    const agents = repo.git('log', '--format=%H %P', '--grep=Agent').split(' ')
    t.match(await logOf(repo), [{ refs: [{ after: agents[0], before: agents[1] }] }], moment)
    await call(repo, 'undo_operation')
    t.match(repo.git('log', '--format=%H'), mine, moment)
  }
})

t.test('undo does not move a branch that someone moved after it had looked', async (t) => {
  const repo = create().write({ 'a.txt': 'two\n' })
  await text(repo, 'git_commit', { all: true, message: 'Agent' })
  const result = await at(
    'before update-ref',
    () => call(repo, 'undo_operation'),
    () => commitBeside(repo),
  )
  t.match(result, { isError: true, text: /later work/ })
  t.equal(repo.git('log', '--format=%s'), 'Mine\nAgent\nStart')
})

t.test('an edit at any step of a hard reset is on disk afterwards, or after its undo', async (t) => {
  await atEachStep(git, async (interrupt) => {
    const repo = withSide().write({ 'a.txt': 'dirty\n' })
    const args = { repo_path: repo.path, target: 'side' }
    const { confirmation_id } = (await client.call('safe_git_reset', args)).structuredContent
    let hasEdited = false
    await interrupt(
      () => client.call('safe_git_reset', { ...args, confirmation_id }),
      () => {
        for (const name of ['a.txt', 'b.txt']) appendFileSync(`${repo.path}/${name}`, 'typed\n')
        hasEdited = true
      },
    )
    if (!hasEdited) return
    const typed = () => ['a.txt', 'b.txt'].every((name) => repo.read(name).includes('typed'))
    if (!typed()) await text(repo, 'undo_operation')
    t.ok(typed())
  })
})

t.test('an edit that arrives while git switches branches stands, and the switch is taken back', async (t) => {
  const repo = withSide()
  const result = await at(
    'after checkout',
    () => call(repo, 'git_checkout', { branch_name: 'side' }),
    () => repo.write({ 'a.txt': 'typed\n' }),
  )
  t.match(result, { isError: true, text: /local changes.*a\.txt/s })
  t.strictSame([repo.read('a.txt'), repo.git('status', '--short', '--branch')], ['typed\n', '## main\n M a.txt'])
})

t.test('what a person stages while a commit is checked is not overwritten', async (t) => {
  const repo = create().write({ 'a.txt': 'two\n', 'mine.txt': 'mine\n' })
  await at(
    'after diff-index',
    () => text(repo, 'git_commit', { paths: ['a.txt'], message: 'Agent' }),
    () => repo.git('add', 'mine.txt'),
  )
  t.equal(repo.git('status', '--short'), 'A  mine.txt')
})

t.test('a write that fails half-way is rolled back by an entry of its own, which keeps what it drops', async (t) => {
  const repo = withSide().write({ 'b.txt': 'dirty\n' })
  const before = stateOf(repo)
  const reset = () => callConfirmed(client, 'safe_git_reset', { repo_path: repo.path, target: 'side' })
  t.ok((await at('before read-tree', reset, () => 'fail')).isError)
  t.strictSame(stateOf(repo), before)
  const [rollback, failed] = await logOf(repo)
  t.match(
    [rollback, failed],
    [{ tool: 'rollback', undoes: failed.operation_id, files: ['b.txt'], undoable: true }, { status: 'failed' }],
  )
  t.match(await call(repo, 'undo_operation'), { text: /no operation to undo/ }, 'the pair is not a write to undo')
})

t.test('a stash that a person makes as the gateway drops its own is not lost', async (t) => {
  const repo = create().write({ 'a.txt': 'agent\n' })
  await text(repo, 'stash_and_isolate')
  const mine = repo.write({ 'a.txt': 'mine\n' }).git('stash', 'create', 'mine')
  repo.git('checkout', 'a.txt')
  let stashes = 0
  await git.during(
    () => text(repo, 'restore_stash'),
    ({ when, command }) =>
      when === 'before' && command === 'stash' && ++stashes === 2 && repo.git('stash', 'store', mine),
  )
  t.equal(repo.git('stash', 'list', '--format=%H'), mine)
})

t.test('a write keeps off the index while a person’s rebase is between two picks', async (t) => {
  const repo = withSide()
  repo.commit('Main', { 'b.txt': 'main\n' })
  repo.write({ 'new.txt': 'new\n' })
  const [running, done] = ['running', 'done'].map((name) => join(repo.path, '.git', name))
  const keepBusy = `until test -e ${done}; do touch .git/rebase-merge ${running}; sleep 0.05; done`
  const rebase = promisify(execFile)('git', ['rebase', '--exec', keepBusy, 'side'], {
    cwd: repo.path,
    env: cleanEnvironment(),
  })
  while (!existsSync(running)) await setTimeout(10)
  const result = await call(repo, 'git_add', { files: ['new.txt'] })
  writeFileSync(done, '')
  await rebase
  t.match(result, { isError: true, content: [{ text: /another git process is working in this worktree/ }] })
  t.equal(repo.git('status', '--porcelain'), '?? new.txt')
})
