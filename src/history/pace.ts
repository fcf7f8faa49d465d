import { setImmediate } from 'node:timers/promises'
import type { Control } from '../git/process/control.js'

const SLICE_MS = 10
const STEPS_BETWEEN_LOOKS = 256

/** Gives what a long job calls between its steps, to let the worker's other calls run and to stop with its own call. */
export function pacer(control: Control): () => Promise<void> {
  let sliceStart = performance.now()
  return async () => {
    if (performance.now() - sliceStart < SLICE_MS) return
    await setImmediate()
    control.throwIfStopped()
    sliceStart = performance.now()
  }
}

/** A paced loop of steps that are each too short to look at the clock. */
export async function pacedLoop(steps: number, control: Control, step: (at: number) => void): Promise<void> {
  const pause = pacer(control)
  for (let at = 0; at < steps; at++) {
    step(at)
    if (at % STEPS_BETWEEN_LOOKS === 0) await pause()
  }
}
