import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { configuredUpstream } from '../../git/branch.js'
import { trackingPrefix } from '../../git/fetch.js'
import { findBranch, shortName } from '../../git/refs.js'
import { requireRemoteName } from '../../git/remote.js'
import { findCommit, requirePlain } from '../../git/revisions.js'
import { pushRemoteOf } from '../../operations/remotes/defaults.js'
import { defineTool } from '../define.js'
import { NullableText, RemoteName, text } from '../schemas.js'
import { CommitList, someCommits, WorkingDir } from './shared.js'

export const unpushedCommits = defineTool({
  name: 'unpushed_commits',
  description: "List a branch's commits that its remote branch lacks, as of the last fetch.",
  effect: 'read',
  input: Type.Object({ working_dir: WorkingDir, branch: text('A local branch'), remote: RemoteName }),
  output: Type.Object({ count: Type.Integer(), remote_head: NullableText, commits: CommitList }),
  async run({ branch, remote: given }, { repo, note }) {
    requirePlain('branch', branch)
    const remote = given ?? (await pushRemoteOf(repo, branch))
    requireRemoteName(repo, remote)
    if (!given && remote !== 'origin') note(`Compared with '${remote}', where this branch is pushed.`)
    const tip = await findBranch(repo, branch)
    if (!tip) throw new GatewayError('not_found', `branch not found: ${branch}`)
    const upstream = configuredUpstream(repo, branch)
    const tracked = (name: string): Promise<string | undefined> => findCommit(repo, trackingPrefix(remote) + name)
    const head = (upstream?.remote === remote && (await tracked(shortName(upstream.ref)))) || (await tracked(branch))
    if (!head)
      note(
        `'${branch}' was never pushed to '${remote}', or is gone there. These are its commits on no branch of that remote.`,
      )
    const revisions = [tip, '--not', head ?? `--remotes=${remote}`]
    const [commits, count] = await someCommits(repo, revisions)
    return { count, remote_head: head ?? null, commits, ...(count > commits.length && { truncated: true }) }
  },
})
