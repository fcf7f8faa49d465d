/**
 * What a write may change. Policy, ownership, the filter check and the snapshot all follow from it, so a write
 * that changes something it did not name here cannot be undone.
 */
export interface Footprint {
  /** Full ref names, or prefixes that end in `/`. */
  refs?: string[]
  /** This worktree's index and HEAD, and its merge or rebase state. */
  index?: boolean
  /** Files of the working tree that may be written or deleted, relative to its top. */
  files?: string[]
  /** Files whose content git will read into the index. */
  staged?: string[]
  /** The commit or tree from which `files` will be checked out. */
  incoming?: string
  stash?: boolean
  /** The absolute path of a linked worktree that will be made or removed. */
  worktree?: string
  /** Names of the worktrees or branches whose ownership records change. */
  owners?: boolean
  /** Branches that will be changed on a remote. Such a write cannot be undone. */
  pushes?: string[]
}
