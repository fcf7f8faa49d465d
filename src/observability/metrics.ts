import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client'
import { ERRORS } from '../errors.js'
import type { CallRecord } from './record.js'

export interface PoolReading {
  workers: number
  capacity: number
  running: number
  waiting: number
}

const PREFIX = 'git_mcp_'
const OTHER_PRINCIPALS = '(other)'
const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120]

/** Every label value comes from a table of the gateway's own or from its configuration, never from a caller. */
export class Metrics {
  readonly registry = new Registry()
  readonly #calls = this.counter('calls_total', 'Calls by tool and outcome', ['tool', 'outcome'])
  readonly #latency = this.#histogram('call_duration_seconds', 'From arrival to answer', ['tool', 'outcome'])
  readonly #wait = this.#histogram('queue_wait_seconds', 'From admission to the start in a worker')
  readonly #git = this.#histogram('git_process_seconds', 'Run time of git processes', ['command'])
  readonly #timeouts = this.counter('timeouts_total', 'Calls ended by their deadline')
  readonly #cancellations = this.counter('cancellations_total', 'Calls ended by their caller')
  readonly #truncations = this.counter('truncations_total', 'Results cut to the size limit')
  readonly #redactions = this.counter('redactions_total', 'Secrets hidden and instructions marked', ['kind'])
  readonly #refusals = this.counter('refusals_total', 'Refused calls and requests', ['reason'])
  readonly #churn = this.#histogram('churn_computation_seconds', 'Time to read a window of history', ['state'])
  readonly #indexed = this.counter('index_commits_indexed_total', 'Commits added to the commit index')
  readonly #lookups = this.counter('index_lookups_total', 'Commits asked of the index', ['result'])
  readonly #stalls = this.counter('transfers_stalled_total', 'Transfers ended because nothing moved')
  readonly #droppedEarly = this.counter('snapshots_dropped_early_total', 'Snapshots dropped for the total limit')
  readonly #principalCalls = this.counter('principal_calls_total', 'Calls by who made them', ['principal'])
  readonly #principalWrites = this.counter('principal_writes_total', 'Logged writes by who made them', ['principal'])
  #principals = new Set<string>()
  readonly #indexBytes = this.gauge('index_size_bytes', 'Size of the commit index on disk')

  constructor() {
    collectDefaultMetrics({ register: this.registry, prefix: PREFIX })
    // A series that appears with its first event would hide that event from `rate()`.
    for (const [reason, { kind }] of Object.entries(ERRORS)) if (kind !== 'failed') this.#refusals.inc({ reason }, 0)
    for (const result of ['hit', 'miss']) this.#lookups.inc({ result }, 0)
    for (const state of ['cold', 'warm']) this.#churn.zero({ state })
  }

  gauge(name: string, help: string, labelNames: string[] = [], read?: () => number): Gauge {
    const gauge: Gauge = new Gauge({
      name: PREFIX + name,
      help,
      labelNames,
      registers: [this.registry],
      ...(read && { collect: () => gauge.set(read()) }),
    })
    return gauge
  }

  watchPool(read: () => PoolReading): void {
    this.gauge('pool_workers', 'Worker threads', [], () => read().workers)
    this.gauge('pool_running_calls', 'Calls in workers', [], () => read().running)
    this.gauge('pool_utilization', "Share of the pool's places in use", [], () => read().running / read().capacity)
    this.gauge('queue_depth', 'Calls waiting for a worker or for an earlier write', [], () => read().waiting)
  }

  /** Only these get series of their own. Single sign-on can bring any number of others, who count together. */
  namePrincipals(names: string[]): void {
    this.#principals = new Set(names)
    for (const counter of [this.#principalCalls, this.#principalWrites])
      for (const principal of [...names, OTHER_PRINCIPALS]) counter.inc({ principal }, 0)
  }

  onSnapshotsDroppedEarly(count: number): void {
    this.#droppedEarly.inc(count)
  }

  onCall({ principal = '', tool, knownTool, outcome, seconds, waitedSeconds, trace }: CallRecord): void {
    if (outcome !== 'ok' && outcome !== 'preview' && ERRORS[outcome].kind !== 'failed')
      this.#refusals.inc({ reason: outcome })
    if (tool === undefined) return
    const labels = { tool: knownTool ? tool : 'unknown', outcome }
    this.#calls.inc(labels)
    this.#latency.observe(labels, seconds)
    const who = { principal: this.#principals.has(principal) ? principal : OTHER_PRINCIPALS }
    this.#principalCalls.inc(who)
    if (trace?.operationId) this.#principalWrites.inc(who)
    if (outcome === 'stalled') this.#stalls.inc()
    if (outcome === 'timeout') this.#timeouts.inc()
    if (outcome === 'cancelled') this.#cancellations.inc()
    if (waitedSeconds !== undefined) this.#wait.observe(waitedSeconds)
    if (!trace) return
    if (trace.truncated) this.#truncations.inc()
    for (const [command, gitSeconds] of trace.git) this.#git.observe({ command }, gitSeconds)
    for (const [kind, count] of Object.entries(trace.redactions)) this.#redactions.inc({ kind }, count)
    for (const use of trace.indexUses) {
      this.#churn.observe({ state: use.indexed > 0 ? 'cold' : 'warm' }, use.seconds)
      this.#indexed.inc(use.indexed)
      this.#lookups.inc({ result: 'hit' }, use.found)
      this.#lookups.inc({ result: 'miss' }, use.indexed)
      this.#indexBytes.set(use.bytes)
    }
  }

  counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: PREFIX + name, help, labelNames, registers: [this.registry] })
  }

  #histogram(name: string, help: string, labelNames: string[] = []): Histogram {
    return new Histogram({ name: PREFIX + name, help, labelNames, buckets: SECONDS, registers: [this.registry] })
  }
}
