import { join } from 'node:path'
import type { NextStep } from '../../errors.js'
import { GatewayError } from '../../errors.js'
import { isWithin } from '../../files/paths.js'
import { targetOf } from '../../files/stamps.js'
import { type GitConfig, isTrue } from '../files/config.js'
import { type Command, rulesFor } from '../process/commands.js'
import type { Host, Identity } from '../process/host.js'
import type { Launch } from '../process/launch.js'
import type { Environment } from '../process/profile.js'
import * as profile from '../process/profile.js'
import { collect, type Output, type Supervisor, stream } from '../process/run.js'
import { asAlternate } from '../serve.js'
import type { Layout } from './layout.js'
import type { LazyFetch } from './partial-clone.js'
import { grantedRoot, type RepositorySettings, type Root, type Scope, WORKTREES_FOLDER } from './scope.js'

export type BackgroundCache = 'commit_graph' | 'text_index'

/** The call that uses a repository. */
export interface GitContext extends Supervisor {
  host: Host
  scope: Scope
  /** The caller's own identity for commits. */
  author?: Identity | undefined
  /** The gateway's, for a caller who has none. */
  defaultAuthor?: Identity | undefined
  /** How long a transfer may go on while nothing moves. Without it, until the call's deadline. */
  stallSeconds?: number | undefined
  /** The folder of the gateway's indexes and commit-graphs, and how a call asks for one to be written in the background. */
  caches?: { root: string; want(cache: BackgroundCache, repo: Repository): void } | undefined
  /** Runs for each repository that the call opens. */
  onOpen?: ((repo: Repository) => Promise<void>) | undefined
  /** Adds a remark to the call's result. */
  note(text: string, next?: NextStep): void
}

export interface RunOptions extends Omit<Launch, 'git' | 'command' | 'args' | 'cwd' | 'env'> {
  env?: Record<string, string>
  overrides?: profile.Overrides
  /** For a process that outlives the call, and so must not have its leave to fetch. */
  isShared?: boolean
}

const toldOfHooks = new WeakSet<GitContext>()
const readEnvironments = new WeakMap<Layout, { settings: string; environment: Environment }>()

/** The command factory: every git process for a repository gets its arguments and environment here. */
export class Repository {
  readonly layout: Layout
  readonly grant: Root
  /** The folder that the caller named; its relative paths start here. */
  readonly directory: string
  readonly context: GitContext
  readonly settings: RepositorySettings
  /** Disarms the submodules, in which a write may start git. */
  nestedOverrides: profile.Overrides = []
  /** Set in a partial clone, for a caller who may fetch. */
  lazyFetch: LazyFetch | undefined
  /** Added to the environment of each of its gits. */
  #pinned: Environment | undefined

  constructor(layout: Layout, grant: Root, directory: string, context: GitContext) {
    this.layout = layout
    this.grant = grant
    this.directory = isWithin(layout.workTree ?? layout.gitDir, directory) ? directory : this.top
    this.context = context
    // A repository nested in a named one does not share its privileges.
    this.settings = ((this.isNamed || grant.name === undefined) && grant.settings) || {}
  }

  get config(): GitConfig {
    return this.layout.config
  }

  get top(): string {
    return this.layout.workTree ?? this.layout.gitDir
  }

  get indexPath(): string {
    return this.#pinned?.GIT_INDEX_FILE ?? join(this.layout.gitDir, 'index')
  }

  /** The same repository with another index file. */
  withIndex(path: string): Repository {
    return this.#with({ GIT_INDEX_FILE: path })
  }

  /** The same repository, whose gits log every move of a branch under this name. */
  withReflogAction(action: string): Repository {
    return this.#with({ GIT_REFLOG_ACTION: action })
  }

  /** The same repository, whose gits read and write the files of another folder. */
  withScratchTree(folder: string): Repository {
    return this.#with({ GIT_WORK_TREE: folder })
  }

  /** The same repository, whose gits take HEAD and the merge state from another folder. */
  withGitDirectory(folder: string): Repository {
    return this.#with({ GIT_DIR: folder, GIT_INDEX_FILE: this.indexPath })
  }

  /** The same repository, whose gits also read the objects of a quarantine. */
  withObjects(folder: string): Repository {
    return this.#with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: asAlternate(folder) })
  }

  /** The same repository, whose gits write their new objects to a throw-away folder. */
  withScratchObjects(folder: string): Repository {
    return this.withObjects(`${this.layout.commonDir}/objects`).#with({ GIT_OBJECT_DIRECTORY: folder })
  }

  /** Nothing that other calls share may learn of those objects. */
  get hasQuarantine(): boolean {
    return this.#pinned?.GIT_ALTERNATE_OBJECT_DIRECTORIES !== undefined
  }

