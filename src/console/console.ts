import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import cookie from '@fastify/cookie'
import type { FastifyError, FastifyInstance } from 'fastify'
import { type ErrorCode, GatewayError } from '../errors.js'
import type { Limits } from '../http/rate-limit.js'
import { Refusal, recordRefusal } from '../http/refusal.js'
import type { Services } from '../http/services.js'
import type { Desk } from '../oversight/desk.js'
import { fieldOf, isCurrentForm } from './forms.js'
import { noteInterruption, wayBack } from './interrupted.js'
import { ROOT, to } from './links.js'
import { Outcomes } from './outcomes.js'
import { serveActivity } from './pages/activity.js'
import { serveApprovals } from './pages/approvals.js'
import { serveRepositories } from './pages/repositories.js'
import { serveSignIn } from './pages/sign-in.js'
import { serveTasks } from './pages/tasks.js'
import { FILES, render } from './render.js'
import { SignIns } from './sign-ins.js'

const MAX_FORM_BYTES = 64 * 1024
const ASSETS = { 'console.css': 'text/css; charset=utf-8', 'icon.svg': 'image/svg+xml' }

/** No page has a script, so none may run. */
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
}

const STATUSES: Partial<Record<ErrorCode, number>> = {
  ...{ invalid_arguments: 400, invalid_value: 400, not_granted: 403, not_owner: 403 },
  ...{ not_found: 404, not_a_repository: 404, path_not_allowed: 404 },
  ...{ busy: 503, unavailable: 503, timeout: 503, internal: 500, worker_died: 500 },
}
const TITLES: Record<number, string> = {
  403: 'That is not allowed',
  404: 'There is nothing here',
  429: 'Too many requests',
  500: 'Something went wrong',
  503: 'Try again in a moment',
}

/** The pages under /console. */
export async function serveConsole(
  app: FastifyInstance,
  services: Services,
  limits: Limits,
  desk: Desk,
): Promise<void> {
  const signIns = new SignIns(services)
  const outcomes = new Outcomes(services.store)

  async function signedInPages(pages: FastifyInstance): Promise<void> {
    // After the body has arrived, so that the rights are those of the moment at which the page acts.
    pages.addHook('preHandler', async (request, reply) => {
      const principal = await signIns.principalOf(request)
      if (request.method === 'POST' && !(isCurrentForm(request) && principal)) {
        const next = await wayBack(request, services.store, limits)
        return reply.redirect(principal ? next : to('/sign-in', { next }), 303)
      }
      if (!principal) return reply.redirect(to('/sign-in', { next: request.url }), 303)
      request.principal = principal
      await noteInterruption(request, services.store)
      return limits.countCalls(request, 1)
    })
    pages.get('/', (_, reply) => reply.redirect(to('/approvals'), 303))
    outcomes.serve(pages)
    serveApprovals(pages, desk, outcomes)
    serveTasks(pages, desk)
    serveActivity(pages, desk, outcomes)
    serveRepositories(pages, desk, outcomes)
    pages.get('/*', () => {
      throw new GatewayError('not_found', 'The console has no page at this address. Check the link.')
    })
  }

  async function allPages(pages: FastifyInstance): Promise<void> {
    await pages.register(cookie)
    pages.decorate('publicUrl', services.config.publicUrl)
    pages.removeAllContentTypeParsers()
    pages.addContentTypeParser(
      'application/x-www-form-urlencoded',
      { parseAs: 'string', bodyLimit: MAX_FORM_BYTES },
      async (_: unknown, body: string) => new URLSearchParams(body),
    )
    pages.addHook('onRoute', (route) => {
      route.config = { ...route.config, isPage: true }
    })
    pages.addHook('onRequest', async (_, reply) => void reply.headers(HEADERS))
    pages.setErrorHandler((error: FastifyError, request, reply) => {
      const { status, code, message, headers } = refusalOf(error)
      // The pipeline has left a record of its own failures.
      if (!(error instanceof GatewayError)) recordRefusal(services, request, code, error)
      const back = fieldOf(request, 'back')
      reply.code(status).headers(headers)
      return render(reply, 'problem', { title: TITLES[status] ?? 'That did not work', message, back })
    })
    for (const [name, type] of Object.entries(ASSETS)) {
      const content = readFileSync(join(FILES, 'assets', name))
      pages.get(`/${name}`, (_, reply) => reply.type(type).header('cache-control', 'max-age=300').send(content))
    }
    serveSignIn(pages, services, limits, signIns)
    await pages.register(signedInPages)
  }

  await app.register(allPages, { prefix: ROOT })
}

function refusalOf(error: FastifyError): Refusal {
  if (error instanceof Refusal) return error
  if (error instanceof GatewayError) return new Refusal(STATUSES[error.code] ?? 409, error.code, error.message)
  const { statusCode = 500 } = error
  return statusCode < 500
    ? new Refusal(statusCode, 'malformed_request', `The form cannot be read: ${error.message}.`)
    : new Refusal(500, 'internal', "The gateway's log has the cause. Tell the operator.")
}
