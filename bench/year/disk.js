import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { run } from '../../test/helpers/team.js'

/** Steady growth from nothing would make it 2.3. */
const MOST_GROWTH = 1.5

/** Megabytes as `du` counts them. It leaves out of a folder what it has counted already. */
export async function measureDisk(clones, cache) {
  const parts = { 'objects MB': '.git/objects', 'journal MB': '.git/mcp-gateway', 'worktrees MB': '.worktrees' }
  const paths = [...clones.flatMap((clone) => Object.values(parts).map((part) => join(clone, part))), ...clones, cache]
  const lines = (await run('du', ['-sk', ...paths])).stdout.trim().split('\n')
  const sum = (ending) =>
    lines.filter((line) => line.endsWith(ending)).reduce((total, line) => total + Number.parseInt(line, 10) / 1024, 0)
  const count = (part) =>
    clones.flatMap((clone) => (existsSync(join(clone, part)) ? readdirSync(join(clone, part)) : [])).length
  return {
    'total MB': sum(''),
    ...Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, sum(part)])),
    worktrees: count('.git/worktrees'),
    'log entries': count('.git/mcp-gateway/operations'),
  }
}

/** The mean of each figure in each quarter of the samples. */
export function byQuarter(samples) {
  return [0, 1, 2, 3].map((quarter) => {
    const own = samples.filter((_, at) => Math.floor((4 * at) / samples.length) === quarter)
    const mean = (name) => Math.round((10 * own.reduce((sum, sample) => sum + sample[name], 0)) / own.length) / 10
    return Object.fromEntries(Object.keys(samples[0]).map((name) => [name, mean(name)]))
  })
}

/** The first quarter fills the operation log, so the second is the level to keep. */
export function growthProblems([, second, , last]) {
  return ['total MB', 'worktrees', 'log entries']
    .filter((name) => !(last[name] <= MOST_GROWTH * second[name]))
    .map((name) => `${name} grew from ${second[name]} in the second quarter to ${last[name]} in the last`)
}
