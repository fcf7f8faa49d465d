import { unreachedAmong } from '../../git/brought.js'
import { lfsDownload } from '../../git/lfs.js'
import { openRemote } from '../../git/remote.js'
import { ORIGIN } from '../../operations/managed/purged.js'
import { defineJob } from '../../tools/job.js'
import { pushForClient, readDecisions } from './push.js'
import { lookAtHost, prepareView } from './view.js'

/** The parts of plain git that need the repository, and so run in a worker. */
export const GIT_JOBS = {
  look: lookAtHost,
  view: prepareView,
  hidden: defineJob({
    effect: 'request',
    run: async ({ ids, tips }: { ids: string[]; tips: string[] }, { repo }) => ({
      ids: await unreachedAmong(repo, ids, tips),
    }),
  }),
  push: pushForClient,
  decisions: readDecisions,
  lfs: defineJob({
    effect: 'request',
    run: async (object: { oid: string; size: number; storage: string }, { repo }) => ({
      launch: await lfsDownload(repo, await openRemote(repo, ORIGIN, 'fetch'), object),
    }),
  }),
}
