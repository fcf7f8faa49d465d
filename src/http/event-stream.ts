import type { ServerResponse } from 'node:http'
import type { FastifyReply } from 'fastify'

const KEEP_ALIVE_MS = 15_000
const MAX_BACKLOG_BYTES = 8 * 1024 * 1024

/** A reply turned into server-sent events. */
export class EventStream {
  readonly #response: ServerResponse

  constructor(reply: FastifyReply) {
    reply
      .headers({ 'content-type': 'text/event-stream', 'cache-control': 'no-cache', 'x-accel-buffering': 'no' })
      .hijack()
    this.#response = reply.raw.writeHead(200, reply.getHeaders() as Record<string, string>)
    const keepAlive = setInterval(() => this.#write(': keep-alive\n\n'), KEEP_ALIVE_MS)
    this.#response.on('close', () => clearInterval(keepAlive))
  }

  send(event: string, data: string): void {
    this.#write(`event: ${event}\ndata: ${data}\n\n`)
  }

  end(): void {
    this.#response.end()
  }

  #write(text: string): void {
    // A reader this far behind loses its stream, which it notices; it would not notice a dropped reply.
    if (this.#response.writableLength > MAX_BACKLOG_BYTES) this.#response.destroy()
    else if (!this.#response.writableEnded) this.#response.write(text)
  }
}
