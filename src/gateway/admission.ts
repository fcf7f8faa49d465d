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

interface Lane {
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
  readonly #lanes = new Map<string, Lane>()
  /** When each of the last two callers with few open calls made one. */
  #quiet: { caller: string; time: number }[] = []
  open = 0
  running = 0

  constructor(limits: AdmissionLimits) {
    this.#limits = limits
  }

  /** Counts a call until the returned function is called, or refuses it at once. */
  enter(caller: string): () => void {
    const lane = this.#lanes.get(caller) ?? { caller, open: 0, running: 0, waiting: [] }
    // A caller with nothing open always gets a place, however full the others have made the queue.
    if (lane.open >= this.#limits.openPerCaller || (this.open >= this.#limits.open && lane.open > 0)) {
      throw new GatewayError('busy', 'The gateway is busy, retry in a moment: too many calls are waiting.')
    }
    this.#lanes.set(caller, lane)
    lane.open++
    this.open++
    if (lane.open <= FEW_CALLS) {
      this.#quiet = [{ caller, time: Date.now() }, ...this.#quiet.filter((seen) => seen.caller !== caller).slice(0, 1)]
    }
    return () => {
      this.open--
      if (--lane.open === 0) this.#lanes.delete(caller)
    }
  }

  /** A busy caller gives way while a quiet one is about; alone, it has the whole gateway. */
  mustYield(caller: string): boolean {
    const isBusy = (name: string): boolean => (this.#lanes.get(name)?.open ?? 0) > FEW_CALLS
    return isBusy(caller) && this.#quiet.some((seen) => !isBusy(seen.caller) && Date.now() - seen.time < RECENT_MS)
  }

  /** Runs `work` in the caller's turn. The caller must have entered. */
  async inTurn<Result>(caller: string, stop: Stop, work: () => Promise<Result>): Promise<Result> {
    const lane = this.#lanes.get(caller) as Lane
    if (lane.waiting.length === 0 && this.#hasRoom(lane)) this.#occupy(lane)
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
    const { running, runningPerCaller, runningWhileYielding } = this.#limits
    return (
      this.running < running && lane.running < (this.mustYield(lane.caller) ? runningWhileYielding : runningPerCaller)
    )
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
      // The lane is now last in the map, so this loop comes to it again if there is room for more.
      lane.waiting.shift()?.()
    }
  }
}
