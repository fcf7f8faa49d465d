import { type ErrorCode, GatewayError } from '../errors.js'
import type { Received } from './transport.js'

const REFUSALS = ['forge_refused', 'forge_denied', 'not_found'] as const
const MAX_QUOTE = 1000
/** What GitHub advises when it names no time. */
const USUAL_WAIT_SECONDS = 60

/** A host's answer that is not a success. */
export class HostError extends GatewayError {
  readonly status: number
  /** The host's own words. */
  readonly said: string

  constructor(code: ErrorCode, message: string, status: number, said: string) {
    super(code, message)
    this.status = status
    this.said = said
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is HostError =>
  error instanceof HostError && statuses.includes(error.status)

/** For `catch`, where a 404 is an answer. */
export function absentIfNotFound(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error
  return undefined
}

/** A 403 that is no rate limit. */
export const isDenied = (error: unknown): error is HostError => hasStatus(error, 403) && error.code === 'forge_denied'

/** For `catch`, where this plan, version or token may lack something that the answer can do without. */
export const absentIfHidden = (error: unknown): undefined => (isDenied(error) ? undefined : absentIfNotFound(error))

/** The host has answered, and did not do what was asked. */
export const isRefusal = (error: unknown): error is GatewayError & { code: (typeof REFUSALS)[number] } =>
  error instanceof GatewayError && REFUSALS.some((code) => code === error.code)

export function undocumented(origin: string, what: string, problem: string): GatewayError {
  return new GatewayError(
    'forge_bad_reply',
    `The reply of ${origin} to ${what} is not what its API documents: ${problem}. Have the operator run doctor.`,
  )
}

export function rateLimited(origin: string, { header, status }: Received): HostError {
  const retryAfter = header('retry-after') ?? ''
  const isSpent = (header('x-ratelimit-remaining') ?? header('ratelimit-remaining')) === '0'
  const resetAt = isSpent ? Number(header('x-ratelimit-reset') ?? header('ratelimit-reset')) * 1000 : Number.NaN
  const stated = /^\d+$/.test(retryAfter)
    ? Number(retryAfter)
    : ((Date.parse(retryAfter) || resetAt) - Date.now()) / 1000
  const seconds = Number.isNaN(stated) ? USUAL_WAIT_SECONDS : Math.max(1, Math.ceil(stated))
  return new HostError(
    'forge_rate_limited',
    `The rate limit of ${origin} is reached. Retry in ${seconds} s.`,
    status,
    '',
  )
}

/** Says which kind of failure an answer is. `what` is the request's method and path. */
export function failureOf(origin: string, what: string, received: Received): GatewayError {
  const { status, header } = received
  const said = hostMessage(received.text)
  const quote = `${status}${said && `: ${said}`}`
  const failure = (code: ErrorCode, message: string): HostError => new HostError(code, message, status, said)
  const isLimit = header('x-ratelimit-remaining') === '0' || header('retry-after') || /rate limit/i.test(said)
  if (status === 429 || (status === 403 && isLimit)) return rateLimited(origin, received)
  if (status >= 500) return failure('forge_unavailable', `The host ${origin} is down or failing (${quote}).`)
  if (status < 400)
    return undocumented(origin, what, `it is a redirect (${status}), so the repository or the API may have moved`)
  if (status === 401)
    return failure(
      'forge_denied',
      `${origin} does not accept the gateway's token (${quote}). Have the operator renew it.`,
    )
  if (status === 403) {
    const needed = header('x-accepted-github-permissions') || header('x-accepted-oauth-scopes')
    return failure(
      'forge_denied',
      `The gateway's token lacks a scope or permission on ${origin} for ${what} (${quote}).` +
        `${needed ? ` It needs ${needed}.` : ''} Ask the operator.`,
    )
  }
  if (status === 404)
    return failure('not_found', `${origin} has nothing for ${what}, or the gateway's token may not see it (${quote}).`)
  return failure('forge_refused', `${origin} refused ${what} (${quote}).`)
}

/** Each host nests its words differently. A page that is not JSON says nothing of use. */
function hostMessage(text: string): string {
  const words = (value: unknown): string[] => {
    if (typeof value !== 'object' || value === null) return [String(value ?? '')]
    // GitHub's words, such as "could not be resolved", are about the field that it names beside them.
    const { field, message, code } = value as Record<string, unknown>
    if (typeof field === 'string') return [`${field}: ${words(message || code).join(' ')}`]
    return Object.values(message ? [message] : value).flatMap(words)
  }
  try {
    const { message, error, error_description, scope, errors } = JSON.parse(text)
    const all = words([message, error, error_description, scope, errors])
      .filter(Boolean)
      .join('; ')
      .replace(/\s+/g, ' ')
    // Cut between words, since part of a secret would not be recognised as one.
    return all.length > MAX_QUOTE ? `${all.slice(0, MAX_QUOTE).replace(/\S*$/, '')}...` : all
  } catch {
    return ''
  }
}
