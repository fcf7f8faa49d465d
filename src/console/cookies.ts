import { randomBytes } from 'node:crypto'
import type { FastifyReply, FastifyRequest } from 'fastify'

/** `visit` is the browser's secret, before and after it signs in. An `attempt` lasts for one tab's trip to the provider. */
type Kind = 'visit' | `attempt-${string}`

declare module 'fastify' {
  interface FastifyInstance {
    /** The gateway's `public_url`. */
    publicUrl?: string | undefined
  }
}

/** A forwarding header is believed from anyone here, since it can only make the cookie stricter. */
function isOverTls({ headers, server }: FastifyRequest): boolean {
  return headers['x-forwarded-proto'] === 'https' || server.publicUrl?.startsWith('https:') === true
}

/** The prefix keeps a neighbouring subdomain from planting the cookie. */
const nameOf = (request: FastifyRequest, kind: Kind): string => `${isOverTls(request) ? '__Host-' : ''}git-mcp-${kind}`

export function readCookie(request: FastifyRequest, kind: Kind): string | undefined {
  // A request that was refused at the door has had no cookies parsed.
  return request.cookies?.[nameOf(request, kind)] || undefined
}

/** `Lax`, because people arrive by a link in a chat and by the provider's redirect. */
export function writeCookie(reply: FastifyReply, kind: Kind, value: string, seconds?: number): void {
  const { request } = reply
  const name = nameOf(request, kind)
  const options = { path: '/', httpOnly: true, sameSite: 'lax', secure: isOverTls(request), maxAge: seconds } as const
  reply.setCookie(name, value, options)
  request.cookies[name] = value
}

/** Gives the browser a new secret. */
export function beginVisit(reply: FastifyReply, seconds?: number): string {
  const secret = randomBytes(32).toString('base64url')
  writeCookie(reply, 'visit', secret, seconds)
  return secret
}
