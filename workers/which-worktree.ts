import { join } from 'node:path'
import { GatewayError } from '../src/errors.js'
import { entryAt } from '../src/files/stamps.js'
import type { Repository } from '../src/git/repository/repository.js'
import { WORKTREES_FOLDER } from '../src/git/repository/scope.js'
import { adminFolders } from '../src/git/worktree.js'
import { readOwners } from '../src/journal/owners.js'
import { lastUse } from '../src/journal/worktree-use.js'
import { listSome } from '../src/output/text.js'
import { actsAs } from '../src/writes/ownership.js'
import type { CallState } from './call-state.js'

const IN_USE_MS = 24 * 3_600_000
/** These act on the repository, whichever of its worktrees is named. */
const FOR_ANY_WORKTREE = /^(undo_operation|git_fetch|(comment_on|merge|review)_pull_request|.*_issue)$/

/** A caller who works in a worktree and names none would write to the checkout, which may be a person's. */
export function requireChosenWorktree({ tool, task }: CallState, repo: Repository): void {
  if (!tool?.needsRepositoryArgument || task.args.repo_path !== undefined || FOR_ANY_WORKTREE.test(tool.name)) return
  const own = [...readOwners(repo)]
    .filter(([key, owner]) => key.startsWith('worktree/') && !owner.released && actsAs(task.caller, owner))
    .map(([key]) => join(repo.root, WORKTREES_FOLDER, key.slice('worktree/'.length)))
    .filter((path) => entryAt(path) && adminFolders(repo, path).some((dir) => lastUse(dir) > Date.now() - IN_USE_MS))
  if (own.length === 0 || own.includes(repo.top)) return
  throw new GatewayError(
    'invalid_value',
    `Say which worktree in repo_path: your own (${listSome(own)}), or the checkout (${repo.top}). Nothing was changed.`,
  )
}
