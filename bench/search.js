// search_history through a real gateway, beside plain git in the same run. A wrong answer ends it. Linux only.
// Usage: node bench/search.js <repository> [--released <built checkout>]    (a large one; it is only read)
//        node bench/search.js [--quick]                                     (how a generated history's index grows)
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, statSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { importCommits } from '../test/helpers/fast-import.js'
import { startGateway } from '../test/helpers/gateway.js'
import { metric } from '../test/helpers/http.js'
import { seededRandom } from '../test/helpers/random.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../test/helpers/repository.js'
import { searchAll } from '../test/helpers/text-index.js'
import { childrenOf, cpuOf, memoryOf } from './harness/processes.js'
import { median, quantile, rounded, timed } from './speed/measure.js'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { released: { type: 'string' }, quick: { type: 'boolean' } },
})
const [NAMES, SMALL_CALLS, FASTIFY_COMMITS] = values.quick ? [4, 10, 60] : [60, 300, 4857]
/** Git reads all history for any name, so a few names give its time. The fastest counts. */
const NAMES_FOR_GIT = 2
const SMALL_CALL_GAP_MS = 30
const PATIENCE_SECONDS = 1800
const FILLS = 'git_mcp_calls_total{tool="task:text_index",outcome="ok"}'
const stops = []

/** A git that keeps running is not yet part of its parent's time. */
const cpuWithGits = (pid) => [pid, ...childrenOf(pid)].reduce((sum, each) => sum + (cpuOf(each) || 0), 0)
const ofEach = (runs, pick) => ({ ms: pick(runs.map(({ ms }) => ms)), cpu: pick(runs.map(({ cpu }) => cpu)) })
const [least, most] = [(all) => Math.min(...all), (all) => Math.max(...all)]

async function start(repo, cache, cli) {
  const limits = ['--timeout', PATIENCE_SECONDS, '--transfer-timeout', PATIENCE_SECONDS, '--rate-limit', 0].map(String)
  const args = ['--allow-dir', repo.path, '--cache-dir', cache, ...limits]
  const gateway = await startGateway({ teardown: (stop) => stops.push(stop) }, args, { cli })
  const client = await gateway.connect()
  const call = async (name, given) => {
    const reply = await client.call(name, { repo_path: repo.path, ...given }, { timeout: 1000 * PATIENCE_SECONDS })
    assert(!reply.isError, reply.text)
    return reply.text
  }
  const smallCall = async () => {
    await sleep(SMALL_CALL_GAP_MS)
    return (await timed(() => call('git_log', { max_count: 1 }))).ms
  }
  // Every worker has started before anything is measured.
  await Promise.all(Array.from({ length: 4 }, smallCall))
  const { pid } = gateway.child
  const search = async (given) => {
    const before = cpuWithGits(pid)
    const { ms } = await timed(() => call('search_history', given))
    return { ms, cpu: cpuWithGits(pid) - before }
  }
  return { gateway, client, pid, search, smallCall }
}

async function plainGit(repo, args, keepsOutput) {
  const before = cpuOf(process.pid)
  const stdio = ['ignore', keepsOutput ? 'pipe' : 'ignore', 'inherit']
  const run = await timed(async () => {
    const git = spawn('git', args, { cwd: repo.path, env: cleanEnvironment(), stdio })
    const [output, [status]] = await Promise.all([keepsOutput && text(git.stdout), once(git, 'close')])
    assert.equal(status, 0)
    return output
  })
  return { ...run, cpu: cpuOf(process.pid) - before }
}

/** Names of eight or more characters, each from the changed lines of a random commit. */
function drawNames(repo) {
  const random = seededRandom(1)
  const commits = repo.git('rev-list', '--no-merges', 'HEAD').split('\n')
  const names = new Set()
  while (names.size < NAMES) {
    const lines = repo.git('show', '--format=', '--unified=0', random.pick(commits)).match(/^[+-](?![+-]{2} ).*/gm)
    const found = lines?.join('\n').match(/\b[A-Za-z_]\w{7,}/g)
    if (found) names.add(random.pick(found))
  }
  return [...names]
}

async function inTurn(items, action) {
  const results = []
  for (const item of items) results.push(await action(item))
  return results
}

/** Searches with an empty index, and makes small calls until the fill that this starts has ended. */
async function fill(repo, cache, query) {
  const { gateway, pid, search, smallCall } = await start(repo, cache)
  const cpuAtStart = cpuWithGits(pid)
  const isFilled = () => metric(gateway, FILLS)
  const probe = async () => await Promise.all([smallCall(), ++probes % 10 === 0 && isFilled()])
  let probes = 0
  const idle = (await inTurn(Array(SMALL_CALLS), probe)).map(([ms]) => ms)
  const cpuOfCall = (cpuWithGits(pid) - cpuAtStart) / SMALL_CALLS
  const empty = await search({ query })
  const cpuBefore = cpuWithGits(pid)
  const busy = []
  const { ms } = await timed(async () => {
    for (let isDone = false; !isDone; ) {
      const [took, filled] = await probe()
      busy.push(took)
      isDone = filled
    }
  })
  const cpu = cpuWithGits(pid) - cpuBefore - busy.length * cpuOfCall
  await gateway.stop()
  const files = readdirSync(cache, { recursive: true }).map((name) => statSync(join(cache, name)))
  const bytes = files.filter((entry) => entry.isFile()).reduce((sum, { size }) => sum + size, 0)
  return { empty, ms, cpu, megabytes: bytes / 1e6, idle: quantile(idle, 0.99), busy: quantile(busy, 0.99) }
}

