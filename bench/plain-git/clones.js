import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { tempFolder } from '../../test/helpers/repository.js'
import { run } from '../../test/helpers/team.js'
import { median, quantile, rounded, timed } from '../speed/measure.js'
import { clientGit } from './world.js'

const DOWNLOAD = fileURLToPath(new URL('download.js', import.meta.url))

async function cloneWithGit({ head }, url, flags) {
  const folder = tempFolder()
  await clientGit(folder, 'clone', '--quiet', '--bare', ...flags, url, '.')
  assert.equal((await clientGit(folder, 'rev-parse', 'HEAD')).trim(), head)
  rmSync(folder, { recursive: true })
}

/** In a process of its own, or its reading would hold up the calls that this one times. */
async function cloneWithoutIndexing({ head }, url) {
  const { code, stderr } = await run('nice', [process.execPath, DOWNLOAD, url, head])
  assert.equal(code, 0, stderr)
}

/** The time of a small tool call, again and again until `work` ends. */
async function latenciesDuring(world, work) {
  let isOver = false
  const running = work().finally(() => {
    isOver = true
  })
  const times = []
  while (!isOver) {
    const { ms, result } = await timed(world.smallCall)
    assert.ok(!result.isError, result.text)
    times.push(ms)
    await sleep(10)
  }
  await running
  return times
}

export async function compareClones(world, { clients, rounds }) {
  const { gitea, gateway } = world.servers
  const rows = {}
  await latenciesDuring(world, () => sleep(1000))
  const idle = quantile(await latenciesDuring(world, () => sleep(4000)), 0.99)
  for (const [kind, flags] of Object.entries({ 'depth 1': ['--depth=1'], full: [] })) {
    const one = (server) =>
      world.isLarge && kind === 'full'
        ? cloneWithoutIndexing(world, server.url)
        : cloneWithGit(world, server.url, flags)
    const all = (server) => Promise.all(Array.from({ length: clients }, () => one(server)))
    const measure = async (server, work) => {
      world.emptyCache()
      const before = server.cpu()
      const { ms } = await timed(() => work(server))
      return { wall: ms / 1000, cpu: (server.cpu() - before) / 1000 }
    }
    const rowOf = (ours, theirs) => ({
      'wall, Gitea': rounded(theirs.wall),
      'wall, gateway': rounded(ours.wall),
      'wall ratio': rounded(ours.wall / theirs.wall),
      'CPU, Gitea': rounded(theirs.cpu),
      'CPU, gateway': rounded(ours.cpu),
      'CPU ratio': rounded(ours.cpu / theirs.cpu),
    })
    const singles = { gitea: [], gateway: [] }
    for (let round = 0; round < (world.isLarge ? 1 : rounds); round++)
      for (const name of ['gitea', 'gateway'])
        singles[name].push(await measure(world.servers[name], ({ url }) => cloneWithGit(world, url, flags)))
    const middle = (samples) => ({
      wall: median(samples.map(({ wall }) => wall)),
      cpu: median(samples.map(({ cpu }) => cpu)),
    })
    rows[`one, uncached, ${kind}`] = rowOf(middle(singles.gateway), middle(singles.gitea))
    const theirs = await measure(gitea, all)
    let ours
    const growth = await world.growth(async () => {
      ours = await measure(gateway, all)
    })
    // A run of its own, so that the calls' CPU is not counted with the clones'.
    world.emptyCache()
    const p99 = quantile(await latenciesDuring(world, () => all(gateway)), 0.99)
    rows[`${clients} at once, ${kind}`] = { ...rowOf(ours, theirs), growth, 'p99 / idle': rounded(p99 / idle) }
  }
  return rows
}

export async function countLooks(world, { clients }) {
  const box = await world.sandbox('--bare', '--depth=1')
  const { link } = world
  link.delayMs = 100
  const before = link.looks
  await Promise.all(
    Array.from({ length: clients }, () =>
      clientGit(box.path, 'fetch', '--quiet', '--no-write-fetch-head', 'origin', 'main'),
    ),
  )
  link.delayMs = 0
  return { [`${clients} fetches`]: { 'looks at the host': link.looks - before } }
}
