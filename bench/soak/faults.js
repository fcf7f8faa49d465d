import { existsSync } from 'node:fs'
import { appendFile, cp, rename, rm, stat, statfs, truncate, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../../test/helpers/wait.js'
import { childrenOf, commandOf } from '../harness/processes.js'

/** The eight places of each of the two workers, since one takes them all while the other fetches or starts again. */
const RUNNING_CALLS = 16
const LONGEST_HOLD_MS = 2000

/** Plain git may only see its answer cut off. */
const orCutOff = ({ source, flags }) => new RegExp(`${source}|RPC failed|early EOF|remote end hung up`, flags)

const pickOwn = ({ repositories, random }) => random.pick(repositories.filter(({ isManaged }) => !isManaged))

/**
 * `cause` resolves when the fault is over, with the repositories that it touched unless that is all of them.
 * Meanwhile a call there may fail if its text matches `error`, but no more than `most` calls.
 */
const FAULTS = [
  {
    name: 'worker killed',
    error: orCutOff(/The worker that ran this call ended/),
    most: RUNNING_CALLS,
    async cause({ gateway }, holdMs) {
      gateway.child.kill('SIGUSR2')
      await sleep(holdMs / 4)
    },
  },
  {
    name: 'git killed',
    error: orCutOff(/ended by SIG(KILL|TERM)/),
    most: 5,
    async cause({ gateway, random }, holdMs) {
      for (let kills = 0; kills < this.most; kills++) {
        await until(() => killGit(gateway, random))
        await sleep(holdMs / 10)
      }
    },
  },
  {
    name: 'disk full',
    // Git gives no cause for a ref, and there may be room again by the time that the gateway looks.
    error: orCutOff(/disk is (nearly )?full|No space left on device|couldn't write/i),
    isPossible: ({ disk }) => disk.canFill,
    async cause({ disk, repositories, random }, holdMs) {
      const filler = join(disk.path, 'filler')
      const { bavail, bsize } = await statfs(disk.path)
      await writeFile(filler, Buffer.alloc(bavail * bsize)).catch(() => {})
      // A little room now and then makes writes fail at their later steps too.
      for (const end = Date.now() + holdMs; Date.now() < end; await sleep(holdMs / 10)) {
        await appendFile(filler, Buffer.alloc(2 ** 20)).catch(() => {})
        await truncate(filler, (await stat(filler)).size - bsize * random.below(8))
      }
      await rm(filler)
      return repositories.filter(({ isManaged }) => isManaged)
    },
  },
  {
    name: 'repository moved',
    // `git diff-tree` passes over a commit that it cannot find, which leaves the count unfinished.
    error: /not a git repository|moved or deleted|index is unfinished/,
    async cause(world, holdMs) {
      const repository = pickOwn(world)
      await rename(repository.path, `${repository.path}.moved`)
      await sleep(holdMs)
      await putBack(`${repository.path}.moved`, repository, world)
      return [repository]
    },
  },
  {
    name: 'repository deleted',
    // Git may miss any one file of a repository that is half gone, and says which.
    error: /./,
    async cause(world, holdMs) {
      const repository = pickOwn(world)
      await rm(repository.path, { recursive: true, maxRetries: 20, retryDelay: 10 })
      await cp(repository.original.path, `${repository.path}.new`, { recursive: true })
      await sleep(holdMs)
      await putBack(`${repository.path}.new`, repository, world)
      repository.restoredAt = Date.now()
      return [repository]
    },
  },
  {
    name: 'foreign index.lock',
    // The second text is for a lock that went just as the wait ended.
    error: /another git process (holds .*index\.lock|is working in this worktree)/,
    async cause(world, holdMs) {
      const repository = pickOwn(world)
      const lock = join(repository.path, '.git/index.lock')
      await until(() =>
        writeFile(lock, '', { flag: 'wx' }).then(
          () => true,
          () => false,
        ),
      )
      await sleep(holdMs)
      await rm(lock).catch(() => world.problems.push(`the gateway removed a foreign lock in ${repository.name}`))
      return [repository]
    },
  },
]

/** Signals one of the gateway's own children. Those that only wait for names to resolve are mostly passed over. */
function killGit(gateway, random) {
  const running = childrenOf(gateway.child.pid).filter((pid) => {
    const [program, ...args] = commandOf(pid)
    return program.endsWith('git') && (!args.includes('--batch-command') || random.chance(0.02))
  })
  try {
    return running.length > 0 && process.kill(random.pick(running), random.pick(['SIGKILL', 'SIGTERM']))
  } catch {
    return false
  }
}

async function putBack(from, { name, path }, { problems }) {
  if (existsSync(path)) problems.push(`the gateway made ${name}'s folder anew while the repository was away`)
  await rm(path, { recursive: true, force: true })
  await rename(from, path)
}

/** One fault after another until `end`, and each at least once. Resolves with when and where each one struck. */
export async function causeFaults(world, end) {
  const possible = FAULTS.filter(({ isPossible }) => isPossible?.(world) ?? true)
  const holdMs = Math.min(LONGEST_HOLD_MS, (end - Date.now()) / (3 * possible.length))
  const struck = []
  for (let at = 0; at < possible.length || Date.now() < end - 4 * holdMs; at++) {
    await sleep(holdMs)
    const fault = possible[at % possible.length]
    const began = Date.now()
    const touched = (await fault.cause(world, holdMs)) ?? world.repositories
    struck.push({ fault, touched, began, ended: Date.now(), cost: 0 })
  }
  return struck
}

/** Charges each failed call to a fault that explains it. Any other failure is a problem. */
export function blameFaults(struck, failures) {
  const problems = []
  for (const { caller, repository, began, ended, text } of failures) {
    const during = struck.filter((one) => one.began <= ended && began <= one.ended && one.touched.includes(repository))
    const cause = during.find(({ fault, cost }) => fault.error.test(text) && cost < (fault.most ?? Infinity))
    if (cause) cause.cost++
    else
      problems.push(
        `unexplained for ${caller} on ${repository.name}, during [${during.map(({ fault }) => fault.name)}]: ${text}`,
      )
  }
  const figures = {}
  for (const { fault, cost } of struck) {
    figures[fault.name] ??= { times: 0, 'calls failed': 0 }
    figures[fault.name].times++
    figures[fault.name]['calls failed'] += cost
  }
  return { figures, problems }
}
