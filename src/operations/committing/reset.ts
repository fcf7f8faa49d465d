import { GatewayError } from '../../errors.js'
import { isMerging } from '../../git/commit.js'
import { IndexFile } from '../../git/files/index-file.js'
import { readCommit } from '../../git/log.js'
import { checkedOutRefs } from '../../git/refs.js'
import { readStateFile } from '../../git/repository/in-progress.js'
import type { Repository } from '../../git/repository/repository.js'
import { updateRefs } from '../../git/update-ref.js'
import { applyChanges } from '../../journal/steps.js'
import type { Plan } from '../../writes/plan.js'
import { filesToReach } from './affected-files.js'
import {
  discardAllInTheWay,
  forgetting,
  headMove,
  locallyChangedFiles,
  resetIndexAlone,
  switchFiles,
} from './discard.js'

export type ResetMode = '--soft' | '--mixed' | '--hard'

/** Moves HEAD to a commit by compare-and-swap. The result is what `git reset` would print. */
export async function planReset(repo: Repository, mode: ResetMode, commit: string): Promise<Plan<string>> {
  repo.requireWorkTree()
  if (mode === '--soft' && (isMerging(repo) || (await IndexFile.read(repo)).list('conflicted').size > 0))
    throw new GatewayError('wrong_state', 'Cannot do a soft reset in the middle of a merge.', 'go-on')
  const changed = mode === '--hard' ? await locallyChangedFiles(repo) : undefined
  return {
    changes: {
      refs: await checkedOutRefs(repo),
      index: true,
      ...(changed && { files: [...(await filesToReach(repo, commit)), ...changed], incoming: [commit] }),
    },
    async apply(operation) {
      let output = ''
      if (changed) {
        await discardAllInTheWay(operation, changed)
        await switchFiles(operation, commit)
        const { shortId, subject } = await readCommit(repo, commit)
        output = `HEAD is now at ${shortId} ${subject}`
      } else if (mode === '--mixed') output = await resetIndexAlone(repo, operation, { commit })
      // Like git, it leaves a rebase under way, and a pick that has further commits to go.
      const hasMorePicks = readStateFile(repo, 'sequencer/todo')?.includes('\n')
      const isOver = (name: string): boolean =>
        !/^rebase/i.test(name) && !(hasMorePicks && name.startsWith('sequencer/'))
      const before = operation.head
      await applyChanges(
        operation,
        [headMove(operation, commit), ...forgetting(operation, isOver)],
        `reset: moving to ${commit}`,
      )
      if (before) await updateRefs(repo, [{ name: 'ORIG_HEAD', after: before }], 'reset')
      return output
    },
  }
}
