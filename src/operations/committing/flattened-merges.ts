import { GatewayError } from '../../errors.js'
import { resolutionsIn } from '../../git/conflict-text.js'
import { commitChanges, type FileDiff, treeChanges } from '../../git/diff.js'
import { type Commit, listCommitIds, listCommits } from '../../git/log.js'
import { mergedTree } from '../../git/merge-tree.js'
import { readBlobBytes } from '../../git/objects.js'
import type { Repository } from '../../git/repository/repository.js'
import { listSome } from '../../output/text.js'

/** A rebase drops merge commits, and with them whatever they changed beyond merging. This refuses to lose that. */
export async function requireFlattenable(
  repo: Repository,
  head: string,
  onto: string,
  outside: string[],
): Promise<void> {
  const range = [head, ...[onto, ...outside].map((id) => `^${id}`)]
  const merges = await listCommits(repo, { revisions: ['--merges', ...range] })
  if (merges.length === 0) return
  // Nothing is lost of a file that the new base has just as the branch has it, unless a replayed commit changes it.
  const replayed = await commitChanges(repo, await listCommitIds(repo, { revisions: ['--no-merges', ...range] }))
  const atRisk = new Set([...(await treeChanges(repo, onto, head)), ...replayed].map(({ path }) => path))
  for (const merge of merges) {
    const { own, resolved } = await contentOf(repo, merge)
    const lost = own.filter((path) => atRisk.has(path))
    if (lost.length > 0)
      throw new GatewayError(
        'would_lose_work',
        `The merge ${merge.shortId} (${merge.subject}) has changes of its own in ${listSome(lost)}, which a rebase would drop. Nothing was changed. Merge the new base instead.`,
      )
    if (resolved.length > 0)
      repo.context.note(`A rebase drops the merge ${merge.shortId}, and how it resolved ${listSome(resolved)}.`)
  }
}

/** The files in which a merge differs from what git makes of its parents: by resolving conflicts, or by more. */
async function contentOf(repo: Repository, { id, parents }: Commit): Promise<{ own: string[]; resolved: string[] }> {
  const [first = '', second = '', ...others] = parents.split(' ')
  const automatic = others.length === 0 ? await mergedTree(repo, first, second).catch(unrelated) : undefined
  if (!automatic) {
    // Of such a merge, only a file that no parent has in this form is known to be its own.
    const lists = await Promise.all([first, second, ...others].map((parent) => treeChanges(repo, parent, id)))
    const [paths = new Set<string>(), ...rest] = lists.map((changes) => new Set(changes.map(({ path }) => path)))
    return { own: [...paths].filter((path) => rest.every((other) => other.has(path))), resolved: [] }
  }
  const [own, resolved]: [string[], string[]] = [[], []]
  for (const change of await treeChanges(repo, automatic.tree, id)) {
    const isResolution = automatic.conflicts.includes(change.path) && (await keepsTheRest(repo, change))
    ;(isResolution ? resolved : own).push(change.path)
  }
  return { own, resolved }
}

function unrelated(error: unknown): undefined {
  if (error instanceof GatewayError && /unrelated histories/.test(error.message)) return undefined
  throw error
}

/** Whether a file is as git merged it everywhere but in its conflicts. */
async function keepsTheRest(repo: Repository, { status, oldId, id, oldMode, mode }: FileDiff): Promise<boolean> {
  if (status !== 'M' || ![oldMode, mode].every((each) => each.startsWith('100'))) return true
  const [marked = '', result = ''] = await Promise.all(
    [oldId, id].map(async (blob) => (await readBlobBytes(repo, blob)).toString('latin1')),
  )
  return resolutionsIn(marked, result) !== undefined
}
