import type { AddressInfo } from 'node:net'
import { type FastifyInstance, fastify } from 'fastify'
import { parseBody } from '../mcp/messages.js'
import { authenticate } from './auth.js'
import { answerBrowsers } from './cors.js'
import { serveMcp } from './mcp.js'
import { checkHostAndOrigin } from './origin.js'
import { canTellOwners, OwnUser } from './own-user.js'
import { serveProbes } from './probes.js'
import { handOverToProxy } from './proxy-handover.js'
import { createLimits, type Limits } from './rate-limit.js'
import { handleRefusals } from './refusal.js'
import { serveResourceMetadata } from './resource-metadata.js'
import type { HttpConfig, Services } from './services.js'
import { serveSse } from './sse.js'

export interface HttpServer {
  url: string
  /** Set when the gateway has no authentication and cannot tell its own user from others without this token. */
  startToken: string | undefined
  /** Takes over what a reload can change, and ends the streams of tokens that are gone. */
  reconfigure(config: HttpConfig): void
  /** Stops accepting connections and resolves when the calls in flight are answered. */
  close(): Promise<void>
}

const RECEIVE_TIMEOUT_MS = 60_000
/** A token that lists a few hundred groups is past Node's own limit. */
const MAX_HEADER_BYTES = 64 * 1024
const IDLE_SWEEP_MS = 100
/** How long a connection may stay after the last call was answered. */
const LINGER_MS = 1000

/** Adds routes of its own. */
export type Extension = (app: FastifyInstance, limits: Limits) => Promise<void>

const noSchemas = () => (): never => {
  throw new Error('Routes check their input themselves, and cannot have a schema')
}

export async function serveOverHttp(services: Services, extensions: Extension[] = []): Promise<HttpServer> {
  const { config } = services
  const app = fastify({
    http: { maxHeaderSize: MAX_HEADER_BYTES },
    bodyLimit: config.maxRequestBytes,
    // Node has one limit for all requests, and a push needs that of a transfer. The hook below holds the others.
    requestTimeout: Math.max(RECEIVE_TIMEOUT_MS, Math.ceil(services.gateway.config.seconds.transfer) * 1000),
    trustProxy: config.trustProxy.length > 0 ? config.trustProxy : false,
    // A request on a connection that is already open is still answered while the gateway stops.
    return503OnClosing: false,
    // `preClose` hooks wait for calls, whose own deadlines bound them.
    pluginTimeout: 0,
    // No route has a schema, and Fastify's own compilers take a tenth of the start to load.
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
  })
  let stopping = false
  services.tokenHolders.learn(config.accounts)
  app.removeAllContentTypeParsers()
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, async (_: unknown, body: Buffer) =>
    parseBody(new TextDecoder().decode(body)),
  )
  app.addHook('onRequest', ({ raw, routeOptions }, reply, done) => {
    if (raw.method === 'GET' || routeOptions.config.isGit) return done()
    const timer = setTimeout(() => raw.complete || raw.destroy(), RECEIVE_TIMEOUT_MS)
    reply.raw.once('close', () => clearTimeout(timer))
    done()
  })
  handleRefusals(app, services)
  checkHostAndOrigin(app, services)
  answerBrowsers(app, services)
  const limits = await createLimits(app, services)
  const ownUser = new OwnUser()
  authenticate(app, services, limits, ownUser)
  serveProbes(app, services, () => stopping)
  serveResourceMetadata(app, services)
  const streams = serveSse(app, services, limits)
  serveMcp(app, services, limits, streams)
  for (const extend of extensions) await extend(app, limits)
  await app.listen({ host: config.host, port: config.port })
  return {
    url: app.listeningOrigin,
    startToken:
      config.accounts || (await canTellOwners(app.server.address() as AddressInfo)) ? undefined : ownUser.token,
    reconfigure({ accounts, allowedHosts, allowedOrigins, answersBrowsers, rateLimit }) {
      Object.assign(config, { accounts, allowedHosts, allowedOrigins, answersBrowsers, rateLimit })
      services.tokenHolders.learn(accounts)
      streams.reauthenticate()
    },
    async close() {
      stopping = true
      if (config.trustProxy.length > 0) await handOverToProxy(app.server, () => services.gateway.drain())
      // Fastify would listen until its `preClose` hooks end, and under steady load they would wait for ever.
      app.server.close()
      // A connection that was busy when the server closed would otherwise stay open for its keep-alive time.
      const sweep = setInterval(() => app.server.closeIdleConnections(), IDLE_SWEEP_MS)
      // One that has sent no request, or half of one, never counts as idle.
      void services.gateway.drain().then(() => setTimeout(() => app.server.closeAllConnections(), LINGER_MS).unref())
      await app.close()
      clearInterval(sweep)
    },
  }
}
