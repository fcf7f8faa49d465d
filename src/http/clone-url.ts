import { readCloneGrant } from '../files/clone-tokens.js'
import type { Principal } from '../gateway/policy.js'
import { allows } from '../patterns.js'
import { requesterOf } from './requester.js'
import type { HttpConfig } from './services.js'

/** The maker of a clone URL with the rights that it has now, narrowed as the URL is. Undefined for an unknown token. */
export function holderOfCloneUrl(
  { dataDir, accounts }: HttpConfig,
  token: string,
): Principal | { refused: string } | undefined {
  const grant = readCloneGrant(dataDir, token)
  if (!grant) return undefined
  const { repository, branches, read_only, expires } = grant
  if (Date.parse(expires) <= Date.now())
    return { refused: `this clone URL expired at ${expires}. Get another with get_clone_url` }
  const maker = requesterOf(grant, accounts)
  if ('refused' in maker) return { refused: maker.refused.replace(/\.$/, '') }
  const grants = maker.grants
    .filter(({ repositories }) => allows(repositories, repository))
    .map((one) => ({
      ...one,
      repositories: [repository],
      mode: read_only ? ('read' as const) : one.mode,
      oversight: undefined,
    }))
  return { ...maker, grants, metrics: false, onlyBranches: branches }
}
