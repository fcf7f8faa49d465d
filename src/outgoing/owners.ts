import { presentAmong } from '../git/brought.js'
import { listCommits } from '../git/log.js'
import { branchRef, findBranch, shortName } from '../git/refs.js'
import type { Repository } from '../git/repository/repository.js'
import { withSharedState } from '../journal/locks.js'
import { readOperations } from '../journal/operation-log.js'
import { hasImported, type Owner, type OwnerKey, ownerChange, readOwners, updateOwners } from '../journal/owners.js'
import { guardsBranch } from './approval-rules.js'
import { type Brought, nameOnRemote, type Update } from './brought.js'
import type { GateContext } from './context.js'
import { identityOf } from './kept.js'
import { pushedBy, pushesOf } from './pushed-by.js'
import type { Objection } from './refusal.js'

const LOGGED_PUSHES = 'the pushes of the operation log'

export const pushedKey = (remote: string, ref: string): OwnerKey => `pushed/${remote}/${shortName(ref)}`

/** The one user of a gateway without authentication has nobody to keep out. */
const isShared = (repo: Repository): boolean => repo.context.host.user === undefined

/** Everyone pushes to the default branch and to a guarded one, whoever made it. */
function canBeOwned({ repo, trunkRefs }: Brought, { ref }: Update): boolean {
  const isCommon = trunkRefs.includes(ref) || guardsBranch(repo.settings.approval, ref)
  return isShared(repo) && ref.startsWith('refs/heads/') && !isCommon
}

/** A branch on the remote belongs to the principal that pushed it there, until it is released. */
export async function owner(
  update: Update,
  brought: Brought,
  { repo, caller }: GateContext,
): Promise<Objection | undefined> {
  if (!canBeOwned(brought, update)) return undefined
  await importLoggedPushes(repo)
  const { ref, before } = update
  // A name that the remote lacks may be taken by work that is not pushed yet.
  const holder = readOwners(repo).get(
    before === null ? `branch/${shortName(ref)}` : pushedKey(brought.remote.name, ref),
  )
  if (!holder || holder.released || holder.principal === caller.principal) return undefined
  if (before === null ? !(await findBranch(repo, shortName(ref))) : await isMadeAnew(brought, ref, before, holder))
    return undefined
  const text = `${nameOnRemote(brought, update)} is someone else's work: it belongs to the principal '${holder.principal}'. Use a branch of your own, or have an operator release this one.`
  return { code: 'not_owner', text }
}

/** A person has deleted the owner's branch, and made another of that name that has none of its commits. */
async function isMadeAnew(
  { repo, remote, trunks }: Brought,
  ref: string,
  tip: string,
  { principal }: Owner,
): Promise<boolean> {
  if (!(await presentAmong(repo, [tip])).has(tip)) return false
  const keeping = await trunks()
  const pushed = new Set((await pushedBy(repo, principal, remote.name, ref, keeping)).map(identityOf))
  const there = await listCommits(repo, { revisions: [tip, ...keeping.map((id) => `^${id}`)] })
  return pushed.size > 0 && there.length > 0 && !there.some((commit) => pushed.has(identityOf(commit)))
}

/** After a push: a new or released branch gets its owner, and one that the remote no longer has loses it. */
export async function noteOwners(brought: Brought, sent: Update[], { repo, caller }: GateContext): Promise<void> {
  if (!isShared(repo)) return
  await importLoggedPushes(repo)
  const { remote, advertised } = brought
  const owners = readOwners(repo)
  const prefix = pushedKey(remote.name, '')
  const changes = new Map<OwnerKey, Owner | null>()
  for (const key of owners.keys())
    if (key.startsWith(prefix) && !advertised.refs.has(branchRef(key.slice(prefix.length))))
      changes.set(key as OwnerKey, null)
  for (const { ref, before, after } of sent.filter((update) => canBeOwned(brought, update))) {
    const key = pushedKey(remote.name, ref)
    if (after === null) changes.set(key, null)
    else if (before === null || owners.get(key)?.released)
      changes.set(key, { principal: caller.principal, since: new Date().toISOString() })
  }
  if (changes.size === 0) return
  await withSharedState(repo, () =>
    updateOwners(
      repo,
      [...changes].map(([key, after]) => ownerChange(repo, key, after)),
    ),
  )
}

/** Before format 3, only the operation log said who had pushed a branch. It is read for that once. */
export async function importLoggedPushes(repo: Repository): Promise<void> {
  if (hasImported(repo, LOGGED_PUSHES)) return
  const owners = new Map<OwnerKey, Owner | null>()
  for (const record of [...readOperations(repo)].reverse()) {
    for (const { remote, ref, before, after } of pushesOf(record).filter(({ ref }) => ref.startsWith('refs/heads/'))) {
      if (after === null) owners.set(pushedKey(remote, ref), null)
      else if (before === null) owners.set(pushedKey(remote, ref), { principal: record.principal, since: record.time })
    }
  }
  await withSharedState(repo, () => {
    if (hasImported(repo, LOGGED_PUSHES)) return
    updateOwners(
      repo,
      [...owners].map(([key, after]) => ownerChange(repo, key, after)),
      LOGGED_PUSHES,
    )
  })
}
