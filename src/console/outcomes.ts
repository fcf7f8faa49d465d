import { createHash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { FastifyInstance, FastifyReply } from 'fastify'
import { GatewayError } from '../errors.js'
import type { Store } from '../store/store.js'
import { to } from './links.js'
import { type Page, render } from './render.js'

const KEPT_SECONDS = 86_400
const CLAIM_MS = 600_000
const PATIENCE_MS = 50_000
const POLL_MS = 100

/** What a form came to: a page that shows it, or a report. */
export type Outcome =
  { address: string } | (Page & { text: string; repository: string; operation_id?: string | undefined })

/** Carries each form out once. A second click, on any replica, waits for the first and is shown its outcome. */
export class Outcomes {
  readonly #store: Store

  constructor(store: Store) {
    this.#store = store
  }

  /** Answers with a redirect, so that a reload sends nothing again. A failure is not kept, and may be tried again. */
  async once(reply: FastifyReply, act: () => Promise<Outcome>): Promise<FastifyReply> {
    const { url, body, principal } = reply.request
    // Each showing of a form has an id of its own among its fields.
    const id = createHash('sha256').update(`${url}\n${body}`).digest('hex').slice(0, 32)
    const key = `${id}:${principal.name}`
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const outcome = (await this.#read(key)) ?? (await this.#attempt(key, act))
      if (outcome) return reply.redirect('address' in outcome ? outcome.address : to(`/done/${id}`), 303)
    }
    throw new GatewayError('busy', 'Your first click is still being carried out. Activity will show its outcome.')
  }

  serve(pages: FastifyInstance): void {
    pages.get<{ Params: { id: string } }>('/done/:id', async (request, reply) => {
      const outcome = await this.#read(`${request.params.id}:${request.principal.name}`)
      if (outcome && 'title' in outcome) return render(reply, 'done', outcome)
      throw new GatewayError('not_found', 'This report is no longer kept. Activity shows what was done.')
    })
  }

  async #read(key: string): Promise<Outcome | undefined> {
    const stored = await this.#store.get(`outcome:${key}`)
    return stored && JSON.parse(stored)
  }

  /** Undefined while another click has the claim. */
  async #attempt(key: string, act: () => Promise<Outcome>): Promise<Outcome | undefined> {
    if ((await this.#store.count(`claim:${key}`, CLAIM_MS)).current > 1) return undefined
    const outcome = await act().catch(async (error) => {
      await this.#store.take(`claim:${key}`)
      throw error
    })
    await this.#store.set(`outcome:${key}`, JSON.stringify(outcome), KEPT_SECONDS).catch(() => {
      // It has been done, and the store's error would say that nothing was changed.
    })
    return outcome
  }
}
