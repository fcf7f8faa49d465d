// A year of a team's work in minutes, against remotes that git serves over HTTP on loopback.
// Usage: node bench/year.js [--days 365] [--tasks 6] [--day-seconds 4] [--seed 1]
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { writer } from '../test/helpers/clones.js'
import { startGitHttpServer } from '../test/helpers/git-http-server.js'
import { seededRandom } from '../test/helpers/random.js'
import { tempFolder } from '../test/helpers/repository.js'
import { startTeam, writeFile } from '../test/helpers/team.js'
import { until } from '../test/helpers/wait.js'
import { loggedErrors } from './harness/call.js'
import { runAsCommand, withTeardown } from './harness/command.js'
import { Agent } from './year/agent.js'
import { byQuarter, growthProblems, measureDisk } from './year/disk.js'
import { CYCLE_DAYS, EVENTS } from './year/events.js'
import { Freshness } from './year/freshness.js'
import { git, Remote } from './year/remote.js'

const AGENTS = ['first', 'second', 'third']
const YEAR_DAYS = 365
const ABANDONED_SHARE = 0.3
const SANDBOX_SHARE = 0.3
const UNFINISHED_EVERY_DAYS = 7
const UNFINISHED_FOR_DAYS = 21
/** Less would take a worktree from between two calls of its task. */
const SHORTEST_IDLE_SECONDS = 5
const MOST_COST = 1.25
const PASSWORD = 'not-a-real-password'

/** A gateway with the settings of the deployment examples, in which a day lasts `daySeconds`. */
async function startGateway(t, server, remotes, daySeconds) {
  const gateway = await startTeam(t, {
    mode: 'remote-write',
    rate_limit: 0,
    workers: 2,
    cache_dir: 'cache',
    snapshot_expiry: 14 * daySeconds,
    operation_log_expiry: 90 * daySeconds,
    remove_idle_worktrees: Math.max(7 * daySeconds, SHORTEST_IDLE_SECONDS),
    repository_defaults: {
      url: `${server.url}/{name}.git`,
      fetch_every: daySeconds,
      credentials: { token_file: writeFile('token', PASSWORD) },
    },
    repositories: remotes.map(({ name }) => name),
    principals: Object.fromEntries(AGENTS.map((name) => [name, writer(name, { max_worktrees: 20, clone: true })])),
  })
  const freshness = new Freshness(gateway)
  for (const remote of remotes) await freshness.heard(remote)
  const cloneOf = ({ name }) => join(gateway.config.folder, 'data/repositories', name)
  return { gateway, freshness, cloneOf, agents: AGENTS.map((name) => new Agent(gateway, name)) }
}

