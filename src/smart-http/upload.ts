import { GatewayError } from '../errors.js'
import { requireRoom } from '../files/disk.js'
import { indexPack } from '../git/serve.js'
import type { QuarantineFolder } from '../journal/quarantine.js'
import { malformed, type PacketReader } from './pkt-line.js'
import type { Look } from './views.js'
import type { Visit } from './visit.js'

const MOST_OBJECTS = 1_000_000
const PACK_HEADER_BYTES = 12

/** Git parses the pack. Only its header is read here, for the number of objects. */
export async function takePack(
  visit: Visit,
  look: Look,
  reader: PacketReader,
  quarantine: QuarantineFolder,
): Promise<void> {
  const { exchange, settings } = visit
  const header = await reader.peek(PACK_HEADER_BYTES)
  if (header.length === 0) return
  if (header.length < PACK_HEADER_BYTES || header.toString('latin1', 0, 4) !== 'PACK')
    throw malformed('no pack follows the commands')
  const objects = header.readUInt32BE(8)
  if (objects > MOST_OBJECTS)
    throw new GatewayError(
      'too_large',
      `The push has ${objects} objects, more than the limit of ${MOST_OBJECTS}. Push fewer commits at a time.`,
    )
  if (objects === 0) return
  let cause: unknown
  async function* pack(): AsyncGenerator<Buffer> {
    try {
      yield* boundedUpload(visit, reader.rest())
    } catch (error) {
      cause = error
    }
  }
  try {
    for await (const _ of visit.git(
      indexPack(settings.host, look, quarantine.path, pack()),
      exchange.signal,
      quarantine.fd,
    )) {
    }
  } catch (error) {
    if (cause || !(error instanceof GatewayError) || error.code !== 'git_failed') throw cause ?? error
    const reason = error.message
      .replaceAll(quarantine.path, 'the quarantine')
      .replace(/^git index-pack: /, '')
      .replaceAll('\n', ' ')
    throw new GatewayError(
      'invalid_value',
      `Git does not accept the pack: ${reason}. A shallow clone may need git fetch --unshallow first.`,
    )
  }
}

/** Holds what a client sends to the limit on a push, and to the disk's reserve. */
export async function* boundedUpload({ settings, root }: Visit, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const lookEvery = 16 * 1024 ** 2
  let [bytes, nextLook] = [0, 0]
  for await (const chunk of chunks) {
    if (bytes >= nextLook) {
      requireRoom(root.path, settings.minFreeBytes)
      nextLook += lookEvery
    }
    bytes += chunk.length
    if (bytes > settings.maxPushBytes)
      throw new GatewayError(
        'too_large',
        `The push is larger than ${settings.maxPushBytes} bytes (max_push_bytes). Push less at a time.`,
      )
    yield chunk
  }
}
