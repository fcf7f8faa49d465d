/**
 * What a write may change. Its lock, policy, ownership, the filter check and the snapshot all follow from it, so a
 * file that it does not name here cannot be brought back.
 */
export interface PlannedChanges {
  /** Full names of the refs that it may move at the caller's choice. */
  refs?: string[]
  /** Refs that stay as they are, but must not have moved when the write is undone. */
  reliesOn?: string[]
  /** This worktree's index and HEAD, and its merge or rebase state. */
  index?: boolean
  /** Files of the working tree that may be written or deleted, relative to its top. */
  files?: string[]
  /** Files whose content git will read. */
  staged?: string[] | undefined
  /** The commits from which git will check `files` out. */
  incoming?: string[]
  /** It applies one commit after another, so only their outcome shows which of `files` are written. */
  replays?: boolean
  /** It leaves HEAD on this branch, or with `HEAD` detached. */
  checksOut?: string
  /** The absolute path of a linked worktree that will be made or removed. */
  worktree?: string
  /** Prefixes of the refs that a fetch may change. */
  fetches?: string[]
  /** Branches that will be changed on a remote. Such a write cannot be undone. */
  pushes?: string[]
  /** It only takes things away, so it may run when the disk is nearly full. */
  freesSpace?: boolean
  /** It is the gateway's or the operator's doing, to which ownership does not apply. */
  overridesOwners?: boolean
}

export function touchesWorkingTree({ index, files = [] }: PlannedChanges): boolean {
  return index === true || files.length > 0
}
