import { Type } from 'typebox'
import { lookAtRemote } from '../../git/ls-remote.js'
import { requireRefName } from '../../git/refs.js'
import { openRemote } from '../../git/remote.js'
import { fetchRemoteOf } from '../../operations/remotes/defaults.js'
import { defineTool } from '../define.js'
import { RemoteName, text } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const tagPushed = defineTool({
  name: 'tag_pushed',
  description: 'Ask a remote whether it has a tag.',
  effect: 'read',
  network: true,
  mode: 'read-remote',
  input: Type.Object({ working_dir: WorkingDir, tag: text('Its exact name, without refs/tags/'), remote: RemoteName }),
  output: Type.Object({ pushed: Type.Boolean(), remote_refs: Type.Array(Type.String()) }),
  async run({ tag, remote: given }, { repo, note }) {
    requireRefName('tag', tag)
    const remote = given ?? (await fetchRemoteOf(repo))
    if (!given && remote !== 'origin') note(`The remote '${remote}' was asked.`)
    const ref = `refs/tags/${tag}`
    const pushed = (await lookAtRemote(repo, await openRemote(repo, remote, 'fetch'), ref)).tip !== undefined
    return { pushed, remote_refs: pushed ? [ref] : [] }
  },
})
