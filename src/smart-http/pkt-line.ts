import { GatewayError } from '../errors.js'

/** A packet's bytes, one character for each, or the length that marks a flush (0) or a delimiter (1). */
export type Packet = string | 0 | 1

export const FLUSH = Buffer.from('0000')
export const LONGEST_PACKET = 65_520
export const BANDS = { data: 1, message: 2, error: 3 } as const

export const malformed = (problem: string): GatewayError =>
  new GatewayError('malformed_request', `This is not a request of git's protocol: ${problem}.`)

export function packet(content: string | Buffer): Buffer {
  const bytes = Buffer.from(content)
  return Buffer.concat([Buffer.from((bytes.length + 4).toString(16).padStart(4, '0')), bytes])
}

export function encodePackets(packets: Packet[]): Buffer {
  return Buffer.concat(
    packets.map((one) => (typeof one === 'number' ? Buffer.from(`000${one}`) : packet(Buffer.from(one, 'latin1')))),
  )
}

/** Bytes of any length on one band. No bytes make the empty packet that keeps a connection alive. */
export function onBand(band: keyof typeof BANDS, content: string | Buffer): Buffer {
  const bytes = Buffer.from(content)
  const room = LONGEST_PACKET - 5
  const pieces = Array.from({ length: Math.max(1, Math.ceil(bytes.length / room)) }, (_, at) =>
    bytes.subarray(at * room, (at + 1) * room),
  )
  return Buffer.concat(pieces.map((piece) => packet(Buffer.concat([Buffer.of(BANDS[band]), piece]))))
}

/** Reads packets by their lengths, and then hands on the bytes that follow them. */
export class PacketReader {
  readonly #next: () => Promise<Buffer | undefined>
  readonly #mostBytes: number
  #pending: Buffer = Buffer.alloc(0)
  #taken = 0

  /** `mostBytes` bounds the packets, not what follows them. */
  constructor(next: () => Promise<Buffer | undefined>, mostBytes: number) {
    this.#next = next
    this.#mostBytes = mostBytes
  }

  /** Fewer bytes only at the end. */
  async peek(length: number): Promise<Buffer> {
    const chunks = [this.#pending]
    for (let held = this.#pending.length; held < length; ) {
      const chunk = await this.#next()
      if (!chunk) break
      held += chunk.length
      chunks.push(chunk)
    }
    if (chunks.length > 1) this.#pending = Buffer.concat(chunks)
    return this.#pending.subarray(0, length)
  }

  /** Undefined at the end. */
  async packet(): Promise<Packet | undefined> {
    const head = (await this.peek(4)).toString('latin1')
    if (head === '') return undefined
    const length = /^[0-9a-f]{4}$/i.test(head) ? Number.parseInt(head, 16) : -1
    if (length < 0 || length === 2 || length === 3 || length > LONGEST_PACKET)
      throw malformed('a packet has no valid length')
    const bytes = await this.peek(Math.max(4, length))
    if (bytes.length < length) throw malformed('it ends inside a packet')
    this.#pending = this.#pending.subarray(bytes.length)
    this.#taken += bytes.length
    if (this.#taken > this.#mostBytes)
      throw new GatewayError(
        'too_large',
        `The request's commands are longer than ${this.#mostBytes} bytes. Name fewer refs.`,
      )
    return length < 4 ? (length as 0 | 1) : bytes.toString('latin1', 4)
  }

  /** Stopping early leaves the source open. */
  async *rest(): AsyncGenerator<Buffer> {
    const first = this.#pending
    this.#pending = Buffer.alloc(0)
    if (first.length > 0) yield first
    for (let chunk = await this.#next(); chunk; chunk = await this.#next()) yield chunk
  }
}
