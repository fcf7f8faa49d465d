import { isBlobMode, isNothing, isTreeMode, type Touch, touchesOf } from '../git/brought.js'
import { findObject } from '../git/caches/resolver.js'
import { type Resolved, resolutionsIn } from '../git/conflict-text.js'
import { type Commit, listCommits } from '../git/log.js'
import { tryMerge, tryPick } from '../git/merge-tree.js'
import { readBlobBytes } from '../git/objects.js'
import type { Repository } from '../git/repository/repository.js'

/** Each costs a trial merge. */
const MOST_CANDIDATES = 10

const parentsOf = ({ parents }: Commit): string[] => parents.split(' ').filter(Boolean)

/** What a rebase leaves of a commit's identity. */
export const identityOf = ({ authorEmail, authorDate, subject }: Commit): string =>
  JSON.stringify([authorEmail, authorDate, subject])

/** For each of these commits whose change is in the range, the oldest commit there that has it. */
export async function keptIn(repo: Repository, commits: Commit[], range: string[]): Promise<Map<string, string>> {
  const others = (await listCommits(repo, { revisions: range })).reverse()
  const touches = await touchesOf(
    repo,
    [...commits, ...others].map(({ id }) => id),
  )
  const touchesIn = ({ id }: Commit): Touch[] => (touches.get(id) ?? []).filter(({ mode }) => !isTreeMode(mode))
  const filesOf = (commit: Commit): string[] => touchesIn(commit).map(({ path }) => path)
  const kept = new Map<string, string>()
  for (const commit of commits.filter((one) => parentsOf(one).length === 1)) {
    const files = new Set(filesOf(commit))
    const twins = others.filter((other) => identityOf(other) === identityOf(commit))
    // An empty commit is only its message.
    const near =
      files.size === 0
        ? []
        : [
            ...others.filter((other) => filesOf(other).some((path) => files.has(path))).slice(-MOST_CANDIDATES),
            ...others.slice(-1),
          ]
    for (const other of new Set([...twins.slice(0, MOST_CANDIDATES), ...near])) {
      if (
        !(await holdsChange(repo, other.id, commit.id)) &&
        !(twins.includes(other) && (await resolves(repo, other, commit, touchesIn(other), touchesIn(commit))))
      )
        continue
      kept.set(commit.id, other.id)
      break
    }
  }
  return kept
}

/** Picking the commit onto the holder would change nothing. Equal lines elsewhere in a file do not pass for it. */
async function holdsChange(repo: Repository, holder: string, commit: string): Promise<boolean> {
  const { clean, differing } = await tryPick(repo, commit, holder)
  return clean && differing.length === 0
}

/** The twin is the commit, picked onto another parent through conflicts whose resolutions keep what it changed. */
async function resolves(
  repo: Repository,
  twin: Commit,
  commit: Commit,
  changed: Touch[],
  own: Touch[],
): Promise<boolean> {
  const [parent, second] = parentsOf(twin)
  if (!parent || second) return false
  const { conflicts, differing, marked } = await tryPick(repo, commit.id, parent, {
    compared: twin.id,
    readsConflicts: true,
  })
  if (conflicts.length === 0 || differing.some((path) => !conflicts.includes(path))) return false
  for (const [path, text] of marked) {
    const result = changed.find((touch) => touch.path === path)
    if (!result) return false
    // A conflict without markers, as in a binary, keeps the change only by taking the commit's side.
    if (own.some((touch) => touch.id === result.id && (touch.path === path || !isNothing(touch.id)))) continue
    const resolved =
      isBlobMode(result.mode) && resolutionsIn(text, (await readBlobBytes(repo, result.id)).toString('latin1'))
    if (!resolved || resolved.length === 0 || !keepsTheirs(resolved)) return false
  }
  return true
}

const wordsOf = (text: string): string[] => text.match(/[\w\x80-\xff]+|\S/g) ?? []

/** No resolution is just the other side, and together they have every word that the commit brought into the conflicts. */
function keepsTheirs(resolved: Resolved[]): boolean {
  const kept = new Set(resolved.flatMap(({ resolution }) => wordsOf(resolution)))
  return resolved.every(({ ours, base, theirs, resolution }) => {
    const old = new Set(wordsOf(base))
    return resolution !== ours && wordsOf(theirs).every((word) => old.has(word) || kept.has(word))
  })
}

/** A merge that git would make again from its parents holds no work, as after the host's "Update branch". */
export async function onlyJoins(repo: Repository, merge: Commit): Promise<boolean> {
  const [first, second, third] = parentsOf(merge)
  if (!first || !second || third) return false
  const { clean, tree } = await tryMerge(repo, first, second)
  return clean && tree === (await findObject(repo, `${merge.id}^{tree}`))?.id
}
