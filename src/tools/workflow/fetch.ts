import { Type } from 'typebox'
import { confinedRefspec, fetchedRefs, fetchRemote } from '../../git/fetch.js'
import { openRemote } from '../../git/remote.js'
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
  async run({ remote: name = 'origin', refspec, prune = false }, { repo }) {
    const remote = await openRemote(repo, name, 'fetch')
    const refspecs = refspec === undefined ? undefined : [confinedRefspec(name, refspec)]
    const fetchesTags = refspecs?.[0]?.startsWith('refs/tags/')
    return {
      changes: { refs: fetchedRefs(name) },
      apply: async () =>
        (await fetchRemote(repo, remote, { refspecs, prune: prune && !fetchesTags })) || 'fetch completed (no output)',
    }
  },
})
