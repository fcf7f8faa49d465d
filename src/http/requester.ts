import { type Principal, unrestricted } from '../gateway/policy.js'
import { type Accounts, combinedRights, SUBJECT_PREFIX } from './accounts.js'

/** Who asked for an approval or a clone URL, with the rights that the configuration gives it now, or why it has none. */
export function requesterOf(
  {
    principal: name,
    token_id: tokenId,
    groups = [],
  }: { principal: string; token_id?: string | undefined; groups?: string[] | undefined },
  accounts: Accounts | undefined,
): Principal | { refused: string } {
  // The user of a gateway without authentication.
  if (name === 'local') return unrestricted(name)
  if (accounts?.disabled.has(name)) return { refused: `${name} is disabled.` }
  if (name.startsWith(SUBJECT_PREFIX)) {
    const rights = combinedRights(groups.flatMap((group) => accounts?.oidc?.groups.get(group) ?? []))
    return { name, tokenId, groups, ...rights }
  }
  const tokens = [...(accounts?.tokens.values() ?? [])]
  const token = tokens.find(({ principal }) => principal.name === name && principal.tokenId === tokenId)
  if (!token) return { refused: `The token with which ${name} asked has been revoked.` }
  return (token.expires ?? Infinity) > Date.now()
    ? token.principal
    : { refused: `The token with which ${name} asked has expired.` }
}
