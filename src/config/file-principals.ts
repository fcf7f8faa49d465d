import type { Grant } from '../gateway/policy.js'
import type { Identity } from '../git/process/host.js'
import { type Accounts, type OidcConfig, type Rights, SUBJECT_PREFIX, tokenId } from '../http/accounts.js'
import { isExclusion } from '../patterns.js'
import { OVERSIGHT_LEVELS } from '../tools/define.js'
import { readTokens } from './file-tokens.js'
import * as parse from './values.js'
import type { Entry } from './yaml.js'

const GRANT = ['mode', 'repositories', 'toolsets', 'branches', 'tags', 'oversight', 'clone'] as const
const RIGHTS = [...GRANT, 'grants', 'rate_limit', 'max_worktrees', 'metrics', 'disabled'] as const
const OIDC_KEYS = [
  'issuer',
  'audience',
  'resource',
  'jwks_url',
  'scopes',
  'groups_claim',
  'subject_claim',
  'email_claim',
  'name_claim',
  'accept_id_tokens',
  'client_id',
  'client_secret_file',
  'groups',
] as const

type Fields = Partial<Record<(typeof RIGHTS)[number], Entry>>

/** The `principals` section. */
export function readPrincipals(section: Entry | undefined, repositories: string[]): Omit<Accounts, 'oidc'> {
  const accounts: Omit<Accounts, 'oidc'> = { principals: new Map(), tokens: new Map(), disabled: new Set() }
  for (const [name, entry] of section?.entries() ?? []) {
    if (name.startsWith(SUBJECT_PREFIX)) {
      const disabled =
        entry.fields(['disabled']).disabled ??
        entry.fail('a single sign-on subject gets its rights from groups, and can only be disabled here')
      if (disabled.value(parse.yesOrNo)) accounts.disabled.add(name)
      continue
    }
    const problem = principalNameProblem(name)
    if (problem) entry.fail(problem)
    const fields = entry.fields([...RIGHTS, 'token_sha256', 'tokens', 'author'])
    const principal = { name, ...readRights(fields, repositories), author: fields.author && readAuthor(fields.author) }
    accounts.principals.set(name, principal)
    if (isDisabled(fields)) accounts.disabled.add(name)
    for (const { hash, expires, entry: item } of readTokens(fields)) {
      const twin = accounts.tokens.get(hash)
      if (twin && twin.principal.name !== name)
        item.fail(`${twin.principal.name} has the same token. Give each principal its own`)
      if (twin && twin.expires !== expires) item.fail('the token is listed twice, with different expiries')
      accounts.tokens.set(hash, { principal: { ...principal, tokenId: tokenId(hash), tokenExpires: expires }, expires })
    }
  }
  return accounts
}

/** A name has no colon, which keeps it apart from `oidc:<subject>` and from the gateway's own work. */
export function principalNameProblem(name: string): string | undefined {
  if (name === 'local' || name === 'token') return `the name '${name}' is taken by the gateway. Choose another`
  return /^[A-Za-z0-9][\w.@-]{0,63}$/.test(name)
    ? undefined
    : 'a name starts with a letter or digit and has at most 64 letters, digits and _ . @ -'
}

export function readOidc(section: Entry, repositories: string[]): OidcConfig {
  const fields = section.fields(OIDC_KEYS)
  const required = (name: (typeof OIDC_KEYS)[number]): Entry => fields[name] ?? section.fail(`${name} is missing`)
  const audience = required('audience').text()
  if (!fields.resource && !/^https?:\/\//.test(audience)) {
    section.fail("the audience is not a URL, so resource must give the endpoint's public URL")
  }
  const groups = new Map<string, Rights>()
  for (const [name, entry] of required('groups').entries()) {
    const group = entry.fields(RIGHTS)
    const rights = readRights(group, repositories)
    if (!isDisabled(group)) groups.set(name, rights)
  }
  return {
    issuer: required('issuer').value(parse.secureUrl),
    audience,
    resource: (fields.resource ?? required('audience')).value(parse.secureUrl),
    jwksUrl: fields.jwks_url?.value(parse.secureUrl),
    scopes: fields.scopes?.list(parse.scope) ?? [],
    groupsClaim: fields.groups_claim?.text() ?? 'groups',
    subjectClaim: fields.subject_claim?.text() ?? 'sub',
    emailClaims: fields.email_claim?.list(String) ?? ['email', 'upn', 'preferred_username', 'sub'],
    nameClaims: fields.name_claim?.list(String) ?? ['name', 'preferred_username'],
    acceptsIdTokens: fields.accept_id_tokens?.value(parse.yesOrNo) ?? false,
    clientId: fields.client_id?.text(),
    clientSecretFile: fields.client_secret_file?.value(parse.existingFile),
    groups,
  }
}

export const isDisabled = (fields: Fields): boolean => fields.disabled?.value(parse.yesOrNo) ?? false

function readRights(fields: Fields, repositories: string[]): Rights {
  const own = readGrant(fields, repositories)
  const further = fields.grants?.items().map((entry) => {
    const grant = entry.fields(GRANT)
    if (!grant.repositories) entry.fail('a grant needs repositories')
    return readGrant(grant, repositories)
  })
  for (const key of further && !fields.repositories ? GRANT : []) {
    fields[key]?.fail('it would not apply to the grants, since each stands alone. Move it into them')
  }
  const metrics = fields.metrics?.value(parse.yesOrNo) ?? false
  // A scraper's token is offered no tool at all.
  const hasOwn = own.repositories.length > 0 || !(metrics || further)
  return {
    grants: [...(hasOwn ? [own] : []), ...(further ?? [])],
    rateLimit: fields.rate_limit?.value(parse.wholeNumber(0, 1e9)),
    maxWorktrees: fields.max_worktrees?.value(parse.wholeNumber(0, 1e6)),
    metrics,
  }
}

function readGrant(fields: Fields, repositories: string[]): Grant {
  return {
    mode: fields.mode?.value(parse.mode) ?? 'read',
    repositories: readPatterns(fields.repositories, parse.repositoryPattern(repositories)) ?? [],
    toolsets: fields.toolsets?.list(parse.toolSelection),
    branches: readPatterns(fields.branches, parse.refPattern),
    tags: readPatterns(fields.tags, parse.refPattern),
    oversight: fields.oversight?.value(parse.choice(OVERSIGHT_LEVELS)),
    clone: fields.clone?.value(parse.yesOrNo),
    location: fields.repositories?.location,
  }
}

export function readPatterns(entry: Entry | undefined, pattern: parse.Parse<string>): string[] | undefined {
  const patterns = entry?.list(pattern)
  if (patterns?.length && patterns.every(isExclusion)) {
    entry?.fail('exclusions alone allow nothing. Add what they are taken from, such as "*"')
  }
  return patterns
}

function readAuthor(entry: Entry): Identity {
  const { name, email } = entry.fields(['name', 'email'])
  if (!name || !email) entry.fail('it needs both name and email')
  return email.value((address) => parse.identity(`${name.text()} <${address}>`))
}
