import { GatewayError } from '../../errors.js'
import { isOnHost, projectOf } from '../../forge/address.js'
import type { Forge } from '../../forge/forge.js'
import { openForge } from '../../forge/open.js'
import type { ForgeSettings } from '../../forge/settings.js'
import { remoteNames, remoteUrls } from '../../git/remote.js'
import type { GitContext, Repository } from '../../git/repository/repository.js'
import { remotesByWeight } from '../remotes/defaults.js'

/** A repository with the project that holds its pull requests. */
export interface Hosted {
  repo: Repository
  settings: ForgeSettings
  forge: Forge
  project: string
  /** The remote that is that project. */
  remote: string
}

/** A remote can name the project, but never the host: that is the operator's to say. */
export async function openHosted(repo: Repository, fallback: ForgeSettings | undefined): Promise<Hosted> {
  const settings = repo.settings.forge ?? fallback
  if (!settings)
    throw new GatewayError(
      'wrong_state',
      'This repository has no forge, so it has no pull requests or issues. Ask the operator.',
    )
  const open = async (remote: string, url: string): Promise<Hosted> => ({
    repo,
    settings,
    remote,
    ...(await openProject(settings, url, repo.context)),
  })
  if (repo.settings.forge && repo.settings.url) return open('origin', repo.settings.url)
  for (const remote of new Set([...(await remotesByWeight(repo)), ...remoteNames(repo)])) {
    const urls = [repo.config.get(`remote.${remote}.url`) ?? '', ...(await remoteUrls(repo, remote, 'fetch'))]
    const url = urls.find((candidate) => isOnHost(settings.apiUrl, candidate))
    if (url) return open(remote, url)
  }
  throw new GatewayError(
    'wrong_state',
    `No remote of this repository is on the host of its forge, ${new URL(settings.apiUrl).origin}. Ask the operator.`,
  )
}

/** The project that a clone URL names. */
export async function openProject(
  settings: ForgeSettings,
  url: string,
  context: GitContext,
): Promise<Pick<Hosted, 'forge' | 'project'>> {
  const project = projectOf(settings, url)
  if (!project)
    throw new GatewayError('wrong_state', "The remote's address names no owner and project. Ask the operator.")
  return { forge: await openForge(settings, project, context), project }
}
