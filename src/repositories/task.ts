import type { Logger } from 'pino'
import type { Reply } from '../gateway/call.js'
import type { Gateway } from '../gateway/gateway.js'
import { unrestricted } from '../gateway/policy.js'
import { TASKS, type TaskName } from './tasks/index.js'

export const SCHEDULE_PRINCIPAL = 'gateway:schedule'

export const SCHEDULE = { principal: unrestricted(SCHEDULE_PRINCIPAL) }

/** These change nothing that a caller made, and show nobody anything. */
export const UNAUDITED_TASKS = [
  'task:activity',
  'task:commit_graph',
  'task:look',
  'task:view',
  'task:measure',
  'task:outage',
  'task:sweep',
  'task:text_index',
  'oversight:approvals',
]

export interface BackgroundTask {
  task: TaskName
  /** For the log. */
  repository: string
  args: Record<string, unknown>
  signal?: AbortSignal
}

/** Takes the gateway's own work through the path of any call, and logs a failure. Throws once it is stopped. */
export async function runTask(gateway: Gateway, logger: Logger, work: BackgroundTask): Promise<Reply> {
  const { task, repository, args, signal } = work
  signal?.throwIfAborted()
  const reply = await gateway.perform({
    client: SCHEDULE,
    needs: { kind: 'task' },
    work: { kind: 'task', key: task },
    job: TASKS[task],
    name: `task:${task}`,
    args,
    signal,
  })
  signal?.throwIfAborted()
  if (reply.kind === 'failure') logger.warn({ repository, cause: reply.text }, `scheduled ${task} failed`)
  return reply
}
