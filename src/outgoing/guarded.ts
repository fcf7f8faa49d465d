import { isTreeMode, type Touch, touchesOf } from '../git/brought.js'
import { treeChanges } from '../git/diff.js'
import { mergeBase } from '../git/merge-base.js'
import { cleanlyMerged } from '../git/merge-tree.js'
import { shortName } from '../git/refs.js'
import { commitsBeyond } from '../git/rev-list.js'
import { emptyTree } from '../git/revisions.js'
import type { Approval } from '../journal/approvals.js'
import { listSome } from '../output/text.js'
import { guardsBranch, guardsPath } from './approval-rules.js'
import type { Brought, Update } from './brought.js'

/** Each costs a trial merge. */
const MOST_REBASED = 20

type Version = Pick<Touch, 'path' | 'mode' | 'id'>

const keyOf = ({ path, mode, id }: Version): string => `${mode} ${id} ${path}`

/** Why an update needs a person, and what that person has to be shown. No reason means that it does not. */
export async function examine(
  update: Update,
  brought: Brought,
  earlier: Approval[],
): Promise<Pick<Approval, 'reasons' | 'bases' | 'guarded'>> {
  const { ref, action, before, commit } = update
  const { repo } = brought
  const rules = repo.settings.approval
  const reasons = guardsBranch(rules, ref) ? [`The branch ${shortName(ref)} is in approval.branches.`] : []
  if (!commit || (reasons.length === 0 && !rules?.paths)) return { reasons, bases: [] }
  const forks = await forksOf(brought, commit)
  const old = action === 'merge' ? null : before
  // A merge is shown as all that its base lacks.
  const shown = action === 'merge' ? forks.slice(0, 1) : forks
  if (!rules?.paths) return { reasons, bases: [...new Set([old ?? [], shown].flat())] }

  const { unseen, takenBack } = await unseenAtTip(brought, commit, old, forks)
  // A file that was taken back is no different from the old tip's, so only a diff from the default branch shows it.
  const bases = [...new Set((takenBack ? [shown, old ?? []] : [old ?? [], shown]).flat())]
  const approved = action === 'merge' ? new Set() : await approvedAmong(brought, unseen, earlier, forks)
  const caughtUp = await caughtUpVersions(brought, old && unseen.length > 0 ? [old] : [], forks)
  const atTip = unseen
    .filter((version) => ![approved, caughtUp].some((seen) => seen.has(keyOf(version))))
    .map(({ path }) => path)
  const onTheWay = (await touchedOnTheWay(update, brought, forks)).filter((version) => !caughtUp.has(keyOf(version)))
  const touched = new Set(onTheWay.map(({ path }) => path))
  const inherited = atTip.filter((path) => !touched.has(path))
  if (touched.size > 0) reasons.push(`It touches approval.paths: ${listSome([...touched])}.`)
  if (inherited.length > 0)
    reasons.push(
      `It ends with a version of approval.paths that is neither the default branch's nor approved: ${listSome(inherited)}.`,
    )
  return { reasons, bases, guarded: unseen.map(keyOf) }
}

/** Where a commit's history meets that of the default branch. */
async function forksOf({ repo, trunks }: Brought, commit: string): Promise<string[]> {
  const forks: (string | undefined)[] = []
  for (const trunk of await trunks()) forks.push(await mergeBase(repo, commit, trunk))
  return forks.filter((fork) => fork !== undefined)
}

/** The guarded files of a tip that none of these commits has so. Each file counts by itself, or catching up would wait. */
async function differingFromAll({ repo }: Brought, tip: string, bases: string[]): Promise<Version[]> {
  let all: Version[] | undefined
  for (const base of bases.length > 0 ? bases : [emptyTree(repo)]) {
    const differing = (await treeChanges(repo, base, tip)).filter(({ path }) =>
      guardsPath(repo.settings.approval, path),
    )
    const paths = new Set(differing.map(({ path }) => path))
    all = all?.filter(({ path }) => paths.has(path)) ?? differing
  }
  return all ?? []
}

/**
 * The old tip vouches only for what the branch itself had changed. To keep an inherited version through a merge of the
 * default branch is to take that branch's change back.
 */
async function unseenAtTip(
  brought: Brought,
  tip: string,
  old: string | null,
  forks: string[],
): Promise<{ unseen: Version[]; takenBack: boolean }> {
  const changed = await differingFromAll(brought, tip, forks)
  if (old === null || changed.length === 0) return { unseen: changed, takenBack: false }
  const pathsOf = async (from: string, bases: string[]): Promise<Set<string>> =>
    new Set((await differingFromAll(brought, from, bases)).map(({ path }) => path))
  const [sinceOld, own] = [await pathsOf(tip, [old]), await pathsOf(old, await forksOf(brought, old))]
  const unseen = changed.filter(({ path }) => sinceOld.has(path) || !own.has(path))
  return { unseen, takenBack: unseen.some(({ path }) => !sinceOld.has(path)) }
}

/** The versions that a person has approved as a tip's. One that the default branch has taken in and moved past is over. */
async function approvedAmong(
  { repo, remote }: Brought,
  versions: Version[],
  earlier: Approval[],
  forks: string[],
): Promise<Set<string>> {
  const wanted = new Set(versions.map(keyOf))
  const fitting = earlier.filter(
    (approval) =>
      approval.status === 'sent' && approval.remote === remote.name && approval.guarded?.some((key) => wanted.has(key)),
  )
  const current: Approval[] = []
  for (const approval of fitting)
    if ((await commitsBeyond(repo, [approval.commit ?? ''], { commits: forks })).length > 0) current.push(approval)
  return new Set(current.flatMap(({ guarded = [] }) => guarded))
}

/** What git makes of guarded files by itself, when it merges the default branch into each of these commits. */
async function caughtUpVersions({ repo }: Brought, commits: string[], forks: string[]): Promise<Set<string>> {
  const versions = new Set<string>()
  for (const commit of commits) {
    for (const fork of forks) {
      if (!(await mergeBase(repo, commit, fork))) continue
      for (const version of await cleanlyMerged(repo, fork, commit)) versions.add(keyOf(version))
    }
  }
  return versions
}

/** What the brought commits change of guarded files, apart from what a rebase only repeats of the commits that it replaces. */
async function touchedOnTheWay(
  { action, before, commit, commits }: Update,
  brought: Brought,
  forks: string[],
): Promise<Version[]> {
  const { repo, touches } = brought
  const isGuarded = ({ path, mode }: Touch): boolean => !isTreeMode(mode) && guardsPath(repo.settings.approval, path)
  const touched = commits.flatMap((id) => touches.get(id) ?? []).filter(isGuarded)
  if (touched.length === 0 || action !== 'replace' || !before || !commit) return touched
  const replaced = await touchesOf(repo, await commitsBeyond(repo, [before], { commits: [commit] }))
  const repeated = new Set([...replaced.values()].flat().map(keyOf))
  const fresh = touched.filter((version) => !repeated.has(keyOf(version)))
  const sources = [...replaced].filter(([, own]) => fresh.length > 0 && own.some(isGuarded)).map(([id]) => id)
  const caughtUp = await caughtUpVersions(brought, sources.slice(0, MOST_REBASED), forks)
  return fresh.filter((version) => !caughtUp.has(keyOf(version)))
}
