// Kills the gateway with SIGKILL inside writes, while a person works in the same checkout, and checks what a restart
// finds. Each round depends only on the seed and its number, apart from the exact moment of the kill.
// A fifth as many kills then strike pushes by plain git.
// Usage: node bench/crash.js [kills = 200] [seed = 1] [first round = 0]
import assert from 'node:assert/strict'
import { cpSync, existsSync, lstatSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { CrashingGateway } from '../test/helpers/crashing-gateway.js'
import { isRecoverable, Person } from '../test/helpers/person.js'
import { seededRandom } from '../test/helpers/random.js'
import { TestRepository, tempFolder } from '../test/helpers/repository.js'
import { callConfirmed } from '../test/helpers/sessions.js'
import { stateOf } from '../test/helpers/state.js'
import { crashPushes } from './crash/pushes.js'
import { withTeardown } from './harness/command.js'

const filesOf = (version, from = 0, to = 60) =>
  Object.fromEntries(
    Array.from({ length: to - from }, (_, index) => [`src/${from + index}.txt`, `${version} ${from + index}\n`]),
  )
const UNSTAGED = { ...filesOf('unstaged\r', 50, 60), 'untracked.txt': 'not yet tracked\n' }
/** Files that the person may edit: one that `side` changes, one that is staged, and one that is changed again. */
const CONTESTED = ['src/1.txt', 'src/35.txt', 'src/50.txt']
/** The most entries of a list that the log names. */
const MOST_NAMED = 20

/** `replaces` tells which of the person's work a call asks to have replaced. */
const WRITES = {
  safe_git_reset: { args: { target: 'side' }, replaces: ({ kind }) => kind !== 'tag' },
  safe_git_checkout: { args: { target: 'side', force: true }, replaces: ({ path }) => path !== undefined },
  git_add: { args: { files: ['.'] } },
  commit: { args: { message: 'All' }, folder: 'working_dir' },
  stash_and_isolate: {},
  write_file: { args: { path: 'src/50.txt', content: 'written\n' }, replaces: ({ path }) => path === 'src/50.txt' },
  worktree_add: { args: { name: 'new', branch: 'new' }, folder: null },
  worktree_remove: { args: { name: 'own' }, folder: null },
  git_merge: { args: { revision: 'side' }, clean: true },
  git_rebase: { args: { onto: 'side' }, clean: true },
  git_cherry_pick: { args: { commits: ['main..side'] }, clean: true },
}

/**
 * Resolves with how many kills ended in each way. A round that loses work or needs repair by hand throws, or goes to
 * `onFailure` if there is one.
 */
export async function crashRepeatedly(kills, seed, { firstRound = 0, onFailure } = {}) {
  const root = tempFolder()
  const template = createTemplate()
  const server = await CrashingGateway.start(['--allow-dir', root], { spare: true })
  const tally = { untouched: 0, complete: 0, interrupted: 0, failed: 0 }
  const also = { 'git killed too': 0, 'the person worked': 0, 'something unclaimed': 0, 'undo refused': 0 }
  const rehearsals = new Map()
  const prepare = (name, folder) => prepareWrite(server, template, name, join(root, folder))
  try {
    for (let round = firstRound, done = 0; done < kills; round++) {
      const random = seededRandom(seed * 1_000_003 + round)
      // The first values of neighbouring seeds are alike.
      random.below(1)
      const name = random.pick(Object.keys(WRITES))
      if (!rehearsals.has(name)) rehearsals.set(name, await rehearse(server, await prepare(name, name)))
      const write = await prepare(name, `round-${round}`)
      const notes = []
      try {
        const crash = await crashOnce(server, write, rehearsals.get(name), random, notes)
        // The person's work made the call end before its kill.
        if (!crash) continue
        tally[crash.outcome]++
        for (const fact of Object.keys(also)) if (crash[fact]) also[fact]++
      } catch (cause) {
        const error = new Error([`Round ${round}, ${name}:`, ...notes, cause.message].join('\n  '), { cause })
        if (!onFailure) throw error
        onFailure(error)
        tally.failed++
      } finally {
        rmSync(write.repo.path, { recursive: true, maxRetries: 3 })
      }
      done++
    }
  } finally {
    await server.stop()
  }
  return { ...tally, ...also }
}

/** Packed, so that it is quick to copy. */
function createTemplate() {
  const repo = TestRepository.create(filesOf('base'), { init: ['--template='] })
  repo.git('checkout', '--quiet', '-b', 'side')
  for (const from of [0, 20]) repo.commit('Side', filesOf('side', from, from + 20))
  repo.git('checkout', '--quiet', 'main')
  for (const from of [40, 45]) repo.commit('Main', filesOf('main', from, from + 5))
  repo.git('repack', '-adq')
  return repo
}

async function prepareWrite(server, template, name, path) {
  const { args, clean, folder = 'repo_path', replaces = () => false } = WRITES[name]
  cpSync(template.path, path, { recursive: true })
  const repo = new TestRepository(path)
  repo.write(clean ? {} : filesOf('only staged', 30, 55)).git('add', '.')
  if (!clean) repo.write(UNSTAGED)
  await server.open(repo)
  if (name === 'worktree_remove') await server.client.text('worktree_add', { name: 'own', branch: 'own' })
  const call = () => callConfirmed(server.client, name, { ...args, ...(folder && { [folder]: path }) })
  return { repo, call, replaces, unsaved: clean ? [] : ['unstaged\r 50', 'unstaged\r 59', 'not yet tracked'] }
}

/** Runs a write to its end, to learn which git processes it changes the repository in or after, and for how long. */
async function rehearse(server, { repo, call }) {
  const steps = []
  let [stamp, since] = [stampOf(repo), 0]
  const closeStep = () => {
    const [duration, now] = [performance.now() - since, stampOf(repo)]
    if (steps.length > 0) Object.assign(steps.at(-1), { duration, changes: now !== stamp })
    stamp = now
    since = performance.now()
  }
  const { result } = await server.during(call, ({ when }) => {
    if (when !== 'before') return
    closeStep()
    steps.push({ at: steps.length })
  })
  closeStep()
  assert.ok(!result.isError, result.text)
  return steps.slice(steps.findIndex(({ changes }) => changes))
}

/** Changes with the files, the index and the refs, without starting git. */
function stampOf({ path }) {
  const watched = /^(?!\.git($|\/))|^\.git\/(index|HEAD|refs\/heads\/.*|refs\/stash|worktrees\/[^/]*)$/
  return readdirSync(path, { recursive: true })
    .filter((name) => watched.test(name) && !name.endsWith('.lock'))
    .map((name) => `${name} ${lstatSync(join(path, name), { throwIfNoEntry: false })?.mtimeMs}`)
    .join()
}

async function crashOnce(server, write, steps, random, notes) {
  const { repo, call } = write
  const before = stateOf(repo)
  const [latest] = await server.log()
  const person = new Person(repo)
  // In the other rounds the earlier state must come back exactly.
  const isShared = random.chance(0.6)
  const mayAct = (when) =>
    isShared && random.chance(0.5) && notes.push(`${when}: ${JSON.stringify(person.actAtRandom(random, CONTESTED))}`)

  const { at, duration } = random.pick(random.chance(0.6) ? steps.filter(({ changes }) => changes) : steps)
  const kill = { kill: true, delay: (duration * (20 + random.below(80))) / 100, gitToo: random.chance(0.5) }
  const actAt = at - random.below(6)
  let started = 0
  const { killed, gitKilled } = await server.during(call, ({ when, command }) => {
    if (when === 'after') return started === actAt && mayAct(`after git ${command}`)
    if (started++ !== at) return undefined
    notes.push(`killed ${kill.delay.toFixed(1)} ms into git ${command}${kill.gitToo ? ', with git' : ''}`)
    return kill
  })
  if (killed) {
    mayAct('before the restart')
    await server.restart()
  }

  const entries = (await server.log(2)).filter(({ operation_id }) => operation_id > (latest?.operation_id ?? ''))
  notes.push(`logged: ${JSON.stringify(entries)}`)
  assert.deepEqual(locksIn(repo), [], 'a lock is left')
  requireWholeWorktrees(repo)
  const earlier = new Set(person.work)
  const gone = person.missing()
  assert.deepEqual(
    gone.filter((work) => !write.replaces(work) && !isInterruptedWith(entries, work)),
    [],
    "the person's work is gone",
  )

  let isRefused = false
  const undoAt = random.below(24)
  for (const { operation_id } of entries) {
    const { result } = await server.during(
      () => server.client.call('undo_operation', { repo_path: repo.path, operation_id }),
      ({ when, command, index }) =>
        when === 'after' && index >> 1 === undoAt && mayAct(`in undo, after git ${command}`),
    )
    notes.push(result.text)
    isRefused ||= result.isError
  }
  const unclaimed = entries.flatMap((entry) => entry.unclaimed ?? [])
  // What undo did not put back in place must at least be kept. Refs that the write left alone are never in doubt.
  const mayBeKept = (work) =>
    gone.includes(work) ? isRefused || unclaimed.length > 0 : earlier.has(work) && work.path !== undefined
  const lost = person.missing().filter((work) => !mayBeKept(work) || !isRecoverable(repo, work.mark))
  assert.deepEqual(lost, [], "the person's work is lost after undo")
  assert.deepEqual(
    write.unsaved.filter((text) => !isRecoverable(repo, text)),
    [],
    'uncommitted work is lost',
  )
  if (person.work.length === 0) requireRestored(before, stateOf(repo), unclaimed)
  assert.equal(repo.tryGit('fsck', '--no-dangling').status, 0, 'git fsck fails')
  return (
    killed && {
      outcome: entries.length === 0 ? 'untouched' : entries.at(-1).status === 'done' ? 'complete' : 'interrupted',
      'git killed too': gitKilled,
      'the person worked': person.work.length > 0,
      'something unclaimed': unclaimed.length > 0,
      'undo refused': isRefused,
    }
  )
}

/** A write that was cut short may have put a file aside, as a stash does, without having said where yet. */
function isInterruptedWith(entries, { path }) {
  return path !== undefined && entries.some(({ status }) => status === 'interrupted')
}

function locksIn(repo) {
  return readdirSync(join(repo.path, '.git'), { recursive: true }).filter((name) =>
    /^(?!mcp-gateway).*\.lock$/.test(name),
  )
}

function requireWholeWorktrees(repo) {
  for (const name of ['new', 'own']) {
    const worktree = new TestRepository(join(repo.path, '.worktrees', name))
    if (!existsSync(worktree.path)) continue
    const { stdout } = worktree.tryGit('--no-optional-locks', 'status', '--short', '--branch')
    assert.equal(stdout, `## ${name}\n`, 'a worktree is half there')
  }
}

/** All is as it was, apart from what the log says that it could not claim. */
function requireRestored(before, after, unclaimed) {
  if (unclaimed.length === 0) return assert.deepEqual(after, before)
  if (unclaimed.length >= MOST_NAMED) return
  const refsOf = ({ refs }) => Object.fromEntries(refs.split('\n').map((line) => line.split('\t').reverse()))
  const differing = (kind, old, now) =>
    Object.keys({ ...old, ...now })
      .filter((key) => !isDeepStrictEqual(old[key], now[key]))
      .map((key) => `${kind} ${key}`)
  const differences = [
    ...differing('file', before.files, after.files),
    ...differing('ref', refsOf(before), refsOf(after)),
  ]
  assert.deepEqual(
    differences.filter((difference) => !unclaimed.includes(difference)),
    [],
    'a difference is neither undone nor reported',
  )
}

if (process.argv[1] === import.meta.filename) {
  const [kills = 200, seed = 1, firstRound = 0] = process.argv.slice(2).map(Number)
  const onFailure = (error) => {
    console.error(error.message)
    process.exitCode = 1
  }
  console.log(await crashRepeatedly(kills, seed, { firstRound, onFailure }))
  console.log(await withTeardown((t) => crashPushes(t, Math.ceil(kills / 5), seed)))
}
