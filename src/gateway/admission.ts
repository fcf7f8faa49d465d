import { GatewayError } from '../errors.js'
import { type Stop, waitIn } from './stop.js'

export interface AdmissionLimits {
  running: number
  runningPerCaller: number
  /** Calls that are waiting or running. */
  open: number
  openPerCaller: number
}

interface Lane {
  open: number
  running: number
  waiting: (() => void)[]
}

/** Bounds the calls in the gateway, and lets callers take turns so that a busy one cannot starve the rest. */
export class Admission {
  readonly #limits: AdmissionLimits
  /** In the order of their next turn. */
  readonly #lanes = new Map<string, Lane>()
  open = 0
  running = 0

  constructor(limits: AdmissionLimits) {
    this.#limits = limits
  }

  /** Counts a call until the returned function is called, or refuses it at once. */
  enter(caller: string): () => void {
    const lane = this.#lanes.get(caller) ?? { open: 0, running: 0, waiting: [] }
    // A caller with nothing open always gets a place, however full the others have made the queue.
    if (lane.open >= this.#limits.openPerCaller || (this.open >= this.#limits.open && lane.open > 0)) {
      throw new GatewayError('busy', 'The gateway is busy, retry in a moment: too many calls are waiting.')
    }
    this.#lanes.set(caller, lane)
    lane.open++
    this.open++
    return () => {
      this.open--
      if (--lane.open === 0) this.#lanes.delete(caller)
    }
  }

  /** Runs `work` in the caller's turn. The caller must have entered. */
  async inTurn<Result>(caller: string, stop: Stop, work: () => Promise<Result>): Promise<Result> {
    const lane = this.#lanes.get(caller) as Lane
    if (this.#hasRoom(lane)) this.#occupy(lane)
    else await waitIn(lane.waiting, stop)
    try {
      return await work()
    } finally {
      lane.running--
      this.running--
      this.#startNext()
    }
  }

  #hasRoom(lane: Lane): boolean {
    return this.running < this.#limits.running && lane.running < this.#limits.runningPerCaller
  }

  #occupy(lane: Lane): void {
    lane.running++
    this.running++
  }

  #startNext(): void {
    for (const [caller, lane] of this.#lanes) {
      if (lane.waiting.length === 0 || !this.#hasRoom(lane)) continue
      this.#lanes.delete(caller)
      this.#lanes.set(caller, lane)
      this.#occupy(lane)
      lane.waiting.shift()?.()
      return
    }
  }
}