async function year(t, { days, tasks, 'day-seconds': daySeconds, seed }) {
  const root = tempFolder()
  const remotes = await Promise.all(['api', 'web'].map((name) => new Remote(root, name).create()))
  const server = await startGitHttpServer(t, root, { login: `x-access-token:${PASSWORD}` })
  const { gateway, freshness, cloneOf, agents } = await startGateway(t, server, remotes, daySeconds)
  const random = seededRandom(seed)
  const [problems, samples, stories] = [[], [], new Set()]
  const played = { tasks: 0, 'abandoned worktrees': 0 }
  const count = (name) => (played[name] = (played[name] ?? 0) + 1)
  const attempt = (day, work) => work.catch((error) => void problems.push(`day ${day}: ${error.message}`))
  const began = Date.now()

  for (let day = 0; day < days || stories.size > 0; day++) {
    const dayEnds = sleep(daySeconds * 1000)
    const remote = remotes[Math.floor(day / CYCLE_DAYS) % remotes.length]
    const scene = { remote, agent: random.pick(agents), freshness, clone: cloneOf(remote) }
    for (const { name, play } of day < days ? eventsOf(day, days) : []) stories.add({ name, day, steps: play(scene) })
    for (const story of [...stories].filter((each) => each.day === day)) {
      const step = await attempt(day, story.steps.next())
      if (step?.done) count(story.name)
      if (step?.value) story.day += step.value
      else stories.delete(story)
    }
    const reachable = remotes.filter(({ isDown }) => !isDown)
    const todo = Array.from({ length: day < days ? tasks : 0 }, () => ({
      remote: random.pick(reachable),
      abandons: random.chance(ABANDONED_SHARE),
      inSandbox: random.chance(SANDBOX_SHARE),
    }))
    const work = async (agent, at) => {
      for (const { remote, abandons, inSandbox } of todo.filter((_, number) => (day + number) % agents.length === at)) {
        await attempt(day, freshness.read(agent, remotes[(day + at) % remotes.length]))
        const task = inSandbox ? agent.doTaskInSandbox(remote) : agent.doTask(remote, { abandons })
        if (!(await attempt(day, task))) continue
        count('tasks')
        if (inSandbox) count('by plain git')
        else if (abandons) count('abandoned worktrees')
      }
    }
    await Promise.all(agents.map(work))
    await Promise.all(remotes.filter(({ isFrozen }) => !isFrozen).map((each) => each.publish()))
    if (day % 4 === 0) samples.push(await measureDisk(remotes.map(cloneOf), join(gateway.config.folder, 'cache')))
    if (day % 30 === 29) console.error(`day ${day + 1}: ${samples.at(-1)['total MB'].toFixed(1)} MB`)
    await dayEnds
  }
  const minutes = Math.round((Date.now() - began) / 6000) / 10

  for (const remote of remotes) await attempt(days, checkClone(remote, cloneOf(remote), freshness, agents[0]))
  const fresh = await startGateway(t, server, remotes, daySeconds)
  const cost = await compareCost(agents[0], fresh.agents[0], remotes[0], Math.ceil(days / 18))
  const quarters = byQuarter(samples)
  const silent = freshness.verdicts['stale in silence']
  if (silent > 0) problems.push(`${silent} reads were stale and did not say so`)
  if (days >= YEAR_DAYS) {
    problems.push(...growthProblems(quarters))
    if (cost.ratio > MOST_COST) problems.push(`a task costs ${cost.ratio} times what it does on a new gateway`)
  } else console.error('Disk use and cost are judged only over a whole year.')
  return {
    figures: {
      Played: { minutes, 'scheduled fetches': freshness.fetchCount, ...played },
      'Reads of the checkouts': freshness.verdicts,
      'Disk, by quarter': Object.fromEntries(quarters.map((row, at) => [`quarter ${at + 1}`, row])),
      'Median task': cost,
    },
    problems: [...problems, ...loggedErrors(gateway)],
  }
}

function eventsOf(day, days) {
  const events = EVENTS.filter((event) => event.day === day % CYCLE_DAYS)
  const isDue = day % UNFINISHED_EVERY_DAYS === 0 && day + UNFINISHED_FOR_DAYS < days
  return isDue ? [...events, { name: 'unfinished worktrees kept', play: leaveUnfinished }] : events
}

/** Uncommitted work must outlast the idle time, until its owner gives it up. */
async function* leaveUnfinished({ remote, agent }) {
  const task = await agent.begin(remote)
  yield UNFINISHED_FOR_DAYS
  for (const [path, text] of Object.entries(task.files))
    assert.equal(readFileSync(join(task.where.repo_path, path), 'utf8'), text)
  await agent.remove(task)
}

async function checkClone(remote, clone, freshness, agent) {
  await freshness.heard(remote)
  assert.equal(await freshness.read(agent, remote), 'current')
  for (const args of ['rev-parse HEAD', 'symbolic-ref HEAD', 'for-each-ref refs/tags'].map((text) => text.split(' ')))
    assert.equal(await git(clone, args), await remote.git(...args))
  assert.equal(await git(clone, ['status', '--porcelain']), '')
  // A repack or a removal may be under way.
  await until(() =>
    git(clone, ['fsck', '--no-dangling']).then(
      () => true,
      () => false,
    ),
  )
}

/** The two take turns, so that whatever else the machine does weighs on both. */
async function compareCost(old, fresh, remote, rounds) {
  const times = new Map([old, fresh].map((agent) => [agent, []]))
  for (let round = 0; round < 2 * rounds; round++)
    for (const [agent, list] of round % 2 ? times : [...times].reverse()) list.push(await agent.doTask(remote))
  // The first half warms the new gateway up.
  const [last, first] = [...times.values()].map((list) => list.slice(rounds).sort((a, b) => a - b)[rounds >> 1])
  return {
    'on a new gateway, ms': Math.round(first),
    'at the end, ms': Math.round(last),
    ratio: Math.round((100 * last) / first) / 100,
  }
}

await runAsCommand({ defaults: { days: YEAR_DAYS, tasks: 6, 'day-seconds': 4, seed: 1 } }, (settings) =>
  withTeardown((t) => year(t, settings)),
)
