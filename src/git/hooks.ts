import type { Repository } from './repository/repository.js'

/** The hooks that git runs in the middle of a merge, rebase or pick. */
const AMID_A_WRITE = [
  'pre-commit',
  'pre-merge-commit',
  'prepare-commit-msg',
  'commit-msg',
  'post-commit',
  'pre-rebase',
  'post-rewrite',
  'post-checkout',
  'post-merge',
]

/** Whether such a hook may run here. It needs the whole working tree, as git has made it so far. */
export function runsHooksOnFiles(repo: Repository): boolean {
  return Boolean(repo.settings.hooks) && AMID_A_WRITE.some((hook) => repo.hasHook(hook))
}

/** The hooks that plain git would run for the gateway's commands. */
export function hooksOf(repo: Repository): string[] {
  return [...AMID_A_WRITE, 'pre-push'].filter((hook) => repo.hasHook(hook))
}
