import { execFileSync } from 'node:child_process'

export interface Identity {
  name: string
  email: string
}

/** The machine as git may see it. */
export interface Host {
  /** Absolute path of the git program. */
  git: string
  /** `PATH`, for ssh and for programs that the operator allows. */
  path: string
  /** The proxy and certificate variables of the machine, for transfers. */
  network: Record<string, string>
  /** Read at the start, since reading it in a worker would change it for a moment. */
  umask: number
  /** Off, each answer comes from a git of its own. */
  accelerators: boolean
  /** Set when the caller is the person who started the gateway: the variables of theirs that carry over. */
  user?: Record<string, string> | undefined
  /** That person's other variables, which only transfers get: a credential helper may read any, such as `GH_TOKEN`. */
  userTransfers?: Record<string, string> | undefined
}

export const OLDEST_GIT = [2, 39] as const

/** The environment of every git process, built from nothing. */
export function baseEnvironment(host: Host): Record<string, string> {
  return {
    HOME: '/dev/null',
    TZ: 'UTC',
    ...host.user,
    PATH: host.path,
    LC_ALL: 'C',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_SYSTEM: '/dev/null',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_ATTR_NOSYSTEM: '1',
    GIT_PAGER: 'cat',
    GIT_EDITOR: 'false',
    GIT_SEQUENCE_EDITOR: 'false',
    GIT_ASKPASS: '',
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: '',
    GIT_NO_LAZY_FETCH: '1',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_GRAFT_FILE: '/dev/null/none',
    GIT_OPTIONAL_LOCKS: '0',
    GIT_FLUSH: '0',
  }
}

/** Like `baseEnvironment`, but a local user's own configuration is visible. Only for reading configuration. */
export function configReadingEnvironment(host: Host): Record<string, string> {
  if (!host.user) return baseEnvironment(host)
  const { GIT_CONFIG_NOSYSTEM, GIT_CONFIG_SYSTEM, GIT_CONFIG_GLOBAL, ...rest } = baseEnvironment(host)
  return { ...rest, ...host.user }
}

/** For the start only: it blocks. */
export function gitVersion(host: Host): number[] {
  const text = execFileSync(host.git, ['version'], { env: baseEnvironment(host), encoding: 'utf8', stdio: 'pipe' })
  return (/\d+\.\d+(\.\d+)?/.exec(text)?.[0] ?? '0.0').split('.').map(Number)
}
