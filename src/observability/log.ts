import { randomUUID } from 'node:crypto'
import { appendFileSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { type Logger, pino } from 'pino'
import { mapStrings, type Redactor } from '../output/redact.js'
import type { CallRecord } from './record.js'
import { toDailyFile, toStderr } from './sinks.js'

export const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'] as const
export type LogLevel = (typeof LOG_LEVELS)[number]

const HEARTBEAT_MS = 30_000

/** Diagnostics, as JSON lines on stderr and in a daily file. */
export class Log {
  readonly logger: Logger
  /** For the start, the heartbeat and the end, which show at every level but `silent`. */
  readonly lifecycle: Logger
  readonly #directory: string | undefined
  readonly #redactor: Redactor

  constructor(level: LogLevel, directory: string | undefined, redactor: Redactor) {
    const toFile = directory === undefined ? undefined : toDailyFile(directory)
    const write = (line: string): void => {
      const safe = `${JSON.stringify(mapStrings(JSON.parse(line), (text) => redactor.text(text)))}\n`
      toStderr(safe)
      toFile?.(safe)
    }
    const formatters = { level: (label: string): object => ({ level: label }) }
    this.logger = pino({ level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters }, { write })
    this.lifecycle = this.logger.child({}, { level: level === 'silent' ? level : 'info' })
    this.#directory = directory
    this.#redactor = redactor
  }

  startHeartbeat(): void {
    const sid = randomUUID()
    const beat = (): void =>
      this.lifecycle.info(`alive pid=${process.pid} sid=${sid} elapsed_s=${Math.floor(process.uptime())}`)
    beat()
    setInterval(beat, HEARTBEAT_MS).unref()
  }

  onCall({ requestId, principal, tool, knownTool, outcome, detail, trace }: CallRecord): void {
    const fields = { request_id: requestId, principal, tool: knownTool ? tool : undefined }
    for (const warning of trace?.warnings ?? []) this.logger.warn(fields, warning)
    const kinds = Object.keys(trace?.redactions ?? {})
    if (kinds.length > 0) this.logger.info({ ...fields, kinds }, 'sanitised output')
    if (detail) this.logger.error({ ...fields, detail }, 'unexpected exception')
    else if (outcome === 'ok' || outcome === 'preview') this.logger.debug(fields, 'call answered')
    else if (knownTool) this.logger.warn({ ...fields, code: outcome }, 'call failed')
  }

  /** Appends to `panic.log`. */
  crash(error: unknown): void {
    this.lifecycle.error({ err: error }, 'crashed')
    if (this.#directory === undefined) return
    const stack = this.#redactor.text(error instanceof Error ? String(error.stack) : String(error))
    try {
      mkdirSync(this.#directory, { recursive: true })
      appendFileSync(join(this.#directory, 'panic.log'), `${new Date().toISOString()} ${stack}\n`, { mode: 0o600 })
    } catch {
      // The line on stderr has the same stack.
    }
  }
}
