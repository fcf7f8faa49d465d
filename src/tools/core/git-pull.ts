import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { configuredUpstream } from '../../git/branch.js'
import { trackingPrefix } from '../../git/fetch.js'
import { isAncestor } from '../../git/merge.js'
import { branchRef, checkedOutRefs, currentBranch, requireRefName, shortName } from '../../git/refs.js'
import { requireRemoteName } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { headCommit, resolveCommit } from '../../git/revisions.js'
import { planFastForward } from '../../operations/committing/integrate.js'
import { fetchRemoteOf } from '../../operations/remotes/defaults.js'
import { planFetch } from '../../operations/remotes/fetch.js'
import { requirePermission } from '../../writes/permission.js'
import type { Plan } from '../../writes/plan.js'
import { nothingToDo, worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalText, RemoteName, RepoPath } from '../schemas.js'

const UP_TO_DATE = 'Already up to date.'

export const gitPull = defineTool({
  name: 'git_pull',
  description: 'Fetch one branch and fast-forward to it. Diverged history is an error.',
  related: { git_rebase: 'git_rebase then replays your commits.' },
  effect: 'transfer',
  mode: 'remote-write',
  input: Type.Object({
    repo_path: RepoPath,
    remote: RemoteName,
    branch: optionalText("The remote's branch; default the upstream"),
  }),
  async run({ remote: given, branch }, { repo, caller }): Promise<Plan<string>> {
    const remote = given ?? (await fetchRemoteOf(repo))
    repo.requireWorkTree()
    requireRemoteName(repo, remote)
    const source = await sourceBranch(repo, remote, branch)
    // Checked again with the merge; here it saves a transfer that could not be used.
    await requirePermission(repo, { refs: await checkedOutRefs(repo), index: true }, caller)
    return planFetch(repo, { remote, refspecs: [`+${branchRef(source)}:${trackingPrefix(remote)}${source}`] })
  },
  async afterTransfer({ remote: given, branch }, { repo }, fetched) {
    const remote = given ?? (await fetchRemoteOf(repo))
    const tracking = trackingPrefix(remote) + (await sourceBranch(repo, remote, branch))
    const [head, commit] = [await headCommit(repo), await resolveCommit(repo, tracking)]
    const withFetched = (merged: string): string => [merged, fetched].filter(Boolean).join('\n')
    if (head && (await isAncestor(repo, commit, head))) return nothingToDo(withFetched(UP_TO_DATE))
    if (head && !(await isAncestor(repo, head, commit))) {
      const text = `Not possible to fast-forward: this branch and ${shortName(tracking)} have diverged.`
      throw new GatewayError('wrong_state', text, 'integrate')
    }
    return worded(await planFastForward(repo, commit, 'pull'), (merged) => withFetched(merged) || UP_TO_DATE)
  },
})

async function sourceBranch(repo: Repository, remote: string, given: string | undefined): Promise<string> {
  const current = await currentBranch(repo)
  const upstream = current === undefined ? undefined : configuredUpstream(repo, current)
  const branch = given ?? (upstream?.remote === remote ? shortName(upstream.ref) : current)
  if (branch === undefined) throw new GatewayError('wrong_state', 'HEAD is detached. Say which branch to pull.')
  requireRefName('branch', branch)
  return branch
}
