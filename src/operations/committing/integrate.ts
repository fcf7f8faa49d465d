import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { commitIndex } from '../../git/commit.js'
import { fastForward, merge, squash } from '../../git/merge.js'
import { mergedTree } from '../../git/merge-tree.js'
import type { Output } from '../../git/process/run.js'
import { gitFailure } from '../../git/process/run.js'
import { requireMergeBase } from '../../git/ranges.js'
import { checkedOutRefs } from '../../git/refs.js'
import { report } from '../../git/remote.js'
import { requireNothingUnderWay } from '../../git/repository/in-progress.js'
import type { Repository } from '../../git/repository/repository.js'
import { headCommit } from '../../git/revisions.js'
import { isStaged, pathsOf, readStatus } from '../../git/status.js'
import { withAllInTheWay } from '../../journal/in-the-way.js'
import { applyChanges } from '../../journal/steps.js'
import { listSome } from '../../output/text.js'
import type { Plan } from '../../writes/plan.js'
import { worded } from '../../writes/plan.js'
import { filesToReach } from './affected-files.js'
import { conflictedFiles, mergeDriverHint } from './conflicts.js'
import { headMove, switchFiles } from './discard.js'
import { requireFinished, runSequence } from './sequence.js'

export interface MergeRequest {
  commit: string
  message: string
  /** A fast-forward where one will do, always a merge commit, or one plain commit. */
  how: 'shortest' | 'commit' | 'squash'
  /** Otherwise a merge that would conflict is refused before it starts. */
  stopsAtConflict: boolean
}

export interface Merged {
  /** Undefined when there was nothing to merge. */
  head: string | undefined
  /** Git's own account, with the stat. */
  report: string
}

export async function planMerge(
  repo: Repository,
  { commit, message, how, stopsAtConflict }: MergeRequest,
): Promise<Plan<Merged>> {
  repo.requireWorkTree()
  repo.requireIdentity()
  await requireNothingUnderWay(repo)
  const head = await headCommit(repo)
  if (!head) {
    if (how !== 'shortest')
      throw new GatewayError('wrong_state', 'This branch has no commits yet, so it can only fast-forward.')
    return worded(await planFastForward(repo, commit, 'merge'), (report) => ({ head: commit, report }))
  }
  const base = await requireMergeBase(repo, head, commit)
  const { tree, conflicts } = await mergedTree(repo, head, commit)
  if (conflicts.length > 0 && !stopsAtConflict) {
    const text = `The merge has conflicts in ${listSome(conflicts, 50)}, so nothing was changed.${await mergeDriverHint(repo, conflicts)}`
    throw new GatewayError('conflict', text, 'rebase-first')
  }
  // A file that must make way for a folder is named after its side, which the real merge calls HEAD.
  const files = [
    ...(await filesToReach(repo, tree)),
    ...conflicts.filter((path) => !entryAt(join(repo.top, path, '.git'))),
  ].map((path) => path.replace(`~${head}`, '~HEAD'))
  if (base !== commit && (base !== head || how !== 'shortest')) await requireNothingInTheWay(repo, files)
  return {
    changes: { refs: await checkedOutRefs(repo), index: true, files, incoming: [tree] },
    async apply(operation) {
      if (how === 'squash' && conflicts.length === 0 && files.length === 0) return { head: undefined, report: '' }
      const output = await runSequence(
        operation,
        `merge ${commit}`,
        (git) =>
          how === 'squash' ? squashAndCommit(git, commit, message) : merge(git, commit, message, how === 'commit'),
        [how === 'squash' ? 'squash' : 'merge'],
      )
      // The commit that follows the conflict takes its message from there.
      if (how === 'squash' && (await conflictedFiles(operation.repo)).length > 0)
        writeFileSync(join(repo.layout.gitDir, 'SQUASH_MSG'), `${message}\n`)
      if (output.code !== 0 && !stopsAtConflict) throw gitFailure('merge', output)
      const now = await requireFinished(operation, 'merge', output)
      return { head: now === head ? undefined : now, report: output.stdout.trimEnd() }
    },
  }
}

async function squashAndCommit(repo: Repository, commit: string, message: string): Promise<Output> {
  const output = await squash(repo, commit)
  if (output.code === 0) await commitIndex(repo, message)
  return output
}

/** Git finds this out too late: it then stashes all local changes, resets and applies them again, and loses their modes. */
async function requireNothingInTheWay(repo: Repository, files: string[]): Promise<void> {
  const written = new Set(withAllInTheWay(repo.top, files))
  const blocking = (await readStatus(repo)).entries.filter(
    (entry) =>
      isStaged(entry) || entry.conflicted || (written.has(entry.path) && entry.code !== ' D' && !entry.submodule),
  )
  if (blocking.length === 0) return
  const text = `Your local changes to ${listSome(pathsOf(blocking))} would be overwritten by the merge.`
  throw new GatewayError('wrong_state', text, 'put-away')
}

/** Moves the checked-out branch forward to a commit that descends from it. The result is git's account. */
export async function planFastForward(repo: Repository, commit: string, reflogAction: string): Promise<Plan<string>> {
  return {
    changes: {
      refs: await checkedOutRefs(repo),
      index: true,
      files: await filesToReach(repo, commit),
      incoming: [commit],
    },
    async apply(operation) {
      if (operation.head)
        return report(await runSequence(operation, reflogAction, (git) => fastForward(git, commit), ['fast-forward']))
      // For a branch's first commit git ignores the reflog action, so its move could not be told from anyone else's.
      await switchFiles(operation, commit)
      await applyChanges(operation, [headMove(operation, commit)], 'initial pull')
      return ''
    },
  }
}
