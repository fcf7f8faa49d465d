import type { JSONRPCMessage } from '@modelcontextprotocol/server'

interface Batch {
  waiting: Set<unknown>
  responses: JSONRPCMessage[]
}

/** On a pipe the SDK answers each request alone, while JSON-RPC wants one array for a batch. */
export class Batches {
  readonly #write: (answer: JSONRPCMessage | JSONRPCMessage[]) => void
  readonly #byRequestId = new Map<unknown, Batch>()

  constructor(write: (answer: JSONRPCMessage | JSONRPCMessage[]) => void) {
    this.#write = write
  }

  /** Takes note of incoming messages, before the SDK sees them. */
  expect(messages: JSONRPCMessage[], isBatch: boolean): void {
    const batch: Batch = { waiting: new Set(), responses: [] }
    const fromClient = messages.filter((message) => 'method' in message)
    for (const message of fromClient) {
      if (!isBatch || !('id' in message) || this.#byRequestId.has(message.id)) continue
      batch.waiting.add(message.id)
      this.#byRequestId.set(message.id, batch)
    }
    // A cancelled request gets no response.
    for (const { method, params } of fromClient)
      if (method === 'notifications/cancelled') this.#settle(params?.requestId)
  }

  send(message: JSONRPCMessage): void {
    if ('method' in message || !this.#settle(message.id, message)) this.#write(message)
  }

  /** False when the request is in no batch. */
  #settle(id: unknown, response?: JSONRPCMessage): boolean {
    const batch = this.#byRequestId.get(id)
    if (!batch) return false
    this.#byRequestId.delete(id)
    batch.waiting.delete(id)
    if (response) batch.responses.push(response)
    if (batch.waiting.size === 0 && batch.responses.length > 0) this.#write(batch.responses)
    return true
  }
}
