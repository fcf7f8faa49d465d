import { GatewayError } from '../errors.js'
import { type Stop, waitIn } from './stop.js'

export interface AdmissionLimits {
  running: number
  runningPerCaller: number
  /** For a caller that must give way. */
  runningWhileYielding: number
  /** Calls that are waiting or running. */
  open: number
  openPerCaller: number
}

interface CallerQueue {
  caller: string
  open: number
  running: number
  waiting: (() => void)[]
}

/** More open calls than this make a caller a busy one. */
const FEW_CALLS = 4
const RECENT_MS = 2000

/** Bounds the calls in the gateway, and lets callers take turns so that a busy one cannot starve the rest. */
export class Admission {
  readonly #limits: AdmissionLimits
  /** In the order of their next turn. */
  readonly #queues = new Map<string, CallerQueue>()
  /** When each of the last two callers with few open calls made one. */
  #quiet: { caller: string; time: number }[] = []
  #nextLook: NodeJS.Timeout | undefined
  open = 0
  running = 0

  constructor(limits: AdmissionLimits) {
    this.#limits = limits
  }

  /** Counts a call until the returned function is called, or refuses it at once. Nobody gives way to the background. */
  enter(caller: string, isBackground = false): () => void {
    const queue = this.#queues.get(caller) ?? { caller, open: 0, running: 0, waiting: [] }
    // A caller with nothing open always gets a place, however full the others have made the queue.
    if (queue.open >= this.#limits.openPerCaller || (this.open >= this.#limits.open && queue.open > 0)) {
      throw new GatewayError('busy', 'The gateway is busy, retry in a moment: too many calls are waiting.')
    }
    this.#queues.set(caller, queue)
    queue.open++
    this.open++
    if (queue.open <= FEW_CALLS && !isBackground) {
      this.#quiet = [{ caller, time: Date.now() }, ...this.#quiet.filter((seen) => seen.caller !== caller).slice(0, 1)]
    }
    return () => {
      this.open--
      if (--queue.open === 0) this.#queues.delete(caller)
    }
  }

  /** A busy caller gives way while a quiet one is about; alone, it has the whole gateway. */
  mustYield(caller: string): boolean {
    const isBusy = (name: string): boolean => (this.#queues.get(name)?.open ?? 0) > FEW_CALLS
    return isBusy(caller) && this.#quiet.some((seen) => !isBusy(seen.caller) && Date.now() - seen.time < RECENT_MS)
  }

  /** Runs `work` in the caller's turn. The caller must have entered. */
  async inTurn<Result>(caller: string, stop: Stop, work: () => Promise<Result>): Promise<Result> {
    const free = await this.occupy(caller, stop)
    try {
      return await work()
    } finally {
      free()
    }
  }

  /** Waits for the caller's turn, and holds a place until the returned function is called. */
  async occupy(caller: string, stop: Stop): Promise<() => void> {
    const queue = this.#queues.get(caller) as CallerQueue
    if (queue.waiting.length === 0 && this.#hasRoom(queue)) this.#occupy(queue)
    else {
      this.#lookAgainLater()
      await waitIn(queue.waiting, stop)
    }
    return () => {
      queue.running--
      this.running--
      this.#startNext()
    }
  }

  /** Giving way ends with time, and the calls that run may all be waiting for a slow remote. */
  #lookAgainLater(): void {
    this.#nextLook ??= setTimeout(() => {
      this.#nextLook = undefined
      this.#startNext()
      if ([...this.#queues.values()].some(({ waiting }) => waiting.length > 0)) this.#lookAgainLater()
    }, RECENT_MS).unref()
  }

  #hasRoom(queue: CallerQueue): boolean {
    const { running, runningPerCaller, runningWhileYielding } = this.#limits
    return (
      this.running < running && queue.running < (this.mustYield(queue.caller) ? runningWhileYielding : runningPerCaller)
    )
  }

  #occupy(queue: CallerQueue): void {
    queue.running++
    this.running++
  }

  #startNext(): void {
    for (const [caller, queue] of this.#queues) {
      if (queue.waiting.length === 0 || !this.#hasRoom(queue)) continue
      this.#queues.delete(caller)
      this.#queues.set(caller, queue)
      this.#occupy(queue)
      // The queue is now last in the map, so this loop comes to it again if there is room for more.
      queue.waiting.shift()?.()
    }
  }
}
