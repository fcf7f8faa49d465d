import { randomUUID } from 'node:crypto'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import Provider from 'oidc-provider'
import { serve } from '../helpers/team.js'

const SECRET = randomUUID()

/** A real OpenID provider on loopback. `accounts` holds each client's claims. */
export async function startProvider(t, accounts) {
  let handle
  const server = await serve(t, (request, response) => {
    if (request.url === '/jwks') provider.keyFetches++
    if (provider.down) request.destroy()
    else handle(request, response)
  })
  let key
  const provider = {
    issuer: server.url,
    keyFetches: 0,
    down: false,
    /** Replaces the signing key. */
    async rotate() {
      key = { ...(await generateKeyPair('RS256', { extractable: true })), kid: randomUUID() }
      handle = new Provider(server.url, {
        jwks: { keys: [{ ...(await exportJWK(key.privateKey)), kid: key.kid }] },
        cookies: { keys: [SECRET] },
        clients: Object.keys(accounts).map((client_id) => ({
          client_id,
          client_secret: SECRET,
          grant_types: ['client_credentials'],
          response_types: [],
          token_endpoint_auth_method: 'client_secret_post',
        })),
        features: {
          devInteractions: { enabled: false },
          clientCredentials: { enabled: true },
          resourceIndicators: {
            enabled: true,
            getResourceServerInfo: (_, audience) => ({ scope: 'git', audience, accessTokenFormat: 'jwt' }),
          },
        },
        ttl: { ClientCredentials: 600 },
        extraTokenClaims: (_, { clientId }) => accounts[clientId],
      }).callback()
    },
    /** An access token from the token endpoint. */
    async token(client_id, resource) {
      const body = new URLSearchParams({ grant_type: 'client_credentials', client_id, client_secret: SECRET, resource })
      const answer = await (await fetch(`${server.url}/token`, { method: 'POST', body })).json()
      if (!answer.access_token) throw new Error(JSON.stringify(answer))
      return answer.access_token
    },
    /** Claims that the provider would not issue, under its key or another. */
    sign: (claims, { privateKey = key.privateKey, alg = 'RS256' } = {}) =>
      new SignJWT(claims).setProtectedHeader({ alg, kid: key.kid }).sign(privateKey),
  }
  await provider.rotate()
  return provider
}
