import { Type } from 'typebox'
import { trackingPrefix } from '../../git/fetch.js'
import { listRefs } from '../../git/refs.js'
import { requireRemoteName } from '../../git/remote.js'
import { resolveCommit } from '../../git/revisions.js'
import { defineTool } from '../define.js'
import { optionalText, text } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const isPushed = defineTool({
  name: 'is_pushed',
  description: 'Tell whether any remote-tracking branch contains a commit, as of the last fetch.',
  effect: 'read',
  input: Type.Object({
    working_dir: WorkingDir,
    commit: text('Any revision'),
    remote: optionalText('Default all remotes'),
  }),
  output: Type.Object({ pushed: Type.Boolean(), refs: Type.Array(Type.String()) }),
  async run({ commit, remote }, { repo }) {
    if (remote) requireRemoteName(repo, remote)
    const found = await listRefs(
      repo,
      [remote ? trackingPrefix(remote) : 'refs/remotes/'],
      await resolveCommit(repo, commit, 'commit'),
    )
    const refs = found.filter(({ symref }) => symref === '').map(({ name }) => name)
    return { pushed: refs.length > 0, refs }
  },
})
