import { dirname, join, resolve } from 'node:path'
import { GatewayError } from '../errors.js'
import { realPath } from '../files/paths.js'
import { entryAt } from '../files/stamps.js'
import type { Identity } from '../git/process/host.js'
import { grantedRoot, outsideGrant, type Root, type Scope } from '../git/repository/scope.js'
import { allows } from '../patterns.js'
import { type Mode, OVERSIGHT_LEVELS, type OversightLevel } from '../tools/define.js'
import { selects } from '../tools/selection.js'
import type { Task } from '../tools/task.js'
import type { Tool } from '../tools/tool.js'

export interface Grant {
  mode: Mode
  /** Names, patterns and `!` exclusions. `*` also takes in every allowed root. */
  repositories: string[]
  toolsets?: string[] | undefined
  branches?: string[] | undefined
  tags?: string[] | undefined
  oversight?: OversightLevel | undefined
  /** Allows plain git on its managed repositories. */
  clone?: boolean | undefined
  /** Where the config file gives it. */
  location?: string
}

export interface Principal {
  name: string
  /** Names the token that this request came with, and is no secret. */
  tokenId?: string | undefined
  /** When that token ends, in epoch milliseconds. */
  tokenExpires?: number | undefined
  /** Set for a clone URL that may push only to these branches. */
  onlyBranches?: string[] | undefined
  /** The single sign-on groups that gave it its grants. */
  groups?: string[] | undefined
  /** They add up, for each repository. */
  grants: Grant[]
  author?: Identity | undefined
  /** Calls a minute, in place of the gateway's limit. */
  rateLimit?: number | undefined
  /** How many worktrees it may own; absent for no limit. */
  maxWorktrees?: number | undefined
  metrics: boolean
}

export interface PolicyConfig {
  /** The ceiling for everyone. */
  mode: Mode
  toolsets: string[]
  /** Allowed roots and named repositories. `isRepository` is false for a folder of repositories. */
  roots: (Pick<Root, 'path' | 'name' | 'settings'> & { isRepository: boolean })[]
  /** Whether `--forge` gives every repository one. */
  hasForge: boolean
  cwd: string
  /** The top of the repository around the working directory. */
  cwdRepository: string | undefined
  /** What `~` means; set only for a local user. */
  home: string | undefined
}

/** What a caller must have been granted. The gateway's own tasks need nothing. */
export type Capability =
  | { kind: 'tool'; tool: Tool; narrowedTo?: readonly string[] | undefined }
  | { kind: 'oversight'; level: OversightLevel; mode: Mode }
  | { kind: 'git'; mode: 'read' | 'remote-write' }
  | { kind: 'task' }

const CLONING: Capability = { kind: 'git', mode: 'read' }

export const LONGEST_NAME = 100

export function unrestricted(name: string): Principal {
  return { name, grants: [{ mode: 'remote-write', repositories: ['*'] }], metrics: true }
}

export function modeOffers(mode: Mode, least: Mode): boolean {
  return least === 'read' || least === mode || mode === 'remote-write'
}

/** Whoever runs a command on the gateway's host, or the gateway itself. */
export function administrator(name: string): Principal {
  return { name, grants: [{ mode: 'read', repositories: ['*'], oversight: 'admin' }], metrics: false }
}

/** Answers both `tools/list` and `tools/call`. A reload makes a new one. */
export class Policy {
  readonly config: PolicyConfig
  readonly #scopes = new WeakMap<Principal, Map<string, Scope>>()

  constructor(config: PolicyConfig) {
    this.config = config
  }

  get allowsWrites(): boolean {
    return modeOffers(this.config.mode, 'local-write')
  }

