import { pipeline } from 'node:stream'
import { GatewayError, systemErrorCode } from '../../errors.js'
import type { Control } from './control.js'
import { type Launch, spawnGit } from './launch.js'
import { memoryLimitOf, OutOfMemory, watchMemory } from './memory.js'
import type { Child } from './posix-spawn.js'
import { lowerPriority } from './priority.js'
import { stallError, watchForStall, withoutProgress } from './stall.js'

/** The call on whose behalf git runs. */
export interface Supervisor {
  control: Control
  /** Told of each process that ends. */
  onExit(command: string, seconds: number): void
  /** A held write lock. Git inherits it, so that after a crash it stays held until git has ended too. */
  lock?: { fds: number[]; onSpawn(group: number): void; onKilled(): void } | undefined
  lowPriority?: boolean | undefined
  /** The memory that one git may hold. */
  maxMemoryBytes?: number | undefined
}

export interface Exit {
  code: number
  stderr: string
  /** Why the gateway ended it, if it passed a limit. */
  endedFor?: GatewayError | undefined
}

export interface Output extends Exit {
  stdout: string
  bytes: Buffer
}

export const SUBMODULE_ADVICE =
  "A submodule is a repository of its own: name its folder as the repository, unless that is empty. 'git submodule update --init' fills an empty one."

const MAX_STDERR = 16 * 1024
const MAX_COLLECTED_BYTES = 64 * 1024 * 1024

/** Runs git to its end. For output that is parsed; whatever a caller pages through is streamed. */
export async function collect(launch: Launch, supervisor: Supervisor): Promise<Output> {
  const { child, exited, stop } = start(launch, supervisor)
  const chunks: Buffer[] = []
  let size = 0
  child.stdout.on('data', (chunk: Buffer) => {
    size += chunk.length
    if (size <= MAX_COLLECTED_BYTES) chunks.push(chunk)
    else stop()
  })
  const exit = await exited
  if (size > MAX_COLLECTED_BYTES) {
    throw new GatewayError('too_large', `git ${launch.command} printed more than 64 MB. Ask for less.`)
  }
  const bytes = Buffer.concat(chunks)
  const collected = {
    ...exit,
    bytes,
    get stdout(): string {
      return bytes.toString()
    },
  }
  supervisor.control.throwIfStopped()
  if (!succeeded(launch, exit)) throw failure(launch, { ...exit, stdout: collected.stdout })
  return collected
}

/** Git's output as it comes. Git ends when the reader stops. */
export function stream(launch: Launch, supervisor: Supervisor): AsyncGenerator<string> {
  return output(launch, supervisor, launch.encoding ?? 'utf8')
}

export function streamBytes(launch: Launch, supervisor: Supervisor): AsyncGenerator<Buffer> {
  return output(launch, supervisor)
}

async function* output<Chunk>(
  launch: Launch,
  supervisor: Supervisor,
  encoding?: BufferEncoding,
): AsyncGenerator<Chunk> {
  const { child, exited, stop } = start(launch, supervisor)
  try {
    for await (const chunk of encoding ? child.stdout.setEncoding(encoding) : child.stdout) {
      supervisor.control.throwIfStopped()
      yield chunk
    }
    const exit = await exited
    supervisor.control.throwIfStopped()
    if (!succeeded(launch, exit)) throw failure(launch, exit)
  } finally {
    stop()
  }
}

export function gitFailure(command: string, { code, stderr, stdout = '' }: Exit & { stdout?: string }): GatewayError {
  const reason = stderr.trim() || stdout.slice(0, MAX_STDERR).trim() || `exit status ${code}`
  const lock = /Unable to create '(.*\.lock)': File exists/.exec(reason)?.[1]
  if (lock) {
    return new GatewayError(
      'busy',
      `The repository is busy, retry: another git process holds ${lock}. If no git is running there, delete that file.`,
    )
  }
  const submodule = /Pathspec '.*' is in submodule '(.*)'/.exec(reason)?.[1]
  if (submodule)
    return new GatewayError('invalid_value', `That path lies in the submodule '${submodule}'. ${SUBMODULE_ADVICE}`)
  if (/attempting to allocate \d+ over limit/.test(reason))
    return new GatewayError('too_large', `git ${command}: ${reason}`)
  return new GatewayError('git_failed', `git ${command}: ${reason}`)
}

function failure({ command }: Launch, exit: Exit & { stdout?: string }): GatewayError {
  return exit.endedFor ?? gitFailure(command, exit)
}

function succeeded(launch: Launch, { code }: Exit): boolean {
  return code === 0 || (launch.okCodes?.includes(code) ?? false)
}

interface Running {
  child: Child
  exited: Promise<Exit>
  stop(): void
}

function start(launch: Launch, { control, onExit, lock, lowPriority, maxMemoryBytes }: Supervisor): Running {
  control.throwIfStopped()
  const started = performance.now()
  const child = spawnGit(launch, lock?.fds)
  const group = child.pid
  let running = group !== undefined
  if (group !== undefined) {
    control.track(group)
    lock?.onSpawn(group)
    if (lowPriority) lowerPriority(group)
  }
  let endedFor: GatewayError | undefined
  let stderr = ''
  child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    if (stderr.length < (launch.maxStderr ?? MAX_STDERR)) stderr += chunk
  })
  // Git may exit without reading its input; its exit code tells the rest.
  const { input } = launch
  if (typeof input === 'string' || Buffer.isBuffer(input)) child.stdin?.on('error', () => {}).end(input)
  else if (input && child.stdin) pipeline(input, child.stdin, () => {})
  const exited = new Promise<Exit>((resolve) => {
    child.on('error', (error) => {
      stderr = `cannot start in ${launch.cwd} (${systemErrorCode(error)}). Was the repository moved or deleted?`
    })
    child.on('close', (code, signal) => {
      running = false
      if (group !== undefined) control.forget(group)
      // On SIGTERM git removes its own lock files.
      if (signal && signal !== 'SIGTERM') lock?.onKilled()
      onExit(launch.command, (performance.now() - started) / 1000)
      if (launch.stallSeconds) stderr = withoutProgress(stderr)
      resolve({ code: code ?? -1, endedFor, stderr: signal ? `ended by ${signal}. Retry.\n${stderr}` : stderr })
    })
  })
  const stop = (): void => {
    if (!running || group === undefined) return
    running = false
    child.stdout.destroy()
    control.endGroup(group)
  }
  if (launch.stallSeconds && running) {
    watchForStall(child, launch.stallSeconds, () => {
      endedFor = stallError(launch.command, launch.stallSeconds ?? 0)
      stop()
    })
  }
  if (maxMemoryBytes && group !== undefined) {
    const limit = memoryLimitOf(launch.command, maxMemoryBytes)
    const endWatch = watchMemory(group, limit, () => {
      endWatch()
      endedFor = new OutOfMemory(launch.command, limit)
      // The output stays open, so that a reader gets to its end and then to this error.
      control.endGroup(group)
    })
    child.on('exit', endWatch)
  }
  return { child, exited, stop }
}
