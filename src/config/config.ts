import { availableParallelism, homedir } from 'node:os'
import { join } from 'node:path'
import envPaths from 'env-paths'
import { realPath } from '../files/paths.js'
import type { GatewayConfig } from '../gateway/gateway.js'
import { type PolicyConfig, unrestricted } from '../gateway/policy.js'
import { isRepository, type RepositorySettings } from '../git/repository/scope.js'
import { type Accounts, hashToken, SHARED_TOKEN_PRINCIPAL } from '../http/accounts.js'
import type { HttpConfig } from '../http/services.js'
import type { LogLevel } from '../observability/log.js'
import type { ScheduledRepository } from '../repositories/schedule.js'
import type { ToolSettings } from '../tools/context.js'
import { SERVER_INFO } from '../version.js'
import type { ConfigFile } from './file.js'
import { describeHost, repositoryAround, separateParts } from './machine.js'
import { SETTINGS, type Settings } from './settings.js'
import { ConfigError, isLoopback } from './values.js'

export interface Config {
  settings: Settings
  /** What the config file held when it was read. */
  fileText: string | undefined
  stdio: boolean
  dataDir: string
  repositories: ScheduledRepository[]
  gateway: GatewayConfig
  policy: PolicyConfig
  http: HttpConfig
  log: { level: LogLevel; directory: string | undefined; auditFile: string | undefined }
}

const MOST_DEFAULT_WORKERS = 8
const WRITE_SECONDS = 120
const TRANSFER_SECONDS = 600
const LONGEST_APPROVAL_SECONDS = 365 * 86_400

interface Inputs {
  settings: Settings
  file: ConfigFile | undefined
  env: NodeJS.ProcessEnv
  cwd: string
  /** The configuration that the gateway started with, when this one is for a reload. */
  running: Config | undefined
}

/** Turns checked settings and the machine's facts into what each part of the gateway needs. */
export function buildConfig({ settings, file, env, cwd, running }: Inputs): Config {
  const { stdio } = running ?? settings
  const accounts = stdio ? undefined : accountsOf(settings, file, running)
  const local = accounts === undefined
  if (!stdio && local && !isLoopback(settings.host)) {
    throw new ConfigError(
      `--host ${settings.host} is beyond loopback, which needs authentication. ` +
        'Set GIT_MCP_AUTH_TOKEN, or name principals or oidc in a --config file.',
    )
  }
  if (settings.console && !stdio && local)
    throw new ConfigError('--console needs authentication. Name principals or oidc in a --config file.')
  if (settings.console && file?.accounts?.oidc?.clientId && !settings.public_url)
    throw new ConfigError('oidc.client_id needs public_url, to which the provider sends people back.')
  if (settings.watch_config && !file) throw new ConfigError('--watch-config needs a file. Name it with --config.')
  const tools = toolSettings(settings, file, env, local)
  const cwdRepository = repositoryAround(realPath(cwd))
  const dataDir = running?.dataDir ?? dataDirectory(settings.data_dir)
  const repositories = (file?.repositories ?? []).map((repository) => ({
    ...repository,
    settings: { ...repository.settings, ...allowedPrograms(settings, repository.settings) },
    // No name holds a `+`, so `acme/api` gets a folder of its own beside that of `acme`, not one inside it.
    path: repository.path ?? realPath(join(dataDir, 'repositories', repository.name.replaceAll('/', '+'))),
  }))
  // A reload that takes the last repository away must not open the working directory instead.
  const usesCwd = repositories.length === 0 && (running?.repositories.length ?? 0) === 0
  const roots = [
    ...allowedRoots(settings, usesCwd ? cwdRepository : undefined).filter(
      (root) => !repositories.some(({ path }) => path === root.path),
    ),
    ...repositories.map(({ name, path, settings }) => ({ name, path, settings, isRepository: true })),
  ]
  if (roots.length === 0 && !stdio && !running) {
    throw new ConfigError(
      'No repository to serve. Start inside one, pass --allow-dir or --repository, or name some in a --config file.',
    )
  }
  return Object.freeze({
    settings,
    fileText: file?.text,
    stdio,
    dataDir,
    repositories,
    gateway: {
      workers: settings.workers ?? (stdio ? 1 : Math.min(availableParallelism(), MOST_DEFAULT_WORKERS)),
      seconds: {
        read: settings.timeout,
        write: settings.write_timeout ?? Math.max(WRITE_SECONDS, settings.timeout),
        transfer: settings.transfer_timeout ?? Math.max(TRANSFER_SECONDS, settings.timeout),
        confirmation: settings.confirmation_timeout,
      },
      queuePerCaller: settings.max_queue,
      tools,
    },
    policy: {
      mode: settings.mode,
      toolsets: settings.toolsets,
      roots,
      cwd,
      hasForge: (running?.gateway.tools ?? tools).forge !== undefined,
      cwdRepository,
      home: local ? homedir() : undefined,
    },
    http: {
      host: settings.host,
      port: settings.port,
      allowedHosts: [
        ...settings.allowed_hosts,
        ...(settings.public_url ? [new URL(settings.public_url).hostname] : []),
      ],
      publicUrl: settings.public_url,
      allowedOrigins: settings.allowed_origins,
      // Any page on loopback passes the default list, and must not get to use a gateway that asks for no token.
      answersBrowsers: !local || settings.allowed_origins.join() !== SETTINGS.allowed_origins.default,
      dataDir,
      trustProxy: settings.trust_proxy,
      maxRequestBytes: settings.max_request_bytes,
      rateLimit: settings.rate_limit,
      accounts,
    },
    log: {
      level: settings.log_level,
      directory: settings.log_dir ?? (stdio ? join(tools.cacheDir, 'logs') : undefined),
      auditFile: settings.audit_log,
    },
  })
}

