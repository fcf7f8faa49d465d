import { type Static, type TSchema, Type } from 'typebox'
import { GatewayError } from '../errors.js'
import type { Api, Request } from './api.js'
import { HostError, rateLimited } from './failures.js'
import { maybe, Text } from './shapes.js'

const GraphReply = Type.Object({
  data: Type.Optional(Type.Unknown()),
  errors: maybe(Type.Array(Type.Object({ type: maybe(Text), message: Text }))),
})

/** Asks GitHub's or GitLab's GraphQL API for what their REST API lacks. */
export async function askGraph<Data extends TSchema>(
  api: Api,
  query: string,
  variables: object,
  data: Data,
): Promise<Static<Data>> {
  // It is beside /api/v3 and /api/v4, not below.
  const path = /\/v\d$/.test(api.url) ? '/../graphql' : '/graphql'
  const request: Request = { method: 'POST', path, body: { query, variables }, isRead: query.startsWith('query') }
  const received = await api.send(request)
  // GraphQL fails with status 200.
  const [error] = api.parse(request, received, GraphReply).errors ?? []
  if (error?.type?.startsWith('RATE_LIMIT')) throw rateLimited(api.origin, received)
  if (error?.type === 'FORBIDDEN' || error?.type === 'INSUFFICIENT_SCOPES')
    throw new GatewayError('forge_denied', `The gateway's token lacks a scope or permission: ${error.message}`)
  if (error)
    throw new HostError(
      'forge_refused',
      `${api.origin} refused a GraphQL request: ${error.message}`,
      200,
      error.message,
    )
  return (api.parse<TSchema>(request, received, Type.Object({ data })) as { data: Static<Data> }).data
}
