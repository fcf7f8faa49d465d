import { existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Logger } from 'pino'
import type { Reply } from '../gateway/call.js'
import type { Gateway } from '../gateway/gateway.js'
import { Queues } from '../gateway/queues.js'
import type { RepositorySettings } from '../git/repository/scope.js'
import type { RepositoryGauges } from './gauges.js'
import { runTask } from './task.js'
import type { TaskName } from './tasks/index.js'

export interface ScheduledRepository {
  name: string
  path: string
  settings: RepositorySettings
}

const WINDOW_DAYS = [30, 7, 1]
const ACTIVITY_SECONDS = 300
const FIRST_RETRY_SECONDS = 2
const TRANSFERS_AT_ONCE = 4

/** Clones and fetches the managed repositories, and measures every named one, as tasks of the pool. */
export class Schedule {
  readonly #gateway: Gateway
  readonly #logger: Logger
  readonly #gauges: RepositoryGauges | undefined
  readonly #running = new Map<ScheduledRepository, AbortController>()
  // However many repositories there are, most of the pool stays with the callers.
  readonly #transfers = new Queues(TRANSFERS_AT_ONCE)
  readonly #measurements = new Queues()

  /** Without gauges nothing is measured. */
  constructor(gateway: Gateway, logger: Logger, gauges: RepositoryGauges | undefined) {
    this.#gateway = gateway
    this.#logger = logger
    this.#gauges = gauges
  }

  /** Makes these the repositories that are looked after. One that has not changed keeps its rhythm. */
  follow(repositories: ScheduledRepository[]): void {
    for (const [running, stop] of this.#running) {
      if (repositories.some((wanted) => isDeepStrictEqual(wanted, running))) continue
      stop.abort()
      this.#running.delete(running)
      this.#gauges?.forget(running.name)
    }
    const kept = new Set([...this.#running.keys()].map(({ name }) => name))
    for (const repository of repositories.filter(({ name }) => !kept.has(name))) {
      const stop = new AbortController()
      this.#running.set(repository, stop)
      this.#lookAfter(repository, stop.signal).catch((error) => {
        if (!stop.signal.aborted) this.#logger.error({ err: error, repository: repository.name }, 'schedule ended')
      })
    }
  }

  async #lookAfter(repository: ScheduledRepository, signal: AbortSignal): Promise<void> {
    const { name, path } = repository
    const { fetchSeconds } = repository.settings
    if (fetchSeconds !== undefined) this.#gauges?.expectFetches(name, fetchSeconds)
    const period = 1000 * (fetchSeconds ?? ACTIVITY_SECONDS)
    let measuring: Promise<boolean> | undefined
    for (let failures = 0; ; ) {
      const fetched = fetchSeconds === undefined || (await this.#transfer(repository, signal))
      const due = performance.now() + period
      measuring ??= this.#measure(name, path, signal).finally(() => {
        measuring = undefined
      })
      // On a busy gateway, measuring every repository takes minutes, and the next fetch must not wait for that.
      const measured = await resultWithin(period, measuring)
      failures = fetched && measured !== false ? 0 : failures + 1
      const retry = failures === 0 ? Infinity : 1000 * FIRST_RETRY_SECONDS * 2 ** (failures - 1)
      await sleep(Math.max(0, Math.min(retry, due - performance.now())), undefined, { signal })
    }
  }

  async #transfer({ name, path, settings }: ScheduledRepository, signal: AbortSignal): Promise<boolean> {
    const transfer = (task: TaskName, args: Record<string, unknown> = { repo_path: name }): Promise<Reply> =>
      this.#transfers.inTurn('all', undefined, () => this.#call(task, name, args, signal))
    const cloned = existsSync(path) ? undefined : await transfer('clone', { repository: name })
    // A new clone is fetched too, which notes what it follows.
    const reply = cloned?.kind === 'failure' ? cloned : await transfer('fetch')
    const succeeded = reply.kind === 'result'
    if (succeeded) this.#logger.debug({ repository: name }, reply.text)
    if (succeeded && settings.submodules) await transfer('submodules')
    if (reply.kind === 'failure' && reply.code === 'busy') return false
    if (!succeeded && existsSync(path)) await this.#call('outage', name, { repo_path: name }, signal)
    this.#gauges?.onFetch(name, succeeded)
    return succeeded
  }

  async #measure(name: string, path: string, signal: AbortSignal): Promise<boolean> {
    if (!this.#gauges || !existsSync(path)) return true
    const measure = (task: TaskName, args = {}): Promise<Reply> =>
      this.#measurements.inTurn('all', undefined, () => this.#call(task, name, { repo_path: name, ...args }, signal))
    const upkeep = await measure('measure')
    if (upkeep.kind !== 'result') return false
    this.#gauges.onUpkeep(name, upkeep.structured ?? {})
    for (const days of WINDOW_DAYS) {
      const reply = await measure('activity', { days })
      if (reply.kind !== 'result') return false
      this.#gauges.onActivity(name, `${days}d`, reply.structured ?? {})
    }
    return true
  }

  #call(task: TaskName, repository: string, args: Record<string, unknown>, signal: AbortSignal): Promise<Reply> {
    return runTask(this.#gateway, this.#logger, { task, repository, args, signal })
  }
}

/** Undefined if the work takes longer. It goes on all the same. */
function resultWithin<Result>(milliseconds: number, work: Promise<Result>): Promise<Result | undefined> {
  const ended = new AbortController()
  return Promise.race([work, sleep(milliseconds, undefined, { signal: ended.signal })]).finally(() => ended.abort())
}
