export const MERGE_METHODS = ['merge', 'squash', 'rebase'] as const

export type MergeMethod = (typeof MERGE_METHODS)[number]

export interface Issue {
  number: number
  url: string
  /** Without the prefix that marks a draft on some hosts. */
  title: string
  body: string
  author: string
  labels: string[]
  state: 'open' | 'closed' | 'merged'
  /** GitHub and Gitea number both kinds in one series, and serve a pull request as an issue too. */
  isPullRequest?: boolean
  isConfidential?: boolean
}

export interface PullRequest extends Issue {
  /** In epoch milliseconds. */
  openedAt: number
  /** When it was merged or closed. NaN while it is open, or if the host does not say. */
  endedAt: number
  isDraft: boolean
  branch: string
  /** The id of the project that holds its branch, when that is a fork. It is 0 once the fork is gone. */
  forkId: number | undefined
  base: string
  head: string
  mergeCommit: string | undefined
  /** The host may still be working out whether it can merge. */
  isUnsettled: boolean
}

export interface Comment {
  id: string
  author: string
  body: string
}

export interface Review extends Comment {
  verdict: 'approved' | 'requested changes' | 'commented' | 'was dismissed'
  /** It was given for an earlier head. */
  isStale?: boolean
}

export interface Place {
  path: string
  /** Absent for a comment on the whole file. */
  line?: number | undefined
  /** The line counts in the file as it was before the change. */
  isOldSide?: boolean
  /** The head at which the line counts. */
  head: string
}

/** A comment with its replies, oldest first. */
export interface Thread {
  id: string
  comments: Comment[]
  place?: Place | undefined
  /** Undefined for one that cannot be resolved. */
  isResolved?: boolean | undefined
}

export interface LineComment {
  path: string
  line: number
  body: string
}

export interface NewReview {
  body: string
  comments: LineComment[]
  requestsChanges: boolean
}

export interface Check {
  name: string
  /** A `blocked` one waits for a person to start it. A `missing` one is required and has not been reported. */
  state: 'failed' | 'blocked' | 'missing' | 'pending' | 'passed' | 'skipped'
  /** Its failure does not fail its pipeline. */
  mayFail?: boolean
  summary?: string | null | undefined
  url?: string | null | undefined
  /** The end of its log. Absent, or undefined in the end, when the host has none. */
  readLog?: (() => Promise<string | undefined>) | undefined
}

export interface Readiness {
  /** What the host says keeps the pull request from merging. */
  obstacles: string[]
  /** What may keep it from merging, by rules that the host does not show. */
  doubts?: string[]
}

/** A merge of exactly one head, in a way that the project allows. It leaves the branch. */
export interface Merge {
  /** Undefined when a queue chooses. */
  method: MergeMethod | undefined
  /** It joins a merge queue or train, which merges later. */
  isQueued: boolean
  /** A squash ends its message with those of the `trailers` that it lacks. */
  send(trailers: string[]): Promise<void>
}

export interface Project {
  id: number
  /** What it is called now, which a rename changes. */
  name: string
  defaultBranch: string
  /** Undefined when the host does not say. */
  mayWrite: boolean | undefined
}

export interface Wording {
  title: string
  /** Undefined leaves the one that is there. */
  body: string | undefined
  isDraft: boolean
}

export interface Source {
  branch: string
  /** The project that holds the branch, when that is not this one. */
  fork?: Project | undefined
}

export interface Issues {
  get(number: number): Promise<Issue>
  /** The open ones, or with `words` all that hold them. */
  list(words?: string): Promise<Issue[]>
  comments(number: number): Promise<Comment[]>
  /** Gives the new comment's id. */
  comment(number: number, body: string): Promise<string>
}

/** One project on one host, for the length of one call. `Pull` is a pull request with what else that host needs. */
export interface Forge<Pull extends PullRequest = PullRequest> {
  readonly issues: Issues
  /** Where the project keeps a pull request's head, from a fork too. */
  headRef(number: number): string
  /** The scopes that the token is known to lack, in the host's words. It needs no project, and changes nothing. */
  missingScopes(writes: boolean): Promise<string[]>
  project(): Promise<Project>
  branchTip(name: string): Promise<string | undefined>
  /** Those of these users who cannot push to the project. */
  outsiders(names: string[]): Promise<string[]>
  /** Newest first. `source` is a hint: others may be listed too. `ended` ones are closed or merged. */
  list(state: 'open' | 'ended', source?: Source): AsyncIterable<Pull>
  get(number: number): Promise<Pull>
  /** What the token's account is to a pull request. */
  roleIn(pull: Pull): Promise<'author' | 'assignee' | undefined>
  /** Of an open pull request, apart from its being a draft. */
  readiness(pull: Pull): Promise<Readiness>
  /** Oldest first. */
  reviews(pull: Pull): Promise<Review[]>
  threads(pull: Pull): Promise<Thread[]>
  /** A number that grows with each review and comment, for fewer requests than reading them. */
  activity(pull: Pull): Promise<number>
  checks(pull: Pull): Promise<Check[]>
  create(source: Source, base: string, wording: Wording): Promise<Pull>
  update(pull: Pull, base: string, wording: Wording, state: 'open' | 'closed'): Promise<Pull>
  requestReviews(pull: Pull, names: string[]): Promise<void>
  /** Gives all the labels that it has now. */
  addLabels(pull: Pull, names: string[]): Promise<string[]>
  /** Each of these three gives the new comment's id. */
  comment(pull: Pull, body: string): Promise<string>
  commentOnLine(pull: Pull, comment: LineComment): Promise<string>
  /** Undefined when the host keeps no replies under that kind of comment, and nothing was sent. */
  reply(pull: Pull, body: string, thread: Thread): Promise<string | undefined>
  /** Where the host refuses to request changes, the review is sent without that, and the result is the reason. */
  review(pull: Pull, review: NewReview): Promise<string | undefined>
  /** Takes back the account's requests for changes, and approves nothing. */
  withdraw(pull: Pull, objections: Review[]): Promise<void>
  /** False when the host's API cannot. */
  resolve(pull: Pull, thread: Thread): Promise<boolean>
  /** It sends nothing. Without a method, the merge is in the project's usual way. */
  prepareMerge(pull: Pull, method: MergeMethod | undefined): Promise<Merge>
}

/** The same obstacle reads the same on every host. */
export const OBSTACLES = {
  conflicts: 'it conflicts with its base',
  behind: 'its branch must first be brought up to date with its base',
  approval: 'it lacks a required approval',
  changes: 'a reviewer has requested changes',
  checks: 'a required check has not passed',
  unsettled: 'the host has not finished checking it, so try again shortly',
  account: "the gateway's account may not merge into its base",
  queued: 'it is in the merge queue already',
} as const

export const OWN_PULL_REQUEST = "the host takes none on its account's own pull request"
