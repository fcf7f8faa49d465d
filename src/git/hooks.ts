import type { Repository } from './repository/repository.js'

const MESSAGE = ['prepare-commit-msg', 'commit-msg']

/** The hooks that git may run in each kind of work that writes files. */
const HOOKS_OF = {
  commit: ['pre-commit', ...MESSAGE, 'post-commit', 'post-rewrite'],
  checkout: ['post-checkout'],
  'fast-forward': ['post-merge'],
  merge: ['pre-merge-commit', ...MESSAGE, 'post-merge'],
  squash: ['post-merge', 'pre-commit', ...MESSAGE, 'post-commit'],
  replay: ['pre-rebase', 'post-checkout', 'prepare-commit-msg', 'post-commit', 'post-rewrite'],
}

export type HookedWork = keyof typeof HOOKS_OF

/** Whether an allowed hook runs in such work. It needs the whole working tree, as git has made it so far. */
export function runsHooksIn(repo: Repository, ...work: HookedWork[]): boolean {
  return Boolean(repo.settings.hooks) && work.some((kind) => HOOKS_OF[kind].some((hook) => repo.hasHook(hook)))
}

/** The hooks that plain git would run for the gateway's commands. */
export function hooksOf(repo: Repository): string[] {
  return [...new Set([...Object.values(HOOKS_OF).flat(), 'pre-push'])].filter((hook) => repo.hasHook(hook))
}