export function dataDirectory(setting: string | undefined): string {
  return realPath(setting ?? envPaths(SERVER_INFO.name, { suffix: '' }).data)
}

/** Undefined for a gateway without authentication. A reload never changes whether it has any. */
function accountsOf({ auth_token }: Settings, file: Inputs['file'], running: Inputs['running']): Accounts | undefined {
  const configured = auth_token !== undefined || file?.accounts !== undefined
  if (!configured && !running?.http.accounts) return undefined
  if (running && !running.http.accounts) {
    throw new ConfigError('The gateway started without authentication. Restart it to turn authentication on.')
  }
  const tokens = new Map(file?.accounts?.tokens)
  if (auth_token !== undefined)
    tokens.set(hashToken(auth_token), { principal: { ...unrestricted(SHARED_TOKEN_PRINCIPAL), tokenId: 'auth_token' } })
  return { principals: new Map(), disabled: new Set(), oidc: undefined, ...file?.accounts, tokens }
}

/** What `--hooks` and `--lfs` allow a repository whose own settings do not say. */
function allowedPrograms({ hooks, lfs }: Settings, own: RepositorySettings = {}): RepositorySettings {
  return { ...(hooks && own.hooks === undefined && { hooks }), ...(lfs && own.lfs === undefined && { lfs }) }
}

function allowedRoots(settings: Settings, cwdRepository: string | undefined): PolicyConfig['roots'] {
  const { allow_dir, repository } = settings
  if (repository !== undefined && !isRepository(repository)) {
    throw new ConfigError(`Invalid --repository ${JSON.stringify(repository)}: not a git repository`)
  }
  const single = repository ?? (allow_dir.length === 0 ? cwdRepository : undefined)
  const paths = [...(single === undefined ? [] : [single, ...separateParts(single)]), ...allow_dir]
  return [...new Set(paths)].map((path) => ({
    path,
    isRepository: isRepository(path),
    settings: allowedPrograms(settings),
  }))
}

function forgeOf({ forge, forge_token: token }: Settings): ToolSettings['forge'] {
  if (!forge) return undefined
  if (token === undefined) throw new ConfigError('--forge needs a token for that host in GIT_MCP_FORGE_TOKEN.')
  return { ...forge, credential: { token } }
}

function toolSettings(settings: Settings, file: Inputs['file'], env: NodeJS.ProcessEnv, local: boolean): ToolSettings {
  const home = realPath(homedir())
  const underHome = `${home.replace(/[^\w/-]/g, '\\$&')}(?:/[^\\s"':,;)]*|\\b)`
  const cacheDir = settings.cache_dir ?? envPaths(SERVER_INFO.name, { suffix: '' }).cache
  const keys = (file?.repositories ?? []).flatMap(({ settings: { credentials, forge, signing_key } }) => [
    credentials?.token_file,
    credentials?.ssh_key,
    credentials?.known_hosts,
    credentials?.github_app?.private_key_file,
    forge && 'tokenFile' in forge.credential ? forge.credential.tokenFile : undefined,
    signing_key,
  ])
  const ownPaths = [
    settings.config,
    settings.webhook_secret_file,
    settings.audit_log,
    settings.log_dir,
    settings.data_dir,
    cacheDir,
    file?.accounts?.oidc?.clientSecretFile,
    ...keys,
  ]
  const historyFiles = [env.HISTFILE, join(home, '.zsh_history'), join(home, '.bash_history')]
  return {
    host: describeHost(env, local, settings.accelerators),
    posixSpawn: settings.posix_spawn,
    defaultAuthor: settings.author,
    forge: forgeOf(settings),
    stallSeconds: settings.stall_timeout,
    maxOutputBytes: settings.max_output_bytes,
    redactPatterns: settings.redact_pattern,
    redactPathPatterns: settings.redact_path.length > 0 ? settings.redact_path : home === '/' ? [] : [underHome],
    structuredTelemetry: settings.structured_content,
    cacheDir,
    dataDir: dataDirectory(settings.data_dir),
    publicUrl: settings.public_url,
    maxPushBytes: settings.max_push_bytes,
    maxCacheBytes: settings.max_cache_bytes,
    maxGitMemoryBytes: settings.max_git_memory_bytes,
    shellHistory: {
      roots: settings.history_roots,
      maxBytes: settings.max_history_bytes,
      own: local ? { home, files: historyFiles.filter((file): file is string => Boolean(file)) } : undefined,
    },
    ownPaths: ownPaths.filter((path) => path !== undefined).map(realPath),
    allowDirtyBase: settings.allow_dirty_base,
    maxFileBytes: settings.max_file_bytes,
    maxSnapshotBytes: settings.max_snapshot_bytes,
    maxTotalSnapshotBytes: settings.max_total_snapshot_bytes,
    snapshotSeconds: settings.snapshot_expiry,
    logSeconds: settings.operation_log_expiry,
    idleWorktreeSeconds: settings.remove_idle_worktrees,
    minFreeBytes: settings.min_free_bytes,
    idleReleaseSeconds: settings.release_idle,
    approvalSeconds: Math.min(settings.approval_expiry, LONGEST_APPROVAL_SECONDS),
  }
}
