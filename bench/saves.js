// An editor saves at random moments of each write that replaces files. Any lost save fails the run.
// Usage: node bench/saves.js [--saves 1000] [--files 300] [--released <built checkout>]
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { startGateway } from '../test/helpers/gateway.js'
import { seededRandom } from '../test/helpers/random.js'
import { TestRepository, tempFolder } from '../test/helpers/repository.js'
import { SAVES, saveDuring, timedWrite, WRITES, withManyFiles } from '../test/helpers/saving.js'
import { withTeardown } from './harness/command.js'
import { median, rounded } from './speed/measure.js'

const SAVES_PER_WRITE = 4
const TIMED_ROUNDS = 15
const { values } = parseArgs({
  options: {
    saves: { type: 'string', default: '1000' },
    files: { type: 'string', default: '300' },
    released: { type: 'string' },
  },
})
const random = seededRandom(1)
const rounds = Math.ceil(Number(values.saves) / SAVES_PER_WRITE / Object.keys(WRITES).length)

async function open(t, cli) {
  const root = tempFolder()
  const args = ['--allow-dir', root, '--mode', 'local-write', '--rate-limit', '0', '--workers', '1']
  const client = await (await startGateway(t, args, { cli })).connect()
  const create = (files) => TestRepository.create(files, { path: join(root, 'repo') })
  return { client, world: withManyFiles(create, Number(values.files)) }
}

await withTeardown(async (t) => {
  const gateways = [
    await open(t),
    ...(values.released ? [await open(t, join(values.released, 'dist/src/cli.js'))] : []),
  ]
  const [{ client, world }] = gateways
  const table = {}
  for (const [name, write] of Object.entries(WRITES)) {
    const times = gateways.map(() => [])
    for (let round = 0; round < TIMED_ROUNDS; round++)
      for (const [at, each] of gateways.entries()) times[at].push((await timedWrite(each.client, each.world, write)).ms)
    const [ms, released] = times.map(median)
    table[name] = { ms: rounded(ms), ...(released && { 'times the released': (ms / released).toFixed(2) }) }
    for (const [way, save] of Object.entries(SAVES)) {
      let lost = 0
      for (let round = 0; round < rounds; round++) {
        const outcome = await saveDuring(client, world, write, { save, count: SAVES_PER_WRITE, ms, random })
        lost += outcome.lost.length
        if (outcome.lost.length + outcome.strays.length === 0) continue
        console.error(name, way, outcome)
        process.exitCode = 1
      }
      table[name][`lost ${way}`] = `${lost} of ${rounds * SAVES_PER_WRITE}`
    }
  }
  console.table(table)
})
