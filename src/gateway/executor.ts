import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import type { CallRecord } from '../observability/record.js'
import type { ToolSettings } from '../tools/context.js'
import { type AnyJob, usesNetwork, writesRepository } from '../tools/job.js'
import type { Later } from '../tools/later.js'
import type { Answer, Located, Order, Outcome, Task } from '../tools/task.js'
import { Admission } from './admission.js'
import type { Call } from './call.js'
import { CALLS_PER_WORKER, NETWORK_CALLS_PER_WORKER, Pool } from './pool.js'
import { Queues } from './queues.js'
import { SharedTransfers } from './shared-transfers.js'
import { Stop } from './stop.js'

export interface ExecutorConfig {
  workers: number
  /** For a call of each effect, waiting included. */
  seconds: Record<'read' | 'write' | 'transfer', number>
  queuePerCaller: number
  tools: ToolSettings
}

/** Takes an authorised call through the queues to a worker, within its deadline. */
export class Executor {
  readonly pool: Pool
  /** The places of reads and local writes. */
  readonly admission: Admission
  /** The places of calls that reach a remote, so that a slow one never keeps the others waiting. */
  readonly network: Admission
  /** Counts the calls that pause between runs, which hold no other place meanwhile. */
  readonly #waiting: Admission
  readonly #stopping = new AbortController()
  readonly #seconds: ExecutorConfig['seconds']
  /** Waiting here keeps workers free; the file lock covers other processes. */
  readonly #writes = new Queues()
  readonly #transfers = new SharedTransfers<Outcome<Answer>>()

  constructor(config: ExecutorConfig, logger: Logger) {
    this.#seconds = config.seconds
    this.pool = new Pool(config.workers, config.tools, (error) =>
      logger.error({ err: error }, 'a worker ended and is replaced'),
    )
    const places = (running: number, runningWhileYielding: number): Admission =>
      new Admission({
        running,
        runningPerCaller: Math.ceil(running * 0.75),
        runningWhileYielding,
        open: config.queuePerCaller * 4,
        openPerCaller: config.queuePerCaller,
      })
    const network = config.workers * NETWORK_CALLS_PER_WORKER
    this.admission = places(config.workers * CALLS_PER_WORKER, Math.max(config.workers - 1, 1) * 3)
    this.network = places(network, network / 2)
    this.#waiting = places(0, 0)
  }

  async run(
    job: AnyJob,
    order: Order,
    record: CallRecord,
    call: Pick<Call, 'signal' | 'onProgress'> = {},
  ): Promise<Answer> {
    let answer = await this.#runOnce(job, order, record, call)
    if (answer.kind !== 'later') return answer
    const leave = this.#waiting.enter(order.caller.principal, false)
    const stopping = this.#stopping.signal
    const signal = AbortSignal.any([stopping, ...(call.signal ? [call.signal] : [])])
    try {
      while (answer.kind === 'later') {
        call.onProgress?.({ requestId: record.requestId, ...answer.progress })
        // The next run sees for itself that the call was cancelled.
        await sleep(answer.pauseSeconds * 1000, undefined, { signal }).catch(() => {})
        answer = await this.#runOnce(
          job,
          { ...order, args: stopping.aborted ? answer.lastArgs : answer.args },
          record,
          call,
        )
      }
      return answer
    } finally {
      leave()
    }
  }

  /** Has each call that waits answer now, so that the gateway can stop. */
  endWaits(): void {
    this.#stopping.abort()
  }

  async #runOnce(
    job: AnyJob,
    order: Order,
    record: CallRecord,
    { signal, onProgress }: Pick<Call, 'signal' | 'onProgress'>,
  ): Promise<Answer | Later> {
    const caller = order.caller.principal
    const isBackground = order.work.kind === 'task'
    const admission = usesNetwork(job) ? this.network : this.admission
    const leave = admission.enter(caller, isBackground)
    const stop = this.stopFor(usesNetwork(job) ? 'transfer' : job.effect === 'read' ? 'read' : 'write', signal)
    const entered = performance.now()
    const inWorker = <Result>(entry: 'run' | 'locate', stop: Stop): Promise<Outcome<Result>> =>
      admission.inTurn(caller, stop, async () => {
        record.waitedSeconds = (performance.now() - entered) / 1000
        const task: Task = {
          ignored: [],
          tools: [],
          ...order,
          requestId: record.requestId,
          control: stop.control.cells,
          deadline: stop.deadline,
          wantsProgress: onProgress !== undefined,
          // A write keeps its pace, since others may be waiting for its lock.
          lowPriority: job.effect === 'read' && (isBackground || admission.mustYield(caller)),
        }
        const outcome = await this.pool.run<Result>(entry, task, stop, onProgress)
        record.trace = outcome.trace
        return outcome
      })
    let started: Promise<Outcome<Answer>> | undefined
    try {
      if (!writesRepository(job) || !order.target) return (await inWorker<Answer | Later>('run', stop)).answer
      const { answer: located, trace } = await inWorker<Located>('locate', stop)
      if (located.kind === 'failure') return located
      const queue = `${located.lock} ${trace.repository?.commonDir}`
      const write = (stop: Stop): Promise<Outcome<Answer>> =>
        this.#writes.inTurn(queue, stop, () => inWorker('run', stop))
      if (located.sharedAs === undefined) return (await write(stop)).answer
      const shared = await this.#transfers.join(`${queue} ${located.sharedAs}`, stop, (own) => {
        started = write(own)
        return started
      })
      // Git's time counts once, for the call that started it.
      if (!started) record.trace = { ...shared.trace, repository: trace.repository, git: trace.git }
      return shared.answer
    } finally {
      stop.finish()
      // A shared transfer keeps the place of the call that started it.
      if (started) started.then(leave, leave)
      else leave()
    }
  }

  /** Ends a call at the deadline of its kind, or when its caller cancels. */
  stopFor(kind: keyof ExecutorConfig['seconds'], signal: AbortSignal | undefined): Stop {
    return new Stop(this.#seconds[kind], kind === 'read' ? '--timeout' : `--${kind}-timeout`, signal)
  }
}
