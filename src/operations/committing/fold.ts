import { GatewayError } from '../../errors.js'
import { commitTree, copyCommit } from '../../git/commit.js'
import type { Commit } from '../../git/log.js'
import { listCommits, readCommit } from '../../git/log.js'
import { mergedTree } from '../../git/merge-tree.js'
import type { Repository } from '../../git/repository/repository.js'
import { listSome } from '../../output/text.js'
import { MOST_REPLAYED, requireLinear } from './own-commits.js'

/**
 * The branch as it would be had `target` held the changes from HEAD to `tree`: the id of its new tip. It is built
 * without the working tree, so other uncommitted work is not in the way.
 */
export async function foldInto(
  repo: Repository,
  head: string,
  target: string,
  tree: string,
  message: string | undefined,
): Promise<string> {
  const later = requireLinear(await listCommits(repo, { revisions: [head, `^${target}`], maxCount: MOST_REPLAYED + 1 }))
  const first = await readCommit(repo, target)
  const merged = async (base: string, ours: string, theirs: string, at: Commit): Promise<string> => {
    // Git 2.39 cannot be told the merge base, so both sides are given it as their parent.
    const sides = await Promise.all([ours, theirs].map((side) => commitTree(repo, `${side}^{tree}`, [base], 'side')))
    const result = await mergedTree(repo, sides[0] as string, sides[1] as string)
    if (result.clean) return result.tree
    throw new GatewayError(
      'conflict',
      `The change conflicts with ${at.shortId} (${at.subject}) in ${listSome(result.conflicts)}, so nothing was changed. Fold it into a later commit, or commit it by itself.`,
    )
  }
  let tip = await copyCommit(repo, first, { tree: await merged(head, target, tree, first), message })
  for (const commit of later) {
    const replayed = commit.id === head ? tree : await merged(commit.parents, tip, commit.id, commit)
    tip = await copyCommit(repo, commit, { tree: replayed, parents: [tip] })
  }
  return tip
}
