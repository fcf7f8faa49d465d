import { randomBytes } from 'node:crypto'
import { text } from 'node:stream/consumers'
import { exportJWK, generateKeyPair } from 'jose'
import Provider from 'oidc-provider'
import { serve, writeFile } from '../helpers/team.js'

const LOGIN_FORM = '<!doctype html><form method="post"><input name="login" aria-label="Login"></form>'

/** A real OpenID provider that demands PKCE. `groups` gives each account's, and `oidc` is the gateway's setting. */
export async function startProvider(t, publicUrl, groups) {
  const [audience, secret] = [`${publicUrl}/mcp`, randomBytes(16).toString('hex')]
  // Its own development form would load fonts from another host.
  const server = await serve(t, async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return provider.callback()(request, response)
    if (request.method === 'GET') return response.writeHead(200, { 'content-type': 'text/html' }).end(LOGIN_FORM)
    const accountId = new URLSearchParams(await text(request)).get('login')
    const grant = new provider.Grant({ accountId, clientId: 'console' })
    grant.addOIDCScope('openid')
    grant.addResourceScope(audience, 'git')
    const result = { login: { accountId }, consent: { grantId: await grant.save() } }
    return provider.interactionFinished(request, response, result)
  })
  const { privateKey } = await generateKeyPair('RS256', { extractable: true })
  const provider = new Provider(server.url, {
    clients: [{ client_id: 'console', client_secret: secret, redirect_uris: [`${publicUrl}/console/callback`] }],
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: [secret] },
    pkce: { required: () => true },
    ttl: { AccessToken: 600, IdToken: 600, Grant: 600, Interaction: 600, Session: 600 },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: (_, { accountId }) => ({ groups: groups[accountId] }),
    features: {
      devInteractions: { enabled: false },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: 'git', audience, accessTokenFormat: 'jwt' }) },
    },
  })
  const client = { client_id: 'console', client_secret_file: writeFile('secret', `${secret}\n`) }
  return { url: server.url, oidc: { issuer: server.url, audience, scopes: ['git'], ...client } }
}
