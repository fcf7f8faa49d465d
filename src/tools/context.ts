import type { NextStep } from '../errors.js'
import type { PullRequest } from '../forge/forge.js'
import type { ForgeSettings } from '../forge/settings.js'
import type { Host, Identity } from '../git/process/host.js'
import type { GitContext, Repository } from '../git/repository/repository.js'
import type { Scope } from '../git/repository/scope.js'
import type { Approval } from '../journal/approvals.js'
import type { Actor } from '../writes/ownership.js'
import type { Plan } from '../writes/plan.js'

/** The part of the configuration that workers get. It is fixed when the gateway starts. */
export interface ToolSettings {
  host: Host
  defaultAuthor?: Identity | undefined
  /** From `--forge`, for repositories that have none of their own. */
  forge?: ForgeSettings | undefined
  stallSeconds: number
  maxOutputBytes: number
  redactPatterns: string[]
  redactPathPatterns: string[]
  structuredTelemetry: boolean
  cacheDir: string
  dataDir: string
  publicUrl?: string | undefined
  maxPushBytes: number
  maxCacheBytes: number
  maxGitMemoryBytes: number
  shellHistory: {
    /** Directories, with links resolved, that may hold history files. */
    roots: string[]
    maxBytes: number
    /** Only for a local user: their home, and the usual history files in the order they are tried. */
    own?: { home: string; files: string[] } | undefined
  }
  /** The gateway's own files and folders, with links resolved, which no file tool touches. */
  ownPaths: string[]
  allowDirtyBase: boolean
  maxFileBytes: number
  maxSnapshotBytes: number
  maxTotalSnapshotBytes: number
  posixSpawn: boolean
  snapshotSeconds: number
  logSeconds: number
  /** Absent when idle worktrees are not removed. */
  idleWorktreeSeconds?: number | undefined
  /** Absent for a reserve that follows the disk's size. */
  minFreeBytes?: number | undefined
  idleReleaseSeconds: number
  approvalSeconds: number
}

export interface Session {
  id: string
  /** The main worktree of the repository that the session is bound to. */
  root?: string | undefined
  /** Started with `new_session`, so its worktrees need its id for every write. */
  exclusive: boolean
}

export interface Caller extends Actor {
  author?: Identity | undefined
  /** How many worktrees the principal may own; absent for no limit. */
  maxWorktrees?: number | undefined
  session?: Session | undefined
  /** When its token ends, in epoch milliseconds. */
  tokenExpires?: number | undefined
  /** The scheme and host under which it reached the gateway. */
  origin?: string | undefined
}

/** One use of the commit index, for the metrics. */
export interface IndexUse {
  seconds: number
  /** Commits that had to be read from git, and those that the index had. */
  indexed: number
  found: number
  /** The size of the whole cache directory. */
  bytes: number
}

export interface ToolContext {
  /** The call's name in logs and records. */
  name: string
  repo: Repository
  scope: Scope
  /** For git outside any repository, as a clone is. */
  git: GitContext
  caller: Caller
  settings: ToolSettings
  /** When the call is ended, in epoch milliseconds. A tool that can answer in part should do so before. */
  deadline: number
  /** Opens another repository, or another worktree of this one, within the caller's grant. */
  open(path: string): Promise<Repository>
  /** Whether the caller has a tool, so that an answer may point to it. */
  has(tool: string): boolean
  /** Whether advice to run a command would be of no use to the caller. */
  lacksShell: boolean
  /** Adds a remark: a closing line of a text result, or an item of `notes` in JSON. */
  note(text: string, next?: NextStep): void
  /** Says that the answer is partial, and why. The lowest score becomes a telemetry result's confidence. */
  partial(confidence: number, reason: string): void
  /** Writes a warning to the gateway's log. */
  warn(text: string): void
  progress(done: number, total: number, message: string): void
  onIndexUse(use: IndexUse): void
  /** Names the pull request that the call is about, for the audit record. */
  onPullRequest(pull: PullRequest): void
  /** Names the approval that the call is about, likewise. */
  onApproval(approval: Approval, isNew?: boolean): void
  /** Takes a fetch or a merge on the host through the write path, for a tool that is not a write itself. */
  transfer<Result>(plan: () => Promise<Plan<Result>>, lockName?: string): Promise<Result>
  /** Where the secrets are in a text. Results are redacted anyway; this is for tools that match or cut text. */
  findSecrets(text: string): { start: number; end: number; kind: string; sure: boolean }[]
  redact(text: string): string
  /** Redacts a stream and keeps its line numbers: a secret of several lines leaves a marker on each. */
  redactLines(chunks: AsyncIterable<string> | Iterable<string>): AsyncIterable<string>
}
