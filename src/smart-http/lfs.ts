import { createHash } from 'node:crypto'
import { createWriteStream, renameSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { Type } from 'typebox'
import { Compile } from 'typebox/compile'
import { GatewayError } from '../errors.js'
import { historyCache } from '../files/cache-size.js'
import { makeFolder } from '../files/folders.js'
import { lfsObjectPath, lfsUploads } from '../git/lfs.js'
import { withoutCredentials } from '../git/remote.js'
import { openQuarantine } from '../journal/quarantine.js'
import type { Exchange } from './exchange.js'
import { digestOf } from './jobs/view.js'
import { PacketReader } from './pkt-line.js'
import { boundedUpload } from './upload.js'
import type { Visit } from './visit.js'

export const LFS_JSON = 'application/vnd.git-lfs+json'
const MOST_BATCH_BYTES = 1024 ** 2
/** A failed download prints the pointer, which is shorter than this. */
const POINTER_BYTES = 1024

const Batch = Compile(
  Type.Object({
    operation: Type.Enum(['download', 'upload']),
    objects: Type.Array(
      Type.Object({ oid: Type.String({ pattern: '^[0-9a-f]{64}$' }), size: Type.Integer({ minimum: 0 }) }),
    ),
  }),
)

export type Batch = { operation: 'download' | 'upload'; objects: { oid: string; size: number }[] }

export async function readBatch(exchange: Exchange): Promise<Batch> {
  const body = await new PacketReader(exchange.read, 0).peek(MOST_BATCH_BYTES + 1)
  if (body.length > MOST_BATCH_BYTES)
    throw new GatewayError('too_large', 'The batch is larger than 1 MB. Lower lfs.transfer.batchSize.')
  try {
    const batch = JSON.parse(body.toString())
    if (Batch.Check(batch)) return batch
  } catch {
    // Reported below.
  }
  throw new GatewayError('malformed_request', 'This is not a batch of the LFS API with SHA-256 ids.')
}

function requireLfs({ root, name }: Visit): void {
  if (!root.settings?.lfs)
    throw new GatewayError(
      'not_found',
      `LFS is off for '${name}'. Have the operator set lfs on it, or clone with GIT_LFS_SKIP_SMUDGE=1.`,
    )
}

/** Every transfer leads back to the gateway, under the credential that the batch came with. */
export function answerBatch(
  visit: Visit,
  { operation, objects }: Batch,
  base: string,
  authorization: string | undefined,
): void {
  const { exchange, settings, door, name } = visit
  requireLfs(visit)
  const answers = objects.map(({ oid, size }) => {
    // Git-lfs retries a failed download for over half a minute, unless its next batch says that there is nothing.
    const message = operation === 'download' && door.absentContent.get(`${name} ${oid}`)
    door.absentContent.delete(`${name} ${oid}`)
    if (message) return { oid, size, error: { code: 404, message } }
    if (operation === 'upload' && size > settings.maxPushBytes)
      return {
        oid,
        size,
        error: { code: 422, message: `It is larger than ${settings.maxPushBytes} bytes (max_push_bytes).` },
      }
    const action = { href: `${base}/info/lfs/objects/${oid}/${size}`, header: { Authorization: authorization } }
    return { oid, size, authenticated: true, actions: { [operation]: action } }
  })
  exchange.begin(200, LFS_JSON)
  exchange.send(JSON.stringify({ transfer: 'basic', objects: answers }))
}

/** From the host and never from the clone's own store, which also holds unpushed work. */
export async function download(visit: Visit, oid: string, size: number): Promise<void> {
  const { exchange, door, settings, root } = visit
  requireLfs(visit)
  const begin = (): void => exchange.begin(200, 'application/octet-stream', { 'content-length': size })
  async function* produce(signal: AbortSignal): AsyncGenerator<Buffer> {
    const storage = openQuarantine(join(root.path, '.git'))
    let held = Buffer.alloc(0)
    let hasPassed = false
    try {
      const { launch } = await visit.inWorker('lfs', { oid, size, storage: storage.path })
      for await (const bytes of visit.git(launch, signal, storage.fd)) {
        held = held.length > 0 ? Buffer.concat([held, bytes]) : (bytes as Buffer<ArrayBuffer>)
        hasPassed ||= held.length > POINTER_BYTES
        if (!hasPassed) continue
        yield held
        held = Buffer.alloc(0)
      }
      yield held
    } catch (error) {
      if (!(error instanceof GatewayError) || error.code !== 'git_failed') throw error
      const reason = /Smudge error: (.*)/.exec(error.message)?.[1] ?? error.message
      const message = `The host did not give the LFS object ${oid}: ${withoutCredentials(reason)}`
      if (reason.includes('[404]')) door.absentContent.set(`${visit.name} ${oid}`, message)
      throw new GatewayError('not_found', message)
    } finally {
      storage.remove()
    }
  }
  await door.cache.serve({
    path: join(historyCache(settings.cacheDir), `lfs-${digestOf([root.path, oid, size])}`, 'answer'),
    produce,
    consume(bytes) {
      begin()
      return exchange.write(bytes)
    },
    signal: exchange.signal,
    onResult: door.onCache,
  })
  begin()
}

/** The content stays here until a push that points to it has passed the gate. */
export async function upload(visit: Visit, oid: string): Promise<void> {
  const { exchange, root } = visit
  requireLfs(visit)
  const commonDir = join(root.path, '.git')
  const quarantine = openQuarantine(commonDir)
  try {
    const hash = createHash('sha256')
    const draft = join(quarantine.path, oid)
    async function* hashed(): AsyncGenerator<Buffer> {
      for await (const bytes of boundedUpload(visit, new PacketReader(exchange.read, 0).rest())) {
        hash.update(bytes)
        yield bytes
      }
    }
    await pipeline(hashed(), createWriteStream(draft, { flush: true }))
    if (hash.digest('hex') !== oid)
      throw new GatewayError('invalid_value', 'The content does not have the id that it was sent under.')
    const path = lfsObjectPath(lfsUploads(commonDir), oid)
    makeFolder(commonDir, dirname(path))
    renameSync(draft, path)
    exchange.begin(200, LFS_JSON)
  } finally {
    quarantine.remove()
  }
}
