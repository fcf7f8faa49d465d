import { type Stop, waitIn } from './stop.js'

/** One write at a time for each key. Waiting here keeps workers free; the file lock covers other processes. */
export class WriteQueues {
  readonly #queues = new Map<string, (() => void)[]>()

  async inTurn<Result>(key: string, stop: Stop, work: () => Promise<Result>): Promise<Result> {
    const queue = this.#queues.get(key)
    if (queue) await waitIn(queue, stop)
    else this.#queues.set(key, [])
    try {
      return await work()
    } finally {
      const next = this.#queues.get(key)?.shift()
      if (next) next()
      else this.#queues.delete(key)
    }
  }
}
