import { createHash } from 'node:crypto'
import { join, relative } from 'node:path'
import { GatewayError } from '../errors.js'
import { isWithin } from '../files/paths.js'
import type { Repository } from '../git/repository/repository.js'
import { WORKTREES_FOLDER } from '../git/repository/scope.js'
import type { Owner, Signature } from '../journal/owners.js'

/** Who is writing. */
export interface Actor {
  principal: string
  session?: { id: string; exclusive: boolean } | undefined
  /** What the principal's rights came from. */
  tokenId?: string | undefined
  groups?: string[] | undefined
  /** A clone URL can narrow its maker's patterns to these branches, and to no tag. */
  onlyBranches?: string[] | undefined
  /** A person with `oversight: admin`, whom nobody's ownership keeps out. */
  overridesOwners?: boolean | undefined
}

export function signatureOf({ principal, session }: Actor): Signature {
  if (!session) return { principal }
  return { principal, session: createHash('sha256').update(session.id).digest('hex'), exclusive: session.exclusive }
}

/** What other sessions see. It is not accepted as an id. */
export function labelOf({ principal, session }: Signature): string {
  return session?.slice(0, 8) ?? principal
}

export function newOwner(actor: Actor, worktree?: string): Owner {
  return { ...signatureOf(actor), since: new Date().toISOString(), ...(worktree !== undefined && { worktree }) }
}

/** The owning principal needs no session id, unless the session was its own from the start or it shows another. */
export function actsAs(actor: Actor, owner: Signature): boolean {
  if (actor.principal !== owner.principal) return false
  if (!actor.session) return !owner.exclusive
  return owner.session === undefined ? !actor.session.exclusive : owner.session === signatureOf(actor).session
}

export function requireOwner(actor: Actor, what: string, owner: Owner | undefined): void {
  if (!owner || owner.released || actor.overridesOwners || actsAs(actor, owner)) return
  if (!actor.session && owner.principal === actor.principal) {
    const text = `session mismatch: ${what} belongs to a session, and this call names none. Pass that session's id as session_id.`
    throw new GatewayError('not_owner', text, 'release')
  }
  const caller = actor.session ? labelOf(signatureOf(actor)) : 'none'
  const holder = owner.session ? `session '${labelOf(owner)}', not '${caller}'` : `the principal '${owner.principal}'`
  const advice =
    owner.principal === actor.principal
      ? "If it is yours, pass that session's id as session_id, or none if it has no session."
      : 'Work in a worktree and a branch of your own.'
  throw new GatewayError('not_owner', `session mismatch: ${what} belongs to ${holder}. ${advice}`, 'release')
}

/** The name under `.worktrees/` of the worktree at a path; undefined for any other. */
export function worktreeName(repo: Repository, path: string): string | undefined {
  const folder = join(repo.root, WORKTREES_FOLDER)
  return isWithin(folder, path) ? relative(folder, path) : undefined
}

/** What a stash's record calls this worktree. It stays the same when the repository moves. */
export function stashOrigin(repo: Repository): string {
  return worktreeName(repo, repo.top) ?? `:${relative(repo.root, repo.top)}`
}
