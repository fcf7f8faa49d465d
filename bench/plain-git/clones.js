import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { request } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { pkt } from '../../test/helpers/door.js'
import { tempFolder } from '../../test/helpers/repository.js'
import { median, quantile, rounded, timed } from '../speed/measure.js'
import { clientGit } from './world.js'

async function cloneWithGit({ head }, url, flags) {
  const folder = tempFolder()
  await clientGit(folder, 'clone', '--quiet', '--bare', ...flags, url, '.')
  assert.equal((await clientGit(folder, 'rev-parse', 'HEAD')).trim(), head)
  rmSync(folder, { recursive: true })
}

/** Asks as a clone does, and drops the pack: twenty gits would take half an hour to index a large one. */
async function cloneWithoutIndexing({ head }, url) {
  const post = (lines, command) =>
    new Promise((resolve, reject) => {
      const headers = { 'git-protocol': 'version=2', 'content-type': 'application/x-git-upload-pack-request' }
      const sent = request(`${url}/git-upload-pack`, { method: 'POST', headers }, (answer) => {
        let last = ''
        answer.on('data', (chunk) => {
          last = (last + chunk.subarray(-4).toString('latin1')).slice(-4)
        })
        answer.on('end', () => resolve(last)).on('error', reject)
      })
      sent.on('error', reject).end(`${pkt(`command=${command}`)}0001${lines.map(pkt).join('')}0000`)
    })
  await post(['peel', 'symrefs'], 'ls-refs')
  assert.equal(await post(['ofs-delta', 'include-tag', 'no-progress', `want ${head}`, 'done'], 'fetch'), '0000')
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
