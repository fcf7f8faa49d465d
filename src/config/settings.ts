import { delimiter } from 'node:path'
import { TOOLSETS } from '../tools/define.js'
import * as parse from './values.js'

export interface Setting<Value = unknown> {
  /** The placeholder in `--help`; absent for a switch. */
  argument?: string
  help: string
  parse: parse.Parse<Value>
  /** Makes it a list: how one text is cut into items. */
  split?: string | RegExp
  /** In the form that a user would give. */
  default?: string
  /** It has no flag, which would show in the process list, and errors do not echo it. */
  secret?: true
  /** It may hold a password, so errors do not echo it. */
  sensitive?: true
}

const LOOPBACK = 'localhost,127.0.0.1,[::1]'
const GIGABYTE = 1024 ** 3
/** Commas and newlines part patterns, but not the comma of `{8,}` or one inside `[...]`. */
const BETWEEN_PATTERNS = /\n|(?<!\\),(?!\d*\}|[^[]*\])/

/** Each key is a flag (`--max-output-bytes`), a variable (`GIT_MCP_MAX_OUTPUT_BYTES`) and a key of the config file. */
export const SETTINGS = {
  host: { argument: 'address', help: 'Address to listen on', parse: String, default: '127.0.0.1' },
  port: {
    argument: 'number',
    help: 'Port to listen on; 0 picks a free one',
    parse: parse.wholeNumber(0, 65_535),
    default: '8787',
  },
  stdio: { help: 'Serve one local user on stdin and stdout instead', parse: parse.yesOrNo, default: 'false' },
  mode: {
    argument: 'mode',
    help: 'read, read-remote, local-write or remote-write',
    parse: parse.mode,
    default: 'read',
  },
  allow_dir: {
    argument: 'dir',
    help: 'An allowed root; repeatable. Without one: the repository around the working directory',
    parse: parse.existingDirectory,
    split: delimiter,
  },
  repository: { argument: 'dir', help: 'An allowed root that must be a repository', parse: parse.existingDirectory },
  toolsets: {
    argument: 'list',
    help: 'Toolsets or single tools to offer; agent is the short list',
    parse: parse.toolSelection,
    split: ',',
    default: TOOLSETS.join(),
  },
  config: { argument: 'file', help: 'YAML file of settings, repositories and principals', parse: parse.path },
  watch_config: { help: 'Reload the config file whenever it changes', parse: parse.yesOrNo, default: 'false' },
  data_dir: { argument: 'dir', help: "Managed clones. Without it: the user's data directory", parse: parse.path },
  cache_dir: {
    argument: 'dir',
    help: "Commit indexes and graphs. Without it: the user's cache directory",
    parse: parse.path,
  },
  allowed_hosts: {
    argument: 'list',
    help: 'Names accepted in the Host header',
    parse: parse.hostName,
    split: ',',
    default: LOOPBACK,
  },
  allowed_origins: {
    argument: 'list',
    help: 'Origins or host names accepted in the Origin header',
    parse: parse.originOrHostName,
    split: ',',
    default: LOOPBACK,
  },
  trust_proxy: {
    argument: 'list',
    help: 'Addresses or ranges whose forwarding headers count',
    parse: parse.addressOrRange,
    split: ',',
  },
  auth_token: {
    argument: 'token',
    help: 'One bearer token with everything up to the mode',
    parse: parse.token,
    secret: true,
  },
  forge: {
    argument: 'kind=origin',
    help: 'The host of pull requests, such as gitea=https://git.example.com; github alone is github.com',
    parse: parse.forge,
    sensitive: true,
  },
  forge_token: { argument: 'token', help: 'The token for --forge', parse: parse.token, secret: true },
  author: {
    argument: 'identity',
    help: "'Name <email>' for commits by a caller who has no identity",
    parse: parse.identity,
  },
  hooks: { help: "Run the repositories' own hooks", parse: parse.yesOrNo, default: 'false' },
  lfs: { help: 'Run Git LFS', parse: parse.yesOrNo, default: 'false' },
  log_level: {
    argument: 'level',
    help: 'trace, debug, info, warn, error or silent',
    parse: parse.logLevel,
    default: 'warn',
  },
  log_dir: {
    argument: 'dir',
    help: 'Daily log files and panic.log; under --stdio, logs in the cache directory',
    parse: parse.path,
  },
  audit_log: {
    argument: 'file',
    help: 'Audit records as JSON lines; in a directory, a file for each day. Without it: stderr',
    parse: parse.path,
  },
  audit_expiry: {
    argument: 'time',
    help: 'How long the daily audit files are kept',
    parse: parse.duration,
    default: '90d',
  },
  console: { help: 'Serve the web console at /console', parse: parse.yesOrNo, default: 'false' },
  public_url: { argument: 'url', help: 'Where people reach the gateway, for links and sign-in', parse: parse.siteUrl },
  notify_url: {
    argument: 'url',
    help: 'Gets a JSON POST when an approval waits',
    parse: parse.hookUrl,
    sensitive: true,
  },
  webhook_secret_file: {
    argument: 'file',
    help: "The secret of the host's push events, which turns /webhook on",
    parse: parse.existingFile,
  },
  approval_expiry: {
    argument: 'time',
    help: 'How long a request for approval stays open',
    parse: parse.duration,
    default: '24h',
  },
  redis_url: { argument: 'url', help: 'The store that replicas share', parse: parse.redisUrl, sensitive: true },
  rate_limit: {
    argument: 'calls',
    help: 'Calls a minute for each caller; 0 turns it off',
    parse: parse.wholeNumber(0, 1e9),
    default: '1200',
  },
  timeout: { argument: 'seconds', help: 'Deadline of a read', parse: parse.timeLimit, default: '30' },
  write_timeout: {
    argument: 'seconds',
    help: 'Deadline of a write, waiting included. Without it: 120, or --timeout if that is longer',
    parse: parse.timeLimit,
  },
  transfer_timeout: {
    argument: 'seconds',
    help: 'Deadline of a call that reaches a remote. Without it: 600, or --timeout if that is longer',
    parse: parse.timeLimit,
  },
  stall_timeout: {
    argument: 'seconds',
    help: 'How long a transfer may go on while nothing moves',
    parse: parse.timeLimit,
    default: '30',
  },
  confirmation_timeout: {
    argument: 'seconds',
    help: 'How long a preview can be confirmed',
    parse: parse.timeLimit,
    default: '300',
  },
  workers: {
    argument: 'number',
    help: 'Worker threads. Without it: the cores, at most 8; under --stdio, 1',
    parse: parse.wholeNumber(1, 256),
  },
  max_queue: {
    argument: 'calls',
    help: 'Open calls for each caller; four times this for all',
    parse: parse.wholeNumber(1, 1e6),
    default: '256',
  },
  max_output_bytes: {
    argument: 'bytes',
    help: 'Text in one result',
    parse: parse.wholeNumber(1000, 64 * 1024 ** 2),
    default: '49152',
  },
  max_request_bytes: {
    argument: 'bytes',
    help: 'One request body or line',
    parse: parse.wholeNumber(100, GIGABYTE / 4),
    default: '1000000',
  },
  max_file_bytes: {
    argument: 'bytes',
    help: 'The largest file that a commit or a push may add',
    parse: parse.wholeNumber(1, GIGABYTE),
    default: '10485760',
  },
  max_push_bytes: {
    argument: 'bytes',
    help: 'The pack of one push by plain git, or one LFS file',
    parse: parse.wholeNumber(1, 1024 * GIGABYTE),
    default: '2147483648',
  },
  max_snapshot_bytes: {
    argument: 'bytes',
    help: 'The most that one write may save for undo',
    parse: parse.wholeNumber(1, 1024 * GIGABYTE),
    default: '104857600',
  },
  max_total_snapshot_bytes: {
    argument: 'bytes',
    help: "The most that one repository's snapshots hold",
    parse: parse.wholeNumber(1, 1024 * GIGABYTE),
    default: '2147483648',
  },
  min_free_bytes: {
    argument: 'bytes',
    help: 'Refuse writes with less free disk space; by default 500 MB, or 2% of a small disk',
    parse: parse.wholeNumber(0, Number.MAX_SAFE_INTEGER),
  },
  max_git_memory_bytes: {
    argument: 'bytes',
    help: 'The memory of one git process; eight times this for a transfer or a repack',
    parse: parse.wholeNumber(16 * 1024 ** 2, 1024 * GIGABYTE),
    default: '536870912',
  },
  max_cache_bytes: {
    argument: 'bytes',
    help: 'The commit indexes and commit-graphs of all repositories',
    parse: parse.wholeNumber(1, 1024 * GIGABYTE),
    default: '1073741824',
  },
  snapshot_expiry: { argument: 'time', help: 'How long a write can be undone', parse: parse.duration, default: '14d' },
  operation_log_expiry: {
    argument: 'time',
    help: 'How long a write stays in the operation log',
    parse: parse.duration,
    default: '90d',
  },
  remove_idle_worktrees: {
    argument: 'time',
    help: 'Remove a worktree that has been idle this long and holds no work; by default none is removed',
    parse: parse.duration,
  },
  release_idle: {
    argument: 'time',
    help: "How long another principal's worktree must be idle before session_release takes it",
    parse: parse.duration,
    default: '1h',
  },
  allow_dirty_base: {
    help: 'Let worktree_add branch from a base that has uncommitted changes',
    parse: parse.yesOrNo,
    default: 'false',
  },
  redact_pattern: {
    argument: 'regex',
    help: 'A further kind of secret, in RE2 syntax; repeatable',
    parse: parse.pattern,
    split: BETWEEN_PATTERNS,
  },
  redact_path: {
    argument: 'regex',
    help: 'Host paths to hide in telemetry; repeatable. Without one: the home directory',
    parse: parse.pattern,
    split: BETWEEN_PATTERNS,
  },
  history_roots: {
    argument: 'dir',
    help: 'A directory that may hold shell history files; repeatable',
    parse: parse.existingDirectory,
    split: delimiter,
  },
  max_history_bytes: {
    argument: 'bytes',
    help: 'How much of the end of a shell history is read',
    parse: parse.wholeNumber(1, 10_000_000),
    default: '1048576',
  },
  structured_content: {
    argument: 'yes|no',
    help: 'Whether telemetry results carry structuredContent',
    parse: parse.yesOrNo,
    default: 'yes',
  },
  accelerators: {
    argument: 'yes|no',
    help: 'Whether answers may come from kept pages, a running git or the commit-graph',
    parse: parse.yesOrNo,
    default: 'yes',
  },
  posix_spawn: {
    argument: 'yes|no',
    help: 'Whether git is started with posix_spawn on Linux',
    parse: parse.yesOrNo,
    default: 'yes',
  },
  backend: {
    argument: 'name',
    help: "For git-mcp's launch commands; only exec exists",
    parse: parse.choice(['exec']),
    default: 'exec',
  },
} as const satisfies Record<string, Setting>

