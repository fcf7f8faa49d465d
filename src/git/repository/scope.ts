import { join, resolve } from 'node:path'
import { GatewayError } from '../../errors.js'
import { realPath } from '../../files/paths.js'
import { entryAt, readIfFile } from '../../files/stamps.js'
import type { Control } from '../process/control.js'
import type { Host } from '../process/host.js'

/** Holds the worktrees that callers make. */
export const WORKTREES_FOLDER = '.worktrees'

/** Patterns for what may reach a remote only with a person's approval. */
export interface ApprovalRules {
  branches?: string[] | undefined
  paths?: string[] | undefined
}

export interface Credentials {
  token_file?: string
  username?: string
  ssh_key?: string
  known_hosts?: string
  /** Gives a short-lived token, and those of the `urls` that may get it. */
  issue?(urls: string[], call: IssuingCall): Promise<{ token: string; urls: string[] }>
}

interface IssuingCall {
  control: Control
  host: Host
  stallSeconds?: number | undefined
  note(text: string): void
}

/** What the operator allows one named repository beyond the contained default. */
export interface RepositorySettings {
  url?: string
  /** How often a managed clone is fetched. */
  fetchSeconds?: number
  /** The branch that a managed clone follows, in place of the remote's default one. */
  branch?: string
  /** Whether a managed clone's submodules are cloned and updated. */
  submodules?: boolean
  credentials?: Credentials
  /** `true` for the repository's own hooks, or a directory of hooks. */
  hooks?: boolean | string
  filters?: Record<string, { clean?: string; smudge?: string; process?: string }>
  /** `true` for the remote's own LFS server, or the URL of another. */
  lfs?: boolean | string
  signing_key?: string
  check_exceptions?: string[]
  approval?: ApprovalRules
}

/** An allowed root or a named repository, as one caller may use it with one tool. */
export interface Root {
  /** Absolute, with links resolved. */
  path: string
  name?: string
  granted: boolean
  /** Whether the caller may fetch here, with any tool. */
  mayFetch?: boolean
  /** Patterns for the refs that the caller may change, a list for each grant; absent means all. */
  branches?: string[][]
  tags?: string[][]
  settings?: RepositorySettings
}

export type Scope = readonly Root[]

const rootsByPath = new WeakMap<Scope, Map<string, Root>>()

/** The innermost root around a real path, if the caller was granted it. A survey asks this for each of all roots. */
export function grantedRoot(scope: Scope, path: string): Root | undefined {
  const roots = rootsByPath.get(scope) ?? new Map(scope.map((root) => [root.path, root]))
  rootsByPath.set(scope, roots)
  for (let end = path.length; end >= 0; end = end > 0 ? path.lastIndexOf('/', end - 1) : -1) {
    const root = roots.get(path.slice(0, end) || path.slice(0, 1))
    if (root) return root.granted ? root : undefined
  }
  return undefined
}

/** Names only what the caller was granted, so that the text is the same whether or not the path exists. */
export function outsideGrant(shownAs: string, scope: Scope): GatewayError {
  const choices = scope.filter(({ granted }) => granted).map(({ name, path }) => `'${name ?? path}'`)
  // The path may be that of a repository which is another caller's.
  const path = choices.length === scope.length ? ` '${shownAs}'` : ''
  return new GatewayError(
    'path_not_allowed',
    choices.length > 0
      ? `Repository path${path} is outside the allowed repository ${choices.join(', ')}`
      : scope.length > 0
        ? 'No repository is granted to you for this tool. Ask the operator.'
        : 'No repository is allowed. Start the gateway inside one, or pass --allow-dir.',
  )
}

export function isGitDirectory(directory: string): boolean {
  return ['HEAD', 'objects', 'refs'].every((name) => entryAt(join(directory, name)))
}

/** By its looks alone: the top of a working tree, or a bare repository. */
export function isRepository(directory: string): boolean {
  return entryAt(join(directory, '.git')) !== undefined || isGitDirectory(directory)
}

/** The git directory that a folder's `.git` file names. */
export function gitFileTarget(folder: string): string | undefined {
  const named = /^gitdir: (.*)/.exec(readIfFile(join(folder, '.git')) ?? '')?.[1]
  return named === undefined ? undefined : realPath(resolve(folder, named))
}
