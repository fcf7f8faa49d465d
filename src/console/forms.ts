import { createHmac, timingSafeEqual } from 'node:crypto'
import type { FastifyRequest } from 'fastify'
import type { Client } from '../gateway/call.js'
import { queryValue } from '../http/client.js'
import { Refusal } from '../http/refusal.js'
import { readCookie } from './cookies.js'
import { to } from './links.js'

export const visitorOf = ({ principal, ip }: FastifyRequest): Client => ({ principal, address: ip })

/** From the form of a POST, and otherwise from the query. An empty field counts as absent. */
export function fieldOf(request: FastifyRequest, name: string): string | undefined {
  const { body } = request
  return (body instanceof URLSearchParams ? body.get(name) : queryValue(request, name)) || undefined
}

export function requiredField(request: FastifyRequest, name: string): string {
  const value = fieldOf(request, name)
  if (value === undefined) throw new Refusal(400, 'malformed_request', `The request names no ${name}. Check the link.`)
  return value
}

export const reasonOf = (request: FastifyRequest): string => fieldOf(request, 'reason')?.replaceAll('\r\n', '\n') ?? ''

export function pageOf(request: FastifyRequest): number {
  const page = fieldOf(request, 'page') ?? '1'
  if (/^[1-9]\d{0,3}$/.test(page)) return Number(page)
  throw new Refusal(400, 'malformed_request', 'The page must be a number from 1 to 9999. Check the link.')
}

/** What each form carries against cross-site requests. It comes from the cookie, so any replica can check it. */
export function formKey(request: FastifyRequest): string | undefined {
  const secret = readCookie(request, 'visit')
  return secret && createHmac('sha256', secret).update('form').digest('base64url')
}

/**
 * Whether a form has the key of the browser's present secret. One of the console's own pages can have an old key, as
 * when another tab has signed in since. Any other form is refused.
 */
export function isCurrentForm(request: FastifyRequest): boolean {
  const { headers, body } = request
  const [wanted, given] = [Buffer.from(formKey(request) ?? ''), Buffer.from(fieldOf(request, 'form_key') ?? '')]
  const hasKey = wanted.length > 0 && wanted.length === given.length && timingSafeEqual(wanted, given)
  const site = headers['sec-fetch-site']
  // Without TLS, a browser names only the origin.
  const isOwnPage = site === 'same-origin' || headers.origin === `http://${headers.host}`
  const isPlausible = hasKey || isOwnPage || request.routeOptions.url === to('/sign-in')
  if ((site ?? 'same-origin') === 'same-origin' && body instanceof URLSearchParams && isPlausible) return hasKey
  throw new Refusal(
    403,
    'forbidden_request',
    'This form is out of date, or came from another site. Nothing was changed. Open the page again, with cookies allowed.',
  )
}
