import type { Repository } from '../git/repository/repository.js'
import type { Operation } from '../journal/operation.js'
import type { PlannedChanges } from '../journal/planned-changes.js'

/** What a write is about to do. Planning changes nothing; the write path checks, saves and then applies. */
export interface Plan<Result> {
  /** Absent when there is nothing to do, so that no operation is logged. */
  changes?: PlannedChanges | undefined
  /** The worktree that `changes` is about, when it is not the one that the caller named. */
  repo?: Repository | undefined
  /** Set when the caller must confirm. The confirmation is bound to the target, the arguments and the worktree's state. */
  confirm?: { preview: string; target: string; args: Record<string, unknown> } | undefined
  /** Leaves no entry in the operation log when nothing changed. For scheduled work. */
  quiet?: boolean | undefined
  /** The operation that this one reverses. */
  undoes?: string | undefined
  /** Builds and checks the result where nobody sees it, once the write is known to be allowed. */
  prepare?: (() => Promise<void>) | undefined
  /** A failure is rolled back, unless it is a stop at a conflict. */
  apply(operation: Operation): Promise<Result>
}

/** The same plan with its result put into other words. */
export function worded<From, To>(plan: Plan<From>, word: (result: From) => To | Promise<To>): Plan<To> {
  return { ...plan, apply: async (operation) => word(await plan.apply(operation)) }
}

export function nothingToDo<Result>(result: Result): Plan<Result> {
  return { apply: async () => result }
}
