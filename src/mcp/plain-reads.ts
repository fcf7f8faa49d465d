import { type JSONRPCMessage, ProtocolError, type RequestId, SERVER_INFO_META_KEY } from '@modelcontextprotocol/server'
import type { Client } from '../gateway/call.js'
import type { Gateway } from '../gateway/gateway.js'
import { findTool } from '../tools/table.js'
import { SERVER_INFO } from '../version.js'
import { errorMessage } from './messages.js'
import { toolResult } from './results.js'

/**
 * A well-formed call of a read tool that wants no progress. It needs nothing of the SDK, whose checks and set-up
 * cost more than a repeated answer does. The gateway's own checks and records are the same on both paths.
 */
export interface PlainRead {
  id: RequestId
  params: { name: string; arguments?: Record<string, unknown>; _meta?: object }
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

/** `era` says whether the message must carry the `_meta` of 2026-07-28, which the caller has had the SDK check. */
export function isPlainRead(message: unknown, era: 'current' | 'older'): message is PlainRead {
  if (!isObject(message) || !isObject(message.params)) return false
  const { jsonrpc, id, method, params, ...otherFields } = message
  const { name, arguments: args = {}, _meta, ...otherParams } = params as Record<string, unknown>
  return (
    jsonrpc === '2.0' &&
    method === 'tools/call' &&
    (typeof id === 'string' || Number.isSafeInteger(id)) &&
    typeof name === 'string' &&
    findTool(name)?.declaration.effect === 'read' &&
    isObject(args) &&
    (era === 'older' ? _meta === undefined : isObject(_meta) && !('progressToken' in _meta)) &&
    Object.keys({ ...otherFields, ...otherParams }).length === 0
  )
}

/** The response that the SDK would have framed. */
export async function answerPlainRead(
  gateway: Gateway,
  client: Client,
  { id, params }: PlainRead,
  signal: AbortSignal,
): Promise<JSONRPCMessage> {
  const reply = await gateway.call({ client, kind: 'tool', name: params.name, args: params.arguments ?? {}, signal })
  try {
    const framing = params._meta && { resultType: 'complete', _meta: { [SERVER_INFO_META_KEY]: SERVER_INFO } }
    return { result: { ...toolResult(reply), ...framing }, jsonrpc: '2.0', id }
  } catch (error) {
    if (error instanceof ProtocolError) return errorMessage(error.code, error.message, id)
    throw error
  }
}
