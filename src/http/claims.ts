import type { JWTPayload } from 'jose'
import type { Principal } from '../gateway/policy.js'
import type { Identity } from '../git/process/host.js'
import { type Accounts, combinedRights, type OidcConfig, SUBJECT_PREFIX } from './accounts.js'

/** Whom verified claims stand for under a configuration, or why they stand for nobody. */
export function principalOf(
  claims: JWTPayload,
  accounts: Accounts | undefined,
): Principal | { refused: string; name?: string } {
  const config = accounts?.oidc
  if (!config || claims.iss !== config.issuer || ![claims.aud].flat().includes(config.audience)) {
    return { refused: 'The gateway no longer takes tokens of this issuer and audience' }
  }
  const subject = claimAt(claims, config.subjectClaim)
  if (typeof subject !== 'string' || subject === '') {
    return { refused: `The token has no '${config.subjectClaim}' claim to name its subject` }
  }
  const name = SUBJECT_PREFIX + subject
  if (accounts.disabled.has(name)) return { refused: `${name} is disabled`, name }
  const memberships = [claimAt(claims, config.groupsClaim)].flat()
  const groups = [...config.groups].filter(([group]) => memberships.includes(group))
  if (groups.length === 0) return { refused: whyNoGroup(claims, config.groupsClaim), name }
  // Entra ID has a name of its own for `jti`.
  const tokenId = plain(claims.jti ?? claims.uti) || undefined
  const rights = combinedRights(groups.map(([, own]) => own))
  return {
    name,
    tokenId,
    tokenExpires: claims.exp && claims.exp * 1000,
    groups: groups.map(([group]) => group),
    ...rights,
    author: authorOf(claims, subject, config),
  }
}

/** An ID token tells a client who signed in, and is not meant to open anything. No one mark is common to all providers. */
export function isIdToken(claims: JWTPayload, headerType: string | undefined): boolean {
  // RFC 9068 marks access tokens in the header; Keycloak and Cognito say the kind in a claim, and Okta in the id.
  if (/^(application\/)?at\+jwt$/i.test(headerType ?? '') || claims.typ === 'Bearer') return false
  if (claims.typ === 'ID' || claims.token_use === 'id' || String(claims.jti).startsWith('ID.')) return true
  const has = (...names: string[]): boolean => names.some((name) => name in claims)
  if (has('scope', 'scp')) return false
  // Every access token of Entra ID names the client that asked for it.
  const isEntra = has('tid') && has('uti')
  return has('nonce', 'at_hash', 'c_hash') || (isEntra && !has('azp', 'appid'))
}

function whyNoGroup(claims: JWTPayload, claim: string): string {
  if (claimAt(claims, claim) !== undefined) return `No group in the token's '${claim}' claim has a grant`
  const isOverage = claimAt(claims, `_claim_names.${claim}`) !== undefined || (claim === 'groups' && claims.hasgroups)
  return isOverage
    ? 'The provider left the groups out of the token, because this account is in too many (groups overage). ' +
        'It must send only the groups that are assigned to the application, or app roles'
    : `The token has no '${claim}' claim. The provider must add it to access tokens, or oidc.groups_claim must name another`
}

/** A claim's own name may hold dots, as a URL does; otherwise they lead into it, as in `realm_access.roles`. */
function claimAt(claims: JWTPayload, name: string): unknown {
  if (Object.hasOwn(claims, name)) return claims[name]
  return name.split('.').reduce<unknown>((value, key) => (value as JWTPayload | undefined)?.[key], claims)
}

/** Always this person. Without an address they get one that is nobody else's, under a domain that cannot exist. */
function authorOf(claims: JWTPayload, subject: string, config: OidcConfig): Identity {
  const texts = (names: string[]): string[] => names.map((name) => plain(claimAt(claims, name))).filter(Boolean)
  const candidates = String(claims.email_verified) === 'false' ? [] : texts(config.emailClaims)
  const email = candidates.find((text) => /^[^\s@]+@[^\s@]+$/.test(text))
  return {
    name: texts(config.nameClaims)[0] ?? email ?? plain(subject),
    email: email ?? `${subject.replace(/[^\w.-]/g, '_')}@sso.invalid`,
  }
}

/** An identity line in a commit cannot hold these. */
function plain(claim: unknown): string {
  return typeof claim === 'string' ? claim.replace(/[\p{Cc}<>]/gu, '').trim() : ''
}
