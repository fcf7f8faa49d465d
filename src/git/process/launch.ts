import { spawn } from 'node:child_process'
import { GatewayError, systemErrorCode } from '../../errors.js'
import { type Child, posixSpawn, type SpawnOptions } from './posix-spawn.js'

export interface Launch {
  git: string
  command: string
  args: string[]
  cwd: string
  env: Record<string, string>
  input?: string | Buffer | AsyncIterable<Buffer> | undefined
  /** Git fails with `too_large` rather than allocate more than this at once. */
  maxAllocation?: number | undefined
  /** Of a stream; UTF-8 unless given. */
  encoding?: BufferEncoding | undefined
  /** Exit codes that are answers rather than failures, besides 0. */
  okCodes?: number[] | undefined
  /** How much of stderr is kept; 16 KB unless given. */
  maxStderr?: number | undefined
  /** Git fails with `stalled` when nothing has moved for this long. */
  stallSeconds?: number | undefined
  runsHooks?: boolean | undefined
}

/** Where a transfer's traces go. The locks come after it. */
export const TRACE_FD = 3

/** In a process group of its own, so that one signal reaches whatever git has started. */
export function spawnGit(
  { git, command, args, cwd, env, input, maxAllocation, stallSeconds, runsHooks }: Launch,
  lockFds: number[] = [],
): Child {
  const options: SpawnOptions = {
    cwd,
    env: maxAllocation ? { ...env, GIT_ALLOC_LIMIT: String(maxAllocation) } : env,
    stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe', stallSeconds ? 'pipe' : 'ignore', ...lockFds],
  }
  const hasHelpers = lockFds.length > 0 && (Boolean(env.GIT_ALLOW_PROTOCOL) || runsHooks)
  const [program, all] = hasHelpers
    ? ['/bin/sh', ['-c', lockHolder(lockFds), git, command, ...args]]
    : [git, [command, ...args]]
  try {
    return posixSpawn(program, all, options) ?? (spawn(program, all, { ...options, detached: true }) as Child)
  } catch (error) {
    if (systemErrorCode(error) !== 'E2BIG') throw error
    throw new GatewayError('too_large', `The arguments are too long for git ${command}. Pass fewer or shorter ones.`)
  }
}

/**
 * A credential helper, ssh or a hook can leave a daemon behind, which must not inherit the locks. So a shell holds them
 * for as long as git runs, and ends as git did. The arguments reach git as they are.
 */
function lockHolder(lockFds: number[]): string {
  const closed = lockFds.map((_, at) => `${TRACE_FD + 1 + at}>&-`).join(' ')
  return `"$0" "$@" ${closed}; status=$?; case $status in 137) kill -KILL $$;; 143) kill $$;; esac; exit $status`
}
