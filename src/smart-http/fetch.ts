import { join } from 'node:path'
import { GatewayError } from '../errors.js'
import { historyCache } from '../files/cache-size.js'
import { uploadPack } from '../git/serve.js'
import { SERVER_INFO } from '../version.js'
import { FetchRequest } from './fetch-request.js'
import { digestOf } from './jobs/view.js'
import { BANDS, encodePackets, FLUSH, onBand, PacketReader, packet } from './pkt-line.js'
import type { Look } from './views.js'
import type { Visit } from './visit.js'

const MOST_REQUEST_BYTES = 16 * 1024 ** 2
const RESULT = 'application/x-git-upload-pack-result'
const STALE = 'The host cannot be reached, so this is the last state that the gateway knows.'

export const AGENT = `agent=${SERVER_INFO.name}/${SERVER_INFO.version}`

/** Protocol v2 lists only what the server can do. Protocol v0 lists the refs. */
export async function advertiseFetch(visit: Visit, version: 0 | 2): Promise<void> {
  const { exchange, door, name } = visit
  const look = await (version === 2 ? door.views.recent(name, Infinity) : door.views.now(name))
  exchange.begin(200, 'application/x-git-upload-pack-advertisement')
  if (version === 2) {
    const abilities = [
      'version 2',
      AGENT,
      'ls-refs=unborn',
      'fetch=shallow wait-for-done filter',
      `object-format=${look.objectFormat}`,
    ]
    return exchange.send(encodePackets([...abilities.map((line) => `${line}\n`), 0]))
  }
  exchange.send(Buffer.concat([packet('# service=git-upload-pack\n'), FLUSH]))
  await listRefs(visit, look, 0, undefined)
}

/** A listing is kept beside its view, and goes with it. */
function listRefs(visit: Visit, look: Look, version: 0 | 2, request: Buffer | undefined): Promise<void> {
  const { exchange, door, settings } = visit
  if (look.failure) door.onStale()
  return door.cache.serve({
    path: join(look.gitDir, `listing-${digestOf(request?.toString('latin1') ?? '')}`),
    produce: (signal) => visit.git(uploadPack(settings.host, look, version, request), signal),
    consume: (bytes) => exchange.write(bytes),
    signal: exchange.signal,
    onResult() {},
  })
}

export async function answerFetch(visit: Visit, version: 0 | 2): Promise<void> {
  const { exchange, door, name, settings, record } = visit
  const request = await FetchRequest.read(new PacketReader(exchange.read, MOST_REQUEST_BYTES), version)
  if (request.command === 'ls-refs') {
    record.tool = 'git:refs'
    const look = await door.views.now(name)
    exchange.begin(200, RESULT)
    return listRefs(visit, look, version, request.encode(new Set()))
  }
  const wants = request.ids('want')
  record.args = { repo_path: name, wants }
  const { look, hidden } = await vet(visit, request)
  const input = request.encode(hidden)
  // A pack can include the tags of its commits. Otherwise it stays the same while branches move.
  const refs = request.dependsOnBranches ? look.refs : look.refs.filter(([ref]) => ref.startsWith('refs/tags/'))
  const write = (bytes: Buffer): Promise<void> => {
    exchange.begin(200, RESULT)
    return exchange.write(bytes)
  }
  const warned = look.failure ? new Warning(STALE, write) : undefined
  await door.cache.serve({
    path: join(
      historyCache(settings.cacheDir),
      `pack-${digestOf([look.commonDir, version, input.toString('latin1'), refs])}`,
      'answer',
    ),
    produce: (signal) => visit.git(uploadPack(settings.host, look, version, input), signal),
    consume: warned ? (bytes) => warned.write(bytes) : write,
    signal: exchange.signal,
    onResult: door.onCache,
  })
  await warned?.end()
  exchange.begin(200, RESULT)
}

/** Git would serve any object of the clone by its id, so each must be one that the host's refs reach. */
async function vet(visit: Visit, request: FetchRequest): Promise<{ look: Look; hidden: Set<string> }> {
  const { door, name } = visit
  let unknown: string | undefined
  // Another replica may have listed newer refs than this one has seen.
  for (const lookFor of [() => door.views.recent(name), () => door.views.now(name)]) {
    const look = await lookFor()
    const ids = request.ids('want', 'have', 'shallow').filter((id) => !look.tips.has(id))
    const hidden = new Set(ids.length > 0 ? (await visit.inWorker('hidden', { ids, tips: [...look.tips] })).ids : [])
    unknown = request.ids('want').find((id) => hidden.has(id))
    if (!unknown) return { look, hidden }
  }
  throw new GatewayError('not_found', `No branch or tag of the host has the object ${unknown}.`)
}

/** Puts a message ahead of the pack, which is the only place where git's protocol has room for one. */
class Warning {
  readonly #message: Buffer
  readonly #write: (bytes: Buffer) => Promise<void>
  #head: Buffer | undefined = Buffer.alloc(0)

  constructor(text: string, write: (bytes: Buffer) => Promise<void>) {
    this.#message = onBand('message', `warning: ${text}\n`)
    this.#write = write
  }

  async write(bytes: Buffer): Promise<void> {
    if (!this.#head) return this.#write(bytes)
    const head = Buffer.concat([this.#head, bytes])
    let at = 0
    while (at + 5 <= head.length) {
      const length = Number(`0x${head.toString('latin1', at, at + 4)}`)
      const isOnBand = length > 4 && (head[at + 4] === BANDS.data || head[at + 4] === BANDS.message)
      // A client that chose no bands gets the bare pack.
      if (isOnBand || Number.isNaN(length)) {
        this.#head = undefined
        return this.#write(
          Buffer.concat([head.subarray(0, at), ...(isOnBand ? [this.#message] : []), head.subarray(at)]),
        )
      }
      at += Math.max(4, length)
    }
    this.#head = head
  }

  async end(): Promise<void> {
    if (this.#head) await this.#write(this.#head)
  }
}
