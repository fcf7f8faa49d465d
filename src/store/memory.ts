import { LRUCache } from 'lru-cache'
import type { Count, Store } from './store.js'

const MOST_KEYS_OF_A_KIND = 20_000

interface Entry {
  value: string
  expires: number
}

export class MemoryStore implements Store {
  // One cache for each kind of key, so that a flood of one kind evicts no other.
  readonly #kinds = new Map<string, LRUCache<string, Entry>>()
  readonly #listeners: ((message: string) => void)[] = []

  async get(key: string): Promise<string | undefined> {
    return this.#live(key)?.value
  }

  async set(key: string, value: string, seconds: number): Promise<void> {
    this.#cache(key).set(key, { value, expires: Date.now() + seconds * 1000 })
  }

  async take(key: string): Promise<string | undefined> {
    const entry = this.#live(key)
    this.#cache(key).delete(key)
    return entry?.value
  }

  async count(key: string, windowMs: number): Promise<Count> {
    const { value, expires } = this.#live(key) ?? { value: '0', expires: Date.now() + windowMs }
    const current = Number(value) + 1
    this.#cache(key).set(key, { value: String(current), expires })
    return { current, ttl: expires - Date.now() }
  }

  publish(message: string): void {
    for (const listener of this.#listeners) listener(message)
  }

  subscribe(listener: (message: string) => void): void {
    this.#listeners.push(listener)
  }

  async close(): Promise<void> {
    this.#kinds.clear()
  }

  #live(key: string): Entry | undefined {
    const entry = this.#cache(key).get(key)
    return entry && entry.expires > Date.now() ? entry : undefined
  }

  #cache(key: string): LRUCache<string, Entry> {
    const kind = key.slice(0, key.indexOf(':'))
    const cache = this.#kinds.get(kind) ?? new LRUCache({ maxSize: MOST_KEYS_OF_A_KIND, sizeCalculation: () => 1 })
    this.#kinds.set(kind, cache)
    return cache
  }
}
