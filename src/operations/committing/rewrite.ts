import { GatewayError } from '../../errors.js'
import { commitChanges } from '../../git/diff.js'
import { listCommitIds, listCommits } from '../../git/log.js'
import { requireMergeBase, resolveRange, walkOf } from '../../git/ranges.js'
import { checkedOutRefs } from '../../git/refs.js'
import { requireNothingUnderWay } from '../../git/repository/in-progress.js'
import type { Repository } from '../../git/repository/repository.js'
import { resolveCommit } from '../../git/revisions.js'
import { rebase, replay } from '../../git/sequencer.js'
import { pathsOf, readStatus } from '../../git/status.js'
import { listSome } from '../../output/text.js'
import type { Plan } from '../../writes/plan.js'
import { describePurged, purgedCommitsIn, requireNothingPurged } from '../managed/purged.js'
import { filesOfCommits, filesToReach } from './affected-files.js'
import { requireFlattenable } from './flattened-merges.js'
import { landedCommits } from './landed.js'
import { MOST_REPLAYED, ownCommits, requireUnpublished } from './own-commits.js'
import type { RebaseStep } from './rebase-steps.js'
import { groupSteps, todoFor } from './rebase-steps.js'
import type { Ended } from './sequence.js'
import { requireFinished, runSequence } from './sequence.js'

export interface RebaseRequest {
  /** With `steps`, by default the base stays. */
  onto?: string | undefined
  /** Only what came after this commit is replayed. */
  upstream?: string | undefined
  steps?: RebaseStep[] | undefined
}

/** Replays the checked-out branch's own commits onto a commit. With `steps` it edits them. */
export async function planRebase(
  repo: Repository,
  { onto: base, upstream, steps }: RebaseRequest,
): Promise<Plan<Ended>> {
  const head = await resolveCommit(repo, 'HEAD')
  repo.requireIdentity()
  await requireNothingUnderWay(repo)
  if (steps) await requireNothingPurged(repo, head)
  const purged = new Set(await purgedCommitsIn(repo, head))
  // A purge may have left no commit in common.
  const fork = base && purged.size === 0 ? await requireMergeBase(repo, head, base) : undefined
  if (upstream) await requireMergeBase(repo, head, upstream)
  const own = steps && (await ownCommits(repo, head, upstream ?? base))
  const groups = own && (await groupSteps(repo, own, steps))
  if (own?.[0]) await requireUnpublished(repo, own[0].id)
  const onto = base ?? own?.[0]?.parents ?? upstream
  if (!onto)
    throw new GatewayError(
      'invalid_value',
      'Pass onto, steps or both. Without onto, the branch needs commits of its own on top of a base.',
    )
  const [status, commits, filesOfBase] = await Promise.all([
    readStatus(repo, [], 'no'),
    listCommits(repo, { revisions: ['--topo-order', '--reverse', head, `^${onto}`] }),
    filesToReach(repo, onto),
  ])
  const changed = status.entries.filter((entry) => !entry.submodule)
  if (changed.length > 0)
    throw new GatewayError(
      'wrong_state',
      `Cannot rebase with uncommitted changes in ${listSome(pathsOf(changed))}.`,
      'put-away',
    )
  const all = commits.filter(({ parents }) => !parents.includes(' ')).map(({ id }) => id)
  // With purged commits there is no fork, and so no search: a copy of one would pass the push's check.
  const branch =
    fork && !upstream && !steps ? { head, fork, commits, changes: await commitChanges(repo, all) } : undefined
  const landed = branch ? await landedCommits(repo, branch, onto) : []
  const skipped = new Set([...purged, ...landed.map(({ id }) => id)])
  // Like git's own list, this lacks the commits of which `onto` has a copy.
  const revisions = ['--no-merges', '--topo-order', '--reverse', '--cherry-pick', '--right-only', `${onto}...${head}`]
  const isChosen = !steps && (upstream !== undefined || landed.length > 0)
  const candidates = isChosen
    ? await listCommitIds(repo, { revisions: [...revisions, ...(upstream ? [`^${upstream}`] : [])] })
    : all
  if (all.length < commits.length)
    await requireFlattenable(repo, head, onto, [...(upstream ? [upstream] : []), ...skipped])
  const picks = candidates.filter((id) => !skipped.has(id))
  const leftOut = all.filter((id) => purged.has(id))
  const files = [...filesOfBase, ...(await filesOfCommits(repo, picks, onto, isChosen ? undefined : branch?.changes))]
  return {
    changes: { refs: await checkedOutRefs(repo), index: true, files, incoming: [onto], replays: true },
    async apply(operation) {
      if (leftOut.length > 0) repo.context.note(`Left out: ${describePurged(leftOut)}.`)
      const names = landed.map(({ shortId, subject }) => `${shortId} (${subject})`)
      if (landed.length > 0)
        repo.context.note(`Left out, since the new base has them squashed or rewritten: ${listSome(names, 20)}.`)
      const chosen = isChosen || leftOut.length > 0 ? picks.map((id) => `pick ${id}\n`).join('') || 'noop\n' : undefined
      const todo = groups ? await todoFor(repo, groups) : chosen
      const output = await runSequence(operation, 'rebase', (git) => rebase(git, onto, todo))
      return { sequence: 'rebase', head: await requireFinished(operation, 'rebase', output) }
    },
  }
}

/** Copies or reverts the commits that these revisions and ranges name. */
export async function planReplay(
  repo: Repository,
  sequence: 'cherry-pick' | 'revert',
  names: string[],
  options: { mainline?: number | undefined; recordOrigin?: boolean | undefined },
): Promise<Plan<Ended>> {
  repo.requireWorkTree()
  repo.requireIdentity()
  await requireNothingUnderWay(repo)
  const commits = await expand(repo, names, sequence === 'cherry-pick')
  const files = await filesOfCommits(repo, commits, await resolveCommit(repo, 'HEAD'))
  return {
    changes: { refs: await checkedOutRefs(repo), index: true, files, incoming: commits.slice(-1), replays: true },
    async apply(operation) {
      const output = await runSequence(operation, sequence, (git) => replay(git, sequence, commits, options))
      return { sequence, head: await requireFinished(operation, sequence, output) }
    },
  }
}

async function expand(repo: Repository, names: string[], oldestFirst: boolean): Promise<string[]> {
  const commits: string[] = []
  for (const name of names) {
    const range = await resolveRange(repo, name, 'commit')
    const ids =
      range.from === undefined
        ? [range.to]
        : await listCommitIds(repo, { revisions: ['--topo-order', ...walkOf(range)], maxCount: MOST_REPLAYED + 1 })
    commits.push(...(oldestFirst ? ids.reverse() : ids))
    if (commits.length > MOST_REPLAYED)
      throw new GatewayError('too_large', `That is more than ${MOST_REPLAYED} commits. Pass fewer.`)
  }
  if (commits.length === 0) throw new GatewayError('invalid_value', 'That range holds no commits.')
  return commits
}
