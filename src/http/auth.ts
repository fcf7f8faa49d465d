import type { FastifyInstance, FastifyRequest } from 'fastify'
import { GatewayError } from '../errors.js'
import { CLONE_TOKEN } from '../files/clone-tokens.js'
import { type Principal, unrestricted } from '../gateway/policy.js'
import { type Accounts, hashToken, holderOf, type OidcConfig } from './accounts.js'
import { principalOf } from './claims.js'
import { holderOfCloneUrl } from './clone-url.js'
import type { AccessTokens } from './oidc.js'
import type { OwnUser } from './own-user.js'
import type { Limits } from './rate-limit.js'
import { Refusal } from './refusal.js'
import { metadataUrl } from './resource-metadata.js'
import type { Services } from './services.js'

export const JWT = /^[\w-]+\.[\w-]+\.[\w-]+$/
const LOCAL = unrestricted('local')

/** Puts a principal on every request but the probes. The token goes no further than this. */
export function authenticate(
  app: FastifyInstance,
  { config, logger, tokenHolders }: Services,
  limits: Limits,
  ownUser: OwnUser,
): void {
  let accessTokens: Promise<AccessTokens> | undefined

  function challenge(error?: string): Record<string, string> {
    const oidc = config.accounts?.oidc
    const parameters = {
      realm: 'git-mcp-gateway',
      error,
      resource_metadata: oidc && metadataUrl(oidc),
      scope: oidc?.scopes.join(' '),
    }
    const given = Object.entries(parameters).filter(([, value]) => value)
    return { 'www-authenticate': `Bearer ${given.map(([name, value]) => `${name}="${value}"`).join(', ')}` }
  }

  function rejected(request: FastifyRequest, error: string | undefined, reason = ''): Refusal {
    if (request.routeOptions.config.isGit) {
      const message = `A valid token is required as the password${reason && `: ${reason}`}.`
      return new Refusal(401, 'unauthenticated', message, { 'www-authenticate': 'Basic realm="git-mcp-gateway"' })
    }
    const message = `A valid bearer token is required${reason && `: ${reason}`}.`
    return new Refusal(401, 'unauthenticated', message, challenge(error))
  }

  async function signOn(request: FastifyRequest, token: string, oidc: OidcConfig): Promise<Principal> {
    accessTokens ??= import('./oidc.js').then(({ AccessTokens }) => new AccessTokens())
    const verifier = await accessTokens
    const claims = await verifier.verify(token, oidc).catch(async (error) => {
      if (!(error instanceof GatewayError)) throw error
      if (error.code === 'unauthenticated') throw rejected(request, 'invalid_token', error.message)
      logger.error({ cause: error.message }, "cannot fetch the identity provider's keys")
      throw new Refusal(503, 'unavailable', 'The identity provider cannot be reached. Retry.', { 'retry-after': '5' })
    })
    request.currentPrincipal = () => unlessRefused(principalOf(claims, config.accounts))
    const principal = principalOf(claims, config.accounts)
    if (!('refused' in principal)) return principal
    request.formerHolder = { formerPrincipal: principal.name }
    throw new Refusal(403, 'not_granted', `${principal.refused}. Ask the operator.`, challenge('insufficient_scope'))
  }

  async function identify(request: FastifyRequest, { oidc }: Accounts): Promise<Principal> {
    const token = tokenOf(request)
    if (token === undefined) throw rejected(request, undefined)
    const hash = hashToken(token)
    const isCloneUrl = request.routeOptions.config.isGit && CLONE_TOKEN.test(token)
    const lookUp = (): ReturnType<typeof holderOf> =>
      isCloneUrl ? holderOfCloneUrl(config, token) : holderOf(config.accounts, hash)
    const holder = lookUp()
    if ((!holder || 'refused' in holder) && !JWT.test(token))
      request.formerHolder = await tokenHolders.formerHolder(hash)
    if (holder && 'refused' in holder) throw rejected(request, 'invalid_token', holder.refused)
    if (holder) {
      request.currentPrincipal = () => unlessRefused(lookUp())
      tokenHolders.noteUse(holder)
      return holder
    }
    if (oidc && JWT.test(token)) return signOn(request, token, oidc)
    // Only a guess counts. A client signs in or refreshes its token on a 401, and never on a 429.
    await limits.countFailedLogin(request)
    throw rejected(request, 'invalid_token', oidc && "this is neither one of the gateway's tokens nor a signed JWT")
  }

  async function requireOwnUser(request: FastifyRequest): Promise<Principal> {
    if (await ownUser.admits(request.socket, tokenOf(request))) return LOCAL
    throw rejected(request, undefined, 'without one, this gateway serves only the user who started it')
  }

  app.decorateRequest('principal')
  app.decorateRequest('formerHolder')
  app.decorateRequest('currentPrincipal', () => LOCAL)
  app.addHook('onRequest', async (request) => {
    if (needsNoToken(request)) return
    request.principal = config.accounts ? await identify(request, config.accounts) : await requireOwnUser(request)
  })
  // A body can take a minute to arrive, and its token may be revoked meanwhile.
  app.addHook('preHandler', async (request) => {
    if (needsNoToken(request)) return
    const principal = request.currentPrincipal()
    if (!principal) throw rejected(request, 'invalid_token')
    request.principal = principal
  })
}

/** Git sends it as the password, or as the user's name from an address that has no password. */
function tokenOf({ headers, routeOptions }: FastifyRequest): string | undefined {
  const [, scheme = '', value = ''] = /^(bearer|basic) +(\S+)$/i.exec(headers.authorization ?? '') ?? []
  if (/^bearer$/i.test(scheme)) return value
  const [, user, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(value, 'base64').toString()) ?? []
  return (routeOptions.config.isGit && (password || user)) || undefined
}

const needsNoToken = ({ routeOptions: { config } }: FastifyRequest): boolean => Boolean(config.public || config.isPage)

export function unlessRefused(found: Principal | { refused: string } | undefined): Principal | undefined {
  return found && 'refused' in found ? undefined : found
}
