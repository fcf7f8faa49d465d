import { randomUUID } from 'node:crypto'
import type { Logger } from 'pino'
import { GatewayError } from '../errors.js'
import type { CallRecord, Observer } from '../observability/record.js'
import type { Store } from '../store/store.js'
import type { Session } from '../tools/context.js'
import { findTool, TOOLS } from '../tools/table.js'
import type { Tool } from '../tools/tool.js'
import { readArguments } from './arguments.js'
import type { Call, Client, Reply } from './call.js'
import { Confirmations } from './confirmations.js'
import type { ExecutorConfig } from './executor.js'
import { failureText } from './failure-text.js'
import { Pipeline } from './pipeline.js'
import type { Policy } from './policy.js'
import { labelOfSession, Sessions } from './sessions.js'
import { toolMeant } from './synonyms.js'

export interface GatewayConfig extends ExecutorConfig {
  seconds: ExecutorConfig['seconds'] & { confirmation: number }
}

/** The pipeline, with what MCP adds to it: tools by name, their arguments, sessions and confirmations. */
export class Gateway extends Pipeline {
  readonly config: GatewayConfig
  readonly #sessions: Sessions
  readonly #confirmations: Confirmations

  constructor(config: GatewayConfig, policy: Policy, store: Store, observer: Observer, logger: Logger) {
    super(config, policy, observer, logger)
    this.config = config
    this.#sessions = new Sessions(store)
    this.#confirmations = new Confirmations(store, config.seconds.confirmation)
  }

  offers({ principal, toolsets }: Client, tool: Tool): boolean {
    return this.policy.refusal(principal, { kind: 'tool', tool, narrowedTo: toolsets }) === undefined
  }

  toolsFor(client: Client): Tool[] {
    return TOOLS.filter((tool) => this.offers(client, tool))
  }

  /** Every tool call, resource read and prompt, whatever the transport. */
  async call(call: Call): Promise<Reply> {
    const { client, kind, args } = call
    const found = findTool(kind === 'tool' ? call.name : `${kind}:${call.name}`)
    const tool = kind === 'tool' && call.name.includes(':') ? undefined : found
    const name = tool?.name ?? call.name
    let recorded: CallRecord | undefined
    const isRead = tool?.declaration.effect === 'read'
    const reply = await this.record({ client, name, args, isUnknown: !tool, isRead }, async (record) => {
      recorded = record
      if (tool) return this.#callTool(call, tool, record)
      throw new GatewayError('unknown_tool', `Unknown ${kind}: ${name.slice(0, 200)}${this.#standIn(call)}`)
    })
    if (reply.kind !== 'failure') return reply
    return { ...reply, text: failureText(reply, tool, recorded?.trace, this.config.tools.maxOutputBytes) }
  }

  /** Leaves the record of a call that the protocol layer refused for its shape. */
  recordRefusal(
    { principal, address }: Client,
    params: unknown,
    outcome: 'invalid_arguments' | 'malformed_request',
  ): void {
    const { name, uri, arguments: args } = (params ?? {}) as Record<string, unknown>
    const tool = [name, uri].find((value) => typeof value === 'string')
    this.observer({
      requestId: randomUUID(),
      principal: principal.name,
      address,
      tokenId: principal.tokenId,
      tool,
      knownTool: false,
      args,
      outcome,
      seconds: 0,
    })
  }

  /** Names the caller's tool that does the job of one that it lacks. */
  #standIn({ client, name }: Call): string {
    const tool = findTool(toolMeant(name) ?? '')
    return tool && this.offers(client, tool) ? `. Use ${tool.name}.` : ''
  }

  async #callTool(call: Call, tool: Tool, record: CallRecord): Promise<Reply> {
    const { policy } = this
    const { principal, connection, toolsets } = call.client
    const { declaration } = tool
    const needs = { kind: 'tool', tool, narrowedTo: toolsets } as const
    const refusal = policy.refusal(principal, needs)
    if (refusal) throw new GatewayError('not_granted', refusal + this.#standIn(call))
    const { scope, caller, mayRecover } = this.authorise(call.client, needs)

    const confirmationId = 'confirmation_id' in tool.input.properties ? call.args.confirmation_id : undefined
    const pending =
      typeof confirmationId === 'string' && confirmationId !== ''
        ? await this.#confirmations.find(confirmationId, principal.name, tool.name)
        : undefined
    const { args, ignored } = readArguments(tool, call.args, pending?.args)

    const claim = { principal: principal.name, connection, id: args.session_id as string | undefined }
    let session: Session | undefined
    if (declaration.session === 'start')
      session = await this.#sessions.begin(claim, args.new_session as boolean | undefined)
    else if ('session_id' in tool.input.properties) session = await this.#sessions.find(claim)
    record.session = labelOfSession(session?.id ?? claim.id)
    const named = args[tool.repositoryArgument ?? ''] as string | undefined
    const followsSession =
      declaration.session === 'required' || (declaration.session === 'preferred' && session && named === undefined)
    if (followsSession && !session?.root) {
      throw new GatewayError(
        'no_session',
        `session not started: call session_start${session ? ' with this session_id to resume it' : ', and pass its id as session_id'}.`,
      )
    }
    if (pending) await this.#confirmations.redeem(String(confirmationId), pending, args, session?.id)

    const fallback = followsSession ? session?.root : undefined
    const listed = args[declaration.repositoryList ?? ''] as string[] | undefined
    const target =
      declaration.withoutRepository || listed?.length
        ? undefined
        : policy.target(scope, named ?? fallback, tool.needsRepositoryArgument)
    const order = {
      work: { kind: 'tool', key: tool.name } as const,
      name: tool.name,
      args,
      target,
      scope,
      caller: { ...caller, session },
      confirmed: pending?.digest,
      tools: this.toolsFor(call.client).map(({ name }) => name),
      ignored,
      mayRecover,
    }
    const answer = await this.executor.run(declaration, order, record, call)
    if (answer.kind === 'result' && session && declaration.session === 'start')
      await this.#sessions.bind(claim, { ...session, root: record.trace?.repository?.root })
    if (answer.kind !== 'preview') return this.replyOf(answer, record)
    const id = await this.#confirmations.issue({
      principal: principal.name,
      session: session?.id,
      tool: tool.name,
      args: { ...(target && { [tool.repositoryArgument ?? '']: target.shownAs }), ...args, ...answer.defaults },
      digest: answer.digest,
    })
    return { kind: 'preview', text: answer.text, confirmationId: id }
  }
}
