import {
  type JSONRPCMessage,
  LATEST_PROTOCOL_VERSION,
  parseJSONRPCMessage,
  type RequestId,
} from '@modelcontextprotocol/server'

export const MAX_DEPTH = 32
const MAX_BATCH = 100
const PARSE_ERROR = -32700
export const INVALID_REQUEST = -32600

/** Input that is no usable JSON-RPC. */
export class MalformedMessage extends Error {
  readonly rpcCode: number
  /** Without it, a client that shares one pipe among its requests would wait for ever. */
  readonly id: RequestId | null

  constructor(rpcCode: number, message: string, body?: unknown) {
    super(message)
    const { id } = (body ?? {}) as { id?: unknown }
    this.rpcCode = rpcCode
    this.id = typeof id === 'string' || typeof id === 'number' ? id : null
  }
}

export function errorMessage(code: number, message: string, id: RequestId | null = null): JSONRPCMessage {
  return { jsonrpc: '2.0', id, error: { code, message } } as JSONRPCMessage
}

/** Parses a body or a line within the stated limits. */
export function parseBody(text: string): unknown {
  let body: unknown
  try {
    body = JSON.parse(text)
  } catch {
    throw new MalformedMessage(PARSE_ERROR, 'Parse error: the message is not JSON.')
  }
  if (isDeeperThan(body, MAX_DEPTH))
    throw new MalformedMessage(INVALID_REQUEST, `The message is nested more than ${MAX_DEPTH} levels deep.`, body)
  if (Array.isArray(body) && (body.length === 0 || body.length > MAX_BATCH)) {
    throw new MalformedMessage(INVALID_REQUEST, `A batch holds 1 to ${MAX_BATCH} messages.`)
  }
  for (const message of messagesIn(body)) {
    completeInitialize(message)
    moveRepositoryIntoUri(message)
  }
  return body
}

export function messagesIn(body: unknown): unknown[] {
  return Array.isArray(body) ? body : [body]
}

export function toMessages(body: unknown): JSONRPCMessage[] {
  try {
    return messagesIn(body).map(parseJSONRPCMessage)
  } catch {
    throw new MalformedMessage(INVALID_REQUEST, 'Invalid request: the message is not JSON-RPC 2.0.', body)
  }
}

function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  return depth === 0 || Object.values(value).some((item) => isDeeperThan(item, depth - 1))
}

/** git-telemetry-mcp answers an `initialize` that says nothing about its client, which the SDK would refuse. */
function completeInitialize(message: unknown): void {
  const request = (message ?? {}) as { method?: unknown; params?: object }
  if (request.method !== 'initialize') return
  const unnamed = { name: 'unknown', version: '0' }
  request.params = {
    protocolVersion: LATEST_PROTOCOL_VERSION,
    capabilities: {},
    clientInfo: unnamed,
    ...request.params,
  }
}

/** Clients of git-telemetry-mcp pass `repo_path` beside the URI, where the SDK would drop it. */
function moveRepositoryIntoUri(message: unknown): void {
  const { method, params } = (message ?? {}) as { method?: unknown; params?: { uri?: unknown; repo_path?: unknown } }
  if (method !== 'resources/read' || typeof params?.repo_path !== 'string' || typeof params.uri !== 'string') return
  if (!params.uri.includes('?')) params.uri += `?${new URLSearchParams({ repo_path: params.repo_path })}`
}
