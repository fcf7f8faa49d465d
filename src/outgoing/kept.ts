import { isTreeMode, touchesOf } from '../git/brought.js'
import { findObject } from '../git/caches/resolver.js'
import { type Commit, listCommits } from '../git/log.js'
import { tryMerge, tryPick } from '../git/merge-tree.js'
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
  const filesOf = ({ id }: Commit): string[] =>
    (touches.get(id) ?? []).filter(({ mode }) => !isTreeMode(mode)).map(({ path }) => path)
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
        !(await holdsChange(repo, other.id, commit)) &&
        !(twins.includes(other) && (await resolves(repo, other, commit, filesOf(other))))
      )
        continue
      kept.set(commit.id, other.id)
      break
    }
  }
  return kept
}

/** Picking the commit onto the holder would change nothing. Equal lines elsewhere in a file do not pass for it. */
async function holdsChange(repo: Repository, holder: string, commit: Commit): Promise<boolean> {
  const { clean, differing } = await tryPick(repo, commit.id, holder, holder)
  return clean && differing.length === 0
}

/** The twin is the commit, picked onto another parent through a conflict that was resolved by changing those files. */
async function resolves(repo: Repository, twin: Commit, commit: Commit, changed: string[]): Promise<boolean> {
  const [parent, second] = parentsOf(twin)
  if (!parent || second) return false
  const { conflicts, differing } = await tryPick(repo, commit.id, parent, twin.id)
  return conflicts.some((path) => changed.includes(path)) && differing.every((path) => conflicts.includes(path))
}

/** A merge that git would make again from its parents holds no work, as after the host's "Update branch". */
export async function onlyJoins(repo: Repository, merge: Commit): Promise<boolean> {
  const [first, second, third] = parentsOf(merge)
  if (!first || !second || third) return false
  const { clean, tree } = await tryMerge(repo, first, second)
  return clean && tree === (await findObject(repo, `${merge.id}^{tree}`))?.id
}
