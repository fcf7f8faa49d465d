import type { Logger } from 'pino'
import type { Gateway } from '../gateway/gateway.js'
import type { Principal } from '../gateway/policy.js'
import type { Metrics } from '../observability/metrics.js'
import type { CallRecord, Observer } from '../observability/record.js'
import type { Store } from '../store/store.js'
import type { Accounts } from './accounts.js'
import type { TokenHolders } from './token-use.js'

export interface HttpConfig {
  host: string
  port: number
  allowedHosts: string[]
  allowedOrigins: string[]
  publicUrl: string | undefined
  /** Whether pages at the allowed origins may read the answers (CORS). */
  answersBrowsers: boolean
  dataDir: string
  trustProxy: string[]
  maxRequestBytes: number
  /** Calls a minute for each caller; 0 for no limit. */
  rateLimit: number
  /** Undefined when the gateway has no authentication. */
  accounts: Accounts | undefined
}

/** What the plugins share. */
export interface Services {
  /** A reload changes it in place, so plugins read it for each request. */
  config: HttpConfig
  gateway: Gateway
  store: Store
  tokenHolders: TokenHolders
  metrics: Metrics
  observer: Observer
  logger: Logger
}

declare module 'fastify' {
  interface FastifyRequest {
    /** Set once the request is authenticated. */
    principal: Principal
    /** Whom the request's token stands for after any reload; undefined once it is revoked. */
    currentPrincipal: () => Principal | undefined
    /** Set when the request came with a token that no longer works. */
    formerHolder: Pick<CallRecord, 'formerPrincipal' | 'tokenId'> | undefined
  }
  interface FastifyContextConfig {
    /** Needs no token and no allowed Host, so that probes can reach it by address. */
    public?: boolean
    /** A page of the console, which has its own sign-in and its own check of the origin. */
    isPage?: boolean
    /** Plain git, which sends its token as a password, and whose body may take long to arrive. */
    isGit?: boolean
  }
}
