import type { ErrorCode } from '../errors.js'
import type { Progress } from '../tools/task.js'
import type { Principal } from './policy.js'

/** Who is at the other end of a request or a connection. */
export interface Client {
  principal: Principal
  address?: string | undefined
  /** The scheme and host under which its request reached the gateway. */
  origin?: string | undefined
  /** Names the stdio connection, the SSE stream or the `Mcp-Session-Id`. */
  connection?: string | undefined
  /** From `?toolsets=`. */
  toolsets?: string[] | undefined
}

export interface Call {
  client: Client
  kind: 'tool' | 'resource' | 'prompt'
  name: string
  args: Record<string, unknown>
  signal?: AbortSignal | undefined
  onProgress?: ((progress: Progress) => void) | undefined
}

export type Reply =
  | { kind: 'result'; text: string; structured?: Record<string, unknown> | undefined; operationId?: string | undefined }
  | {
      kind: 'failure'
      code: ErrorCode
      text: string
      operationId?: string | undefined
      approval?: { id: string; url: string | undefined } | undefined
    }
  | { kind: 'preview'; text: string; confirmationId: string }
