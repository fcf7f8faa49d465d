import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path'
import { messageOf } from '../errors.js'
import { realPath } from '../files/paths.js'
import { readIfFile, targetOf } from '../files/stamps.js'
import { gitVersion, type Host, OLDEST_GIT } from '../git/process/host.js'
import { gitFileTarget, isRepository, WORKTREES_FOLDER } from '../git/repository/scope.js'
import { ConfigError } from './values.js'

const NETWORK_VARIABLES = /^((https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH))$/i
// What a person's own identity, credential helper, SSH agent and signing set-up need.
const USER_VARIABLES =
  /^(HOME|USER|LOGNAME|TZ|XDG_\w+|SSH_AUTH_SOCK|GNUPGHOME|GPG_TTY|DBUS_SESSION_BUS_ADDRESS|GIT_SSH_COMMAND|GIT_AUTHOR_(NAME|EMAIL)|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/
// All but those that steer git itself, or that the profile sets.
const TRANSFER_VARIABLES = /^(?!GIT_|LC_|LANG|(PATH|HOME|TZ|SSH_ASKPASS)$)/

/** `local` means that the caller is the person who started the gateway. */
export function describeHost(env: NodeJS.ProcessEnv, local: boolean, accelerators = true): Host {
  if (process.platform === 'win32') throw new ConfigError('The gateway does not run on Windows itself. Run it in WSL.')
  const pick = (names: RegExp): Record<string, string> =>
    Object.fromEntries(Object.entries(env).filter((entry): entry is [string, string] => names.test(entry[0])))
  // A relative entry would let a repository supply the program.
  const directories = (env.PATH ?? '/usr/local/bin:/usr/bin:/bin').split(delimiter).filter(isAbsolute)
  const git = directories.map((directory) => join(directory, 'git')).find((path) => targetOf(path)?.isFile())
  if (!git) throw new ConfigError(`git is not on the PATH. Install git ${OLDEST_GIT.join('.')} or later.`)
  return {
    git,
    path: directories.join(delimiter),
    accelerators,
    umask: process.umask(),
    network: pick(NETWORK_VARIABLES),
    user: local ? pick(USER_VARIABLES) : undefined,
    userTransfers: local ? pick(TRANSFER_VARIABLES) : undefined,
  }
}

export function requireRecentGit(host: Host): void {
  let version: number[]
  try {
    version = gitVersion(host)
  } catch (error) {
    throw new ConfigError(`${host.git} does not work. ${messageOf(error).trim()}`)
  }
  const [major = 0, minor = 0] = version
  if (major > OLDEST_GIT[0] || (major === OLDEST_GIT[0] && minor >= OLDEST_GIT[1])) return
  throw new ConfigError(`${host.git} is version ${version.join('.')}. Install git ${OLDEST_GIT.join('.')} or later.`)
}

export function repositoryAround(directory: string): string | undefined {
  if (isRepository(directory) && !directory.endsWith('/.git')) return directory
  return directory === dirname(directory) ? undefined : repositoryAround(dirname(directory))
}

/** What a linked worktree or a submodule keeps elsewhere: its git directory, and the folder for new worktrees. */
export function separateParts(top: string): string[] {
  const commonDir = separateCommonDirectory(top)
  if (commonDir === undefined) return []
  const home = dirname(commonDir)
  const isHome = commonDir.endsWith('/.git') || gitFileTarget(home) === commonDir
  return isHome ? [commonDir, join(home, WORKTREES_FOLDER)] : [commonDir]
}

/** The git directory that a folder keeps elsewhere, if that directory names it in return. */
export function separateCommonDirectory(top: string): string | undefined {
  const gitDir = gitFileTarget(top)
  if (gitDir === undefined) return undefined
  const leadsTo = (text: string | undefined): string | undefined => text && realPath(resolve(gitDir, text.trim()))
  if (leadsTo(readIfFile(join(gitDir, 'gitdir'))) === join(top, '.git'))
    return leadsTo(readIfFile(join(gitDir, 'commondir')))
  return leadsTo(/^\s*worktree = (.*)$/m.exec(readIfFile(join(gitDir, 'config')) ?? '')?.[1]) === top
    ? gitDir
    : undefined
}
