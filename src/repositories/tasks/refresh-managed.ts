import { following } from '../../journal/following.js'
import { removeAbandoned } from '../../journal/quarantine.js'
import { planCatchUp } from '../../operations/managed/catch-up.js'
import { planRefresh } from '../../operations/managed/refresh.js'
import { updateSubmodules } from '../../operations/managed/submodules.js'
import { defineJob } from '../../tools/job.js'

/** Fetch a managed clone, and bring its checkout to the branch that it follows when nothing is in the way. */
export const refreshManaged = defineJob({
  effect: 'transfer',
  async run(_: object, { repo, settings }) {
    // An upload must outlast the approval that its push may wait for.
    removeAbandoned(repo.layout.commonDir, Date.now() - (settings.approvalSeconds + 86_400) * 1000)
    return { ...(await planRefresh(repo)), quiet: true }
  },
  afterTransfer: async (_: object, { repo }) => ({ ...(await planCatchUp(repo)), quiet: true }),
})

/** Clone and update a managed clone's submodules. */
export const refreshSubmodules = defineJob({
  effect: 'transfer',
  async run(_: object, { repo, deadline, warn }) {
    // Not in `apply`, for the same reason as a clone.
    for (const problem of await updateSubmodules(repo, deadline)) warn(`A submodule is behind. ${problem}`)
    return { apply: async () => 'Updated the submodules.' }
  },
})

/** Note that a managed clone's scheduled fetch failed, so that reads say so. The schedule says so, because a fetch that timed out or lost its worker cannot. */
export const noteOutage = defineJob({
  effect: 'read',
  async run(_: object, { repo }) {
    await following.update(repo, () => ({ failing: true }))
    return 'Noted.'
  },
})
