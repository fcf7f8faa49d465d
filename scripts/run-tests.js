// Runs the test files in the given folders, or with `--long` those listed below, or else all others that need only git.
// Each is a tap test in a plain Node process: the loaders of tap's own runner cost over a second a file.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, statfsSync, statSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { parseArgs } from 'node:util'

const SECONDS_PER_FILE = 400
/** A team's gateway, whose tests wait for schedules and remotes, and the runs through generated cases and races. */
const LONG = [
  'test/forge/',
  'test/outgoing/',
  'test/oversight/',
  'test/team/',
  'test/upkeep/',
  'test/gateway/freshness.',
  'test/gateway/later-pages.',
  'test/gateway/memory.',
  'test/gateway/network.',
  'test/git/programs.',
  'test/git/properties.',
  'test/history/commit-graph.',
  'test/history/commit-index.',
  'test/history/text-index.',
  'test/history/text-property.',
  'test/history/velocity-property.',
  'test/journal/crash.',
  'test/journal/full-disk.',
  'test/journal/many-agents.',
  'test/journal/meant-place.',
  'test/journal/model.',
  'test/journal/saves.',
  'test/journal/shared-repository.',
  'test/journal/unusual-states.',
  'test/repositories/matrix.',
  'test/repositories/set-ups.',
  'test/smart-http/access.',
  'test/smart-http/bounds.',
  'test/smart-http/fetch.',
  'test/smart-http/push.',
  'test/tools/reference.',
]
const { values, positionals: folders } = parseArgs({
  allowPositionals: true,
  options: { long: { type: 'boolean', default: false } },
})
const isChosen = (file) =>
  !/^test\/(services|bench)\//.test(file) && LONG.some((start) => file.startsWith(start)) === values.long
const files = (folders.length > 0 ? folders : ['test'])
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((file) => /\.test\.[jt]s$/.test(file) && (folders.length > 0 || isChosen(file)))
  // Long files tend to be slow, and a slow one that starts last would leave the other cores idle.
  .sort((a, b) => statSync(b).size - statSync(a).size)
const env = { TMPDIR: memoryFolder(), TAP_TIMEOUT: String(SECONDS_PER_FILE), ...process.env }
const totals = { passed: 0, skipped: 0, failed: [] }

/** Git is faster there. In a container it is often small, and cannot hold programs. */
function memoryFolder() {
  if (!existsSync('/dev/shm') || /\s\/dev\/shm\s.*noexec/.test(readFileSync('/proc/mounts', 'utf8'))) return undefined
  const { bavail, bsize } = statfsSync('/dev/shm')
  return bavail * bsize > 4e9 ? '/dev/shm' : undefined
}

async function run(file) {
  const started = performance.now()
  const child = spawn(process.execPath, ['--import=./test/helpers/preload.js', file], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: (SECONDS_PER_FILE + 10) * 1000,
  })
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')])
  // A file that ends before its tests do has no plan.
  const passed = code === 0 && /^1\.\.[1-9]/m.test(output)
  const skips = output.match(/(?<=^ *ok \d+ - ).* # SKIP.*/gm) ?? []
  console.log(`${passed ? 'ok    ' : 'FAILED'} ${file} (${((performance.now() - started) / 1000).toFixed(1)} s)`)
  for (const skip of skips) console.log(`         ${skip}`)
  totals.skipped += skips.length
  if (passed) return totals.passed++
  totals.failed.push(file)
  console.log(output.replace(/^ *ok \d+.*\n/gm, ''))
}

// More than the cores, since tests also wait.
const jobs = Array.from({ length: availableParallelism() + 2 }, async () => {
  while (files.length > 0) await run(files.shift())
})
await Promise.all(jobs)
const { passed, skipped, failed } = totals
console.log(`\nFiles passed: ${passed}. Tests skipped: ${skipped}. Files failed: ${failed.join(', ') || 'none'}.`)
process.exitCode = failed.length > 0 || passed === 0 ? 1 : 0
