import { GatewayError } from '../errors.js'
import { Control, type Deadline } from '../git/process/control.js'

const WAITED_TOO_LONG =
  'The gateway is busy, retry with fewer calls at once: this one was still queued at its deadline.'

/** The main thread's side of stopping one call, whether it is waiting or running. */
export class Stop {
  readonly control = new Control()
  readonly deadline: number
  readonly setting: Deadline
  readonly #timer: NodeJS.Timeout
  readonly #signal: AbortSignal | undefined
  /** Set by whatever the call is waiting for. */
  onStop: (() => void) | undefined

  constructor(seconds: number, setting: Deadline = '--timeout', signal?: AbortSignal) {
    this.setting = setting
    this.deadline = Date.now() + seconds * 1000
    this.#timer = setTimeout(() => this.expire(), seconds * 1000)
    this.#signal = signal
    if (signal?.aborted) this.cancel()
    signal?.addEventListener('abort', this.cancel)
  }

  expire(): void {
    this.control.expire(this.setting)
    this.onStop?.()
  }

  readonly cancel = (): void => {
    if (this.control.cancel()) this.onStop?.()
  }

  finish(): void {
    clearTimeout(this.#timer)
    this.#signal?.removeEventListener('abort', this.cancel)
    this.onStop = undefined
  }
}

/** Joins a queue of wake-up calls, and leaves it when the call is stopped. */
export function waitIn(queue: (() => void)[], stop: Stop): Promise<void> {
  stop.control.throwIfStopped()
  return new Promise((resolve, reject) => {
    const wake = (): void => {
      stop.onStop = undefined
      resolve()
    }
    queue.push(wake)
    stop.onStop = () => {
      stop.onStop = undefined
      queue.splice(queue.indexOf(wake), 1)
      const reason = stop.control.stopReason()
      reject(reason.code === 'timeout' ? new GatewayError('busy', WAITED_TOO_LONG) : reason)
    }
  })
}
