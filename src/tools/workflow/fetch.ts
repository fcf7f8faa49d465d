import { Type } from 'typebox'
import { confinedRefspec } from '../../git/fetch.js'
import { requireRemoteName } from '../../git/remote.js'
import { fetchRemoteOf } from '../../operations/remotes/defaults.js'
import { planFetch } from '../../operations/remotes/fetch.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalFlag, optionalText, RemoteName } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const fetch = defineTool({
  name: 'fetch',
  description:
    "Update a remote's tracking branches, with a refspec or pruning if wanted. Local branches and files stay.",
  effect: 'transfer',
  mode: 'read-remote',
  hints: { readOnly: true },
  input: Type.Object({
    working_dir: WorkingDir,
    remote: RemoteName,
    refspec: optionalText('Such as main or refs/pull/7/head; it lands under refs/remotes/<remote>/'),
    prune: optionalFlag('Drop tracking branches that the remote has deleted'),
  }),
  async run({ remote: given, refspec, prune = false }, { repo }) {
    const remote = given ?? (await fetchRemoteOf(repo))
    requireRemoteName(repo, remote)
    const refspecs = refspec === undefined ? undefined : [confinedRefspec(remote, refspec)]
    const plan = await planFetch(repo, { remote, refspecs, prune: prune && !refspecs?.[0]?.startsWith('refs/tags/') })
    return worded(plan, (report) => report || 'fetch completed (no output)')
  },
})
