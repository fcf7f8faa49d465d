import { createRequire } from 'node:module'
import { Piscina, queueOptionsSymbol } from 'piscina'
import { GatewayError, messageOf } from '../errors.js'
import type { ToolSettings } from '../tools/context.js'
import type { Outcome, Progress, Task } from '../tools/task.js'
import { collectOrphans } from './orphans.js'
import type { Stop } from './stop.js'

export const CALLS_PER_WORKER = 8
/** Further places, for calls that mostly wait for a remote. */
export const NETWORK_CALLS_PER_WORKER = 16
const TASKS_PER_WORKER = CALLS_PER_WORKER + NETWORK_CALLS_PER_WORKER
/** How long a stopped call's worker gets to report what it did. */
const STOP_GRACE_MS = 800
const YIELDING = {}

/** The workers. Piscina's own cancellation is never used: it ends the thread and leaves git running. */
export class Pool {
  readonly size: number
  readonly #piscina: Piscina
  readonly #listeners = new Map<string, (progress: Progress) => void>()
  readonly #running = new Set<Stop>()

  constructor(size: number, settings: ToolSettings, onWorkerError: (error: unknown) => void) {
    this.size = size
    this.#piscina = new Piscina({
      filename: createRequire(import.meta.url).resolve('#worker'),
      name: 'run',
      workerData: settings,
      minThreads: size,
      maxThreads: size,
      concurrentTasksPerWorker: TASKS_PER_WORKER,
      // With atomics an idle worker blocks, and its timers and child processes with it.
      atomics: 'disabled',
      loadBalancer: (task, workers) => leastBusy(workers, task[queueOptionsSymbol] === YIELDING),
      recordTiming: false,
      resourceLimits: { maxYoungGenerationSizeMb: 16, maxOldGenerationSizeMb: 1024 },
    })
    this.#piscina.on('error', onWorkerError)
    this.#piscina.on('workerDestroy', () =>
      collectOrphans().catch((cause) =>
        onWorkerError(new Error('Its git processes stay as zombies until the gateway restarts', { cause })),
      ),
    )
    // Git runs in groups of its own, which neither a crash nor a second Ctrl-C would reach.
    process.on('exit', () => {
      for (const { control } of this.#running) control.abandon()
    })
    this.#piscina.on('message', (progress: Progress) => this.#listeners.get(progress.requestId)?.(progress))
  }

  get threads(): Piscina['threads'] {
    return this.#piscina.threads
  }

  /** `entry` names one of the worker's exports. */
  async run<Result>(
    entry: 'run' | 'locate',
    task: Task,
    stop: Stop,
    onProgress?: (progress: Progress) => void,
  ): Promise<Outcome<Result>> {
    stop.control.throwIfStopped()
    if (onProgress) this.#listeners.set(task.requestId, onProgress)
    this.#running.add(stop)
    let grace: NodeJS.Timeout | undefined
    try {
      return await new Promise<Outcome<Result>>((resolve, reject) => {
        stop.onStop = () => {
          grace ??= setTimeout(() => reject(stop.control.stopReason()), STOP_GRACE_MS)
        }
        this.#piscina
          .run(Object.assign(task, task.lowPriority && { [queueOptionsSymbol]: YIELDING }), { name: entry })
          .then(resolve, (error) => {
            stop.control.endGroups()
            const advice = stop.control.writing ? 'The log of operations shows what it changed' : 'Retry'
            reject(
              new GatewayError('worker_died', `The worker that ran this call ended (${messageOf(error)}). ${advice}.`),
            )
          })
      })
    } finally {
      clearTimeout(grace)
      this.#running.delete(stop)
      stop.onStop = undefined
      this.#listeners.delete(task.requestId)
    }
  }

  close(): Promise<void> {
    return this.#piscina.destroy()
  }
}

/** Calls that yield keep off the first worker, so that others find one free. */
function leastBusy<Worker extends { currentUsage: number }>(workers: Worker[], yields: boolean): Worker | null {
  const withRoom = workers.filter(({ currentUsage }) => currentUsage < TASKS_PER_WORKER)
  const preferred = yields ? withRoom.filter((worker) => worker !== workers[0]) : withRoom
  return preferred.toSorted((a, b) => a.currentUsage - b.currentUsage)[0] ?? withRoom[0] ?? null
}
