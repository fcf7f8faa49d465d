import { commitsBeyond } from '../../git/rev-list.js'
import { keepText } from '../../history/text/upkeep.js'
import { purged } from '../../journal/following.js'
import { ORIGIN } from '../../operations/managed/purged.js'
import { defineJob } from '../../tools/job.js'

/** Add the commits that the repository's text index lacks, and take out those that have been purged. */
export const keepTextIndex = defineJob({
  effect: 'read',
  // It can take minutes, so it gets the deadline and the place of a transfer.
  network: true,
  async run(_: object, context) {
    const { repo } = context
    // A branch or tag of the clone may still hold what a force-push took off the remote.
    const dropped = new Set(purged.read(repo).commits)
    const unshared = await commitsBeyond(repo, [...dropped], { remote: ORIGIN })
    const state = await keepText(
      context,
      unshared.filter((id) => dropped.has(id)),
    )
    return { state }
  },
})