export type SettingName = keyof typeof SETTINGS

export type Settings = {
  readonly [Name in SettingName]: (typeof SETTINGS)[Name] extends { split: unknown }
    ? ReturnType<(typeof SETTINGS)[Name]['parse']>[]
    :
        | ReturnType<(typeof SETTINGS)[Name]['parse']>
        | ((typeof SETTINGS)[Name] extends { default: string } ? never : undefined)
}

/** The variables of the servers that the gateway replaces, in the order they are tried after its own. */
export const ALIASES: Partial<Record<SettingName, string[]>> = {
  allow_dir: ['GIT_TELEMETRY_ALLOWED_ROOTS'],
  allow_dirty_base: ['GIT_WORKFLOW_ALLOW_DIRTY_BASE'],
  allowed_origins: ['GIT_TELEMETRY_ALLOWED_ORIGINS'],
  auth_token: ['GIT_TELEMETRY_AUTH_TOKEN'],
  history_roots: ['GIT_TELEMETRY_ALLOWED_HISTORY_ROOTS'],
  log_dir: ['GIT_WORKFLOW_LOG_DIR'],
  log_level: ['GIT_WORKFLOW_LOG_LEVEL', 'RUST_LOG'],
  max_history_bytes: ['GIT_TELEMETRY_MAX_HISTORY_BYTES'],
  max_output_bytes: ['GIT_TELEMETRY_MAX_OUTPUT_BYTES'],
  max_request_bytes: ['GIT_TELEMETRY_MAX_REQUEST_BYTES'],
  redact_pattern: ['GIT_TELEMETRY_EXCLUDE_PATTERNS'],
  structured_content: ['GIT_TELEMETRY_STRUCTURED_CONTENT'],
  timeout: ['GIT_TELEMETRY_GIT_TIMEOUT_SECONDS'],
}

export const flagOf = (name: string): string => `--${name.replaceAll('_', '-')}`
export const variableOf = (name: string): string => `GIT_MCP_${name.toUpperCase()}`
