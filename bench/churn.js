// Churn and insights through a real gateway, beside `git log --numstat` in the same run.
// Usage: node bench/churn.js <repository>    (a large one, such as a clone of git/git; it is only read)
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { startGateway } from '../test/helpers/gateway.js'
import { cleanEnvironment, tempFolder } from '../test/helpers/repository.js'

const YEAR = 365 * 86_400
const WARM_CALLS = 11

if (!process.argv[2]) {
  console.error('Usage: node bench/churn.js <repository>')
  process.exit(2)
}
const repository = resolve(process.argv[2])
const gitOptions = { cwd: repository, env: cleanEnvironment() }
const newest = Number(execFileSync('git', ['log', '-1', '--format=%ct'], gitOptions))

async function timed(action) {
  const start = performance.now()
  const result = await action()
  return { ms: performance.now() - start, result }
}

/** Plain `--since` is git's fastest form, though it can miss commits behind a skewed date. */
async function gitChurn(since) {
  const args = ['log', '--numstat', '--format=', `--since=@${since} +0000`]
  const git = spawn('git', args, { ...gitOptions, stdio: ['ignore', 'pipe', 'inherit'] })
  let additions = 0
  createInterface({ input: git.stdout }).on('line', (line) => {
    additions += Number.parseInt(line, 10) || 0
  })
  const [status] = await once(git, 'close')
  if (status !== 0) throw new Error(`git log ended with status ${status}`)
  return additions
}

const cache = tempFolder()
const stops = []
async function start() {
  const args = ['--allow-dir', repository, '--cache-dir', cache, '--timeout', '600']
  const gateway = await startGateway({ teardown: (stop) => stops.push(stop) }, args)
  const client = await gateway.connect()
  const call = async (name, since) => {
    const { isError, text } = await client.call(
      name,
      { repo_path: repository, since: `@${since}` },
      { timeout: 600_000 },
    )
    if (isError) throw new Error(text)
    return JSON.parse(text)
  }
  return { call, pid: gateway.child.pid }
}

/** Each call asks for another window, so that no kept answer could serve it. */
async function warmMedian(call, name, since) {
  const times = []
  for (let hours = 1; hours <= WARM_CALLS; hours++) times.push((await timed(() => call(name, since + 3600 * hours))).ms)
  return times.sort((a, b) => a - b)[Math.floor(WARM_CALLS / 2)]
}

function peakResident(pid) {
  if (process.platform !== 'linux') return 'measured on Linux only'
  return `${Math.round(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024)} MB`
}

const rows = []
const faster = (what, ms, git, target) =>
  rows.push({
    what,
    ms: Math.round(ms),
    'git ms': Math.round(git.ms),
    ratio: `${Math.round(git.ms / ms)}x faster`,
    target,
  })

try {
  const [fiveYears, oneYear] = [newest - 5 * YEAR, newest - YEAR]
  const gitOne = await timed(() => gitChurn(oneYear))
  const gitFive = await timed(() => gitChurn(fiveYears))
  const { call, pid } = await start()
  const cold = await timed(() => call('get_developer_velocity', fiveYears))
  const { total_commits, total_additions } = cold.result.data
  rows.push({
    what: 'velocity, 5 years, cold',
    ms: Math.round(cold.ms),
    'git ms': Math.round(gitFive.ms),
    ratio: `${(cold.ms / gitFive.ms).toFixed(2)} of git`,
    target: '0.7 on two cores',
  })
  faster('velocity, 5 years, warm', await warmMedian(call, 'get_developer_velocity', fiveYears), gitFive, '100x')
  faster('velocity, 1 year, warm', await warmMedian(call, 'get_developer_velocity', oneYear), gitOne, '30x')
  for (const name of ['code_hotspots', 'change_coupling', 'code_owners']) {
    faster(`${name}, 5 years, warm`, await warmMedian(call, name, fiveYears), gitFive, '50x')
  }
  const restarted = await start()
  const first = await timed(() => restarted.call('get_developer_velocity', fiveYears))
  faster('velocity, 5 years, first call after a restart', first.ms, gitFive, '')

  const segments = readdirSync(cache, { recursive: true }).filter((name) => name.endsWith('.segment'))
  const bytes = segments.reduce((sum, name) => sum + statSync(join(cache, name)).size, 0)
  console.log(`Five years: ${total_commits} commits, ${total_additions} added lines (git: ${gitFive.result}).`)
  console.table(rows)
  console.log(`Cores: ${availableParallelism()}. Index: ${(bytes / 2 ** 20).toFixed(1)} MB.`)
  console.log(`Peak resident memory of the gateway: ${peakResident(pid)} (target 300 MB).`)
} finally {
  for (const stop of stops) await stop()
}
