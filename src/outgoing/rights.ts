import { shortName } from '../git/refs.js'
import { receiveHooksOf } from '../git/remote.js'
import { allows } from '../patterns.js'
import { patternProblem, requirePermission } from '../writes/permission.js'
import type { Brought, Update } from './brought.js'
import type { GateContext } from './context.js'
import type { Objection } from './refusal.js'

/** The caller's branch and tag patterns. */
export async function grant(
  { ref }: Update,
  { remote }: Brought,
  { repo, caller }: GateContext,
): Promise<Objection | undefined> {
  const problem = patternProblem(repo, ref)
  if (problem) return { code: 'ref_not_allowed', text: problem }
  const only = caller.onlyBranches
  if (only && !(ref.startsWith('refs/heads/') && allows(only, shortName(ref)))) {
    const text = `You may not push '${shortName(ref)}': this clone URL is only for the branches ${JSON.stringify(only)}.`
    return { code: 'ref_not_allowed', text }
  }
  // A folder is a repository of this gateway too, with patterns and owners of its own.
  for (const folder of remote.folders) await requirePermission(folder, { refs: [ref] }, caller)
  return undefined
}

/** A folder's receive hooks are its protection, and the gateway runs no program that the operator has not allowed. */
export function remoteHooks(_: Update, { remote }: Brought, { repo }: GateContext): Objection | undefined {
  const [hook] = remote.folders.flatMap((folder) => {
    const { names, mayRun } = receiveHooksOf(repo, folder)
    return mayRun ? [] : names
  })
  if (!hook) return undefined
  const text = `Nothing was sent: ${remote.name} is a folder with a ${hook} hook, which the gateway may not run and will not skip. Have a person push, or have the operator allow hooks for that folder.`
  return { code: 'unsafe_repository', text }
}
