import { commitChanges, type FileDiff, treeChanges } from '../../git/diff.js'
import { type Commit, listCommitIds, listCommits } from '../../git/log.js'
import { forkPoint } from '../../git/merge-base.js'
import { tryPick } from '../../git/merge-tree.js'
import { listRefs, type Ref } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { mergedTips } from '../reading/merged.js'

const BRANCHES = ['refs/heads/', 'refs/remotes/']
/** Of the branch's commits, oldest first, and of the other branches that may have carried them. */
const [MOST_COMMITS, MOST_CARRIERS] = [200, 20]
const MOST_SEARCHED = 5000

/** A branch as far as its new base lacks it. */
export interface Unreplayed {
  head: string
  /** Where it left that base's history. */
  fork: string
  /** Oldest first. */
  commits: Commit[]
  /** What those that are no merges changed. */
  changes: FileDiff[]
}

/**
 * Those of a branch's commits that have reached `onto` in another form, as those of the branch below do in a stack. They
 * were squashed into it, or amended there, or went either way with a branch that was then merged into it.
 */
export async function landedCommits(repo: Repository, branch: Unreplayed, onto: string): Promise<Commit[]> {
  const { head, commits: all } = branch
  const own = all.slice(0, MOST_COMMITS)
  if (!own[0] || !(await changesTheSameFiles(repo, branch, onto))) return []
  const refs = (await listRefs(repo, BRANCHES)).filter(({ id, symref }) => symref === '' && id !== head)
  const others = await possibleCarriers(repo, own[0], head, onto)
  const merged = await mergedTips(
    repo,
    [...own, ...others].map(({ id }) => id),
    onto,
  )
  const carriers = new Set([onto, ...others.map(({ id }) => id).filter((id) => merged.has(id))])
  const landed = new Set<string>()
  const tips = [...merged.keys()]
  for (const carrier of carriers) {
    const names = refs.filter(({ id }) => id === carrier).map(({ name }) => name)
    for (const { id } of await amendedIn(repo, own, head, carrier, names.slice(0, MOST_CARRIERS))) landed.add(id)
  }
  if (tips.length > 0) for (const id of await listCommitIds(repo, { revisions: [...tips, `^${onto}`] })) landed.add(id)
  return all.filter(({ id, parents }) => landed.has(id) && !parents.includes(' '))
}

/** Most rebases are onto work in other files, which needs no search. */
async function changesTheSameFiles(repo: Repository, { fork, changes }: Unreplayed, onto: string): Promise<boolean> {
  if (fork === onto) return false
  const changed = new Set((await treeChanges(repo, fork, onto)).map(({ path }) => path))
  return changes.some(({ path }) => changed.has(path))
}

/** Other branches that hold the oldest commit, or what it was amended to. */
async function possibleCarriers(repo: Repository, oldest: Commit, head: string, onto: string): Promise<Ref[]> {
  const revisions = ['--branches', '--remotes', `^${onto}`, `^${head}`]
  const elsewhere = await listCommits(repo, { revisions, author: oldest.authorEmail, maxCount: MOST_SEARCHED })
  const forms = [oldest, ...elsewhere.filter((commit) => hasSameOrigin(commit, oldest))].slice(0, MOST_CARRIERS)
  const refs: Ref[] = []
  for (const { id } of forms) refs.push(...(await listRefs(repo, BRANCHES, id)))
  return [...new Map(refs.map((ref) => [ref.id, ref])).values()].filter(({ id }) => id !== head).slice(0, MOST_CARRIERS)
}

/** Amending and rebasing keep a commit's author and the time at which it was first made. */
const hasSameOrigin = (one: Commit, other: Commit): boolean =>
  one.authorEmail === other.authorEmail && one.authorDate === other.authorDate

/**
 * The commits of which `carrier` has the later form. Its reflog proves that it once held them.
 * Without that proof, the two must agree in author, time and subject, and the carrier's must be newer.
 */
async function amendedIn(
  repo: Repository,
  own: Commit[],
  head: string,
  carrier: string,
  names: string[],
): Promise<Commit[]> {
  const theirs = await listCommits(repo, { revisions: ['--no-merges', carrier, `^${head}`], maxCount: MOST_SEARCHED })
  const alike = (commit: Commit): Commit[] =>
    theirs.filter((other) => hasSameOrigin(commit, other) || commit.subject === other.subject)
  const twins = own.filter((commit) =>
    alike(commit).some(
      (other) =>
        hasSameOrigin(commit, other) &&
        commit.subject === other.subject &&
        Number(other.committerTime) > Number(commit.committerTime),
    ),
  )
  for (const name of own.some((commit) => alike(commit).length > 0) ? names : []) {
    const formerTip = await forkPoint(repo, name, head)
    const held = new Set(formerTip && (await listCommitIds(repo, { revisions: [formerTip, `^${carrier}`] })))
    const former = own.filter(({ id }) => held.has(id))
    const amended = await withCounterpart(repo, former, theirs)
    // A branch that was only reset has not taken them over.
    if (amended.length > 0) return [...twins, ...(await withFolded(repo, former, amended, carrier))]
  }
  return twins
}

/** Each of `theirs` stands for one commit only, since several can be made in the same second. */
async function withCounterpart(repo: Repository, former: Commit[], theirs: Commit[]): Promise<Commit[]> {
  const counterparts = new Map<Commit, Commit>()
  for (const isAlike of [(one: Commit, other: Commit): boolean => one.subject === other.subject, hasSameOrigin]) {
    for (const commit of former) {
      for (const other of theirs
        .filter((one) => isAlike(commit, one))
        .slice(-MOST_CARRIERS)
        .reverse()) {
        const isTaken = counterparts.has(commit) || [...counterparts.values()].includes(other)
        if (!isTaken && (await sharesFiles(repo, commit, [other]))) counterparts.set(commit, other)
      }
    }
  }
  return [...counterparts.keys()]
}

/** Adds those that were folded into the amended ones. One that the branch below has dropped exists only above now. */
async function withFolded(repo: Repository, former: Commit[], amended: Commit[], carrier: string): Promise<Commit[]> {
  const later: Commit[] = []
  for (const commit of former.toReversed().filter(({ parents }) => /^\w+$/.test(parents))) {
    const picked = amended.includes(commit) ? undefined : await tryPick(repo, commit.id, carrier)
    // A conflict is to be expected where a later commit, which has landed, changed the same files again.
    if (!picked || (picked.clean ? picked.differing.length === 0 : await sharesFiles(repo, commit, later)))
      later.push(commit)
  }
  return later
}

async function sharesFiles(repo: Repository, commit: Commit, others: Commit[]): Promise<boolean> {
  const theirs = new Set(
    (
      await commitChanges(
        repo,
        others.map(({ id }) => id),
      )
    ).map(({ path }) => path),
  )
  return theirs.size > 0 && (await commitChanges(repo, [commit.id])).some(({ path }) => theirs.has(path))
}
