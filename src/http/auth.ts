import type { FastifyInstance, FastifyRequest } from 'fastify'
import { GatewayError } from '../errors.js'
import { type Principal, unrestricted } from '../gateway/policy.js'
import { hashToken, type OidcConfig } from './accounts.js'
import type { AccessTokens } from './oidc.js'
import type { Limits } from './rate-limit.js'
import { Refusal } from './refusal.js'
import { metadataUrl } from './resource-metadata.js'
import type { Services } from './services.js'

const JWT = /^[\w-]+\.[\w-]+\.[\w-]+$/
const LOCAL = unrestricted('local')

/** Puts a principal on every request but the probes. The token goes no further than this. */
export function authenticate(app: FastifyInstance, { config, logger }: Services, limits: Limits): void {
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

  async function rejected(request: FastifyRequest, error: string | undefined, reason = ''): Promise<Refusal> {
    await limits.countFailedLogin(request)
    const message = `A valid bearer token is required${reason && `: ${reason}`}.`
    return new Refusal(401, 'unauthenticated', message, challenge(error))
  }

  async function signOn(request: FastifyRequest, token: string, oidc: OidcConfig): Promise<Principal> {
    accessTokens ??= import('./oidc.js').then(({ AccessTokens }) => new AccessTokens())
    const verifier = await accessTokens
    const claims = await verifier.verify(token, oidc).catch(async (error) => {
      if (!(error instanceof GatewayError)) throw error
      if (error.code === 'unauthenticated') throw await rejected(request, 'invalid_token', error.message)
      logger.error({ cause: error.message }, "cannot fetch the identity provider's keys")
      throw new Refusal(503, 'unavailable', 'The identity provider cannot be reached. Retry.', { 'retry-after': '5' })
    })
    request.currentPrincipal = () => config.accounts?.oidc && verifier.principalOf(claims, config.accounts.oidc)
    const principal = request.currentPrincipal()
    if (principal) return principal
    const message = `No group in the token's '${oidc.groupsClaim}' claim has a grant. Ask the operator.`
    throw new Refusal(403, 'not_granted', message, challenge('insufficient_scope'))
  }

  app.decorateRequest('principal')
  app.decorateRequest('currentPrincipal', () => LOCAL)
  app.addHook('onRequest', async (request) => {
    if (request.routeOptions.config.public) return
    const { accounts } = config
    if (!accounts) {
      request.principal = LOCAL
      return
    }
    const token = /^bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1]
    if (token === undefined) throw await rejected(request, undefined)
    const hash = hashToken(token)
    request.currentPrincipal = () => config.accounts?.tokens.get(hash)
    const named = request.currentPrincipal()
    if (named) request.principal = named
    else if (accounts.oidc && JWT.test(token)) request.principal = await signOn(request, token, accounts.oidc)
    else throw await rejected(request, 'invalid_token')
  })
  // A body can take a minute to arrive, and its token may be revoked meanwhile.
  app.addHook('preHandler', async (request) => {
    if (request.routeOptions.config.public) return
    const principal = request.currentPrincipal()
    if (!principal) throw await rejected(request, 'invalid_token')
    request.principal = principal
  })
}
