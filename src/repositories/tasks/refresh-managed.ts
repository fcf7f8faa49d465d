import { Type } from 'typebox'
import { following } from '../../journal/following.js'
import { planCatchUp } from '../../operations/managed/catch-up.js'
import { planRefresh } from '../../operations/managed/refresh.js'
import { updateSubmodules } from '../../operations/managed/submodules.js'
import { defineTool } from '../../tools/define.js'
import { RepoPath } from '../../tools/schemas.js'

const input = Type.Object({ repo_path: RepoPath })

export const refreshManaged = defineTool({
  name: 'task:fetch',
  description:
    'Fetch a managed clone, and bring its checkout to the branch that it follows when nothing is in the way.',
  effect: 'transfer',
  input,
  run: async (_, { repo }) => ({ ...(await planRefresh(repo)), quiet: true }),
  afterTransfer: async (_, { repo }) => ({ ...(await planCatchUp(repo)), quiet: true }),
})

export const refreshSubmodules = defineTool({
  name: 'task:submodules',
  description: "Clone and update a managed clone's submodules.",
  effect: 'transfer',
  input,
  async run(_, { repo, deadline, warn }) {
    // Not in `apply`, for the same reason as a clone.
    for (const problem of await updateSubmodules(repo, deadline)) warn(`A submodule is behind. ${problem}`)
    return { apply: async () => 'Updated the submodules.' }
  },
})

/** The schedule says so, because a fetch that timed out or lost its worker cannot. */
export const noteOutage = defineTool({
  name: 'task:outage',
  description: "Note that a managed clone's scheduled fetch failed, so that reads say so.",
  effect: 'read',
  input,
  async run(_, { repo }) {
    await following.update(repo, () => ({ failing: true }))
    return 'Noted.'
  },
})
