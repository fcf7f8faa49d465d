export interface Count {
  current: number
  /** Milliseconds until the count starts again. */
  ttl: number
}

/** Short-lived keys, shared by replicas when Redis backs them. A key is `<kind>:<rest>`. */
export interface Store {
  get(key: string): Promise<string | undefined>
  set(key: string, value: string, seconds: number): Promise<void>
  /** Reads and deletes in one step, so that only one taker gets the value. */
  take(key: string): Promise<string | undefined>
  /** Adds one to a counter that starts again after `windowMs`. Never fails. */
  count(key: string, windowMs: number): Promise<Count>
  /** Tells every replica, this one included. Never fails. */
  publish(message: string): void
  subscribe(listener: (message: string) => void): void
  /** Why the shared store cannot be used now. */
  readonly problem?: string | undefined
  close(): Promise<void>
}
