import type { Repository } from '../src/git/repository/repository.js'
import { fetchRemoteOf } from '../src/operations/remotes/defaults.js'
import { requirePermission } from '../src/writes/permission.js'
import type { CallState } from './call-state.js'

/**
 * What makes two fetches the same, or undefined for any other call. A caller who joins a transfer never reaches the
 * write path, so it is checked here: planning opens the remote within the caller's own grant.
 */
export async function sharedAs(call: CallState, repo: Repository): Promise<string | undefined> {
  const declaration = call.tool?.declaration
  if (declaration?.effect !== 'transfer' || !(declaration.hints?.idempotent || declaration.hints?.readOnly)) return
  const { args, caller } = call.task
  const { changes } = await declaration.run(args, call.context())
  if (changes) await requirePermission(repo, changes, caller)
  const { remote = await fetchRemoteOf(repo), refspec, prune = false } = args
  // A worktree can have configuration of its own.
  const configured = ['url', 'fetch'].map((key) => repo.config.all(`remote.${remote}.${key}`))
  return JSON.stringify([declaration.name, remote, refspec, prune, configured])
}
