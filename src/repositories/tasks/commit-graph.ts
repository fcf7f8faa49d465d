import { historyCache, trimCache } from '../../files/cache-size.js'
import { writeCommitGraph } from '../../git/caches/commit-graph.js'
import { defineJob } from '../../tools/job.js'

/** Write the repository's commit-graph into the cache directory. */
export const keepCommitGraph = defineJob({
  effect: 'read',
  // It can take minutes, so it gets the deadline and the place of a transfer.
  network: true,
  async run(_: object, { repo, settings }) {
    const written = await writeCommitGraph(repo)
    if (written) await trimCache(historyCache(settings.cacheDir), settings.maxCacheBytes)
    return { written }
  },
})
