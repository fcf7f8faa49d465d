import { rmSync } from 'node:fs'
import { GatewayError } from '../../errors.js'
import { commitTree, requireMessage } from '../../git/commit.js'
import { encodeName } from '../../git/files/index-file.js'
import type { ReflogEntry } from '../../git/files/reflog.js'
import { gitFailure, type Output } from '../../git/process/run.js'
import { writeTree } from '../../git/read-tree.js'
import { requireNothingUnderWay } from '../../git/repository/in-progress.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit, resolveCommit } from '../../git/revisions.js'
import { allStashes, applyStash } from '../../git/stash.js'
import { stashedPaths } from '../../git/stash-contents.js'
import type { StatusEntry } from '../../git/status.js'
import { isUnstaged, isUntracked, pathsOf, readStatus } from '../../git/status.js'
import { setIndexEntries, stageFiles } from '../../git/update-index.js'
import type { Change } from '../../journal/changes.js'
import { differs } from '../../journal/changes.js'
import { scratchIndex } from '../../journal/index-lock.js'
import type { Operation } from '../../journal/operation.js'
import { ownerChange, readOwners } from '../../journal/owners.js'
import { runInScratchTree } from '../../journal/scratch-tree.js'
import { applyChanges } from '../../journal/steps.js'
import { listSome } from '../../output/text.js'
import { actsAs, newOwner, requireOwner, stashOrigin } from '../../writes/ownership.js'
import type { Plan } from '../../writes/plan.js'
import { nothingToDo } from '../../writes/plan.js'
import type { WriteContext } from '../context.js'
import { conflictedFiles } from './conflicts.js'
import { discardChanges } from './discard.js'

/** Puts tracked and untracked changes away. The result is undefined when there are none. */
export async function planStash(
  { repo, caller }: WriteContext,
  message: string,
): Promise<Plan<{ id: string; files: number } | undefined>> {
  requireMessage(message)
  const status = await readStatus(repo)
  // Git stashes neither a nested repository nor the state of a submodule.
  const entries = status.entries.filter(({ path, submodule }) => !path.endsWith('/') && !submodule)
  if (entries.length === 0) return nothingToDo(undefined)
  const { head, branch = '(no branch)' } = status
  if (!head) throw new GatewayError('wrong_state', 'Git cannot stash before the first commit.')
  await requireNothingUnderWay(repo)
  const conflicts = pathsOf(entries.filter(({ conflicted }) => conflicted))
  if (conflicts.length > 0)
    throw new GatewayError('wrong_state', `Cannot stash with unmerged files: ${listSome(conflicts)}.`, 'stage')
  const files = pathsOf(entries)
  return {
    changes: { index: true, files, incoming: [head] },
    async apply(operation) {
      // A reflog keeps its messages on one line.
      const label = `On ${branch}: ${message}`.replace(/[ \t\r\n]+/g, ' ').trimEnd()
      const id = await makeStashCommit(operation.repo, head, entries, branch, label)
      const owner = ownerChange(repo, `stash/${id}`, newOwner(caller, stashOrigin(repo)))
      await applyChanges(operation, [{ kind: 'stash', name: id, before: null, after: label }, owner], label)
      await discardChanges(operation, files)
      return { id, files: entries.length }
    },
  }
}

/** The commits of git-stash(1), built by hand, since `git stash push` ends with a forced reset. */
async function makeStashCommit(
  repo: Repository,
  head: string,
  entries: StatusEntry[],
  branch: string,
  label: string,
): Promise<string> {
  const index = scratchIndex(repo, 'stash')
  const parents = [head, await commitTree(repo, await writeTree(index), [head], `index on ${branch}`)]
  const unstaged = entries.filter(isUnstaged)
  const isGone = ({ code }: StatusEntry): boolean => code[1] === 'D'
  await setIndexEntries(
    index,
    unstaged.filter(isGone).map(({ path }) => [encodeName(path), null]),
  )
  await stageFiles(
    index,
    unstaged.filter((entry) => !isGone(entry)).map(({ path }) => path),
  )
  const tree = await writeTree(index)
  const untracked = pathsOf(entries.filter(isUntracked))
  if (untracked.length > 0) {
    rmSync(index.indexPath)
    await stageFiles(index, untracked)
    parents.push(await commitTree(repo, await writeTree(index), [], `untracked files on ${branch}`))
  }
  return commitTree(repo, tree, parents, label)
}

/** Brings one of the caller's stashes back, by default the latest of this worktree, and drops it. */
export async function planStashRestore(
  context: WriteContext,
  given: string | undefined,
): Promise<Plan<{ id: string; files: number }>> {
  const { repo } = context
  repo.requireWorkTree()
  const { id, message } = await ownStash(context, given)
  await requireNothingUnderWay(repo)
  const files = await stashedPaths(repo, id)
  const untracked = await findCommit(repo, `${id}^3`)
  return {
    changes: { index: true, files, incoming: untracked ? [id, untracked] : [id] },
    async apply(operation) {
      await bringBack(operation, id, message)
      return { id, files: files.length }
    },
  }
}

/** Applies a stash, with what was staged if that still fits, and drops it unless it conflicts. */
export async function bringBack(operation: Operation, id: string, message: string): Promise<void> {
  const { repo } = operation
  const apply = (withIndex: boolean): Promise<Output> =>
    runInScratchTree(operation, (git) => applyStash(git, id, withIndex), { copiesAll: true })
  let output = await apply(true)
  if (/without --index|conflicts in index/.test(output.stderr)) {
    repo.context.note('What was staged no longer fits the index, so it came back unstaged.')
    output = await apply(false)
  }
  const conflicts = output.code === 0 ? [] : await conflictedFiles(repo)
  if (conflicts.length > 0)
    throw new GatewayError(
      'conflict',
      `The stash conflicts in ${listSome(conflicts, 50)}, and is kept.`,
      'resolve-stash',
    )
  if (output.code !== 0) throw gitFailure('stash', output)
  const dropped: Change[] = [
    { kind: 'stash', name: id, before: message, after: null },
    ownerChange(repo, `stash/${id}`, null),
  ]
  await applyChanges(operation, dropped.filter(differs), 'stash')
}

/** Worktrees share one stash list, so an entry is found by its owner and its id, never by its position alone. */
async function ownStash({ repo, caller }: WriteContext, given: string | undefined): Promise<ReflogEntry> {
  const owners = readOwners(repo)
  const stashes = await allStashes(repo)
  if (given === undefined) {
    const here = stashOrigin(repo)
    const latest = stashes.find(({ id }) => {
      const owner = owners.get(`stash/${id}`)
      return owner?.worktree === here && (owner.released || actsAs(caller, owner))
    })
    if (latest) return latest
    throw new GatewayError('not_found', 'You have no stash of your own in this worktree.')
  }
  const id = await resolveCommit(repo, given, 'stash')
  const [stash, owner] = [stashes.find((entry) => entry.id === id), owners.get(`stash/${id}`)]
  if (!stash) throw new GatewayError('not_found', `'${given}' is not in the stash list.`)
  if (!owner)
    throw new GatewayError('not_owner', 'That stash was not made through the gateway, which leaves it to its owner.')
  requireOwner(caller, `stash ${id}`, owner)
  return stash
}
