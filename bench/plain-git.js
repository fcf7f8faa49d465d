// Plain git through the gateway beside the Gitea that it stands before, in one run. Linux only; needs `gitea`.
// Usage: node bench/plain-git.js [--clients 20] [--rounds 7] [--megabytes 1000] [--only clones|fetches|push|large] <repository>
import { availableParallelism, cpus } from 'node:os'
import { resolve } from 'node:path'
import { runAsCommand, withTeardown } from './harness/command.js'
import { compareClones, countLooks } from './plain-git/clones.js'
import { comparePush, largePush } from './plain-git/pushes.js'
import { startWorld } from './plain-git/world.js'

const defaults = { clients: 20, rounds: 7, megabytes: 1000, only: '' }

await runAsCommand({ defaults, operand: 'repository' }, ({ repository, only, ...sizes }) =>
  withTeardown(async (t) => {
    console.log(`${availableParallelism()} cores (${cpus()[0]?.model}), Node ${process.versions.node}`)
    const world = await startWorld(t, resolve(repository))
    const parts = {
      clones: ['Clones: seconds, and the growth of the gateway in MB', compareClones],
      fetches: ['Fetches at once with nothing new, and the host 100 ms away', countLooks],
      push: ['A one-commit push: milliseconds, the median', comparePush],
      large: ['A large push', largePush],
    }
    const figures = {}
    for (const [name, [title, measure]] of Object.entries(parts))
      if (!only || only.split(',').includes(name)) figures[title] = await measure(world, sizes)
    return { figures, problems: [] }
  }),
)
