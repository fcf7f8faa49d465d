import { randomBytes } from 'node:crypto'
import type { FastifyRequest } from 'fastify'
import type { Limits } from '../http/rate-limit.js'
import type { Store } from '../store/store.js'
import { fieldOf, reasonOf } from './forms.js'
import { ownPage, withQuery } from './links.js'

const KEPT_SECONDS = 3600
const LONGEST_REASON = 2000

declare module 'fastify' {
  interface FastifyRequest {
    /** Set on the page to which a form has led back, with the reason that was typed into it. */
    interrupted?: { reason: string | undefined }
  }
}

/** The way back to the page of a form that was sent after its sign-in had ended. Nothing of the form is carried out. */
export async function wayBack(request: FastifyRequest, store: Store, limits: Limits): Promise<string> {
  const [id, reason] = [randomBytes(16).toString('hex'), reasonOf(request)]
  if (reason) {
    // Anyone can get this far, and must not be able to fill the store.
    await limits.countFailedLogin(request)
    await store.set(`reason:${id}`, reason.slice(0, LONGEST_REASON), KEPT_SECONDS)
  }
  return withQuery(ownPage(fieldOf(request, 'here')), { resume: id })
}

export async function noteInterruption(request: FastifyRequest, store: Store): Promise<void> {
  const id = fieldOf(request, 'resume')
  if (id) request.interrupted = { reason: await store.get(`reason:${id}`) }
}
