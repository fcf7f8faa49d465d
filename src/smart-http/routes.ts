import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify'
import { LRUCache } from 'lru-cache'
import { type ErrorCode, GatewayError } from '../errors.js'
import { historyCache } from '../files/cache-size.js'
import { Admission } from '../gateway/admission.js'
import { clientOf, headerValue, queryValue } from '../http/client.js'
import type { Limits } from '../http/rate-limit.js'
import { Refusal, recordRefusal } from '../http/refusal.js'
import type { Services } from '../http/services.js'
import { visible } from '../output/human.js'
import { AnswerCache } from './answer-cache.js'
import { Exchange } from './exchange.js'
import { advertiseFetch, answerFetch } from './fetch.js'
import { answerBatch, download, LFS_JSON, readBatch, upload } from './lfs.js'
import { FLUSH, onBand, packet } from './pkt-line.js'
import { advertisePush, answerPush } from './push.js'
import type { Views } from './views.js'
import { type Door, Visit } from './visit.js'

const ADDRESS = /^(.+?)(?:\.git)?\/(info\/refs|git-upload-pack|git-receive-pack|info\/lfs\/.*)$/s
const LFS_OBJECT = /^info\/lfs\/objects\/([0-9a-f]{64})\/(\d{1,15})$/
const GITS_PER_WORKER = 4
/** A request that has passed its deadline gets this long to say so. */
const LAST_WORDS_SECONDS = 5

const STATUSES: Partial<Record<ErrorCode, number>> = {
  not_granted: 403,
  path_not_allowed: 403,
  not_found: 404,
  malformed_request: 400,
  invalid_value: 422,
  too_large: 413,
  busy: 503,
  unavailable: 503,
  timeout: 503,
}

/** What a request asks for. */
interface Service {
  /** Its name in logs and records. */
  name: string
  act(visit: (mode: 'read' | 'remote-write') => Visit, exchange: Exchange): Promise<void>
}

function serviceOf(request: FastifyRequest, path: string, base: string): Service {
  const version = /(^|:)version=2(:|$)/.test(headerValue(request, 'git-protocol') ?? '') ? 2 : 0
  const [, oid, size] = LFS_OBJECT.exec(path) ?? []
  const asked = `${request.method} ${oid ? 'object' : path === 'info/refs' ? queryValue(request, 'service') : path}`
  switch (asked) {
    case 'GET git-upload-pack':
      return { name: 'git:refs', act: (visit) => advertiseFetch(visit('read'), version) }
    case 'POST git-upload-pack':
      return { name: 'git:fetch', act: (visit) => answerFetch(visit('read'), version) }
    case 'GET git-receive-pack':
      return { name: 'git:refs', act: (visit) => advertisePush(visit('remote-write')) }
    case 'POST git-receive-pack':
      return { name: 'git:push', act: (visit) => answerPush(visit('remote-write')) }
    case 'GET object':
      return { name: 'git:lfs_download', act: (visit) => download(visit('read'), oid as string, Number(size)) }
    case 'PUT object':
      return { name: 'git:lfs_upload', act: (visit) => upload(visit('remote-write'), oid as string) }
    case 'POST info/lfs/objects/batch':
      return {
        name: 'git:lfs_batch',
        async act(visit, exchange) {
          const reading = visit('read')
          const batch = await readBatch(exchange)
          answerBatch(
            batch.operation === 'upload' ? visit('remote-write') : reading,
            batch,
            base,
            request.headers.authorization,
          )
        },
      }
  }
  const isLocking = path.startsWith('info/lfs/locks')
  throw new Refusal(
    404,
    'not_found',
    isLocking ? 'The gateway has no LFS locks.' : "Only git's smart protocol is served, at /git/<name>.git.",
  )
}

/** A refusal in the form that this request's client prints. Git hides the body of a failed POST. */
function refusalFor(
  request: FastifyRequest,
  status: number,
  code: ErrorCode,
  message: string,
): { status: number; type: string; body: Buffer } {
  const text = visible(`${code}: ${message}`).slice(0, 4000)
  if (request.url.includes('/info/lfs/'))
    return { status, type: LFS_JSON, body: Buffer.from(JSON.stringify({ message: text })) }
  const service = request.method === 'POST' && status !== 401 && /git-(upload|receive)-pack$/.exec(request.url)?.[0]
  if (!service) return { status, type: 'text/plain; charset=utf-8', body: Buffer.from(`${text}\n`) }
  const body =
    service === 'git-upload-pack' ? packet(`ERR ${text}`) : Buffer.concat([onBand('error', `${text}\n`), FLUSH])
  return { status: 200, type: `application/x-${service}-result`, body }
}

