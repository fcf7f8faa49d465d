import { repositoryActivity } from '../../history/activity.js'
import { defineJob } from '../../tools/job.js'

/** Count HEAD's commits, authors and changed lines in the last days, for the gauges. */
export const measureActivity = defineJob({
  effect: 'read',
  run: ({ days }: { days: number }, context) =>
    repositoryActivity(context, Math.floor(Date.now() / 1000) - days * 86_400),
})
