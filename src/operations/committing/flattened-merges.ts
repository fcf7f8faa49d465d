import { GatewayError } from '../../errors.js'
import { type FileDiff, treeChanges } from '../../git/diff.js'
import { type Commit, listCommits } from '../../git/log.js'
import { mergedTree } from '../../git/merge-tree.js'
import { readBlobBytes } from '../../git/objects.js'
import type { Repository } from '../../git/repository/repository.js'
import { listSome } from '../../output/text.js'

const CONFLICT = /^<{7,} .*\n[\s\S]*?^>{7,} .*(?:\n|$)/m

/** A rebase drops merge commits, and with them whatever they changed beyond merging. This refuses to lose that. */
export async function requireFlattenable(
  repo: Repository,
  head: string,
  onto: string,
  outside: string[],
): Promise<void> {
  const merges = await listCommits(repo, { revisions: ['--merges', head, ...[onto, ...outside].map((id) => `^${id}`)] })
  if (merges.length === 0) return
  // Nothing is lost of a file that the new base has just as the branch has it.
  const differing = new Set((await treeChanges(repo, onto, head)).map(({ path }) => path))
  for (const merge of merges) {
    const { own, resolved } = await contentOf(repo, merge)
    const lost = own.filter((path) => differing.has(path))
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
  const [start = '', ...parts] = marked.split(CONFLICT)
  const end = parts.pop()
  if (end === undefined) return true
  let at = result.startsWith(start) ? start.length : -1
  for (const part of parts) {
    const found = at < 0 ? -1 : result.indexOf(part, at)
    at = found < 0 ? -1 : found + part.length
  }
  return at >= 0 && result.slice(at).endsWith(end)
}
