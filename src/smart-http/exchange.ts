import type { IncomingMessage, ServerResponse } from 'node:http'
import { pipeline, type Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { GatewayError } from '../errors.js'
import { malformed } from './pkt-line.js'

/** One request and its response as bytes. Each waits for the other side, and ends when the client stalls or leaves. */
export class Exchange {
  readonly traffic = { received: 0, sent: 0 }
  readonly #request: IncomingMessage
  readonly #response: ServerResponse
  readonly #stallMs: number
  readonly #ended = new AbortController()
  #body: AsyncIterator<Buffer> | undefined
  #hasStalled = false

  constructor(request: IncomingMessage, response: ServerResponse, stallSeconds: number, mostSeconds: number) {
    this.#request = request
    this.#response = response
    this.#stallMs = stallSeconds * 1000
    const deadline = setTimeout(() => response.destroy(), mostSeconds * 1000)
    response.on('close', () => {
      clearTimeout(deadline)
      this.#ended.abort()
    })
    response.on('timeout', () => {
      this.#hasStalled = true
      response.destroy()
    })
  }

  get signal(): AbortSignal {
    return this.#ended.signal
  }

  get hasBegun(): boolean {
    return this.#response.headersSent
  }

  /** The next bytes of the body; undefined at its end. */
  readonly read = async (): Promise<Buffer | undefined> => {
    const request = this.#request
    // JGit compresses its pushes, and git its longer fetch requests.
    const isCompressed = /gzip/i.test(request.headers['content-encoding'] ?? '')
    this.#body ??= ((isCompressed ? pipeline(request, createGunzip(), () => {}) : request) as Readable)[
      Symbol.asyncIterator
    ]()
    const { value } = await this.#awaitClient(this.#body.next()).catch((error) => {
      throw String(error.code).startsWith('Z_') ? malformed('its gzip is damaged') : this.#departure()
    })
    this.traffic.received += value?.length ?? 0
    return value
  }

  /** Git reads no answer before it has sent all. */
  async skipBody(): Promise<void> {
    while (await this.read()) {}
  }

  begin(status: number, type: string, headers: Record<string, string | number> = {}): void {
    if (!this.hasBegun)
      this.#response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store', ...headers })
  }

  /** Resolves when the bytes have left the process, so that their buffer can be used again. */
  async write(bytes: Buffer): Promise<void> {
    if (this.signal.aborted) throw this.#departure()
    let onAbort = (): void => {}
    await this.#awaitClient(
      new Promise<void>((resolve, reject) => {
        onAbort = () => reject(this.#departure())
        this.signal.addEventListener('abort', onAbort)
        this.#response.write(bytes, (error) => (error ? onAbort() : resolve()))
      }),
    ).finally(() => this.signal.removeEventListener('abort', onAbort))
    this.traffic.sent += bytes.length
  }

  /** For a few bytes that nothing waits for. */
  send(bytes: Buffer | string): void {
    if (!this.signal.aborted && !this.#response.writableEnded) this.#response.write(bytes)
  }

  end(): void {
    this.#response.end()
  }

  /** Tells the client that what it got is not complete. */
  breakOff(): void {
    this.#response.destroy()
  }

  /** The socket's own timer sees a slow client's progress inside one write. */
  async #awaitClient<Result>(work: Promise<Result>): Promise<Result> {
    this.#request.socket.setTimeout(this.#stallMs)
    try {
      return await work
    } finally {
      this.#request.socket?.setTimeout(0)
    }
  }

  #departure(): GatewayError {
    return this.#hasStalled
      ? new GatewayError('stalled', `Nothing moved to or from the client for ${this.#stallMs / 1000} s.`)
      : new GatewayError('cancelled', 'The client has left.')
  }
}
