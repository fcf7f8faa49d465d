import type { Logger } from 'pino'
import type { Gateway } from '../gateway/gateway.js'
import type { Principal } from '../gateway/policy.js'
import type { Metrics } from '../observability/metrics.js'
import type { Observer } from '../observability/record.js'
import type { Store } from '../store/store.js'

export interface HttpConfig {
  host: string
  port: number
  allowedHosts: string[]
  allowedOrigins: string[]
  trustProxy: string[]
  maxRequestBytes: number
  /** Calls a minute for each caller; 0 for no limit. */
  rateLimit: number
  authToken: string | undefined
}

/** What the plugins share. */
export interface Services {
  config: HttpConfig
  gateway: Gateway
  store: Store
  metrics: Metrics
  observer: Observer
  logger: Logger
}

declare module 'fastify' {
  interface FastifyRequest {
    /** Set once the request is authenticated. */
    principal: Principal
  }
  interface FastifyContextConfig {
    /** Needs no token and no allowed Host, so that probes can reach it by address. */
    public?: boolean
  }
}
