import { GatewayError } from '../errors.js'
import { type Callable, readArguments } from '../gateway/arguments.js'
import type { Client, Reply } from '../gateway/call.js'
import type { Gateway } from '../gateway/gateway.js'
import { administrator, type Capability, modeOffers, type Principal, unrestricted } from '../gateway/policy.js'
import { grantedRoot } from '../git/repository/scope.js'
import type { Accounts } from '../http/accounts.js'
import { requesterOf } from '../http/requester.js'
import { SCHEDULE_PRINCIPAL } from '../repositories/task.js'
import type { ArgumentsOf, ResultOf } from '../tools/job.js'
import { findTool } from '../tools/table.js'
import type { Tool } from '../tools/tool.js'
import type { ApprovalView } from './actions/approvals.js'
import { OVERSIGHT } from './actions/index.js'

type Actions = typeof OVERSIGHT
export type Request = Exclude<keyof Actions, 'send'>
type Arguments<Name extends Request> = ArgumentsOf<Actions[Name]> & { confirmation_id?: string }

/** A write's answer is a text, with the id under which it can be undone. */
export type View<Name extends Request> = { notes: string[] } & (Actions[Name] extends { effect: 'read' }
  ? ResultOf<Actions[Name]>
  : { text: string; operation_id?: string | undefined })

const MODES = { read: 'read', write: 'local-write', transfer: 'local-write', request: 'remote-write' } as const

function capabilityFor(name: Request): Capability {
  const { oversight: level, effect } = OVERSIGHT[name]
  return { kind: 'oversight', level, mode: MODES[effect] }
}

/** Kept, since the schema of each is compiled once. */
const callables = new Map<Request, Callable>()

function callable(name: Request): Callable {
  const declaration = OVERSIGHT[name]
  const known = callables.get(name) ?? {
    name: `oversight:${name}`,
    declaration,
    input: declaration.input,
    repositoryArgument: undefined,
    needsRepositoryArgument: false,
  }
  callables.set(name, known)
  return known
}

const GATEWAY: Client = { principal: administrator(SCHEDULE_PRINCIPAL) }

/** What the commands and the console share. Everything goes through the gateway's pipeline, like any call. */
export class Desk {
  readonly #gateway: Gateway
  readonly #accounts: () => Accounts | undefined
  #isResuming = false

  constructor(gateway: Gateway, accounts: () => Accounts | undefined) {
    this.#gateway = gateway
    this.#accounts = accounts
  }

  /** Throws a failure. */
  async ask<Name extends Request>(client: Client, name: Name, args: Arguments<Name>): Promise<View<Name>> {
    const reply = await this.#call(client, name, { ...args })
    if (reply.kind === 'preview') throw new Error(`${name} was not confirmed`)
    return { ...reply.structured, operation_id: reply.operationId } as unknown as View<Name>
  }

  /** What a resync would do, and unless that is nothing, the id that confirms exactly this. */
  async previewResync(client: Client, repository: string): Promise<{ text: string; confirmationId?: string }> {
    const reply = await this.#call(client, 'resync', { repo_path: repository })
    return reply.kind === 'preview' ? reply : { text: String(reply.structured?.text) }
  }

  /** Whether a person may do this in a repository, or without one anywhere. */
  allows(principal: Principal, name: Request, repository?: string): boolean {
    const { policy } = this.#gateway
    if (policy.refusal(principal, capabilityFor(name)) !== undefined) return false
    const scope = policy.scope(principal, capabilityFor(name))
    return repository === undefined || grantedRoot(scope, policy.target(scope, repository).path) !== undefined
  }

  /** The names of the configured repositories that a person may see. */
  repositoryNames(principal: Principal): string[] {
    const scope = this.#gateway.policy.scope(principal, capabilityFor('activity'))
    return scope.flatMap(({ name, granted }) => (granted && name) || [])
  }

