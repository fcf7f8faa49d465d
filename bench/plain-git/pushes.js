import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { median, rounded, timed } from '../speed/measure.js'
import { clientGit } from './world.js'

const WARM_UP_ROUNDS = 3
const FILE_MEGABYTES = 10

export async function comparePush(world, { rounds }) {
  const box = await world.sandbox('--depth=1')
  const urls = { direct: world.servers.gitea.pushUrl, gateway: world.servers.gateway.url }
  const times = { direct: [], gateway: [] }
  for (const name of Object.keys(urls)) box.git('branch', name)
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    for (const [name, url] of Object.entries(urls)) {
      box.git('checkout', '--quiet', name)
      const commit = box.commit(`Round ${round}`, { 'README.md': `${box.read('README.md')}${name} ${round}\n` })
      // The other's push would make the gateway fetch first, so that is done before the clock starts.
      await clientGit(box.path, 'ls-remote', urls.gateway, 'HEAD')
      const { ms } = await timed(() => clientGit(box.path, 'push', '--quiet', url, name))
      assert.equal(world.tipOf(name), commit)
      if (round >= 0) times[name].push(ms)
    }
  }
  const [direct, gateway] = [median(times.direct), median(times.gateway)]
  return { push: { direct: rounded(direct), gateway: rounded(gateway), ratio: rounded(gateway / direct) } }
}

export async function largePush(world, { megabytes }) {
  const box = await world.sandbox('--depth=1')
  box.git('config', 'core.compression', '0')
  box.git('config', 'pack.window', '0')
  for (let done = 0; done < megabytes; done += FILE_MEGABYTES)
    box.write({ [`large/${done}.bin`]: randomBytes(Math.min(FILE_MEGABYTES, megabytes - done) * 1e6) })
  const commit = box.commit('Large')
  const { ms, result: growth } = await timed(() =>
    world.growth(() => clientGit(box.path, 'push', '--quiet', 'origin', 'HEAD:refs/heads/large')),
  )
  assert.equal(world.tipOf('large'), commit)
  return { [`${megabytes} MB`]: { seconds: rounded(ms / 1000), 'growth of the gateway, MB': growth } }
}
