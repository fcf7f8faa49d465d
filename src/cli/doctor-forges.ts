import type { Config } from '../config/config.js'
import { GatewayError } from '../errors.js'
import { entryAt } from '../files/stamps.js'
import { openForge } from '../forge/open.js'
import type { ForgeKind, ForgeSettings } from '../forge/settings.js'
import { openRepository } from '../git/repository/open.js'
import type { GitContext } from '../git/repository/repository.js'
import { openHosted, openProject } from '../operations/pull-requests/hosted.js'
import type { Check } from './doctor-check.js'
import { withGit } from './doctor-repositories.js'

type Root = Config['policy']['roots'][number]

const SCOPES: Record<ForgeKind, string> = {
  github: 'the scope repo, or an App with the permissions in docs/pull-requests.md',
  gitlab: 'the scope api',
  gitea: 'the scopes write:repository and write:issue',
}

/** Each host with its token, once, and then each repository's project there. Nothing is changed on a host. */
export function* forgeChecks(config: Config): Generator<Check> {
  const { mode, roots } = config.policy
  const fallback = config.gateway.tools.forge
  const writes = mode === 'remote-write'
  const users = [
    { name: '--forge', forge: fallback },
    ...roots.map(({ name, settings }) => ({ name, forge: settings?.forge })),
  ]
  const tried = new Set<string>()
  for (const { name, forge } of users) {
    if (!forge || tried.has(JSON.stringify(forge))) continue
    tried.add(JSON.stringify(forge))
    yield {
      subject: `forge token of ${name}`,
      mend: `Check that ${forge.apiUrl} is the API, and give it a token with ${SCOPES[forge.kind]}. A private CA needs GIT_SSL_CAINFO.`,
      run: () => withGit(config, (git) => tryToken(forge, writes, git)),
    }
  }
  for (const root of roots) {
    if (!root.settings?.forge && !(fallback && root.isRepository && entryAt(root.path))) continue
    yield {
      subject: `pull requests of ${root.name ?? root.path}`,
      mend: "Check the repository's address, and let the token's account write to that project.",
      run: () =>
        withGit(config, (git) => tryProject(root, fallback, writes, git)).catch((error) => {
          // `--forge` is for those repositories that are on its host.
          if (!root.settings?.forge && error instanceof GatewayError && error.code === 'wrong_state')
            return 'there are none, since it is not on the host of --forge'
          throw error
        }),
    }
  }
}

async function tryToken(settings: ForgeSettings, writes: boolean, git: GitContext): Promise<string> {
  const missing = await (await openForge(settings, '', git)).missingScopes(writes)
  if (missing.length > 0) throw new Error(`it lacks ${missing.join(', ')}`)
  return `${settings.apiUrl} accepts it`
}

async function tryProject(
  { path, settings = {} }: Root,
  fallback: ForgeSettings | undefined,
  writes: boolean,
  git: GitContext,
): Promise<string> {
  // A managed repository may not be cloned yet.
  const { forge, project } =
    settings.forge && settings.url
      ? await openProject(settings.forge, settings.url, git)
      : await openHosted(await openRepository(path, git), fallback)
  const { mayWrite, name } = await forge.project()
  for await (const _ of forge.list('open')) break
  if (writes && mayWrite === false) throw new Error(`the token's account may only read ${project}`)
  const moved = name.toLowerCase() === project.toLowerCase() ? '' : `, which is now called ${name}`
  return `the token reads those of ${project}${moved}${mayWrite ? ', and its account may write there' : ''}`
}