async function measure(repo) {
  const [cache, names] = [tempFolder(), drawNames(repo)]
  const absent = { query: `${names[0]}_${names[1]}` }
  const rows = []
  const row = (what, gateway, baseline, beside) =>
    rows.push({
      what,
      ms: rounded(gateway.ms),
      beside,
      'its ms': rounded(baseline.ms),
      'times faster': rounded(baseline.ms / gateway.ms),
      ...(baseline.cpu && { 'times less CPU': rounded(baseline.cpu / gateway.cpu) }),
    })

  const ofGit = await inTurn(names.slice(0, NAMES_FOR_GIT), (name) =>
    plainGit(repo, ['log', '--format=%H', `-G${name}`], true),
  )
  const git = ofEach(ofGit, least)
  const patches = await plainGit(repo, ['log', '-p'], false)
  const released = values.released && (await start(repo, tempFolder(), resolve(values.released, 'dist/src/cli.js')))
  const ofReleased = released && (await released.search(absent))
  const filled = await fill(repo, cache, absent.query)

  const { pid, client, search } = await start(repo, cache)
  const idleMemory = memoryOf(pid)
  const restart = await search(absent)
  const times = await inTurn(names, (query) => search({ query }))
  const withLiteral = await inTurn(names.slice(0, 10), (name) =>
    search({ query: `\\b${name}\\w*\\(.*\\)`, regex: true }),
  )
  const withNone = await search({ query: '[A-Z]{12}[0-9]{7}', regex: true })
  const memory = memoryOf(pid, 'VmHWM') - idleMemory
  const long = await inTurn(names, (query) => search({ query, max_count: 500 }))
  for (const [at, { result }] of ofGit.entries()) {
    const hits = await searchAll(client, { repo_path: repo.path, query: names[at], max_count: 500 })
    const changing = hits.filter(({ files }) => files.length > 0).map(({ commit }) => `${commit}\n`)
    assert.equal(changing.join(''), result)
  }

  row('Names, median', ofEach(times, median), git, 'git log -G')
  row('Names, slowest', ofEach(times, most), git, 'git log -G')
  row('Names with max_count 500, median', ofEach(long, median), git, 'git log -G')
  row('Names with max_count 500, slowest', ofEach(long, most), git, 'git log -G')
  row('An absent name, first after a restart', restart, git, 'git log -G')
  row('Patterns with a literal part, slowest', ofEach(withLiteral, most), git, 'git log -G')
  row('A pattern with none', withNone, git, 'git log -G')
  row('An absent name, empty index', filled.empty, git, 'git log -G')
  if (released) row('An absent name, empty index', filled.empty, ofReleased, 'the released gateway')
  row('Filling the index', filled, patches, 'git log -p')
  row('p99 of a small call during the fill', { ms: filled.busy }, { ms: filled.idle }, 'idle')
  console.log(`\n${repo.git('rev-list', '--count', 'HEAD')} commits`)
  console.table(rows)
  console.log(`The cache takes ${rounded(filled.megabytes)} MB. Searches took ${memory} MB more memory than idle.`)
  return {
    'MB on disk': filled.megabytes,
    'CPU of the fill': filled.cpu,
    'median name': ofEach(times, median).ms,
    'CPU of a pattern with no literal': withNone.cpu,
  }
}

/** Like fastify, a commit changes about 2.5 KB of lines. A few names are common, and new ones keep coming. */
function generate(length) {
  const random = seededRandom(2)
  const name = (at) =>
    `name_${Math.imul(random.below(1 + random.below(50 + 5 * at)), 2654435761).toString(36)}`.replace('-', '_')
  const contents = new Map()
  const commits = Array.from({ length }, (_, at) => {
    const path = `src/${random.below(20)}/${random.below(25)}.js`
    const lines = contents.get(path) ?? []
    const added = Array.from(
      { length: 20 },
      () => `  const ${name(at)} = ${name(at)}(${name(at)}, ${random.below(99)})\n`,
    )
    lines.splice(random.below(41), lines.length < 60 ? 0 : 20, ...added)
    contents.set(path, lines)
    return { time: 1_600_000_000 + 600 * at, files: { [path]: lines.join('') } }
  })
  return importCommits(TestRepository.create(), commits)
}

try {
  if (positionals[0]) await measure(new TestRepository(resolve(positionals[0])))
  else {
    const [small, large] = await inTurn([1, 10], (times) => measure(generate(times * FASTIFY_COMMITS)))
    console.log('\nTen times the commits take this many times as much')
    console.table(Object.fromEntries(Object.keys(small).map((key) => [key, rounded(large[key] / small[key])])))
  }
} finally {
  for (const stop of stops) await stop()
}
