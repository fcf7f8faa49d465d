import rateLimit, { type FastifyRateLimitStoreCtor } from '@fastify/rate-limit'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import type { Count, Store } from '../store/store.js'
import { Refusal } from './refusal.js'
import type { Services } from './services.js'

const MINUTE_MS = 60_000
const FAILED_LOGINS_A_MINUTE = 20

export interface Limits {
  /** Throws a 429 when these calls take the caller past its limit. */
  countCalls(request: FastifyRequest, calls: number): Promise<void>
  /** Throws a 429 when the request's address has failed too often. */
  countFailedLogin(request: FastifyRequest): Promise<void>
}

export async function createLimits(app: FastifyInstance, { config, store }: Services): Promise<Limits> {
  await app.register(rateLimit, { global: false, store: countersIn(store), timeWindow: MINUTE_MS })
  const limitOf = ({ principal }: FastifyRequest): number => principal.rateLimit ?? config.rateLimit
  const callLimiter = app.createRateLimit({ max: limitOf, keyGenerator: ({ principal }) => `caller ${principal.name}` })
  const loginLimiter = app.createRateLimit({ max: FAILED_LOGINS_A_MINUTE })
  const count = async (limiter: typeof callLimiter, request: FastifyRequest, what: string): Promise<void> => {
    const verdict = await limiter(request)
    if (verdict.isAllowed || !verdict.isExceeded) return
    const seconds = String(Math.max(1, verdict.ttlInSeconds))
    throw new Refusal(429, 'rate_limited', `More than ${verdict.max} ${what} a minute. Retry in ${seconds} s.`, {
      'retry-after': seconds,
    })
  }
  return {
    async countCalls(request, calls) {
      if (limitOf(request) === 0) return
      for (let counted = 0; counted < calls; counted++) await count(callLimiter, request, 'calls')
    },
    countFailedLogin: (request) => count(loginLimiter, request, 'failed logins'),
  }
}

/** The plugin's store interface over the gateway's store, so that replicas share the counts. */
function countersIn(store: Store): FastifyRateLimitStoreCtor {
  return class Counters {
    incr(key: string, done: (error: Error | null, count?: Count) => void): void {
      store.count(`rate:${key}`, MINUTE_MS).then((count) => done(null, count), done)
    }

    child(): Counters {
      return this
    }
  }
}
