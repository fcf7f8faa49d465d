import { dirname } from 'node:path'
import { createInterface } from 'node:readline'
import { pino } from 'pino'
import type { Config } from '../config/config.js'
import { loadConfig } from '../config/load.js'
import { requireRecentGit } from '../config/machine.js'
import { ConfigError } from '../config/values.js'
import { GatewayError } from '../errors.js'
import type { Client } from '../gateway/call.js'
import { Gateway } from '../gateway/gateway.js'
import { administrator, Policy, type PolicyConfig } from '../gateway/policy.js'
import type { Observer } from '../observability/record.js'
import { aligned, visible } from '../output/human.js'
import { Desk } from '../oversight/desk.js'
import { MemoryStore } from '../store/memory.js'
import { commandAudit, operatorName } from './audit-sink.js'

export interface Options {
  json?: boolean
  yes?: boolean
  all?: boolean
  repo?: string
  principal?: string
  since?: string
  until?: string
  limit?: number
  page?: number
  reason?: string
  commit?: string
  file?: string
}

/** A person at the gateway's host, with a gateway of their own for the length of one command. */
export class Operator {
  readonly client: Client = { principal: administrator(operatorName()) }
  readonly desk: Desk
  readonly options: Options
  readonly policy: PolicyConfig

  constructor(desk: Desk, options: Options, policy: PolicyConfig) {
    this.desk = desk
    this.options = options
    this.policy = policy
  }

  /** The value with `--json`, and otherwise the lines. */
  print(value: unknown, lines: string[]): void {
    console.log(this.options.json ? JSON.stringify(value, null, 2) : visible(lines.join('\n')))
  }

  printTable(value: unknown[], headings: string[], rows: string[][], ifEmpty: string): void {
    const cells = rows.map((row) => row.map((cell) => visible(cell).replace(/[\t\n]/g, ' ')))
    this.print(value, rows.length > 0 ? aligned([headings, ...cells]) : [ifEmpty])
  }

  remark(...notes: string[]): void {
    for (const note of notes) console.error(visible(note))
  }

  /** Shows what is about to happen, and throws unless the answer is yes. */
  async confirm(lines: string[]): Promise<void> {
    const output = this.options.json ? process.stderr : process.stdout
    output.write(`${visible(lines.join('\n'))}\n`)
    if (this.options.yes) return
    output.write('Go ahead? [y/N] ')
    const reader = createInterface({ input: process.stdin, terminal: false })
    const { value: answer = '' } = await reader[Symbol.asyncIterator]().next()
    reader.close()
    if (!process.stdin.isTTY) output.write('\n')
    if (!/^y(es)?$/i.test(answer.trim()))
      throw new ConfigError('Nothing was changed. To go ahead without the question, pass --yes.')
  }
}

/** The mode limits agents and not the operator. Only what is sent for an agent (`keepsMode`) is held to it. */
export async function runAsOperator(
  flags: Record<string, unknown>,
  options: Options,
  { keepsMode }: { keepsMode: boolean },
  act: (operator: Operator) => Promise<void>,
): Promise<void> {
  const config = await loadConfig(flags)
  requireRecentGit(config.gateway.tools.host)
  if (keepsMode && config.policy.mode !== 'remote-write') {
    throw new ConfigError(
      `Nothing can be sent in ${config.policy.mode} mode. Run this with the gateway's own --config and --mode remote-write.`,
    )
  }
  const policy: PolicyConfig = { ...config.policy, mode: 'remote-write', ...withMainWorktree(config) }
  const audit = commandAudit(config.settings, { makesDataDir: true })
  const observer: Observer = (record) => {
    audit(record)
    if (record.detail) console.error(record.detail)
  }
  const logger = pino({ level: 'error' }, process.stderr)
  const gateway = new Gateway(
    { ...config.gateway, workers: 1 },
    new Policy(policy),
    new MemoryStore(),
    observer,
    logger,
  )
  try {
    await act(new Operator(new Desk(gateway, () => config.http.accounts), options, policy))
  } catch (error) {
    throw error instanceof GatewayError ? new ConfigError(visible(error.message)) : error
  } finally {
    await gateway.drain()
    await gateway.executor.pool.close()
  }
}

/** Someone who stands in a linked worktree means the whole repository, since its worktrees share one log. */
function withMainWorktree({ policy: { roots, cwdRepository } }: Config): Partial<PolicyConfig> {
  const common = roots[0]?.path === cwdRepository && roots[1]?.path.endsWith('/.git') ? roots[1].path : undefined
  return common ? { roots: [{ path: dirname(common), isRepository: true }, ...roots] } : {}
}
