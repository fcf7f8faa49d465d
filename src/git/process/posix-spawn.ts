import { EventEmitter } from 'node:events'
import { closeSync, openSync } from 'node:fs'
import { Socket } from 'node:net'
import { constants } from 'node:os'
import type { Readable, Writable } from 'node:stream'
import { type Libc, libc, WNOHANG } from './libc.js'

/** The part of Node's `ChildProcess` that the gateway uses, with the events `exit`, `close` and `error`. */
export interface Child extends EventEmitter {
  readonly pid?: number | undefined
  readonly stdin: Writable | null
  readonly stdout: Readable
  readonly stderr: Readable
  readonly stdio: readonly (Readable | Writable | null | undefined)[]
  kill(): void
  unref(): void
}

export interface SpawnOptions {
  cwd: string
  env: Record<string, string>
  /** As Node reads them. Standard output and error must be pipes. */
  stdio: ('pipe' | 'ignore' | number)[]
}

const AF_UNIX = 1
const SOCK_STREAM = 1
const CLOEXEC = 0x80000
const SETSIGDEF_SETSIGMASK_SETSID = 0x04 | 0x08 | 0x80
/** Room for any of the C library's opaque structures. */
const STRUCT_BYTES = 512
/** A process can be collected a few microseconds after its pipes have closed. */
const EAGER_MS = 0.1
const LONGEST_PAUSE_MS = 50

let starter: { c: Libc; attributes: Buffer; actions: Buffer } | null | undefined

/** Leaves every later start in this thread to Node. */
export function neverUsePosixSpawn(): void {
  starter = null
}

function prepare(): typeof starter {
  if (process.platform !== 'linux') return null
  try {
    const c = libc()
    const [attributes, signals] = [Buffer.alloc(STRUCT_BYTES), Buffer.alloc(STRUCT_BYTES)]
    c.posix_spawnattr_init(attributes)
    // Node ignores SIGPIPE, and a child would inherit that.
    c.sigfillset(signals)
    c.posix_spawnattr_setsigdefault(attributes, signals)
    c.posix_spawnattr_setflags(attributes, SETSIGDEF_SETSIGMASK_SETSID)
    return { c, attributes, actions: Buffer.alloc(STRUCT_BYTES) }
  } catch {
    return null
  }
}

/**
 * Starts a program in a session of its own without `fork`, which Node uses and which costs a gateway more than most
 * gits do. Undefined when nothing was started; Node's own `spawn` then does it, or says what is wrong.
 */
export function posixSpawn(program: string, args: string[], { cwd, env, stdio }: SpawnOptions): Child | undefined {
  if (starter === undefined) starter = prepare()
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`)
  // C would cut a text at its NUL.
  if (!starter || [cwd, ...args, ...variables].some((text) => text.includes('\0'))) return undefined
  const { c, attributes, actions } = starter
  const [pid, ends] = [new Int32Array(1), new Int32Array(2)]
  const childEnds: number[] = []
  c.posix_spawn_file_actions_init(actions)
  let failure = c.posix_spawn_file_actions_addchdir_np(actions, cwd)
  const pipes = stdio.map((source, target) => {
    if (typeof source === 'number') failure ||= c.posix_spawn_file_actions_adddup2(actions, source, target)
    if (source === 'ignore' && target === 0)
      failure ||= c.posix_spawn_file_actions_addopen(actions, 0, '/dev/null', 0, 0)
    if (source !== 'pipe') return null
    failure ||= c.socketpair(AF_UNIX, SOCK_STREAM | CLOEXEC, 0, ends)
    if (failure) return null
    const pipe = new Socket({ fd: ends[0] as number, readable: target > 0, writable: target === 0 })
    const childEnd = handToNode(c, ends[1] as number)
    if (childEnd >= 0) childEnds.push(childEnd)
    failure = c.posix_spawn_file_actions_adddup2(actions, childEnd, target)
    return pipe
  })
  failure ||= c.posix_spawn(pid, program, actions, attributes, [program, ...args, null], [...variables, null])
  for (const fd of childEnds) closeSync(fd)
  c.posix_spawn_file_actions_destroy(actions)
  if (!failure) return new SpawnedChild(pid[0] as number, pipes)
  for (const pipe of pipes) pipe?.destroy()
  return undefined
}

/** Moves a descriptor onto one that Node opened, since Node closes only those when a worker dies. -1 if it cannot. */
function handToNode(c: Libc, fd: number): number {
  try {
    return c.dup3(fd, openSync('/dev/null', 'r'), CLOEXEC)
  } catch {
    return -1
  } finally {
    c.close(fd)
  }
}

/** A worker thread gets no SIGCHLD, so this learns of the exit from the end of standard error. */
class SpawnedChild extends EventEmitter implements Child {
  readonly pid: number
  readonly stdio: (Socket | null)[]
  readonly stdin: Socket | null
  readonly stdout: Socket
  readonly stderr: Socket
  #exit: [code: number | null, signal: string | null] | undefined
  #openOutputs = 0

  constructor(pid: number, pipes: (Socket | null)[]) {
    super()
    this.pid = pid
    this.stdio = pipes
    ;[this.stdin, this.stdout, this.stderr] = pipes as [Socket | null, Socket, Socket]
    this.stderr.on('close', () => this.#collect(performance.now()))
    for (const output of pipes.slice(1).filter((pipe) => pipe !== null)) {
      this.#openOutputs++
      output.on('close', () => {
        this.#openOutputs--
        this.#closeIfDone()
      })
    }
  }

  kill(): void {
    if (!this.#exit) process.kill(this.pid)
  }

  /** Only its pipes keep the thread alive. */
  unref(): void {}

  #collect(since: number): void {
    const status = new Int32Array(1)
    const found = libc().waitpid(this.pid, status, WNOHANG)
    if (found === 0) {
      const waited = performance.now() - since
      if (waited < EAGER_MS) setImmediate(() => this.#collect(since))
      else setTimeout(() => this.#collect(since), Math.min(waited, LONGEST_PAUSE_MS))
      return
    }
    const [word = 0] = status
    const signal = Object.entries(constants.signals).find(([, number]) => number === (word & 0x7f))?.[0]
    this.#exit = found < 0 || word & 0x7f ? [null, signal ?? 'an unknown cause'] : [word >> 8, null]
    this.stdin?.destroy()
    this.emit('exit', ...this.#exit)
    this.#closeIfDone()
  }

  #closeIfDone(): void {
    if (this.#exit && this.#openOutputs === 0) this.emit('close', ...this.#exit)
  }
}