  /** Why the caller lacks a capability everywhere; undefined when it has it somewhere. */
  refusal(principal: Principal, needs: Capability): string | undefined {
    if (needs.kind === 'task') return undefined
    if (needs.kind === 'tool') return this.#toolRefusal(principal, needs)
    const { mode } = this.config
    if (!modeOffers(mode, needs.mode)) return `This is not available in ${mode} mode: it needs --mode ${needs.mode}`
    if (needs.kind === 'oversight')
      return grantsFor(principal, needs).length > 0 ? undefined : `This needs oversight: ${needs.level}.`
    if (grantsFor(principal, CLONING).length === 0)
      return 'Plain git needs clone: true in your grant. Ask the operator.'
    return grantsFor(principal, needs).length > 0
      ? undefined
      : 'A push needs remote-write, and this token may only read.'
  }

  #toolRefusal(principal: Principal, needs: Capability & { kind: 'tool' }): string | undefined {
    const { mode, toolsets } = this.config
    const { tool, narrowedTo } = needs
    const unavailable = `tool '${tool.name}' is not available`
    if (!modeOffers(mode, tool.mode)) return `${unavailable} in ${mode} mode: it needs --mode ${tool.mode}`
    if (!principal.grants.some((grant) => modeOffers(grant.mode, tool.mode))) {
      return `${unavailable} in ${principal.grants[0]?.mode ?? 'your'} mode: it needs a grant of ${tool.mode}`
    }
    if (tool.declaration.needsClone && grantsFor(principal, CLONING).length === 0)
      return `${unavailable}: it needs clone: true`
    const offered = selects(toolsets, tool) && selects(narrowedTo, tool)
    if (!offered || grantsFor(principal, needs).length === 0)
      return `${unavailable}: its toolset '${tool.toolset}' is not among yours`
    if (!tool.needsForge || this.#hasForge(principal, needs)) return undefined
    return `${unavailable}: no repository where you may use it has a forge`
  }

  #hasForge(principal: Principal, needs: Capability): boolean {
    return this.scope(principal, needs).some(
      ({ granted, settings }) => granted && (this.config.hasForge || settings?.forge),
    )
  }

  /** Every root, marked with whether and how the caller may use this capability there. */
  scope(principal: Principal, needs: Capability): Scope {
    const scopes = this.#scopes.get(principal) ?? new Map<string, Scope>()
    this.#scopes.set(principal, scopes)
    // Most tools fall under the same grants. A scope for each tool would fill the memory of a large team's gateway.
    const grants = grantsFor(principal, needs)
    const isGitPush = needs.kind === 'git' && needs.mode !== 'read'
    const key =
      needs.kind === 'oversight'
        ? needs.level
        : `${isGitPush} ${grants.map((grant) => principal.grants.indexOf(grant))}`
    // The rights to clone and to write may come from different grants.
    const grantsAt = (at: number): Grant[] => (isGitPush && !this.scope(principal, CLONING)[at]?.granted ? [] : grants)
    const scope = scopes.get(key) ?? this.config.roots.map((root, at) => this.#grantRoot(root, principal, grantsAt(at)))
    scopes.set(key, scope)
    return scope
  }

  #grantRoot(root: PolicyConfig['roots'][number], principal: Principal, grants: Grant[]): Root {
    const fetching = principal.grants.filter(({ mode }) => modeOffers(mode, 'read-remote'))
    const mayFetch = modeOffers(this.config.mode, 'read-remote') && grantRoot(root, fetching).granted
    return Object.assign(grantRoot(root, grants), { mayFetch })
  }

  /** What a repository argument means: a name, a path below a name, a path, or when absent the obvious choice. */
  target(scope: Scope, named: string | undefined, isExpected = false): NonNullable<Task['target']> {
    const { cwd, home } = this.config
    if (named === undefined) return this.#defaultTarget(scope, isExpected)
    if (named === '' || named.includes('\0')) {
      throw new GatewayError('invalid_value', 'Invalid repository path: it cannot be empty or contain NUL.')
    }
    const [first = '', ...rest] = named.split('/')
    const byName = first === '~' ? home && join(home, ...rest) : belowLongestName(scope, named)
    if (byName !== undefined) return { path: byName, shownAs: named }
    const near = resolve(cwd, named)
    if (first === '.' || first === '..' || (grantedRoot(scope, realPath(near)) && entryAt(near)))
      return { path: near, shownAs: named }
    // The caller does not know where the gateway was started, so a relative path also counts from its roots.
    const roots = scope.filter(({ granted }) => granted).map(({ path }) => path)
    const from = (folders: string[]): string[] =>
      folders.map((path) => resolve(path, named)).filter((path) => grantedRoot(scope, realPath(path)) && entryAt(path))
    // People also call a root by the name of its folder.
    const [found = []] = [roots, roots.map(dirname)].map(from).filter(({ length }) => length > 0)
    if (new Set(found).size > 1)
      throw new GatewayError('invalid_value', `'${named}' could be any of ${found.join(', ')}. Pass the whole path.`)
    return { path: found[0] ?? near, shownAs: named }
  }

  #defaultTarget(scope: Scope, isExpected: boolean): NonNullable<Task['target']> {
    const { roots, cwdRepository } = this.config
    const granted = roots.filter((_, index) => scope[index]?.granted)
    const [first] = granted
    if (!first) throw outsideGrant('', scope)
    if (granted.length === 1 && first.isRepository) return { path: first.path, shownAs: first.name ?? first.path }
    if (cwdRepository && grantedRoot(scope, cwdRepository)) return { path: cwdRepository, shownAs: cwdRepository }
    const choices = granted.map(
      ({ name, path, isRepository }) => name ?? (isRepository ? path : `a repository in ${path}`),
    )
    if (isExpected) throw new GatewayError('invalid_arguments', `repo_path must be given: ${choices.join(', ')}.`)
    throw new GatewayError('not_a_repository', `Say which repository in repo_path: ${choices.join(', ')}.`)
  }
}

