import { join } from 'node:path'
import type { Logger } from 'pino'
import { GatewayError, messageOf } from '../errors.js'
import { entryAt } from '../files/stamps.js'
import type { Gateway } from '../gateway/gateway.js'
import { runTask, SCHEDULE } from '../repositories/task.js'
import type { ArgumentsOf, ResultOf } from '../tools/job.js'
import { GIT_JOBS } from './jobs/index.js'
import type { HostRefs, Served } from './jobs/view.js'

/** The requests of one fetch follow each other within this. */
const RECENT_MS = 2000

export interface Look extends Served {
  /** Set when these are only the last refs that are known: why the host's could not be learnt. */
  failure: string | undefined
  /** The ids of the refs. */
  tips: Set<string>
  time: number
}

interface Looking {
  running?: Promise<Look> | undefined
  next?: Promise<Look> | undefined
  last?: Look
}

/** What each managed clone shows to plain git: the host's refs, as a look at the host found them. */
export class Views {
  readonly #gateway: Gateway
  readonly #logger: Logger
  readonly #states = new Map<string, Looking>()

  constructor(gateway: Gateway, logger: Logger) {
    this.#gateway = gateway
    this.#logger = logger
  }

  /** From a look that begins after now. All who ask while one runs share the next. */
  now(name: string): Promise<Look> {
    const state = this.#states.get(name) ?? {}
    this.#states.set(name, state)
    const start = (): Promise<Look> => {
      state.next = undefined
      const running = this.#look(name, state.last).then((look) => (state.last = look))
      state.running = running
      return running.finally(() => {
        if (state.running === running) state.running = undefined
      })
    }
    if (!state.running && !state.next) return start()
    state.next ??= (state.running as Promise<Look>).then(start, start)
    return state.next
  }

  /** For a request that follows the listing of the refs. */
  async recent(name: string, withinMs = RECENT_MS): Promise<Look> {
    const last = this.#states.get(name)?.last
    return last && Date.now() - last.time < withinMs && isOnDisk(last) ? last : this.now(name)
  }

  /** Fetches as the schedule does, which also brings the clone's checkout up to date. */
  async fetch(name: string): Promise<void> {
    const work = { task: 'fetch', repository: name, args: { repo_path: name } } as const
    const reply = await runTask(this.#gateway, this.#logger, work)
    if (reply.kind === 'failure') throw new GatewayError(reply.code, reply.text)
  }

  async #look(name: string, last: Look | undefined): Promise<Look> {
    const known = last && isOnDisk(last) ? last : undefined
    let host: HostRefs | undefined
    let failure: string | undefined
    try {
      const found = await this.#run('look', name, { known: known?.digest })
      if (!found.host && known) return { ...known, time: Date.now() }
      if (found.isBehind) await this.fetch(name)
      host = found.host
    } catch (error) {
      failure = messageOf(error)
      this.#logger.warn({ repository: name, cause: failure }, "the host's refs could not be learnt")
    }
    const served = await this.#run('view', name, { host })
    return { ...served, failure, tips: new Set(served.refs.map(([, id]) => id)), time: Date.now() }
  }

  async #run<Key extends 'look' | 'view'>(
    key: Key,
    name: string,
    args: ArgumentsOf<(typeof GIT_JOBS)[Key]>,
  ): Promise<ResultOf<(typeof GIT_JOBS)[Key]>> {
    const reply = await this.#gateway.perform({
      client: SCHEDULE,
      needs: { kind: 'task' },
      work: { kind: 'git', key },
      job: GIT_JOBS[key],
      name: `task:${key}`,
      args: { ...args, repo_path: name },
    })
    if (reply.kind === 'failure') throw new GatewayError(reply.code, reply.text)
    return (reply.kind === 'result' && reply.structured) as ResultOf<(typeof GIT_JOBS)[Key]>
  }
}

/** The cache folder is disposable. */
const isOnDisk = ({ gitDir }: Served): boolean => entryAt(join(gitDir, 'HEAD')) !== undefined
