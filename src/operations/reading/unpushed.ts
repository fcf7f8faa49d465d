import { configuredUpstream } from '../../git/branch.js'
import { trackingPrefix } from '../../git/fetch.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit } from '../../git/revisions.js'
import { remoteDefaultRef } from '../remotes/defaults.js'
import type { Log } from './log.js'
import { logOf } from './log.js'

/**
 * The commits that a push would send, as of the last fetch: those that neither the branch's upstream nor its namesake
 * on a remote has. For a branch with neither, those on no remote. Undefined when there is nowhere to push to.
 */
export async function unpushedOf(repo: Repository, branch: string | undefined, tip: string): Promise<Log | undefined> {
  const remotes = repo.config.subsections('remote')
  const upstream = branch === undefined ? undefined : configuredUpstream(repo, branch)
  if (remotes.length === 0 && !upstream) return undefined
  const names = branch === undefined ? [] : remotes.map((remote) => trackingPrefix(remote) + branch)
  if (upstream) names.push(`${branch}@{upstream}`)
  const pushed: string[] = []
  for (const name of names) {
    const id = await findCommit(repo, name)
    if (id) pushed.push(id)
  }
  if (pushed.length === 0) return logOf(repo, { revisions: [tip, '--not', '--remotes'] })
  // What a rebase brought in from the default branch is other people's work, and pushed already.
  for (const remote of remotes) {
    const ref = await remoteDefaultRef(repo, remote)
    const id = ref && (await findCommit(repo, ref))
    if (id) pushed.push(id)
  }
  return logOf(repo, { revisions: [tip, '--not', ...pushed] })
}
