import { randomUUID } from 'node:crypto'
import type { Logger } from 'pino'
import { GatewayError } from '../errors.js'
import type { CallRecord, Observer } from '../observability/record.js'
import { Redactor } from '../output/redact.js'
import type { AnyJob } from '../tools/job.js'
import type { Answer, Task, Work } from '../tools/task.js'
import type { Client, Reply } from './call.js'
import { Executor, type ExecutorConfig } from './executor.js'
import type { Capability, Policy } from './policy.js'

/** What a record says of a call before it runs. */
export interface Recorded {
  client: Client
  name: string
  args: Record<string, unknown>
  /** The name is the caller's own text. */
  isUnknown?: boolean
  /** A read's answer need not wait for its record; a write's is on record before the caller hears of it. */
  isRead: boolean
}

/** Who is calling, and where they may act. */
export type Authorised = Pick<Task, 'scope' | 'caller' | 'target' | 'mayRecover'>

/** A job that needs nothing between the three steps. */
export interface JobCall {
  client: Client
  needs: Capability
  work: Work
  job: AnyJob
  /** Its name in logs and records. */
  name: string
  /** `repo_path` names its repository, if it has one. */
  args: Record<string, unknown>
  /** The digest of the preview that was confirmed. */
  confirmed?: string | undefined
  signal?: AbortSignal | undefined
}

/** The three steps that tools, tasks, oversight and plain git all take: record, authorise, and in the executor, admit. */
export class Pipeline {
  /** Replaced on reload; a call keeps the one it began with. */
  policy: Policy
  /** Where the console is, if it is on. */
  consoleUrl: string | undefined
  readonly executor: Executor
  readonly observer: Observer
  readonly #redactor: Redactor
  readonly #inFlight = new Set<Promise<Reply>>()

  constructor(config: ExecutorConfig, policy: Policy, observer: Observer, logger: Logger) {
    this.policy = policy
    this.executor = new Executor(config, logger)
    this.observer = observer
    this.#redactor = new Redactor(config.tools.redactPatterns)
  }

  approvalUrl(id: string): string | undefined {
    return this.consoleUrl && `${this.consoleUrl}/approvals/${id}`
  }

  /** Never rejects: every failure is a reply, and every call leaves one record. */
  record(call: Recorded, act: (record: CallRecord) => Promise<Reply>): Promise<Reply> {
    const reply = this.#recorded(call, act)
    this.#inFlight.add(reply)
    return reply.finally(() => this.#inFlight.delete(reply))
  }

  /** Throws unless the caller has the capability somewhere. The worker holds it to the scope. */
  authorise({ principal, origin }: Client, needs: Capability, repository?: string): Authorised {
    const { policy } = this
    const refusal = policy.refusal(principal, needs)
    if (refusal) throw new GatewayError('not_granted', refusal)
    const scope = policy.scope(principal, needs)
    const { name, author, maxWorktrees, tokenId, tokenExpires, groups, onlyBranches } = principal
    const overridesOwners = needs.kind === 'oversight' && needs.level === 'admin'
    return {
      scope,
      target: repository === undefined ? undefined : policy.target(scope, repository),
      caller: {
        principal: name,
        author,
        maxWorktrees,
        tokenId,
        tokenExpires,
        groups,
        onlyBranches,
        origin,
        overridesOwners,
      },
      mayRecover: policy.allowsWrites,
    }
  }

  perform({ client, needs, job, signal, ...order }: JobCall): Promise<Reply> {
    return this.record(
      { client, name: order.name, args: order.args, isRead: job.effect === 'read' },
      async (record) => {
        const authorised = this.authorise(client, needs, order.args.repo_path as string | undefined)
        const answer = await this.executor.run(job, { ...order, ...authorised }, record, { signal })
        return answer.kind === 'preview' ? { ...answer, confirmationId: answer.digest } : this.replyOf(answer, record)
      },
    )
  }

  /** A worker's answer, with what its trace adds. */
  replyOf(answer: Exclude<Answer, { kind: 'preview' }>, record: CallRecord): Reply {
    const { operationId, approval } = record.trace ?? {}
    if (answer.kind === 'result') return { ...answer, operationId }
    record.detail = answer.detail
    const url = approval && this.approvalUrl(approval.id)
    const link = url && answer.code === 'approval_pending' ? `\nA person can review it at ${url}` : ''
    const text = answer.text + link
    return { kind: 'failure', code: answer.code, text, operationId, approval: approval && { id: approval.id, url } }
  }

  /** Resolves when no call is in flight. */
  async drain(): Promise<void> {
    while (this.#inFlight.size > 0) await Promise.all(this.#inFlight)
    // Responses and records follow a call's end by a few ticks.
    await new Promise((resolve) => setImmediate(resolve))
  }

  async #recorded(call: Recorded, act: (record: CallRecord) => Promise<Reply>): Promise<Reply> {
    const started = performance.now()
    const { principal, address } = call.client
    const record: CallRecord = {
      requestId: randomUUID(),
      principal: principal.name,
      address,
      tokenId: principal.tokenId,
      tool: call.name,
      knownTool: !call.isUnknown,
      args: call.args,
      outcome: 'ok',
      seconds: 0,
    }
    const reply = await act(record).catch((error): Reply => {
      if (error instanceof GatewayError && error.code !== 'internal')
        return { kind: 'failure', code: error.code, text: this.#redactor.text(error.message) }
      record.detail = error instanceof Error ? error.stack : String(error)
      return { kind: 'failure', code: 'internal', text: '' }
    })
    record.outcome = reply.kind === 'failure' ? reply.code : reply.kind === 'preview' ? 'preview' : 'ok'
    record.seconds = (performance.now() - started) / 1000
    if (call.isRead) setImmediate(this.observer, record)
    else this.observer(record)
    if (reply.kind !== 'failure' || reply.code !== 'internal') return reply
    return {
      ...reply,
      text: `Tool execution failed. The gateway's log has the cause under request ${record.requestId}.`,
    }
  }
}