/** `/git/<name>.git`: clone, fetch, push and LFS for the managed repositories. */
export async function serveGit(
  app: FastifyInstance,
  services: Services,
  limits: Limits,
  views: Views,
  stopping: AbortSignal,
): Promise<void> {
  const { gateway, metrics, config } = services
  const { workers, queuePerCaller, seconds, tools } = gateway.config
  const packs = metrics.counter('pack_cache_total', 'Packs and LFS files by where they came from', ['result'])
  const traffic = metrics.counter('plain_git_bytes_total', 'Bytes of plain git', ['direction'])
  const stale = metrics.counter(
    'plain_git_stale_total',
    'Listings of refs that were served while the host was out of reach',
  )
  for (const result of ['hit', 'shared', 'miss']) packs.inc({ result }, 0)
  for (const direction of ['received', 'sent']) traffic.inc({ direction }, 0)
  const running = workers * GITS_PER_WORKER
  const places = new Admission({
    running,
    runningPerCaller: Math.ceil(running * 0.75),
    runningWhileYielding: running / 2,
    open: queuePerCaller * 4,
    openPerCaller: queuePerCaller,
  })
  metrics.gauge(
    'plain_git_waiting',
    'Requests of plain git that wait for a place',
    [],
    () => places.open - places.running,
  )
  const door: Door = {
    gateway,
    views,
    places,
    stopping,
    cache: new AnswerCache(historyCache(tools.cacheDir), tools.maxCacheBytes),
    absentContent: new LRUCache({ max: 1000, ttl: 30_000 }),
    onCache: (result) => packs.inc({ result }),
    awaiting: metrics.gauge('plain_git_awaiting_approval', 'Pushes that are held open until a person decides'),
    onStale: () => stale.inc(),
  }

  async function handle(request: FastifyRequest<{ Params: { '*': string } }>, reply: FastifyReply): Promise<void> {
    const [, name = '', path = ''] = ADDRESS.exec(request.params['*']) ?? []
    const client = clientOf(request)
    const service = serviceOf(request, path, `${config.publicUrl ?? client.origin}/git/${name}.git`)
    // A checkout can need thousands of LFS files, and their batch has been counted.
    if (!LFS_OBJECT.test(path)) await limits.countCalls(request, 1)
    reply.hijack()
    const exchange = new Exchange(request.raw, reply.raw, tools.stallSeconds, seconds.transfer + LAST_WORDS_SECONDS)
    const call = { client, name: service.name, args: { repo_path: name }, isRead: service.name !== 'git:push' }
    const result = await gateway.record(call, async (record) => {
      await service
        .act((mode) => new Visit(door, exchange, record, client, name, mode), exchange)
        .catch((error) => {
          throw error?.name === 'AbortError' ? new GatewayError('cancelled', 'The client has left.') : error
        })
      return { kind: 'result', text: '' }
    })
    for (const [direction, bytes] of Object.entries(exchange.traffic)) traffic.inc({ direction }, bytes)
    if (result.kind === 'failure' && !reply.raw.writableEnded) {
      if (exchange.hasBegun) return exchange.breakOff()
      const { status, type, body } = refusalFor(request, STATUSES[result.code] ?? 500, result.code, result.text)
      exchange.begin(status, type)
      exchange.send(body)
    }
    exchange.end()
  }

  await app.register(async (git) => {
    git.removeAllContentTypeParsers()
    git.addContentTypeParser('*', (_request, _body, done) => done(null))
    git.setErrorHandler((error: FastifyError, request, reply) => {
      const { status, code, message, headers } =
        error instanceof Refusal
          ? error
          : new Refusal(
              error.statusCode ?? 500,
              error.statusCode ? 'malformed_request' : 'internal',
              'The request cannot be read.',
            )
      // Git sends its token only after it has been asked for one, and git-lfs asks for locks before each push.
      if (request.headers.authorization && !request.url.includes('/info/lfs/locks'))
        recordRefusal(services, request, code, error)
      const answer = refusalFor(request, status, code, message)
      return reply.code(answer.status).headers(headers).type(answer.type).send(answer.body)
    })
    git.route({ method: ['GET', 'POST', 'PUT'], url: '/git/*', config: { isGit: true }, handler: handle })
  })
}
