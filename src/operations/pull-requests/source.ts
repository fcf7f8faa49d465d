import { isOnHost } from '../../forge/address.js'
import type { Forge, Source } from '../../forge/forge.js'
import { remoteNames, remoteUrls } from '../../git/remote.js'
import { pushRemoteOf } from '../remotes/defaults.js'
import { type Hosted, openProject } from './hosted.js'

/** Where a branch is pushed to: the project itself, or a fork of it. */
export interface PushedSource extends Source {
  remote: string
  /** The project that holds the branch. */
  holder: Forge
}

/** The places where a branch may be, the likeliest first: the fork that git would push it to, then the project. */
export async function sourcesOf(hosted: Hosted, branch: string): Promise<[PushedSource, ...PushedSource[]]> {
  const { repo, settings } = hosted
  const own = { branch, remote: hosted.remote, holder: hosted.forge }
  const remote = await pushRemoteOf(repo, branch)
  if (!remote || !remoteNames(repo).includes(remote) || (repo.settings.url && remote === hosted.remote)) return [own]
  const configured = repo.config.get(`remote.${remote}.pushurl`) ?? repo.config.get(`remote.${remote}.url`) ?? ''
  const url = [configured, ...(await remoteUrls(repo, remote, 'push'))].find((one) => isOnHost(settings.apiUrl, one))
  const other = url && (await openProject(settings, url, repo.context))
  if (!other || other.project === hosted.project) return [own]
  const fork = await other.forge.project()
  // Two names can be one project's, after a rename.
  return fork.id === (await hosted.forge.project()).id ? [own] : [{ branch, remote, holder: other.forge, fork }, own]
}
