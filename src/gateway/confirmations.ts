import { randomBytes } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { GatewayError } from '../errors.js'
import type { Store } from '../store/store.js'

const MOST_PENDING_PER_CALLER = 128
const BINDING_NAMES: Record<string, string> = { repo_path: 'repository' }

export interface Pending {
  principal: string
  session: string | undefined
  tool: string
  /** With every default filled in. */
  args: Record<string, unknown>
  /** Of the repository's state at the preview. */
  digest: string
}

/** Previews that wait for the caller's yes. Each works once. */
export class Confirmations {
  readonly #store: Store
  readonly #seconds: number
  readonly #issued = new LRUCache<string, string[]>({ max: 1000 })

  constructor(store: Store, seconds: number) {
    this.#store = store
    this.#seconds = seconds
  }

  async issue(pending: Pending): Promise<string> {
    const id = randomBytes(32).toString('base64url')
    await this.#store.set(`confirmation:${id}`, JSON.stringify(pending), this.#seconds)
    const ids = [...(this.#issued.get(pending.principal) ?? []), id]
    this.#issued.set(pending.principal, ids)
    if (ids.length > MOST_PENDING_PER_CALLER) await this.#store.take(`confirmation:${ids.shift()}`)
    return id
  }

  /** Looks a confirmation up without using it. Another caller's counts as unknown. */
  async find(id: string, principal: string, tool: string): Promise<Pending> {
    const stored = await this.#store.get(`confirmation:${id}`)
    const pending: Pending | undefined = stored === undefined ? undefined : JSON.parse(stored)
    if (pending?.principal !== principal) throw invalid()
    if (pending.tool !== tool) throw mismatch('operation')
    return pending
  }

  /** Uses a confirmation up, unless the call differs from the one that was previewed. */
  async redeem(
    id: string,
    pending: Pending,
    args: Record<string, unknown>,
    session: string | undefined,
  ): Promise<void> {
    const { confirmation_id: _, confirm, ...bound } = args
    if (confirm === false) throw new GatewayError('not_confirmed', 'Not confirmed: nothing was changed.')
    const differing = Object.keys(bound).find((name) => name !== 'session_id' && bound[name] !== pending.args[name])
    if (differing) throw mismatch(BINDING_NAMES[differing] ?? differing)
    if (pending.session !== undefined && session !== pending.session) throw mismatch('session')
    if ((await this.#store.take(`confirmation:${id}`)) === undefined) throw invalid()
  }
}

function invalid(): GatewayError {
  return new GatewayError('not_confirmed', 'Confirmation expired or invalid')
}

function mismatch(what: string): GatewayError {
  return new GatewayError('not_confirmed', `Confirmation binding mismatch for ${what}`)
}
