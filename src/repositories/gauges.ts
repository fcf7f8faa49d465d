import type { Gauge } from 'prom-client'
import type { Metrics } from '../observability/metrics.js'

const ACTIVITY = {
  commits: ['commits', 'Commits of HEAD in the window'],
  additions: ['lines_added', 'Lines added in the window'],
  deletions: ['lines_deleted', 'Lines deleted in the window'],
  authors: ['authors', 'Authors in the window'],
  complete: ['activity_complete', '0 when the counts miss history, as in a shallow clone or an unfinished index'],
} as const

/** What the schedule last saw of each named repository. A scrape only reads these numbers. */
export class RepositoryGauges {
  readonly #activity: [field: string, gauge: Gauge][]
  readonly #interval: Gauge
  readonly #fetchedAt: Gauge
  readonly #fetchOk: Gauge
  readonly #windows = new Set<string>()

  constructor(metrics: Metrics) {
    const gauge = (name: string, help: string, ...labels: string[]): Gauge =>
      metrics.gauge(`repository_${name}`, help, ['repository', ...labels])
    this.#activity = Object.entries(ACTIVITY).map(([field, [name, help]]) => [field, gauge(name, help, 'window')])
    this.#interval = gauge('fetch_interval_seconds', "A managed repository's fetch_every")
    this.#fetchedAt = gauge('fetch_success_timestamp_seconds', 'When a clone or scheduled fetch last succeeded')
    this.#fetchOk = gauge('fetch_ok', 'Whether the last clone or scheduled fetch succeeded')
  }

  expectFetches(repository: string, seconds: number): void {
    this.#interval.set({ repository }, seconds)
  }

  onFetch(repository: string, succeeded: boolean): void {
    this.#fetchOk.set({ repository }, Number(succeeded))
    if (succeeded) this.#fetchedAt.setToCurrentTime({ repository })
  }

  onActivity(repository: string, window: string, counts: Record<string, unknown>): void {
    this.#windows.add(window)
    for (const [field, gauge] of this.#activity) gauge.set({ repository, window }, Number(counts[field]))
  }

  forget(repository: string): void {
    for (const gauge of [this.#interval, this.#fetchedAt, this.#fetchOk]) gauge.remove({ repository })
    for (const [, gauge] of this.#activity) for (const window of this.#windows) gauge.remove({ repository, window })
  }
}
