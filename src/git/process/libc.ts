import { closeSync, constants, openSync } from 'node:fs'
import { createRequire } from 'node:module'
import { constants as system } from 'node:os'

type Strings = (string | null)[]

/** The calls of Linux's C library that Node does not offer. Each returns what its manual page says. */
export interface Libc {
  socketpair(domain: number, type: number, protocol: number, ends: Int32Array): number
  dup3(fd: number, target: number, flags: number): number
  close(fd: number): number
  fcntl(fd: number, command: number, argument: number): number
  waitpid(pid: number, status: Int32Array | null, options: number): number
  posix_spawn(pid: Int32Array, path: string, actions: Buffer, attributes: Buffer, argv: Strings, env: Strings): number
  posix_spawn_file_actions_init(actions: Buffer): number
  posix_spawn_file_actions_destroy(actions: Buffer): number
  posix_spawn_file_actions_adddup2(actions: Buffer, fd: number, target: number): number
  posix_spawn_file_actions_addopen(actions: Buffer, target: number, path: string, flags: number, mode: number): number
  posix_spawn_file_actions_addchdir_np(actions: Buffer, path: string): number
  posix_spawnattr_init(attributes: Buffer): number
  posix_spawnattr_setflags(attributes: Buffer, flags: number): number
  posix_spawnattr_setsigdefault(attributes: Buffer, signals: Buffer): number
  sigfillset(signals: Buffer): number
}

const PARAMETERS: Record<keyof Libc, string> = {
  socketpair: 'int, int, int, void *',
  dup3: 'int, int, int',
  close: 'int',
  fcntl: 'int, int, int',
  waitpid: 'int, void *, int',
  posix_spawn: 'void *, str, void *, void *, str *, str *',
  posix_spawn_file_actions_init: 'void *',
  posix_spawn_file_actions_destroy: 'void *',
  posix_spawn_file_actions_adddup2: 'void *, int, int',
  posix_spawn_file_actions_addopen: 'void *, int, str, int, int',
  posix_spawn_file_actions_addchdir_np: 'void *, str',
  posix_spawnattr_init: 'void *',
  posix_spawnattr_setflags: 'void *, short',
  posix_spawnattr_setsigdefault: 'void *, void *',
  sigfillset: 'void *',
}

export const WNOHANG = 1

const [F_SETSIG, F_SETLEASE, F_RDLCK] = [10, 1024, 0]

let loaded: Libc | undefined
let errno: () => number
let hasLeases = process.platform === 'linux'

/** Throws where the optional package `koffi` is missing. */
export function libc(): Libc {
  if (loaded) return loaded
  const koffi = createRequire(import.meta.url)('koffi')
  const library = koffi.load(null)
  errno = koffi.errno
  const calls = Object.entries(PARAMETERS).map(([name, types]) => [name, library.func(`int ${name}(${types})`)])
  loaded = Object.fromEntries(calls) as Libc
  return loaded
}

/** Linux refuses a lease on a file that any process has open for writing. False where that cannot be told. */
export function isOpenForWriting(path: string): boolean {
  if (!hasLeases) return false
  let fd: number | undefined
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    // Whoever opens the file during the lease sends its holder a signal, and the usual one would end the gateway.
    if (libc().fcntl(fd, F_SETSIG, system.signals.SIGURG) !== 0) return false
    return libc().fcntl(fd, F_SETLEASE, F_RDLCK) !== 0 && errno() === system.errno.EAGAIN
  } catch {
    hasLeases = fd === undefined
    return false
  } finally {
    if (fd !== undefined) closeSync(fd)
  }
}
