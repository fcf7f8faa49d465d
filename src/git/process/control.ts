import { GatewayError } from '../../errors.js'

const STATE = 0
const RUNNING = 0
const WRITING = 1
const CANCELLED = 2
/** This state and the next two, one for each of `DEADLINES`. */
const TIMED_OUT = 3
const DEADLINES = ['--timeout', '--write-timeout', '--transfer-timeout'] as const
const MAX_GROUPS = 63
const KILL_GRACE_MS = 400

/** The setting that a call's deadline comes from. */
export type Deadline = (typeof DEADLINES)[number]

/**
 * What the main thread and a worker share about one call: whether it should stop, and its process groups.
 * It lives in shared memory so that the main thread can end git even when the worker is busy or dead.
 */
export class Control {
  /** The running gits that this thread has started. */
  static readonly startedHere = new Set<number>()
  readonly cells: Int32Array

  constructor(cells: Int32Array = new Int32Array(new SharedArrayBuffer(4 * (1 + MAX_GROUPS)))) {
    this.cells = cells
  }

  get stopped(): boolean {
    return Atomics.load(this.cells, STATE) >= CANCELLED
  }

  get writing(): boolean {
    return Atomics.load(this.cells, STATE) === WRITING
  }

  /** Stops the call unless it has begun to write. Returns whether it stopped. */
  cancel(): boolean {
    Atomics.compareExchange(this.cells, STATE, RUNNING, CANCELLED)
    if (this.stopped) this.endGroups()
    return this.stopped
  }

  expire(deadline: Deadline = '--timeout'): void {
    Atomics.store(this.cells, STATE, TIMED_OUT + DEADLINES.indexOf(deadline))
    this.endGroups()
  }

  /** From here on only the deadline stops the call: a half-done checkout is worse than a finished one. */
  beginWriting(): void {
    Atomics.compareExchange(this.cells, STATE, RUNNING, WRITING)
    this.throwIfStopped()
  }

  throwIfStopped(): void {
    if (this.stopped) throw this.stopReason()
  }

  stopReason(): GatewayError {
    const deadline = DEADLINES[Atomics.load(this.cells, STATE) - TIMED_OUT]
    return deadline
      ? new GatewayError('timeout', `The call timed out. Ask for less, or have the operator raise ${deadline}.`)
      : new GatewayError('cancelled', 'The call was cancelled.')
  }

  track(group: number): void {
    Control.startedHere.add(group)
    Atomics.store(this.cells, this.cells.indexOf(0, 1), group)
    if (this.stopped) this.endGroup(group)
  }

  forget(group: number): void {
    Control.startedHere.delete(group)
    const slot = this.cells.indexOf(group, 1)
    if (slot > 0) Atomics.store(this.cells, slot, 0)
  }

  endGroups(): void {
    for (const group of this.cells.slice(1)) if (group > 0) this.endGroup(group)
  }

  /** For an exit that cannot wait. A read holds no locks; a write is left to finish. */
  abandon(): void {
    if (this.writing) return
    // Its worker runs on for a moment, and must start no further git.
    Atomics.compareExchange(this.cells, STATE, RUNNING, CANCELLED)
    for (const group of this.cells.slice(1)) if (group > 0) signalGroup(group, 'SIGKILL')
  }

  /** SIGTERM first, because git then removes its lock files. */
  endGroup(group: number): void {
    signalGroup(group, 'SIGTERM')
    setTimeout(() => signalGroup(group, 'SIGKILL'), KILL_GRACE_MS).unref()
  }
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-group, signal)
  } catch {
    // The group has ended already.
  }
}
