import type { Repository } from '../git/repository/repository.js'
import type { CheckContext } from '../writes/checks.js'
import type { Actor } from '../writes/ownership.js'

/** What an operation that writes knows of its call. */
export interface WriteContext extends CheckContext {
  repo: Repository
  settings: CheckContext['settings'] & { maxTotalSnapshotBytes: number }
  caller: Actor & { maxWorktrees?: number | undefined }
}
