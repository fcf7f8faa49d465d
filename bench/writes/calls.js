import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { median, rounded, timed, verdict } from '../speed/measure.js'
import { plainGit, startWriter } from './writers.js'

const WARM_UP_ROUNDS = 2
const FILE = 'bench/edited.txt'
const targetFor = (plainMs) => 2 * plainMs + 15

/** Puts five commits on the checked-out branch, and one on `upstream` beside them. */
function branchOut(repo) {
  const own = [1, 2, 3, 4, 5].map((number) => `bench/${number}.txt`)
  const all = Object.fromEntries([FILE, 'bench/upstream.txt', ...own].map((name) => [name, `${name}\n`]))
  const base = repo.commit('Base', all)
  repo.commit('Upstream', { 'bench/upstream.txt': 'changed\n' })
  repo.git('branch', 'upstream')
  repo.git('checkout', '--quiet', '-b', 'topic', base)
  for (const name of own) repo.commit(`Change ${name}`, { [name]: 'changed\n' })
}

/** A bare copy, with the source's tags, as the remote of `repo`. */
function giveRemote(t, repo) {
  const remote = repo.clone({ flags: ['--bare'] })
  t.teardown(() => rmSync(remote.path, { recursive: true }))
  repo.tryGit('remote', 'remove', 'origin')
  repo.git('remote', 'add', 'origin', remote.path)
  repo.git('fetch', '--quiet', 'origin')
  return remote
}

/** One round, which ends where it began. `plain` is what a person would run for the same result. */
function* stepsOf({ repo, remote }, round) {
  const start = repo.head
  const content = `round ${round}`
  const isAt = (revision) => repo.git('rev-parse', revision) === start
  const isStaged = () => repo.git('show', `:${FILE}`) === content
  const isCommitted = () => isAt('HEAD~') && repo.git('show', `HEAD:${FILE}`) === content
  const undo = (what, flags, check) => ({
    name: `undo of ${what}`,
    tool: 'undo_operation',
    plain: [['reset', '--quiet', ...flags]],
    check,
  })
  const commit = ['commit', '--quiet', '--message', content]

  repo.write({ [FILE]: `${content}\n` })
  yield { name: 'git_add', tool: 'git_add', args: { files: [FILE] }, plain: [['add', FILE]], check: isStaged }
  yield undo('git_add', ['--', FILE], () => !isStaged())
  repo.git('add', FILE)
  yield { name: 'git_commit', tool: 'git_commit', args: { message: content }, plain: [commit], check: isCommitted }
  yield undo('git_commit', ['--soft', start], () => isAt('HEAD') && isStaged())
  repo.git('reset', '--quiet')
  yield {
    name: 'git_commit with all',
    tool: 'git_commit',
    args: { message: content, all: true },
    plain: [['add', '--all'], commit],
    check: isCommitted,
  }
  yield undo('git_commit with all', [start], () => isAt('HEAD') && !isStaged())
  repo.git('checkout', '--', FILE)
  yield {
    name: 'git_rebase',
    tool: 'git_rebase',
    args: { onto: 'upstream' },
    plain: [['rebase', '--quiet', 'upstream']],
    check: () => repo.git('rev-parse', 'topic~5') === repo.git('rev-parse', 'upstream'),
  }
  yield undo('git_rebase', ['--keep', start], () => isAt('HEAD') && repo.git('diff', 'HEAD', '--', 'bench') === '')
  repo.git('checkout', '--quiet', '-B', 'pushed', round === -WARM_UP_ROUNDS ? start : 'pushed')
  const pushed = repo.commit(content, { [FILE]: `${content}\n` })
  yield {
    name: 'git_push of one commit',
    tool: 'git_push',
    plain: [['push', '--quiet', '--set-upstream', 'origin', 'pushed']],
    check: () => remote.git('rev-parse', 'pushed') === pushed,
  }
  repo.git('checkout', '--quiet', 'topic')
}

/** Each writer has a repository of its own, and they take turns at every step. */
export async function compareCalls(t, create, gateways, rounds) {
  const writers = []
  for (const name of ['plain', ...Object.keys(gateways)]) {
    const repo = await create()
    t.teardown(() => rmSync(repo.path, { recursive: true }))
    branchOut(repo)
    const remote = giveRemote(t, repo)
    writers.push({
      name,
      repo,
      remote,
      ...(name === 'plain' ? plainGit(repo) : await startWriter(t, [repo, remote], gateways[name])),
    })
  }
  const samples = {}
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    const turns = writers.map((writer) => [writer, stepsOf(writer, round)])
    for (let isOver = false; !isOver; ) {
      for (const [writer, steps] of turns) {
        const { done, value: step } = steps.next()
        isOver = done
        if (done) continue
        const sample = await measure(writer, step)
        samples[step.name] ??= Object.fromEntries(writers.map(({ name }) => [name, []]))
        if (round >= 0) samples[step.name][writer.name].push(sample)
      }
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, byWriter]) => [name, rowOf(byWriter)]))
}

async function measure(writer, step) {
  const [before, cpuBefore] = [await writer.gitUse(), writer.cpu()]
  const { ms } = await timed(() => writer.take(step))
  const [cpu, after] = [writer.cpu() - cpuBefore, await writer.gitUse()]
  assert.ok(step.check(), `${step.name} by ${writer.name} left the wrong result`)
  return { ms, cpu, starts: after.starts - before.starts, gitMs: after.ms - before.ms }
}

function rowOf(byWriter) {
  const middle = (name, field) => median(byWriter[name].map((sample) => sample[field]))
  const meanCpu = (name) => Math.round(byWriter[name].reduce((sum, { cpu }) => sum + cpu, 0) / byWriter[name].length)
  const names = Object.keys(byWriter)
  const target = targetFor(middle('plain', 'ms'))
  return {
    ...Object.fromEntries(names.map((name) => [name, rounded(middle(name, 'ms'))])),
    target: rounded(target),
    verdict: verdict(middle('gateway', 'ms') <= target),
    'in git': rounded(middle('gateway', 'gitMs')),
    CPU: names.map(meanCpu).join(' / '),
    'git starts': names
      .slice(1)
      .map((name) => middle(name, 'starts'))
      .join(' / '),
  }
}
