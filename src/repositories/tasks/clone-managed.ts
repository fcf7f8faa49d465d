import { mkdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { requireRoom } from '../../files/disk.js'
import { cloneInto } from '../../git/clone.js'
import { defineJob } from '../../tools/job.js'

/** Clone a repository that the config file gives by its url. */
export const cloneManaged = defineJob({
  effect: 'transfer',
  async run({ repository }: { repository: string }, { scope, git, settings }) {
    const root = scope.find((each) => each.name === repository && each.settings?.url)
    if (!root) throw new GatewayError('not_found', `No managed repository is named ${repository}.`)
    // No repository's name starts with a dot.
    const incoming = join(dirname(root.path), '.incoming')
    mkdirSync(incoming, { recursive: true })
    requireRoom(incoming, settings.minFreeBytes)
    // Not in `apply`, which cannot be cancelled: a clone replaces nothing, and must not hold up a shutdown.
    await cloneInto(root, git, incoming)
    return { apply: async () => 'Cloned.' }
  },
})
