import { GatewayError } from '../../errors.js'
import { findObject } from '../../git/caches/resolver.js'
import { changeDigests, type Step } from '../../git/change-digests.js'
import { treeChanges } from '../../git/diff.js'
import { listCommitIds, readCommit } from '../../git/log.js'
import { commonAncestor, mergeBase } from '../../git/merge-base.js'
import { tryMerge } from '../../git/merge-tree.js'
import type { Repository } from '../../git/repository/repository.js'
import { parentsBeyond } from '../../git/rev-list.js'

export type MergedHow = 'merge' | 'rebase' | 'squash'

interface Branch {
  /** All its work as one change. */
  whole: Required<Step>
  /** Its own commits, without merges. */
  commits: string[]
  /** Whether it starts from a commit that the target has lost. */
  isOrphaned: boolean
}

const MOST_SEARCHED = 5000

/**
 * How the work of one commit got into another's history, if all of it did. All are ids. `purged` names the commits
 * below the tip that a force-push took from the target, which are not part of its work.
 */
export async function mergedHow(
  repo: Repository,
  tip: string,
  into: string,
  purged: string[] = [],
): Promise<MergedHow | undefined> {
  return (await mergedTips(repo, [tip], into, purged)).get(tip)
}

/** The same for many tips, for which the target's history is read once. */
export async function mergedTips(
  repo: Repository,
  tips: string[],
  into: string,
  purged: string[] = [],
): Promise<Map<string, MergedHow>> {
  const merged = new Map<string, MergedHow>()
  if (tips.length === 0) return merged
  const graph = await parentsBeyond(repo, tips, into)
  const branches: Branch[] = []
  const lost = new Set(purged)
  for (const tip of new Set(tips)) {
    if (graph.has(tip)) branches.push(...(await branchAt(repo, graph, tip, into, lost)))
    else merged.set(tip, 'merge')
  }
  if (branches.length === 0) return merged
  try {
    const copies = await findCopies(repo, branches, into)
    for (const branch of branches) {
      const how = await copiedHow(repo, branch, copies)
      if (how) merged.set(branch.whole.id, how)
    }
  } catch (error) {
    // As in a partial clone, which has the commits but not their files.
    if (!(error instanceof GatewayError) || error.code !== 'git_failed') throw error
    repo.context.note(`Squash and rebase merges could not be looked for: ${error.message}`)
  }
  return merged
}

/** Empty for a tip that shares no history with the target. */
async function branchAt(
  repo: Repository,
  graph: Map<string, string[]>,
  tip: string,
  into: string,
  purged: Set<string>,
): Promise<Branch[]> {
  const parentsOf = (id: string): string[] | undefined => (id !== tip && purged.has(id) ? undefined : graph.get(id))
  const reached = new Set([tip])
  for (const id of reached) for (const parent of parentsOf(id) ?? []) reached.add(parent)
  const forks = [...reached].filter((id) => !parentsOf(id))
  const base = forks.length > 1 ? await mergeBase(repo, tip, into) : forks[0]
  const commits = [...reached].filter((id) => (parentsOf(id)?.length ?? 2) < 2)
  return base ? [{ whole: { id: tip, base }, commits, isOrphaned: purged.has(base) }] : []
}

interface Copies {
  /** The target's commits that change the same lines as a step, newest first. Undefined for an empty step. */
  of(step: Step): string[] | undefined
  newest(ids: string[]): string | undefined
}

/** Paths are compared first, which reads no file, and lines only where the paths agree. */
async function findCopies(repo: Repository, branches: Branch[], into: string): Promise<Copies> {
  const fork = await commonAncestor(repo, [...new Set(branches.map(({ whole }) => whole.base))])
  const revisions = ['--no-merges', into, ...(fork ? [`^${fork}`] : [])]
  const landed = await listCommitIds(repo, { revisions, maxCount: MOST_SEARCHED })
  if (landed.length === MOST_SEARCHED) {
    repo.context.note(`Squash and rebase merges were looked for in the newest ${MOST_SEARCHED} commits only.`)
  }
  const keyOf = ({ id, base = '' }: Step): string => id + base
  const digests = async (steps: Step[], depth: 'paths' | 'lines'): Promise<Map<string, string | undefined>> => {
    const found = await changeDigests(repo, steps, depth)
    return new Map(steps.map((step, index) => [keyOf(step), found[index]]))
  }
  const commits = [...new Set(branches.flatMap((branch) => branch.commits))].map((id) => ({ id }))
  const wholes = branches.map(({ whole }) => whole)
  const theirs = landed.map((id) => ({ id }))
  // Git keeps a parent that it was given for the rest of its run, so the wholes come last.
  const ownPaths = await digests([...commits, ...wholes], 'paths')
  const theirPaths = await digests(theirs, 'paths')
  const sharing = (steps: Step[], own: typeof ownPaths, other: typeof ownPaths): Step[] => {
    const known = new Set(other.values())
    return steps.filter((step) => own.get(keyOf(step)) && known.has(own.get(keyOf(step))))
  }
  const ownLines = await digests(sharing([...commits, ...wholes], ownPaths, theirPaths), 'lines')
  const byLines = new Map<string | undefined, string[]>()
  for (const [id, digest] of await digests(sharing(theirs, theirPaths, ownPaths), 'lines')) {
    if (digest) byLines.set(digest, [...(byLines.get(digest) ?? []), id])
  }
  return {
    of: (step) => (ownPaths.get(keyOf(step)) ? (byLines.get(ownLines.get(keyOf(step))) ?? []) : undefined),
    newest: (ids) => landed.find((id) => ids.includes(id)),
  }
}

async function copiedHow(
  repo: Repository,
  { whole, commits, isOrphaned }: Branch,
  copies: Copies,
): Promise<MergedHow | undefined> {
  const isHeldBy = (commit: string): Promise<boolean> =>
    isOrphaned ? hasSameFiles(repo, commit, whole) : holdsAll(repo, commit, whole.id)
  const each = commits.map((id) => copies.of({ id })).filter((found) => found !== undefined)
  const last = each.every((found) => found.length > 0) ? copies.newest(each.flat()) : undefined
  if (last && (await isHeldBy(last))) {
    if (each.length > 1) return 'rebase'
    // For a single commit only the message tells the two apart.
    const [copy, original] = [await readCommit(repo, last), await readCommit(repo, whole.id)]
    return copy.subject === original.subject ? 'rebase' : 'squash'
  }
  const [squashed] = copies.of(whole) ?? []
  return squashed && (await isHeldBy(squashed)) ? 'squash' : undefined
}

/** The proof, since a branch may be deleted on this answer: merging it into that commit would change nothing. */
async function holdsAll(repo: Repository, commit: string, tip: string): Promise<boolean> {
  const base = await mergeBase(repo, commit, tip)
  // The branch may bring back a change that was reverted before it began.
  if (!base || base === commit) return false
  const { clean, tree } = await tryMerge(repo, commit, tip)
  return clean && tree === (await findObject(repo, `${commit}^{tree}`))?.id
}

/** A merge would bring the purged commits back, so this proof asks for the very files that the branch changed. */
async function hasSameFiles(repo: Repository, commit: string, { id, base }: Branch['whole']): Promise<boolean> {
  const differing = new Set((await treeChanges(repo, commit, id)).map(({ path }) => path))
  return (await treeChanges(repo, base, id)).every(({ path }) => !differing.has(path))
}
