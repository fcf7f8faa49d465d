import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { Redis } from 'ioredis'
import { GatewayError, messageOf } from '../errors.js'
import { MemoryStore } from './memory.js'
import type { Count, Store } from './store.js'

const PREFIX = 'git-mcp:'
const TIMEOUT_MS = 1000
/** Every replica keeps a copy of these, so that sessions outlive Redis. A copied confirmation could be used twice. */
const COPIED = /^(session|connection):/
const COPY_SECONDS = 86_400
const COUNT = `
  local current = redis.call('INCR', KEYS[1])
  if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
  return {current, redis.call('PTTL', KEYS[1])}`

type Notice = { message: string } | { copy: Parameters<Store['set']> }

/** The store that replicas share. While Redis is down it counts by itself, and refuses confirmations. */
export class RedisStore implements Store {
  readonly #redis: Redis
  readonly #subscriber: Redis
  readonly #local = new MemoryStore()
  readonly #channel: string
  readonly #replica = randomUUID()
  readonly #onChange: (problem: string | undefined) => void
  #closed = false
  /** Why Redis cannot be used now. */
  problem: string | undefined

  /** Resolves after the first attempt to connect, whatever its outcome. `onChange` hears of each loss and return. */
  static async open(url: string, onChange: (problem: string | undefined) => void): Promise<RedisStore> {
    const store = new RedisStore(url, onChange)
    const signal = AbortSignal.timeout(3 * TIMEOUT_MS)
    await Promise.allSettled([store.#redis, store.#subscriber].map((client) => once(client, 'ready', { signal })))
    return store
  }

  private constructor(url: string, onChange: (problem: string | undefined) => void) {
    this.#onChange = onChange
    this.#redis = new Redis(url, {
      // A command fails at once rather than waiting for Redis, and is never sent twice.
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      autoResubscribe: false,
      connectTimeout: 2 * TIMEOUT_MS,
      commandTimeout: TIMEOUT_MS,
      // Drops a connection that has gone silent, so that only the first call waits for it.
      socketTimeout: TIMEOUT_MS,
      keepAlive: 10_000,
      retryStrategy: (attempt) => Math.min(attempt * 100, 2000),
    })
    this.#redis.on('error', (error) => this.#report(messageOf(error) || 'cannot connect'))
    this.#redis.on('close', () => this.#report('the connection closed'))
    this.#redis.on('ready', () => this.#report(undefined))
    // Unlike keys, channels are common to all of a server's databases.
    this.#channel = `${PREFIX}replicas:${this.#redis.options.db}`
    this.#subscriber = this.#redis.duplicate()
    // The other connection reports the same failures.
    this.#subscriber.on('error', () => {})
    this.#subscriber.on('ready', () =>
      this.#subscriber.subscribe(this.#channel).catch(() => this.#subscriber.disconnect(true)),
    )
    this.#subscriber.on('message', (_, text: string) => this.#hear(text))
  }

  async get(key: string): Promise<string | undefined> {
    const shared = this.#ask(this.#redis.get(PREFIX + key))
    if (!COPIED.test(key)) return (await shared) ?? undefined
    const value = await shared.catch(() => undefined)
    // This replica may have started after the key was announced.
    if (value) await this.#local.set(key, value, COPY_SECONDS)
    return value ?? this.#local.get(key)
  }

  async set(key: string, value: string, seconds: number): Promise<void> {
    const stored = this.#ask(this.#redis.set(PREFIX + key, value, 'PX', Math.ceil(seconds * 1000)))
    if (!COPIED.test(key)) return void (await stored)
    await stored.catch(async (error) => {
      // A new session can live on this replica alone, but the others would keep the old value of a changed one.
      if (((await this.#local.get(key)) ?? value) !== value) throw error
    })
    await this.#local.set(key, value, seconds)
    this.#tell({ copy: [key, value, seconds] })
  }

  async take(key: string): Promise<string | undefined> {
    return (await this.#ask(this.#redis.getdel(PREFIX + key))) ?? undefined
  }

  async count(key: string, windowMs: number): Promise<Count> {
    // Counted here too, so that an outage does not hand everyone a fresh allowance.
    const own = await this.#local.count(key, windowMs)
    const shared = this.#ask(this.#redis.eval(COUNT, 1, PREFIX + key, windowMs) as Promise<[number, number]>)
    return shared.then(
      ([current, ttl]) => ({ current, ttl }),
      () => own,
    )
  }

  publish(message: string): void {
    this.#local.publish(message)
    this.#tell({ message })
  }

  subscribe(listener: (message: string) => void): void {
    this.#local.subscribe(listener)
  }

  async close(): Promise<void> {
    this.#closed = true
    this.#redis.disconnect()
    this.#subscriber.disconnect()
  }

  async #ask<Answer>(command: Promise<Answer>): Promise<Answer> {
    try {
      const answer = await command
      this.#report(undefined)
      return answer
    } catch (error) {
      this.#report(messageOf(error))
      throw new GatewayError(
        'unavailable',
        'The shared store (Redis) cannot be reached, and this step needs it. Nothing was changed. Retry later.',
      )
    }
  }

  #report(problem: string | undefined): void {
    if (this.#closed || (problem === undefined) === (this.problem === undefined)) return
    this.problem = problem
    this.#onChange(problem)
  }

  #tell(notice: Notice): void {
    this.#redis.publish(this.#channel, JSON.stringify({ ...notice, from: this.#replica })).catch(() => {})
  }

  #hear(text: string): void {
    try {
      const notice: Notice & { from: string } = JSON.parse(text)
      if (notice.from === this.#replica) return
      if ('message' in notice) this.#local.publish(notice.message)
      else if (COPIED.test(notice.copy[0])) void this.#local.set(...notice.copy)
    } catch {
      // Not from a replica.
    }
  }
}
