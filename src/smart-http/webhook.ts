import { createHash, createHmac, timingSafeEqual } from 'node:crypto'
import { readFileSync } from 'node:fs'
import type { FastifyInstance, FastifyRequest } from 'fastify'
import { headerValue } from '../http/client.js'
import type { Limits } from '../http/rate-limit.js'
import { Refusal } from '../http/refusal.js'
import type { Services } from '../http/services.js'
import { eventRecord } from '../observability/record.js'
import type { Views } from './views.js'

/** GitHub's own limit. */
const MOST_PAYLOAD_BYTES = 25 * 1024 ** 2

const digest = (text: string): Buffer => createHash('sha256').update(text).digest()

/** GitHub and Gitea sign the body. GitLab sends the secret itself. */
function isAuthentic(request: FastifyRequest, body: Buffer, secret: string): boolean {
  const signature = createHmac('sha256', secret).update(body).digest('hex')
  const expected = {
    'x-hub-signature-256': `sha256=${signature}`,
    'x-gitea-signature': signature,
    'x-gitlab-token': secret,
  }
  return (
    secret !== '' &&
    Object.entries(expected).some(([name, value]) =>
      timingSafeEqual(digest(headerValue(request, name) ?? ''), digest(value)),
    )
  )
}

/** `owner/name`. GitHub sends a form unless it is told otherwise. */
function projectIn(request: FastifyRequest, body: Buffer): string | undefined {
  const isForm = request.headers['content-type']?.startsWith('application/x-www-form-urlencoded')
  try {
    const payload = JSON.parse((isForm && new URLSearchParams(body.toString()).get('payload')) || body.toString())
    const project = payload?.project?.path_with_namespace ?? payload?.repository?.full_name
    return typeof project === 'string' ? project.toLowerCase() : undefined
  } catch {
    throw new Refusal(400, 'malformed_request', 'The payload is not JSON.')
  }
}

/** `POST /webhook`. The payload only says where to look: what is fetched comes from the host. */
export async function serveWebhook(
  app: FastifyInstance,
  services: Services,
  limits: Limits,
  views: Views,
  secretFile: string,
): Promise<void> {
  await app.register(async (hooks) => {
    hooks.removeAllContentTypeParsers()
    hooks.addContentTypeParser(
      '*',
      { parseAs: 'buffer', bodyLimit: MOST_PAYLOAD_BYTES },
      async (_: unknown, body: Buffer) => body,
    )
    hooks.post('/webhook', { config: { public: true }, bodyLimit: MOST_PAYLOAD_BYTES }, async (request, reply) => {
      const body = (request.body as Buffer | undefined) ?? Buffer.alloc(0)
      request.body = undefined
      // Read each time, so that the secret can be replaced while the gateway runs.
      if (!isAuthentic(request, body, readFileSync(secretFile, 'utf8').trim())) {
        await limits.countFailedLogin(request)
        throw new Refusal(401, 'unauthenticated', 'The signature does not match webhook_secret_file.')
      }
      const project = projectIn(request, body)
      // By the path alone, since the gateway may know the host under another name.
      const isProject = (url = ''): boolean =>
        `/${url
          .toLowerCase()
          .replace(/(\.git)?\/*$/, '')
          .replace(':', '/')}`.endsWith(`/${project}`)
      const names = services.gateway.policy.config.roots.flatMap(({ name, settings }) =>
        project && name && isProject(settings?.url) ? name : [],
      )
      for (const name of names) views.now(name).catch(() => {})
      services.observer(eventRecord('webhook', { address: request.ip, args: { project, repositories: names } }))
      return reply.code(202).send({ fetching: names })
    })
  })
}
