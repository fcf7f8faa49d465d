import type { Config } from '../config/config.js'
import { entryAt } from '../files/stamps.js'
import { modeOffers } from '../gateway/policy.js'
import { openRepository } from '../git/repository/open.js'
import { allows } from '../patterns.js'
import { withGit } from './doctor-repositories.js'

export const MEND_IDENTITY = "Give each an author, or set author for the gateway: 'Name <email>'."

/** The principals that may commit in a named repository, and that would have no identity to do it with. */
export async function principalsWithoutIdentity(config: Config): Promise<string[]> {
  const { accounts } = config.http
  if (!accounts || config.settings.author || !modeOffers(config.policy.mode, 'local-write')) return []
  const nameless: Config['policy']['roots'] = []
  for (const root of config.policy.roots.filter(({ isRepository }) => isRepository)) {
    // A repository that does not open here has a check of its own.
    const hasIdentity = entryAt(root.path)
      ? await withGit(config, async (git) => (await openRepository(root.path, git)).identity).catch(() => true)
      : !root.settings?.url
    if (!hasIdentity) nameless.push(root)
  }
  const holders = [...accounts.principals.values(), ...[...accounts.tokens.values()].map(({ principal }) => principal)]
  const lacking = holders.filter(
    ({ name, author, grants }) =>
      !author &&
      !accounts.disabled.has(name) &&
      grants.some(
        ({ mode, repositories }) =>
          modeOffers(mode, 'local-write') &&
          nameless.some((root) =>
            root.name === undefined ? repositories.includes('*') : allows(repositories, root.name),
          ),
      ),
  )
  return [...new Set(lacking.map(({ name }) => name))]
}

export const describeLack = (names: string[]): string => `${names.join(', ')} may commit, but with no identity`
