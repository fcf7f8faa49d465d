import type { Logger } from 'pino'
import type { CallRecord } from '../observability/record.js'
import type { ToolSettings } from '../tools/context.js'
import type { Answer, Task } from '../tools/task.js'
import type { Tool } from '../tools/tool.js'
import { Admission } from './admission.js'
import type { Call } from './call.js'
import { CALLS_PER_WORKER, Pool } from './pool.js'
import { Stop } from './stop.js'
import { WriteQueues } from './write-queues.js'

export interface ExecutorConfig {
  workers: number
  /** For a call of each effect, waiting included. */
  seconds: Record<Tool['declaration']['effect'], number>
  queuePerCaller: number
  tools: ToolSettings
}

/** Takes an authorised call through the queues to a worker, within its deadline. */
export class Executor {
  readonly pool: Pool
  readonly admission: Admission
  readonly #seconds: ExecutorConfig['seconds']
  readonly #writes = new WriteQueues()

  constructor(config: ExecutorConfig, logger: Logger) {
    const running = config.workers * CALLS_PER_WORKER
    this.#seconds = config.seconds
    this.pool = new Pool(config.workers, config.tools, (error) =>
      logger.error({ err: error }, 'a worker ended and is replaced'),
    )
    this.admission = new Admission({
      running,
      runningPerCaller: Math.ceil(running * 0.75),
      runningWhileYielding: Math.max(config.workers - 1, 1) * 3,
      open: config.queuePerCaller * 4,
      openPerCaller: config.queuePerCaller,
    })
  }

  async run(
    call: Call,
    tool: Tool,
    record: CallRecord,
    content: Pick<Task, 'args' | 'target' | 'scope' | 'caller' | 'confirmed'>,
  ): Promise<Answer> {
    const { effect } = tool.declaration
    const caller = content.caller.principal
    const leave = this.admission.enter(caller)
    const stop = new Stop(this.#seconds[effect])
    const cancel = (): void => stop.cancel()
    if (call.signal?.aborted) cancel()
    call.signal?.addEventListener('abort', cancel)
    const entered = performance.now()
    const task: Task = {
      ...content,
      requestId: record.requestId,
      tool: tool.name,
      control: stop.control.cells,
      deadline: stop.deadline,
      wantsProgress: call.onProgress !== undefined,
    }
    const run = (locateOnly: boolean): Promise<Answer> =>
      this.admission.inTurn(caller, stop, async () => {
        record.waitedSeconds = (performance.now() - entered) / 1000
        // A write keeps its pace, since others may be waiting for its lock.
        const lowPriority = effect === 'read' && (call.kind === 'task' || this.admission.mustYield(caller))
        const { answer, trace } = await this.pool.run({ ...task, locateOnly, lowPriority }, stop, call.onProgress)
        record.trace = trace
        return answer
      })
    try {
      if (effect === 'read' || !task.target) return await run(false)
      const located = await run(true)
      if (located.kind !== 'located') return located
      return await this.#writes.inTurn(`${effect} ${record.trace?.repository?.commonDir}`, stop, () => run(false))
    } finally {
      call.signal?.removeEventListener('abort', cancel)
      stop.finish()
      leave()
    }
  }
}
