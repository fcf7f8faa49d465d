import { GatewayError } from '../../errors.js'
import { lastFetch } from '../../git/fetch.js'
import { findBranch } from '../../git/refs.js'
import { sequenceUnderWay } from '../../git/repository/in-progress.js'
import type { Repository } from '../../git/repository/repository.js'
import { following } from '../../journal/following.js'
import { applyChanges } from '../../journal/steps.js'
import { localTime } from '../../output/local-time.js'
import { count, listSome } from '../../output/text.js'
import { nothingToDo, type Plan } from '../../writes/plan.js'
import { discardAllInTheWay, forgetting, locallyChangedFiles } from '../committing/discard.js'
import { planJump } from './catch-up.js'
import { ORIGIN, unsharedCommits } from './purged.js'
import { isTakenElsewhere, obstacleTo, type Standing, standingOf, whyOutOfTouch } from './standing.js'
import { departingSubmodules, workInDeparting } from './submodules.js'

/**
 * Takes a managed clone's checkout to the branch that it follows, as last fetched, whatever work is in the way. The
 * snapshot keeps that work, so undo brings it back. `confirm.preview` says what it will do.
 */
export async function planResync(repo: Repository): Promise<Plan<string>> {
  if (!repo.settings.url || repo.top !== repo.root)
    throw new GatewayError('wrong_state', 'Only the checkout of a managed clone, which has a url, can be resynced.')
  const standing = await standingOf(repo)
  if (!standing) throw refusal('the clone has not been fetched yet')
  const { branch, tip, current, head } = standing
  const upstream = `${ORIGIN}/${branch}`
  if (!tip) throw refusal(`${ORIGIN} has no branch ${branch}`)
  const obstacle = await obstacleTo(repo, standing)
  if (!obstacle && head === tip && current === branch)
    return nothingToDo(`The checkout is at ${upstream} already. ${howFresh(repo)}`)
  if (await isTakenElsewhere(repo, branch)) throw refusal(`${branch} is checked out in another worktree`)
  // No snapshot reaches into a submodule.
  const unsaved = await workInDeparting(repo, await departingSubmodules(repo, tip))
  if (unsaved) throw refusal(unsaved)

  const changed = await locallyChangedFiles(repo)
  const jump = await planJump(repo, { ...standing, tip }, 'resync')
  const preview = [
    ...(obstacle ? [`The checkout is held back: ${obstacle}.`] : []),
    `A resync puts it on ${branch}, at ${upstream} (${tip.slice(0, 12)}).`,
    howFresh(repo),
    ...(await describeLosses(repo, standing, changed)),
    'Untracked files stay unless they are in the way. Undo brings the work back, on a branch if the checkout has moved on.',
  ].join('\n')
  return {
    ...jump,
    changes: { ...jump.changes, files: [...(jump.changes?.files ?? []), ...changed], overridesOwners: true },
    confirm: { preview, target: tip, args: {} },
    async apply(operation) {
      await discardAllInTheWay(operation, changed)
      await jump.apply(operation)
      await applyChanges(
        operation,
        forgetting(operation, () => true),
        'resync',
      )
      await following.update(repo, () => ({ placedOn: branch }))
      return `The checkout is at ${upstream} (${tip.slice(0, 12)}). ${howFresh(repo)}`
    },
  }
}

/** A resync does not fetch, so it gets only as far as the last fetch did. */
function howFresh(repo: Repository): string {
  const fetched = lastFetch(repo)?.toISOString()
  return (
    whyOutOfTouch(repo) ?? `That is what ${ORIGIN} had at the last fetch${fetched ? `, at ${localTime(fetched)}` : ''}.`
  )
}

const refusal = (cause: string): GatewayError => new GatewayError('wrong_state', `Nothing was done: ${cause}.`)

async function describeLosses(repo: Repository, standing: Standing, changed: string[]): Promise<string[]> {
  const { branch, current, head, placedOn } = standing
  const sequence = await sequenceUnderWay(repo)
  const losses = sequence ? [`It gives up the ${sequence}.`] : []
  const dropped = new Map([[branch, await findBranch(repo, branch)]])
  if (current === undefined || current === placedOn) dropped.set(current ?? 'the detached HEAD', head)
  for (const [name, tip] of dropped) {
    const own = tip ? (await unsharedCommits(repo, tip)).own.map((id) => id.slice(0, 12)) : []
    if (own.length > 0) losses.push(`It drops ${count(own.length, 'unpushed commit')} of ${name}: ${listSome(own)}.`)
  }
  if (changed.length > 0) losses.push(`It discards the changes to ${listSome([...new Set(changed)])}.`)
  return losses
}
