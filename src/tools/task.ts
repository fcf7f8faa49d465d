import type { ErrorCode } from '../errors.js'
import type { BackgroundCache } from '../git/repository/repository.js'
import type { Scope } from '../git/repository/scope.js'
import type { RedactionCounts } from '../output/redact.js'
import type { Caller, IndexUse } from './context.js'

/** The table in which a worker finds its job, and the job's key there. */
export interface Work {
  kind: 'tool' | 'task' | 'oversight' | 'git'
  key: string
}

/** One call, as the main thread hands it to a worker. */
export interface Task {
  requestId: string
  work: Work
  /** Its name in logs and records. */
  name: string
  args: Record<string, unknown>
  /** Arguments that the tool does not know, which the answer must own up to. */
  ignored: string[]
  /** The absolute path to open, and what the caller called it. */
  target?: { path: string; shownAs: string } | undefined
  scope: Scope
  caller: Caller
  /** The names of the caller's tools, which are all that an answer may point to. */
  tools: string[]
  /** False for a gateway in a read mode, which leaves the journal alone. */
  mayRecover: boolean
  /** The cells of the call's `Control`. */
  control: Int32Array
  deadline: number
  /** The digest of the preview that the caller confirmed. */
  confirmed?: string | undefined
  wantsProgress: boolean
  /** Its git yields the processor to other callers'. */
  lowPriority?: boolean
}

/** A task before the executor has admitted it. */
export type Order = Pick<Task, 'work' | 'name' | 'args' | 'target' | 'scope' | 'caller' | 'confirmed' | 'mayRecover'> &
  Partial<Pick<Task, 'tools' | 'ignored'>>

/** `detail` is for the log alone. */
export type Failure = { kind: 'failure'; code: ErrorCode; text: string; detail?: string | undefined }

export type Answer =
  | { kind: 'result'; text: string; structured?: Record<string, unknown> | undefined }
  | { kind: 'preview'; text: string; digest: string; defaults: Record<string, unknown> }
  | Failure

/** Writes in one repository queue by `lock`. Those with the same `sharedAs` can share one transfer. */
export type Located = { kind: 'located'; lock: string; sharedAs?: string | undefined } | Failure

export interface RefMove {
  name: string
  before: string | null
  after: string | null
}

/** What a write changed. The lists hold only the first few. */
export interface Effects {
  refs: RefMove[]
  refs_changed: number
  files: string[]
  files_changed: number
  /** What it changed on the remote of this name. */
  remote?: (RefMove & { ref: string }) | undefined
  /** All of those, when one push changed several. */
  remote_refs?: (RefMove & { ref: string })[] | undefined
  pull_request?: number | undefined
}

/** A cache that a call found missing or old, and the repository or worktree that it is for. */
export interface CacheWish {
  cache: BackgroundCache
  path: string
}

/** What a call did besides answering. */
export interface Trace {
  repository?: { root: string; top: string; commonDir: string; name: string | undefined }
  operationId?: string
  effects?: Effects
  approval?: { id: string; status: string; approver?: string | undefined }
  /** The requests for approval that this call made. */
  requests?: { id: string; announcement: string }[]
  pullRequest?: { number: number; branch: string; base: string; head: string }
  git: [command: string, seconds: number][]
  redactions: RedactionCounts
  truncated: boolean
  indexUses: IndexUse[]
  cacheWishes?: CacheWish[]
  /** For the log. */
  warnings: string[]
}

export interface Outcome<Result> {
  answer: Result
  trace: Trace
}

export interface Progress {
  requestId: string
  progress: number
  total: number
  message: string
}

export function emptyTrace(): Trace {
  return { git: [], redactions: {}, truncated: false, indexUses: [], warnings: [] }
}
