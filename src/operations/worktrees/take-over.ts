import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { branchRef, findBranch } from '../../git/refs.js'
import { remoteNames } from '../../git/remote.js'
import { listWorktrees } from '../../git/worktree.js'
import type { Change } from '../../journal/changes.js'
import { type Owner, readOwners } from '../../journal/owners.js'
import { applyChanges } from '../../journal/steps.js'
import { importLoggedPushes, pushedKey } from '../../outgoing/owners.js'
import { isoUtc } from '../../time.js'
import { actsAs, labelOf, newOwner, worktreeName } from '../../writes/ownership.js'
import type { Plan } from '../../writes/plan.js'
import type { WriteContext } from '../context.js'
import { lastActivity } from './idleness.js'
import { requireRoomForWorktree } from './worktree-limit.js'

type Context = WriteContext & { settings: { idleReleaseSeconds: number } }

/** A branch that is or was another's, here or on a remote. */
export interface Holding {
  /** What would change hands. */
  held: [key: string, owner: Owner][]
  /** Where the branch is checked out, and that worktree's name if a caller made it. */
  checkout: { path: string; name: string | undefined } | undefined
  /** Names the owner, and says from when the branch can be taken over. */
  standing: string
  isFree: boolean
}

/** Undefined for a branch that has no owner but the caller. */
export async function holdingOf({ repo, caller, settings }: Context, branch: string): Promise<Holding | undefined> {
  await importLoggedPushes(repo)
  const owners = readOwners(repo)
  const exists = (await findBranch(repo, branch)) !== undefined
  const listed = exists ? await listWorktrees(repo) : []
  const path = listed.find((one) => one.branch === branchRef(branch) && entryAt(join(one.path, '.git')))?.path
  const name = path && worktreeName(repo, path)
  const keys = new Set<string>([
    ...(exists ? [`branch/${branch}`] : []),
    ...(name ? [`worktree/${name}`] : []),
    ...remoteNames(repo).map((remote) => pushedKey(remote, branchRef(branch))),
  ])
  const isOthers = (key: string, owner: Owner): boolean =>
    owner.released || (key.startsWith('pushed/') ? owner.principal !== caller.principal : !actsAs(caller, owner))
  const held = [...owners].filter(
    ([key, owner]) =>
      (keys.has(key) || (key.startsWith('stash/') && name && owner.worktree === name)) && isOthers(key, owner),
  )
  const holder = held.find(([, owner]) => !owner.released)?.[1]
  if (held.length === 0) return undefined
  // The rule of a release: what the same principal holds in another session need not be idle.
  let freeAt = 0
  for (const [, owner] of held.filter(([, { released, principal }]) => !released && principal !== caller.principal)) {
    const active = await lastActivity(repo, name || (owner.worktree ?? branch), owner, settings.idleReleaseSeconds)
    freeAt = Math.max(freeAt, active + settings.idleReleaseSeconds * 1000)
  }
  const isFree = freeAt <= Date.now()
  const who =
    holder &&
    (holder.principal === caller.principal
      ? `your session '${labelOf(holder)}'`
      : `the principal '${holder.principal}'`)
  const when = isFree ? 'now' : `from ${isoUtc(Math.ceil(freeAt / 1000))}, if it stays idle`
  const standing = `The branch '${branch}' ${who ? `belongs to ${who}` : 'was released'}. take_over can have it ${when}.`
  return { held, checkout: path === undefined ? undefined : { path, name }, standing, isFree }
}

/** Makes the caller the owner, before `then`, in the same operation. */
export async function planTakeOver<Result>(
  context: Context,
  branch: string,
  { held, checkout, standing, isFree }: Holding,
  then: Plan<Result>,
): Promise<Plan<Result>> {
  const { repo, caller } = context
  if (!isFree) throw new GatewayError('not_owner', standing)
  const worktree = checkout?.name && readOwners(repo).get(`worktree/${checkout.name}`)
  if (checkout && !worktree)
    throw new GatewayError(
      'wrong_state',
      `The branch '${branch}' is checked out at ${checkout.path}, which no caller made.`,
    )
  if (worktree && worktree.principal !== caller.principal) await requireRoomForWorktree(context)
  const changes = held.map(([name, before]): Change => {
    const after = newOwner(name.startsWith('pushed/') ? { principal: caller.principal } : caller, before.worktree)
    return { kind: 'owner', name, before, after }
  })
  return {
    ...then,
    changes: { ...then.changes, refs: [branchRef(branch)], overridesOwners: true },
    async apply(operation) {
      await applyChanges(operation, changes, 'take over')
      return then.apply(operation)
    },
  }
}
