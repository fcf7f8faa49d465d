import type { FastifyRequest } from 'fastify'
import type { Client } from '../gateway/call.js'
import { GROUP_NAMES } from '../tools/selection.js'
import { SELECTABLE } from '../tools/table.js'
import { Refusal } from './refusal.js'

const MAX_SESSION_ID = 256

export function queryValue(request: FastifyRequest, name: string): string | undefined {
  const value = (request.query as Record<string, string | string[] | undefined>)[name]
  return Array.isArray(value) ? value.join(',') : value
}

export function headerValue(request: FastifyRequest, name: string): string | undefined {
  return request.headers[name]?.toString()
}

/** The caller of an authenticated request, narrowed by its `?toolsets=`. */
export function clientOf(request: FastifyRequest): Client {
  const connection = queryValue(request, 'session_id') ?? headerValue(request, 'mcp-session-id')
  if (connection !== undefined && connection.length > MAX_SESSION_ID) {
    throw new Refusal(400, 'malformed_request', `A session id has at most ${MAX_SESSION_ID} characters.`)
  }
  const toolsets = queryValue(request, 'toolsets')
    ?.split(',')
    .map((name) => name.trim())
  if (toolsets?.some((name) => !SELECTABLE.includes(name))) {
    throw new Refusal(
      400,
      'malformed_request',
      `?toolsets= takes a comma list of: ${GROUP_NAMES.join(', ')}, or names of tools.`,
    )
  }
  return {
    principal: request.principal,
    address: request.ip,
    origin: `${request.protocol}://${request.host}`,
    connection,
    toolsets,
  }
}
