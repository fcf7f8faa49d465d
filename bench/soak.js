// Mixed reads and writes from many clients while things go wrong. Linux only.
// Usage: node bench/soak.js [--seconds 600] [--clients 200] [--repositories 50] [--seed 1]
import { createReadStream } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { seededRandom } from '../test/helpers/random.js'
import { tempFolder } from '../test/helpers/repository.js'
import { startTeam } from '../test/helpers/team.js'
import { until } from '../test/helpers/wait.js'
import { runAsCommand, withTeardown } from './harness/command.js'
import { cpuOf } from './harness/processes.js'
import { Client } from './soak/client.js'
import { blameFaults, causeFaults } from './soak/faults.js'
import { checkRepository, createRepository } from './soak/repositories.js'
import { watchResources } from './soak/resources.js'
import { readSlowly } from './soak/slow-reader.js'
import { mountSmallDisk, restartWithOwnMounts } from './soak/small-disk.js'
import { STEPS, WRITE_AND_COMMIT } from './soak/steps.js'
import { rounded } from './speed/measure.js'

const MANAGED_EVERY = 5
const KILL_WORKER = new URL('soak/kill-worker.js', import.meta.url).href

async function soak(t, { seconds, clients: clientCount, repositories: repositoryCount, seed }) {
  const disk = mountSmallDisk(t)
  const repositories = Array.from({ length: repositoryCount }, (_, at) =>
    createRepository(`r${at}`, at % MANAGED_EVERY === 0 ? join(disk.path, 'data') : undefined),
  )
  const names = Array.from({ length: clientCount }, (_, at) => `c${at}`)
  const auditLog = join(tempFolder(), 'audit.jsonl')
  const config = {
    mode: 'remote-write',
    workers: 2,
    rate_limit: 1_000_000,
    author: 'Test Author <author@example.com>',
    data_dir: join(disk.path, 'data'),
    cache_dir: join(disk.path, 'cache'),
    audit_log: auditLog,
    repositories: Object.fromEntries(repositories.map(({ name, entry }) => [name, entry])),
    principals: Object.fromEntries(
      [...names, 'slow'].map((name) => [name, { mode: 'remote-write', repositories: ['*'], clone: true }]),
    ),
  }
  const gateway = await startTeam(t, config, { node: ['--import', KILL_WORKER] })
  const tally = { milliseconds: [], dropped: 0, pushes: 0, failures: [], problems: [] }
  const clients = names.map(
    (name, at) => new Client(gateway, name, repositories[at % repositoryCount], seededRandom(seed * 1e4 + at), tally),
  )
  await until(() => repositories.every(({ isThere }) => isThere()))

  const resources = watchResources(gateway.child.pid)
  const [began, cpuBefore] = [Date.now(), cpuOf(gateway.child.pid)]
  const end = began + seconds * 1000
  const world = { gateway, repositories, disk, random: seededRandom(seed), problems: tally.problems }
  const [faults, slowAnswers] = await Promise.all([
    causeFaults(world, end),
    readSlowly(world, end, tally),
    ...clients.map(async (client) => {
      while (Date.now() < end) await client.take(client.random.pick(STEPS), repositories)
    }),
  ])
  const [elapsed, cpu] = [(Date.now() - began) / 1000, cpuOf(gateway.child.pid) - cpuBefore]
  const levels = await resources.finish()
  const calls = tally.milliseconds.sort((a, b) => a - b).length
  const percentile = (share) => Math.round(tally.milliseconds[Math.floor(calls * share)])
  const [median, p99] = [percentile(0.5), percentile(0.99)]

  // No fault is under way now, so one that left a repository unusable shows here.
  for (const client of clients.slice(0, repositoryCount)) await client.take(WRITE_AND_COMMIT, repositories, 0)
  await gateway.stop()
  const blamed = blameFaults(faults, tally.failures)
  return {
    figures: {
      Load: {
        calls,
        'calls a second': rounded(calls / elapsed),
        'CPU ms a call': rounded(cpu / calls),
        'median ms': median,
        'p99 ms': p99,
        'connections dropped': tally.dropped,
        'clones and pushes by plain git': tally.pushes,
        'answers read slowly': slowAnswers,
        'writes checked with git': repositories.reduce((sum, { claims }) => sum + claims.length, 0),
      },
      Faults: blamed.figures,
      Resources: levels.figures,
    },
    problems: [
      ...tally.problems,
      ...(await checkAuditLog(auditLog, gateway, repositories)),
      ...repositories.flatMap(checkRepository),
      ...levels.problems,
      ...blamed.problems,
    ],
  }
}

/** The audit log also has the dropped calls and the scheduled ones, whose answers no client saw. */
async function checkAuditLog(auditLog, gateway, repositories) {
  const found = []
  const saidToFail = new Set(repositories.filter(({ wasSaidToFail }) => wasSaidToFail).map(({ name }) => name))
  for await (const line of createInterface({ input: createReadStream(auditLog) })) {
    const { outcome, tool, request_id, principal, repository } = JSON.parse(line)
    if (principal === 'gateway:schedule' && outcome !== 'ok') saidToFail.delete(repository)
    if (outcome !== 'internal') continue
    found.push(`${tool} threw: ${gateway.stderr.split('\n').find((logged) => logged.includes(request_id))}`)
  }
  return [...found, ...[...saidToFail].map((name) => `reads of ${name} said that its fetches fail, and none did`)]
}

restartWithOwnMounts()
await runAsCommand({ defaults: { seconds: 600, clients: 200, repositories: 50, seed: 1 } }, (settings) =>
  withTeardown((t) => soak(t, settings)),
)
