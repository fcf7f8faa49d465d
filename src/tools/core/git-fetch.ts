import { Type } from 'typebox'
import { fetchRemoteOf } from '../../operations/remotes/defaults.js'
import { planFetch } from '../../operations/remotes/fetch.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { RemoteName, RepoPath } from '../schemas.js'

export const gitFetch = defineTool({
  name: 'git_fetch',
  description: "Update a remote's tracking branches and get new tags. Local branches and files stay.",
  effect: 'transfer',
  mode: 'remote-write',
  hints: { idempotent: true },
  input: Type.Object({ repo_path: RepoPath, remote: RemoteName }),
  async run({ remote: given }, { repo }) {
    const remote = given ?? (await fetchRemoteOf(repo))
    return worded(await planFetch(repo, { remote }), (report) => `Fetched from '${remote}'${report && `: ${report}`}`)
  },
})
