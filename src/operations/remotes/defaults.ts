import { GatewayError } from '../../errors.js'
import { trackingPrefix } from '../../git/fetch.js'
import { branchRef, currentBranch, findBranch, headRef, isValidRefName, listRefs, shortName } from '../../git/refs.js'
import { remoteNames } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { listSome } from '../../output/text.js'

/** The remote that plain `git fetch` would use on a branch, by default the checked-out one. */
export async function fetchRemoteOf(repo: Repository, branch?: string): Promise<string> {
  const configured = repo.config.get(`branch.${branch ?? (await currentBranch(repo))}.remote`)
  const names = remoteNames(repo)
  // `.` is the repository itself, for a branch that follows a local one.
  if (configured && configured !== '.') return configured
  if (names.includes('origin') || names.length < 2) return names.includes('origin') ? 'origin' : (names[0] ?? 'origin')
  throw new GatewayError('invalid_value', `Say which remote: ${listSome(names)}. The configuration prefers none.`)
}

/** The remote that plain `git push` would send a branch to. */
export async function pushRemoteOf(repo: Repository, branch: string | undefined): Promise<string> {
  const configured = repo.config.get(`branch.${branch}.pushremote`) ?? repo.config.get('remote.pushdefault')
  return configured && configured !== '.' ? configured : fetchRemoteOf(repo, branch)
}

/** The tracking ref of a remote's default branch as of the last clone or fetch, or of the one that a managed clone follows. */
export async function remoteDefaultRef(repo: Repository, remote: string): Promise<string | undefined> {
  const prefix = trackingPrefix(remote)
  const [followed] = await listRefs(
    repo,
    repo.settings.branch && remote === 'origin' ? [prefix + repo.settings.branch] : [],
  )
  if (followed) return followed.name
  const refs = await listRefs(
    repo,
    ['HEAD', ...usualNames(repo)].map((name) => prefix + name),
  )
  const named = refs.find(({ name }) => name === `${prefix}HEAD`)?.symref
  return (
    named ||
    usualNames(repo)
      .map((name) => prefix + name)
      .find((wanted) => refs.some(({ name }) => name === wanted))
  )
}

/**
 * The branch that work is merged into: a remote's default, else one with a usual name, else the only one. It is the
 * local branch of that name if there is one. Undefined when nothing tells.
 */
export async function defaultBranchOf(repo: Repository): Promise<{ name: string; ref: string } | undefined> {
  const local = async (name: string): Promise<string | undefined> => (await findBranch(repo, name)) && branchRef(name)
  let ref: string | undefined
  for (const remote of await remotesByWeight(repo)) {
    const tracking = ref ? undefined : await remoteDefaultRef(repo, remote)
    if (tracking) ref = (await local(tracking.slice(trackingPrefix(remote).length))) ?? tracking
  }
  for (const name of usualNames(repo)) ref ??= await local(name)
  if (!ref) {
    const branches = await listRefs(repo, ['refs/heads/'])
    ref = branches.length < 2 ? (branches[0]?.name ?? (await headRef(repo))) : undefined
  }
  return ref === undefined ? undefined : { name: shortName(ref), ref }
}

function usualNames(repo: Repository): string[] {
  const configured = repo.config.get('init.defaultbranch')
  return [...new Set(['main', 'master', ...(configured && isValidRefName(configured) ? [configured] : [])])]
}

/** In a fork, the remote that `main` follows says more than the one that a topic is pushed to. */
export async function remotesByWeight(repo: Repository): Promise<string[]> {
  const names = remoteNames(repo)
  const followed = [...usualNames(repo), await currentBranch(repo)].map((branch) =>
    repo.config.get(`branch.${branch}.remote`),
  )
  const [current] = followed.splice(-1)
  const preferred = [
    repo.config.get('checkout.defaultremote'),
    ...followed,
    'origin',
    current,
    ...(names.length === 1 ? names : []),
  ]
  return [...new Set(preferred)].filter((name): name is string => name !== undefined && names.includes(name))
}