/** `acme/api` is the repository of that name if there is one, and otherwise the folder `api` of `acme`. */
function belowLongestName(scope: Scope, named: string): string | undefined {
  const parts = named.split('/')
  for (let length = Math.min(parts.length, LONGEST_NAME); length > 0; length--) {
    const wanted = parts.slice(0, length).join('/')
    const root = scope.find(({ name }) => name === wanted)
    if (root) return join(root.path, parts.slice(length).join('/'))
  }
  return undefined
}

function grantsFor({ grants }: Principal, needs: Capability): Grant[] {
  switch (needs.kind) {
    case 'task':
      return grants
    case 'tool':
      return grants.filter(
        ({ mode, toolsets, clone }) =>
          modeOffers(mode, needs.tool.mode) &&
          selects(toolsets, needs.tool) &&
          (clone || !needs.tool.declaration.needsClone),
      )
    case 'git':
      return grants.filter(({ mode, toolsets, clone }) =>
        needs.mode === 'read'
          ? clone
          : mode === 'remote-write' && (clone || selects(toolsets, { name: 'git_push', toolset: 'core' })),
      )
    case 'oversight':
      // Oversight stands by itself: the mode and patterns of its grant are for the principal's own calls.
      return grants
        .filter(
          ({ oversight }) => oversight && OVERSIGHT_LEVELS.indexOf(oversight) >= OVERSIGHT_LEVELS.indexOf(needs.level),
        )
        .map(({ mode, repositories }) => ({ mode, repositories }))
  }
}

function grantRoot({ path, name, settings }: PolicyConfig['roots'][number], grants: Grant[]): Root {
  const covering = grants.filter(({ repositories }) =>
    name === undefined ? repositories.includes('*') : allows(repositories, name),
  )
  if (covering.length === 0) return { path, name, granted: false }
  const union = (lists: (string[] | undefined)[]): string[][] | undefined =>
    lists.every((list) => list !== undefined) ? lists : undefined
  return {
    path,
    name,
    settings,
    granted: true,
    branches: union(covering.map(({ branches }) => branches)),
    tags: union(covering.map(({ branches, tags }) => tags ?? (branches && []))),
  }
}
