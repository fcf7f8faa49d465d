import { setTimeout as sleep } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { type Static, type TSchema, Type } from 'typebox'
import { Check, Errors } from 'typebox/value'
import { GatewayError, messageOf } from '../errors.js'
import { failureOf, undocumented } from './failures.js'
import { type Exchange, exchange, type ForgeCall, OversizedError, type Received } from './transport.js'

export const MOST_ITEMS = 1000
const RETRY_PAUSES_MS = [200, 1000]
const MOST_REDIRECTS = 3
const LOG_TAIL_BYTES = 128 * 1024
const MAY_HAVE_HAPPENED = 'The request was not sent again and may have taken effect, so look before you repeat it.'

/** Replies that have an ETag. The host is asked each time whether one still holds, which GitHub does not count. */
const tagged = new LRUCache<string, Received>({ maxSize: 8_000_000, sizeCalculation: ({ text }) => text.length + 2000 })

export type Query = Record<string, string | number | undefined>

export interface Access {
  url: string
  token(): Promise<string>
  call: ForgeCall
}

export interface Dialect {
  /** Headers that every request carries. */
  headers?: Record<string, string>
  /** The parameter that sets a page's length, and the most that the host allows. */
  page: [parameter: string, size: number]
  /** Within an object, the host writes null for a list with no items. */
  nullIsEmpty?: true
  /** A reply of 304 does not count towards the rate limit. */
  revalidates?: true
}

export interface Request {
  method: Exchange['method']
  /** Below the API's address. */
  path: string
  query?: Query | undefined
  body?: object | undefined
  /** It changes nothing, so it may be sent again. */
  isRead: boolean
  tailBytes?: number
}

export interface Listing {
  /** Its items, for the note that it was cut. */
  of: string
  query?: Query
  /** The member that holds the items, when the reply is an object. */
  under?: string
  /** How many items are read, if fewer than usual. */
  most?: number
}

/** A host's JSON API. The token goes to its origin and nowhere else, and is taken out of all that comes back. */
export class Api {
  readonly origin: string
  readonly url: string
  readonly #token: () => Promise<string>
  readonly #dialect: Dialect
  readonly #call: ForgeCall
  /** The path of the project that the call is about. */
  readonly #project: string | undefined
  /** What the host has redirected that path to, after a rename. */
  #movedTo: string | undefined

  constructor({ url, token, call }: Access, dialect: Dialect, project?: string) {
    this.#project = project
    this.origin = new URL(url).origin
    this.url = url
    this.#token = token
    this.#dialect = dialect
    this.#call = call
  }

  async get<Shape extends TSchema>(path: string, shape: Shape, query?: Query): Promise<Static<Shape>> {
    const request: Request = { method: 'GET', path, query, isRead: true }
    return this.parse(request, await this.send(request), shape)
  }

  async write<Shape extends TSchema>(
    method: Exclude<Request['method'], 'GET'>,
    path: string,
    body: object | undefined,
    shape: Shape,
  ): Promise<Static<Shape>> {
    const request: Request = { method, path, body, isRead: false }
    return this.parse(request, await this.send(request), shape)
  }

  /** Pages are asked for by number, so that no address in a reply is ever followed. */
  async *each<Item extends TSchema>(
    path: string,
    item: Item,
    { of, query, under, most = MOST_ITEMS }: Listing,
  ): AsyncGenerator<Static<Item>> {
    const [parameter, size] = this.#dialect.page
    const list = this.#dialect.nullIsEmpty ? Type.Union([Type.Array(item), Type.Null()]) : Type.Array(item)
    const shape: TSchema = under ? Type.Object({ [under]: list }) : Type.Array(item)
    for (let page = 1, seen = 0; ; page++) {
      const request: Request = { method: 'GET', path, query: { ...query, [parameter]: size, page }, isRead: true }
      const received = await this.send(request)
      const reply = this.parse(request, received, shape) as Record<string, unknown>
      const items = ((under ? reply[under] : reply) ?? []) as Static<Item>[]
      for (const value of items) {
        if (seen++ === most) return this.noteCut(of, most)
        yield value
      }
      // An operator can set a smaller page than was asked for.
      const hasMore =
        /rel="next"/.test(received.header('link') ?? '') || seen < Number(received.header('x-total-count'))
      if (items.length === 0 || !(hasMore || items.length === size)) return
    }
  }

  async all<Item extends TSchema>(path: string, item: Item, listing: Listing): Promise<Static<Item>[]> {
    const items: Static<Item>[] = []
    for await (const value of this.each(path, item, listing)) items.push(value)
    return items
  }

  note(text: string): void {
    this.#call.note(text)
  }

  noteCut(of: string, most = MOST_ITEMS): void {
    this.note(`Only the first ${most} ${of} were read.`)
  }

  /** The end of a log, from the start of a line. */
  async log(path: string): Promise<string> {
    const { text, isTail } = await this.send({ method: 'GET', path, isRead: true, tailBytes: LOG_TAIL_BYTES })
    return isTail ? text.replace(/^[^\n]*\n?/, '') : text
  }

