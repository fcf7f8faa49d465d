import { GatewayError } from '../errors.js'
import { downloadNewLfsContent } from './lfs.js'
import { listRefs } from './refs.js'
import { type Remote, transfer } from './remote.js'
import type { Repository } from './repository.js'

export const trackingPrefix = (remote: string): string => `refs/remotes/${remote}/`

/** The refs that a fetch may change. */
export function fetchedRefs(remote: string): string[] {
  return [trackingPrefix(remote), 'refs/tags/']
}

/** The configured refspecs that stay within the remote's tracking refs, as a single-branch clone's do. */
function safeRefspecs(repo: Repository, remote: string): string[] {
  const configured = repo.config.all(`remote.${remote}.fetch`)
  const safe = configured.filter((refspec) => refspec.split(':')[1]?.startsWith(trackingPrefix(remote)))
  const exclusions = configured.filter((refspec) => refspec.startsWith('^'))
  return [...(safe.length > 0 ? safe : [`+refs/heads/*:${trackingPrefix(remote)}*`]), ...exclusions]
}

/** Updates tracking refs and adds new tags. Returns git's report. */
export async function fetchRemote(
  repo: Repository,
  remote: Remote,
  {
    refspecs = safeRefspecs(repo, remote.name),
    prune = false,
  }: { refspecs?: string[] | undefined; prune?: boolean } = {},
): Promise<string> {
  const prefix = trackingPrefix(remote.name)
  const before = await listRefs(repo, [prefix])
  const alias = before.find(({ symref }) => symref !== '' && !symref.startsWith(prefix))
  if (alias) {
    throw new GatewayError(
      'unsafe_repository',
      `${alias.name} points at ${alias.symref}, which a fetch would then move.`,
    )
  }
  const report = await transfer(repo, 'fetch', remote, [prune ? '--prune' : '--no-prune', '--no-prune-tags'], refspecs)
  await downloadNewLfsContent(repo, remote, before)
  return report
}
