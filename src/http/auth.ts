import { createHash, timingSafeEqual } from 'node:crypto'
import type { FastifyInstance } from 'fastify'
import { unrestricted } from '../gateway/policy.js'
import type { Limits } from './rate-limit.js'
import { Refusal } from './refusal.js'
import type { Services } from './services.js'

const sha256 = (text: string): Buffer => createHash('sha256').update(text).digest()

/** Puts a principal on every request but the probes. */
export function authenticate(app: FastifyInstance, { config }: Services, limits: Limits): void {
  const expected = config.authToken === undefined ? undefined : sha256(config.authToken)
  const principal = unrestricted(expected ? 'token' : 'local')
  app.decorateRequest('principal')
  app.addHook('onRequest', async (request) => {
    if (request.routeOptions.config.public) return
    const token = /^bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1]
    if (expected && !(token && timingSafeEqual(sha256(token), expected))) {
      await limits.countFailedLogin(request)
      const challenge = `Bearer realm="git-mcp-gateway"${token ? ', error="invalid_token"' : ''}`
      throw new Refusal(401, 'unauthenticated', 'A valid bearer token is required.', { 'www-authenticate': challenge })
    }
    request.principal = principal
  })
}
