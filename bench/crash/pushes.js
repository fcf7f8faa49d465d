import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { startDoor } from '../../test/helpers/door.js'
import { seededRandom } from '../../test/helpers/random.js'
import { until } from '../../test/helpers/wait.js'

const BRANCH = 'agent/work'

/** Kills the gateway at a random moment of a plain `git push`, and resolves with how many kills ended in each way. */
export async function crashPushes(t, kills, seed) {
  const door = await startDoor(t)
  const sandbox = await door.sandbox()
  const random = seededRandom(seed)
  const push = () => sandbox.ask('push', '--force', door.url(), `HEAD:refs/heads/${BRANCH}`)
  const tally = { 'nothing arrived': 0, 'arrived, but git was not told': 0, 'arrived, and git was told': 0 }
  let lastMilliseconds
  for (let round = 0; round <= kills; round++) {
    const before = door.tip(BRANCH)
    // Replacing a commit needs the right that its push earned, which a kill must not lose.
    if (round > 0 && random.chance(0.5)) sandbox.git('reset', '--quiet', '--hard', 'HEAD~')
    const commit = sandbox.commit(`Work ${round}`, { 'work.txt': `${round}\n` })
    if (round > 0) {
      const pushing = push()
      await sleep(random.below(lastMilliseconds))
      door.gateway.child.kill('SIGKILL')
      await door.gateway.exited
      const wasTold = (await pushing).code === 0
      await door.start()
      await until(() => door.quarantined().length === 0)
      const tip = door.tip(BRANCH)
      assert.ok(tip === commit || (tip === before && !wasTold), `round ${round}: the remote has ${tip}`)
      tally[Object.keys(tally)[(tip === commit) + wasTold]]++
      sandbox.commit(`After ${round}`, { 'after.txt': `${round}\n` })
    }
    const started = performance.now()
    const { code, stderr } = await push()
    lastMilliseconds = Math.ceil(performance.now() - started)
    assert.equal(code, 0, `round ${round}: ${stderr}`)
    assert.equal(door.tip(BRANCH), sandbox.git('rev-parse', 'HEAD'))
    assert.equal(door.clone.tryGit('fsck', '--no-dangling').status, 0, `round ${round}: git fsck fails`)
  }
  return tally
}
