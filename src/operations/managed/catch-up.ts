import { OvertakenError } from '../../errors.js'
import { configuredUpstream } from '../../git/branch.js'
import { trackingPrefix } from '../../git/fetch.js'
import { isAncestor } from '../../git/merge.js'
import { branchRef, findBranch, shortName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit } from '../../git/revisions.js'
import { type Change, differs, SYMBOLIC } from '../../journal/changes.js'
import { following } from '../../journal/following.js'
import { readBranchConfig } from '../../journal/present.js'
import { applyChanges } from '../../journal/steps.js'
import { nothingToDo, type Plan, worded } from '../../writes/plan.js'
import { filesToReach } from '../committing/affected-files.js'
import { upstreamChange } from '../committing/branch.js'
import { switchFiles } from '../committing/discard.js'
import { planFastForward } from '../committing/integrate.js'
import { ORIGIN } from './purged.js'
import { obstacleTo, type Standing, standingOf } from './standing.js'
import { departingSubmodules, emptySubmodules } from './submodules.js'

const REASON = 'scheduled fetch'

/** Brings a managed clone's checkout to the branch that it follows, unless something is in the way. The result says which. */
export async function planCatchUp(repo: Repository): Promise<Plan<string>> {
  const standing = await standingOf(repo)
  if (!standing) return nothingToDo('There is no branch to follow.')
  const { branch, tip, current, head } = standing
  // A branch that someone chose may follow the remote too, and is then kept up with that.
  if (current !== branch && current !== standing.placedOn) {
    const chosen = await chosenUpstream(repo, standing)
    if (chosen) return planMove(repo, chosen)
  }
  if (head === tip && current === branch) return nothingToDo('There is nothing new.')
  const obstacle = await obstacleTo(repo, standing)
  if (obstacle || !tip) return nothingToDo(`The checkout is held back: ${obstacle}.`)
  return worded(await planMove(repo, { ...standing, tip }), async (result) => {
    await following.update(repo, () => ({ placedOn: branch }))
    return result
  })
}

/** Where the checked-out branch can fast-forward to, if nothing is in the way. */
async function chosenUpstream(repo: Repository, { current, head }: Standing): Promise<Move | undefined> {
  const upstream = current === undefined ? undefined : configuredUpstream(repo, current)
  if (current === undefined || upstream?.remote !== ORIGIN) return undefined
  const tip = await findCommit(repo, trackingPrefix(ORIGIN) + shortName(upstream.ref))
  if (!tip || !head || tip === head || !(await isAncestor(repo, head, tip))) return undefined
  const move = { branch: current, tip, current, head, placedOn: current }
  return (await obstacleTo(repo, move)) ? undefined : move
}

type Move = Standing & { tip: string }

async function planMove(repo: Repository, move: Move): Promise<Plan<string>> {
  const { branch, tip, current, head } = move
  if (current !== branch || !head || !(await isAncestor(repo, head, tip))) return planJump(repo, move, REASON)
  const departing = await departingSubmodules(repo, tip)
  const plan = worded(await planFastForward(repo, tip, REASON), () => arrivedAt(branch))
  return { ...plan, prepare: () => emptySubmodules(repo, departing) }
}

const arrivedAt = (branch: string): string => `The checkout is at ${ORIGIN}/${branch}.`

/**
 * Puts the checkout on `branch` at `tip`, whatever commits that drops: the journal keeps them. The branch that the
 * gateway had put it on goes, since nothing would keep it current. Git refuses if a changed file is in the way.
 */
export async function planJump(
  repo: Repository,
  { branch, tip, current, head, placedOn }: Move,
  reason: string,
): Promise<Plan<string>> {
  const departing = await departingSubmodules(repo, tip)
  const ref = branchRef(branch)
  const former = current !== branch && current === placedOn ? current : undefined
  const before = (await findBranch(repo, branch)) ?? null
  return {
    changes: {
      refs: [ref, ...(former ? [branchRef(former)] : [])],
      checksOut: ref,
      index: true,
      files: await filesToReach(repo, tip),
      incoming: [tip],
    },
    prepare: () => emptySubmodules(repo, departing),
    async apply(operation) {
      if (operation.ref(ref) !== before) throw new OvertakenError(ref)
      await switchFiles(operation, tip)
      const joining: Change[] = [
        { kind: 'ref', name: ref, before, after: tip },
        { kind: 'ref', name: 'HEAD', before: operation.ref('HEAD'), after: SYMBOLIC + ref },
        await upstreamChange(repo, branch, ORIGIN, ref),
      ]
      const leaving: Change[] = former
        ? [
            { kind: 'ref', name: branchRef(former), before: head ?? null, after: null },
            { kind: 'config', name: former, before: await readBranchConfig(repo, former), after: null },
          ]
        : []
      // `release/2` cannot be made while `release` exists.
      const isClash = `${branch}/`.startsWith(`${former}/`) || former?.startsWith(`${branch}/`)
      for (const changes of isClash ? [leaving, joining] : [joining, leaving])
        await applyChanges(operation, changes.filter(differs), `${reason}: moving to ${ORIGIN}/${branch}`)
      return arrivedAt(branch)
    },
  }
}
