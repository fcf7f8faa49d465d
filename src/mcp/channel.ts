import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/server'

/** An SDK transport over anything that can carry messages: a pipe, an event stream or one HTTP exchange. */
export class Channel implements Transport {
  onmessage: Transport['onmessage']
  onclose: Transport['onclose']
  onerror: Transport['onerror']
  readonly #write: (message: JSONRPCMessage) => void
  #closed = false

  constructor(write: (message: JSONRPCMessage) => void) {
    this.#write = write
  }

  async start(): Promise<void> {}

  receive(message: JSONRPCMessage): void {
    this.onmessage?.(message)
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.#closed) this.#write(message)
  }

  /** The SDK then cancels the requests in flight. */
  async close(): Promise<void> {
    if (this.#closed) return
    this.#closed = true
    this.onclose?.()
  }
}
