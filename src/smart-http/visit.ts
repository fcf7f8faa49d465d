import type { LRUCache } from 'lru-cache'
import { GatewayError } from '../errors.js'
import type { Admission } from '../gateway/admission.js'
import type { Client } from '../gateway/call.js'
import type { Gateway } from '../gateway/gateway.js'
import type { Authorised } from '../gateway/pipeline.js'
import type { Launch } from '../git/process/launch.js'
import { streamBytes } from '../git/process/run.js'
import type { Root } from '../git/repository/scope.js'
import type { CallRecord } from '../observability/record.js'
import type { ArgumentsOf, ResultOf } from '../tools/job.js'
import { emptyTrace, type Trace } from '../tools/task.js'
import type { AnswerCache, CacheResult } from './answer-cache.js'
import type { Exchange } from './exchange.js'
import { GIT_JOBS } from './jobs/index.js'
import type { Views } from './views.js'

/** What all requests of plain git share. */
export interface Door {
  gateway: Gateway
  views: Views
  cache: AnswerCache
  /** Why the host did not give an LFS object just now, by repository and id. */
  absentContent: LRUCache<string, string>
  /** The places of the gits that make and take packs, so that clones hold up no tool call. */
  places: Admission
  stopping: AbortSignal
  onCache(result: CacheResult): void
  onStale(): void
  /** Counts the pushes that wait for a person. */
  awaiting: { inc(): void; dec(): void }
}

type Jobs = typeof GIT_JOBS

/** One authorised request of plain git. */
export class Visit {
  readonly door: Door
  readonly exchange: Exchange
  readonly record: CallRecord
  readonly name: string
  readonly root: Root
  /** When the request must end, in epoch milliseconds. */
  readonly deadline: number
  readonly #authorised: Authorised
  readonly #trace: Trace

  /** Throws unless the caller may clone, or with `remote-write` push to, the managed repository of this name. */
  constructor(
    door: Door,
    exchange: Exchange,
    record: CallRecord,
    client: Client,
    name: string,
    mode: 'read' | 'remote-write',
  ) {
    this.#authorised = door.gateway.authorise(client, { kind: 'git', mode })
    const root = this.#authorised.scope.find((one) => one.name === name && one.granted && one.settings?.url)
    if (!root) {
      const right = mode === 'read' ? 'clone: it needs clone: true' : 'push to: it needs clone: true and remote-write'
      throw new GatewayError('path_not_allowed', `'${name}' is not a managed repository that you may ${right}.`)
    }
    this.#authorised.target = { path: root.path, shownAs: name }
    this.#trace = {
      ...emptyTrace(),
      repository: { root: root.path, top: root.path, commonDir: `${root.path}/.git`, name },
    }
    record.trace = this.#trace
    this.door = door
    this.exchange = exchange
    this.record = record
    this.name = name
    this.root = root
    this.deadline = Date.now() + door.gateway.config.seconds.transfer * 1000
  }

  get settings(): Gateway['config']['tools'] {
    return this.door.gateway.config.tools
  }

  /** Runs a job in a worker as the caller. What it did joins the request's record. */
  async inWorker<Key extends keyof Jobs>(key: Key, args: ArgumentsOf<Jobs[Key]>): Promise<ResultOf<Jobs[Key]>> {
    const order = {
      ...this.#authorised,
      work: { kind: 'git', key } as const,
      name: this.record.tool as string,
      args: { ...(args as object) },
    }
    const part = { ...this.record, trace: undefined as Trace | undefined }
    try {
      const answer = await this.door.gateway.executor.run(GIT_JOBS[key], order, part, { signal: this.exchange.signal })
      if (answer.kind !== 'failure') return (answer.kind === 'result' && answer.structured) as ResultOf<Jobs[Key]>
      throw new GatewayError(answer.code, answer.code === 'internal' ? String(answer.detail) : answer.text)
    } finally {
      if (key !== 'decisions')
        Object.assign(this.#trace, part.trace, { git: [...this.#trace.git, ...(part.trace?.git ?? [])] })
    }
  }

  /** Runs a git on this thread, which only passes its bytes on. `lockFd` stays held for as long as that git lives. */
  async *git(launch: Launch, signal: AbortSignal, lockFd?: number): AsyncGenerator<Buffer> {
    const { places, gateway } = this.door
    const caller = this.#authorised.caller.principal
    const leave = places.enter(caller)
    const stop = gateway.executor.stopFor('transfer', signal)
    const abandon = (): void => stop.control.abandon()
    let free: (() => void) | undefined
    try {
      free = await places.occupy(caller, stop)
      process.on('exit', abandon)
      yield* streamBytes(launch, {
        control: stop.control,
        onExit: (command, seconds) => this.#trace.git.push([command, seconds]),
        maxMemoryBytes: this.settings.maxGitMemoryBytes,
        lock: lockFd === undefined ? undefined : { fds: [lockFd], onSpawn() {}, onKilled() {} },
      })
    } finally {
      process.off('exit', abandon)
      free?.()
      stop.finish()
      leave()
    }
  }
}
