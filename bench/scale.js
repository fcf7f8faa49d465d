// Calls tools on a repository of ten times the usual size, and on one a tenth of that. Linux only.
// Usage: node bench/scale.js [--percent 100] <files | branches | commits | line | all>
import { rmSync } from 'node:fs'
import { startGateway } from '../test/helpers/gateway.js'
import { TestRepository } from '../test/helpers/repository.js'
import { callTool, MAX_OUTPUT_BYTES } from './harness/call.js'
import { runAsCommand, UsageError, withTeardown } from './harness/command.js'
import { memoryOf } from './harness/processes.js'
import { SHAPES } from './scale/shapes.js'

const STEP = 10
/** Twice the step leaves room for sorting and for noise; a quadratic cost would show as a hundredfold. */
const MOST_GROWTH = 2 * STEP
const SLACK = { ms: 300, MB: 50 }

/** Calls each tool of a shape once, on a new gateway. Times and memory are reported, not judged. */
export function callAtSize(shapeName, size) {
  return withTeardown(async (t) => {
    const { build, calls } = SHAPES[shapeName]
    const repo = TestRepository.create()
    t.teardown(() => rmSync(repo.path, { recursive: true }))
    build(repo, size)
    const flags = ['-r', repo.path, '--mode', 'local-write', '--workers', '1', '--timeout', '600']
    const gateway = await startGateway(t, flags)
    // The worker's start is no part of any call's work.
    await callTool(gateway, 'git_log', { repo_path: repo.path, max_count: 1 })
    const idle = memoryOf(gateway.child.pid, 'VmHWM')
    const milliseconds = []
    const problems = []
    for (const [tool, args, expected] of calls(repo, size)) {
      const started = performance.now()
      let reply = await callTool(gateway, tool, args)
      const confirmation_id = reply.structured?.confirmation_id
      const flaw = flawOf(reply)
      if (confirmation_id) reply = await callTool(gateway, tool, { ...args, confirmation_id })
      milliseconds.push([tool, Math.round(performance.now() - started)])
      const problem = flaw ?? flawOf(reply, expected)
      if (problem) problems.push(`${tool} at ${size} ${shapeName}: ${problem}`)
    }
    return { milliseconds, megabytes: memoryOf(gateway.child.pid, 'VmHWM') - idle, problems }
  })
}

/** `expected` is a part of the text, or a check of the repository. */
function flawOf({ isError, text }, expected = '') {
  if (isError) return text.slice(0, 300)
  if (Buffer.byteLength(text) > MAX_OUTPUT_BYTES) return `${Buffer.byteLength(text)} bytes of text`
  if (!(typeof expected === 'string' ? text.includes(expected) : expected()))
    return `expected ${expected}, got ${text.slice(0, 600)}`
}

async function compareSizes({ shape, percent }) {
  if (shape !== 'all' && !Object.hasOwn(SHAPES, shape))
    throw new UsageError(`The shape must be all, or one of ${Object.keys(SHAPES).join(', ')}.`)
  const figures = {}
  const problems = []
  for (const name of shape === 'all' ? Object.keys(SHAPES) : [shape]) {
    const size = Math.ceil((SHAPES[name].size * percent) / 100 / STEP)
    const small = await callAtSize(name, size)
    const large = await callAtSize(name, size * STEP)
    const rows = [
      ...small.milliseconds.map(([what, value], at) => [what, 'ms', value, large.milliseconds[at][1]]),
      ['peak memory above idle', 'MB', small.megabytes, large.megabytes],
    ]
    figures[`${name}: ${size} and ${size * STEP}`] = rows.map(([what, unit, tenth, full]) => {
      if (full > tenth * MOST_GROWTH + SLACK[unit])
        problems.push(`${name}: ${what} grew from ${tenth} to ${full} ${unit}`)
      return { what, unit, tenth, full, growth: Number((full / tenth).toFixed(1)) }
    })
    problems.push(...small.problems, ...large.problems)
  }
  return { figures, problems }
}

if (process.argv[1] === import.meta.filename) {
  await runAsCommand({ defaults: { percent: 100 }, operand: 'shape' }, compareSizes)
}