  /** Gives a success, or throws the kind of failure. */
  async send(request: Request): Promise<Received> {
    const token = await this.#token()
    // A write that has left cannot be called back, so its caller should hear how it ended.
    if (!request.isRead) this.#call.control.beginWriting()
    for (const pause of request.isRead ? RETRY_PAUSES_MS : []) {
      try {
        return await this.#attempt(request, token)
      } catch (error) {
        if (!(error instanceof GatewayError) || error.code !== 'forge_unavailable') throw error
        await sleep(pause)
      }
    }
    return this.#attempt(request, token)
  }

  parse<Shape extends TSchema>(request: Request, { text }: Received, shape: Shape): Static<Shape> {
    const fail = (problem: string): GatewayError => unsure(request, undocumented(this.origin, label(request), problem))
    let value: unknown
    try {
      value = text === '' ? undefined : JSON.parse(text)
    } catch {
      throw fail('it is not JSON')
    }
    if (Check(shape, value)) return value as Static<Shape>
    const [first] = Errors(shape, value)
    throw fail(`${first?.instancePath || 'the body'} ${first?.message}`)
  }

  async #attempt(request: Request, token: string): Promise<Received> {
    const { method, path, query = {}, body, tailBytes } = request
    const own = {
      ...this.#dialect.headers,
      authorization: `Bearer ${token}`,
      ...(body && { 'content-type': 'application/json' }),
    }
    const below = this.#belowProject(path)
    let url = new URL(this.#movedTo && below !== undefined ? this.#movedTo + below : this.url + path)
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value))
    for (let redirects = 0, hasLeft = false; ; redirects++) {
      // Nor may another origin choose what is asked with the token.
      hasLeft ||= url.origin !== this.origin
      const key = method === 'GET' && this.#dialect.revalidates && !tailBytes ? `${token} ${url}` : undefined
      const kept = key && tagged.get(key)
      const headers = hasLeft ? {} : { ...own, ...(kept && { 'if-none-match': kept.header('etag') }) }
      const raw = await exchange(this.#call, { method, url, headers, body: JSON.stringify(body), tailBytes }).catch(
        (error) => {
          throw this.#unanswered(request, url, error)
        },
      )
      if (kept && raw.status === 304) return kept
      const received = { ...raw, text: raw.text.replaceAll(token, '<REDACTED:FORGE_TOKEN>') }
      if (key && received.status === 200 && received.header('etag')) tagged.set(key, received)
      if (received.status < 300) return received
      const next = redirects < MOST_REDIRECTS ? this.#redirect(request, url, received) : undefined
      if (!next) {
        const failure = failureOf(url.origin, label(request), received)
        throw received.status >= 500 ? unsure(request, failure) : failure
      }
      url = next
    }
  }

  /**
   * A renamed project redirects within its host, which has then done nothing with a write. Later requests go straight
   * to the new address, since GitLab redirects no write. Only a log may be elsewhere, as GitHub's are.
   */
  #redirect({ method, path, tailBytes }: Request, from: URL, { status, header }: Received): URL | undefined {
    const location = header('location')
    if (status >= 400 || !location || !URL.canParse(location, from.href)) return undefined
    const url = new URL(location, from)
    const [below, target] = [this.#belowProject(path), url.origin + url.pathname]
    const isRename =
      [301, 307, 308].includes(status) &&
      from.origin === this.origin &&
      url.pathname !== from.pathname &&
      target.startsWith(`${this.url}/`) &&
      below !== undefined &&
      target.endsWith(below)
    if (isRename) this.#movedTo = target.slice(0, target.length - below.length)
    if (method !== 'GET') return isRename ? url : undefined
    const isSecure = url.protocol === 'https:' || url.protocol === from.protocol
    return url.origin === this.origin || (tailBytes && isSecure) ? url : undefined
  }

  #belowProject(path: string): string | undefined {
    return this.#project && `${path}/`.startsWith(`${this.#project}/`) ? path.slice(this.#project.length) : undefined
  }

  #unanswered(request: Request, { origin }: URL, error: unknown): GatewayError {
    if (error instanceof GatewayError) return error
    if (error instanceof OversizedError)
      return unsure(
        request,
        new GatewayError('too_large', `The reply to ${label(request)} was dropped: ${error.message}.`),
      )
    const code = String((error as { code?: string }).code)
    if (/^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(code))
      return unsure(
        request,
        new GatewayError('stalled', `The host ${origin} sent nothing for ${this.#call.stallSeconds} s.`),
      )
    const failure = new GatewayError(
      'forge_unavailable',
      `The host ${origin} is down or cannot be reached (${messageOf(error) || code}).`,
    )
    return /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|CONNECT_TIMEOUT|CERT/.test(code) ? failure : unsure(request, failure)
  }
}

const label = ({ method, path }: Request): string => `${method} ${path.replace(/^\/\.\./, '')}`

function unsure({ isRead }: Request, error: GatewayError): GatewayError {
  return isRead ? error : new GatewayError(error.code, `${error.message} ${MAY_HAVE_HAPPENED}`)
}

/** A name as part of a path, where its slashes stay. */
export const pathOf = (name: string): string => name.split('/').map(encodeURIComponent).join('/')

/** Asks the host once in a call for each key. */
export function once<Key extends [] | [string | number], Value>(
  read: (...key: Key) => Promise<Value>,
): (...key: Key) => Promise<Value> {
  const known = new Map<unknown, Promise<Value>>()
  return (...key) => {
    const value = known.get(key[0]) ?? read(...key)
    known.set(key[0], value)
    return value
  }
}
