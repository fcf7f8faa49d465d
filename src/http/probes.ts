import type { FastifyInstance } from 'fastify'
import { SERVER_INFO } from '../version.js'
import { Refusal } from './refusal.js'
import type { Services } from './services.js'

/** `/health`, `/ready` and `/metrics`. */
export function serveProbes(app: FastifyInstance, { gateway, metrics }: Services, isStopping: () => boolean): void {
  app.get('/health', { config: { public: true } }, () => ({ status: 'ok', server: SERVER_INFO }))
  app.get('/ready', { config: { public: true } }, (_, reply) => {
    const status = isStopping() ? 'stopping' : gateway.executor.pool.threads.length === 0 ? 'no workers' : 'ready'
    return reply.code(status === 'ready' ? 200 : 503).send({ status })
  })
  app.get('/metrics', async (request, reply) => {
    if (!request.principal.metrics) throw new Refusal(403, 'not_granted', 'This token needs `metrics: true`.')
    return reply.type(metrics.registry.contentType).send(await metrics.registry.metrics())
  })
}
