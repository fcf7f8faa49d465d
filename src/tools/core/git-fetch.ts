import { Type } from 'typebox'
import { fetchedRefs, fetchRemote } from '../../git/fetch.js'
import { openRemote } from '../../git/remote.js'
import { defineTool } from '../define.js'
import { RemoteName, RepoPath } from '../schemas.js'

export const gitFetch = defineTool({
  name: 'git_fetch',
  description: "Update a remote's tracking branches and get new tags. Local branches and files stay.",
  effect: 'transfer',
  mode: 'remote-write',
  hints: { idempotent: true },
  input: Type.Object({ repo_path: RepoPath, remote: RemoteName }),
  async run({ remote: name = 'origin' }, { repo }) {
    const remote = await openRemote(repo, name, 'fetch')
    return {
      changes: { refs: fetchedRefs(name) },
      async apply() {
        const report = await fetchRemote(repo, remote)
        return `Fetched from '${name}'${report && `: ${report}`}`
      },
    }
  },
})