  #with(variables: Environment): Repository {
    const other = new Repository(this.layout, this.grant, this.directory, this.context)
    other.nestedOverrides = this.nestedOverrides
    other.lazyFetch = this.lazyFetch
    other.#pinned = { ...this.#pinned, ...variables }
    return other
  }

  /** The top of the main worktree. For a bare repository, the folder whose `.git` it is, or else itself. */
  get root(): string {
    const { home, commonDir, gitDir, workTree } = this.layout
    if (workTree && gitDir === commonDir) return workTree
    if (this.grant.name !== undefined && this.grant.path === commonDir) return commonDir
    // A grant can hold the git directory without the folder around it.
    return grantedRoot(this.context.scope, join(home, WORKTREES_FOLDER)) || (workTree && commonDir.endsWith('/.git'))
      ? home
      : commonDir
  }

  get isSparse(): boolean {
    return isTrue(this.config.get('core.sparsecheckout'))
  }

  get isNamed(): boolean {
    return this.grant.name !== undefined && this.grant.path === this.root
  }

  /** Throws for a bare repository. */
  requireWorkTree(): string {
    if (this.layout.workTree) return this.layout.workTree
    throw new GatewayError('wrong_state', 'This is a bare repository: it has no working tree or index.')
  }

  get hookDirectory(): string {
    const from = (top: string): string =>
      profile.hookDirectory(this.config, this.settings, top, this.layout.commonDir, this.context.host)
    // A hook manager such as husky makes its folder only where it was installed, and not in a new worktree.
    return targetOf(from(this.top)) ? from(this.top) : from(this.root)
  }

  run(command: Command, args: string[], options: RunOptions = {}): Promise<Output> {
    return collect(this.launch(command, args, options), this.context)
  }

  async text(command: Command, args: string[], options: RunOptions = {}): Promise<string> {
    return (await this.run(command, args, options)).stdout
  }

  stream(command: Command, args: string[], options: RunOptions = {}): AsyncGenerator<string> {
    return stream(this.launch(command, args, options), this.context)
  }

  launch(command: Command, args: string[], { env, overrides, isShared, ...options }: RunOptions = {}): Launch {
    const { flags = [], writes, hasRemote } = rulesFor(command)
    if (this.lazyFetch && 'env' in this.lazyFetch && !isShared && !hasRemote) {
      env = { ...this.lazyFetch.env, ...env }
      overrides = [...this.lazyFetch.overrides, ...(overrides ?? [])]
    }
    // Named settings can change on a reload; everything else in a read's environment follows from the layout.
    const isPlainRead = !writes && !env && !overrides && !this.#pinned && this.nestedOverrides.length === 0
    const kept = isPlainRead ? readEnvironments.get(this.layout) : undefined
    const settings = JSON.stringify(this.settings)
    const environment = kept?.settings === settings ? kept.environment : this.#environment(command, overrides, env)
    if (isPlainRead) readEnvironments.set(this.layout, { settings, environment })
    return {
      ...options,
      git: this.context.host.git,
      command,
      args: [...flags, ...args],
      cwd: this.top,
      runsHooks: writes && Boolean(this.settings.hooks),
      env: environment,
    }
  }

  #environment(command: Command, overrides: profile.Overrides = [], env: Environment = {}): Environment {
    const { gitDir, workTree } = this.layout
    const logging: profile.Overrides = this.#pinned?.GIT_REFLOG_ACTION ? [['core.logAllRefUpdates', 'true']] : []
    const plainIndex = this.#pinned?.GIT_WORK_TREE ? profile.PLAIN_INDEX : []
    return {
      ...profile.gitEnvironment(this.context.host, [
        ...this.overridesFor(command),
        ...logging,
        ...plainIndex,
        ...overrides,
      ]),
      GIT_DIR: gitDir,
      ...(workTree && { GIT_WORK_TREE: workTree }),
      ...(rulesFor(command).writes && this.#identityEnvironment()),
      ...this.#pinned,
      ...env,
    }
  }

  overridesFor(command: Command): profile.Overrides {
    const { writes, hooks = [], signs } = rulesFor(command)
    const allowedHooks = writes && this.settings.hooks ? this.hookDirectory : undefined
    const overrides = profile.repositoryOverrides(this.config, this.settings, this.nestedOverrides, allowedHooks)
    const skipped = allowedHooks ? undefined : hooks.find((name) => this.hasHook(name))
    if (skipped && !toldOfHooks.has(this.context)) {
      toldOfHooks.add(this.context)
      this.context.note(`The ${skipped} hook was skipped: hooks run only where the operator allows them (--hooks).`)
    }
    if (allowedHooks && hooks.length > 0 && this.config.get('core.hookspath') && !targetOf(allowedHooks))
      this.context.note(`No hook ran: their folder ${allowedHooks} does not exist.`)
    return signs ? [...overrides, ...this.#signing(command)] : overrides
  }

  /** Who commits. A local user's identity is their own; on a shared gateway the repository's is the last resort. */
  get identity(): Identity | undefined {
    const { author, defaultAuthor, host } = this.context
    const name = host.user?.GIT_AUTHOR_NAME ?? this.config.get('user.name')
    const email = host.user?.GIT_AUTHOR_EMAIL ?? this.config.get('user.email')
    const configured = name && email ? { name, email } : undefined
    return author ?? (host.user ? (configured ?? defaultAuthor) : (defaultAuthor ?? configured))
  }

  requireIdentity(): void {
    if (this.identity) return
    throw new GatewayError(
      'wrong_state',
      "No identity to commit with. Set user.name and user.email in git, start the gateway with --author 'Name <email>', or give the principal an author.",
    )
  }

  #identityEnvironment(): Record<string, string> {
    // Reflog entries need a name even when the caller has none.
    const { name, email } = this.identity ?? { name: 'git-mcp-gateway', email: 'git-mcp-gateway@localhost' }
    return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email }
  }

  #signing(command: string): profile.Overrides {
    const signing = profile.allowSigning(this.config, this.settings)
    if (signing.length === 0 && isTrue(this.config.get(command === 'tag' ? 'tag.gpgsign' : 'commit.gpgsign'))) {
      this.context.note(
        'Signing was skipped: the repository asks for it, but no signing key is set up for the gateway.',
      )
    }
    return signing
  }

  /** Whether plain git would run this hook. */
  hasHook(hook: string): boolean {
    const isFile = ((targetOf(join(this.hookDirectory, hook))?.mode ?? 0) & 0o111) !== 0
    return isFile || this.config.possible.some(({ key, value }) => /^hook\..*\.event$/s.test(key) && value === hook)
  }
}
