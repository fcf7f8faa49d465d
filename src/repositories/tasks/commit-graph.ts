import { Type } from 'typebox'
import { historyCache, trimCache } from '../../files/cache-size.js'
import { writeCommitGraph } from '../../git/caches/commit-graph.js'
import { defineTool } from '../../tools/define.js'
import { RepoPath } from '../../tools/schemas.js'

export const keepCommitGraph = defineTool({
  name: 'task:commit_graph',
  description: "Write the repository's commit-graph into the cache directory.",
  effect: 'read',
  // It can take minutes, so it gets the deadline and the place of a transfer.
  network: true,
  input: Type.Object({ repo_path: RepoPath }),
  output: Type.Object({ written: Type.Boolean() }),
  async run(_, { repo, settings }) {
    const written = await writeCommitGraph(repo)
    if (written) await trimCache(historyCache(settings.cacheDir), settings.maxCacheBytes)
    return { written }
  },
})
