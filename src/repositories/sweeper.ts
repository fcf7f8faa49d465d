import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from 'pino'
import { entryAt } from '../files/stamps.js'
import type { Reply } from '../gateway/call.js'
import type { Gateway } from '../gateway/gateway.js'
import { Queues } from '../gateway/queues.js'
import { isGitDirectory } from '../git/repository/scope.js'
import { runTask } from './task.js'
import type { TaskName } from './tasks/index.js'

const LONGEST_GAP_SECONDS = 600
const SHORTEST_GAP_SECONDS = 0.2
const NOT_SERVED = ['not_a_repository', 'path_not_allowed']

/**
 * Does the upkeep of each repository that the gateway has met, in the background and one at a time. Like any call, a
 * sweep first closes the writes that a crash left open. A gateway in a read mode looks only after its managed clones.
 */
export class Sweeper {
  /** Told how many snapshots a sweep has dropped before their time. */
  onDroppedEarly: (count: number) => void = () => {}
  readonly #gateway: Gateway
  readonly #logger: Logger
  readonly #known = new Set<string>()
  readonly #stop = new AbortController()
  readonly #turns = new Queues()

  constructor(gateway: Gateway, logger: Logger) {
    this.#gateway = gateway
    this.#logger = logger
  }

  /** `top` is the repository's main worktree. */
  meet(top: string, commonDir = isGitDirectory(top) ? top : join(top, '.git')): void {
    if (this.#known.has(commonDir) || !this.#maySweep(top) || !entryAt(join(commonDir, 'mcp-gateway/operations')))
      return
    this.#known.add(commonDir)
    this.#sweepRepeatedly(top)
      .catch(() => {})
      .finally(() => this.#known.delete(commonDir))
  }

  stop(): void {
    this.#stop.abort()
  }

  #maySweep(top: string): boolean {
    const { allowsWrites, config } = this.#gateway.policy
    return allowsWrites || config.roots.some(({ path, settings }) => path === top && settings?.url)
  }

  /** Ends when the repository is gone or no longer served; its next call starts this again. */
  async #sweepRepeatedly(top: string): Promise<void> {
    const { snapshotSeconds, idleWorktreeSeconds = snapshotSeconds } = this.#gateway.config.tools
    const shortest = Math.min(snapshotSeconds, idleWorktreeSeconds)
    const gap = Math.max(SHORTEST_GAP_SECONDS, Math.min(LONGEST_GAP_SECONDS, shortest / 10))
    for (let isServed = true; isServed && this.#maySweep(top); ) {
      const reply = await this.#turns.inTurn('all', undefined, () => this.#sweep(top))
      isServed = reply.kind !== 'failure' || !NOT_SERVED.includes(reply.code)
      await sleep(gap * 1000, undefined, { signal: this.#stop.signal, ref: false })
    }
  }

  async #sweep(top: string): Promise<Reply> {
    const { signal } = this.#stop
    const run = (task: TaskName, args: object): Promise<Reply> =>
      runTask(this.#gateway, this.#logger, { task, repository: top, args: { repo_path: top, ...args }, signal })
    const reply = await run('sweep', { only_own: !this.#gateway.policy.allowsWrites })
    if (reply.kind !== 'result') return reply
    const found = reply.structured as { dropped_early: number; worktrees: string[]; branches: string[] }
    this.onDroppedEarly(found.dropped_early)
    for (const name of found.worktrees) await run('remove_idle_worktree', { name })
    for (const name of found.branches) await run('delete_idle_branch', { name })
    return reply
  }
}