  async findApproval(client: Client, id: string): Promise<ApprovalView> {
    const { open, past, notes } = await this.ask(client, 'approvals', { id, max_past: 1 })
    const [approval] = [...open, ...past]
    if (approval) return approval
    throw new GatewayError('not_found', [`There is no approval '${id}' in your repositories.`, ...notes].join(' '))
  }

  /** A page of a request. The console and the command show the same, and who may decide sees all that it adds. */
  async showApproval(client: Client, id: string, choice: { page?: number | undefined; commit?: string | undefined }) {
    const { repository: repo_path } = await this.findApproval(client, id)
    const mayDecide = this.allows(client.principal, 'decide', repo_path)
    const { added, ...view } = await this.ask(client, 'approval', { repo_path, id, ...choice, may_decide: mayDecide })
    return { ...view, ...added, mayDecide }
  }

  async download(client: Client, id: string, blob: string): Promise<{ path: string; bytes: Buffer }> {
    const { repository: repo_path } = await this.findApproval(client, id)
    const { path, content } = await this.ask(client, 'download', { repo_path, id, blob })
    return { path, bytes: Buffer.from(content.base64, 'base64') }
  }

  /** Approves and sends. Gives the approval as it stands afterwards. */
  async approve(client: Client, id: string, binding?: string): Promise<ApprovalView> {
    const request = await this.findApproval(client, id)
    await this.ask(client, 'decide', { repo_path: request.repository, id, approve: true, binding })
    await this.#send(await this.findApproval(GATEWAY, id))
    return this.findApproval(GATEWAY, id)
  }

  async reject(client: Client, id: string, reason: string): Promise<ApprovalView> {
    const { repository } = await this.findApproval(client, id)
    await this.ask(client, 'decide', { repo_path: repository, id, reason })
    return this.findApproval(GATEWAY, id)
  }

  /** Finishes what was approved and then broken off by a crash or an outage. */
  async resume(): Promise<void> {
    if (this.#isResuming || !modeOffers(this.#gateway.policy.config.mode, 'remote-write')) return
    this.#isResuming = true
    try {
      const { open } = await this.ask(GATEWAY, 'approvals', {})
      for (const approval of open) if (approval.status !== 'pending') await this.#send(approval)
    } finally {
      this.#isResuming = false
    }
  }

  /** As a call of the requester's, so that policy decides about it as about any other. */
  async #send(approval: ApprovalView): Promise<void> {
    const { id, tool, repository: repo_path } = approval
    const close = (problem: string): Promise<unknown> => this.ask(GATEWAY, 'close', { repo_path, id, problem })
    // Nothing goes out twice. Of one that was being sent, it only remains to learn whether it arrived.
    const principal =
      approval.status === 'sending' ? unrestricted(approval.principal) : requesterOf(approval, this.#accounts())
    if ('refused' in principal) return void (await close(principal.refused))
    const reply = await this.#gateway.perform({
      client: { principal },
      needs:
        tool === 'git:push' ? { kind: 'git', mode: 'remote-write' } : { kind: 'tool', tool: findTool(tool) as Tool },
      work: { kind: 'oversight', key: 'send' },
      job: OVERSIGHT.send,
      name: tool,
      args: { repo_path, id },
    })
    if (reply.kind === 'failure' && ['not_granted', 'path_not_allowed'].includes(reply.code))
      await close(`The grant of ${principal.name} no longer allows it.`)
  }

  async #call(
    client: Client,
    key: Request,
    { confirmation_id: confirmed, ...given }: { confirmation_id?: string; [name: string]: unknown },
  ): Promise<Exclude<Reply, { kind: 'failure' }>> {
    const { args } = readArguments(callable(key), given)
    const reply = await this.#gateway.perform({
      client,
      needs: capabilityFor(key),
      work: { kind: 'oversight', key },
      job: OVERSIGHT[key],
      name: `oversight:${key}`,
      args,
      confirmed,
    })
    if (reply.kind === 'failure') throw new GatewayError(reply.code, reply.text)
    return reply
  }
}
