import { type BlamedRun, blame } from '../../git/blame.js'
import { findObject } from '../../git/caches/resolver.js'
import { IGNORE_FILE } from '../../git/files/ignored-commits.js'
import { sourceOf } from '../../git/follow.js'
import type { Repository } from '../../git/repository/repository.js'
import { count } from '../../output/text.js'

interface Lines {
  commit: string
  path: string
  range?: [number, number] | undefined
}

/** Who wrote these lines, looking through the `ignored` commits. Also gives those that it had to look through. */
export async function writersOf(
  repo: Repository,
  { commit, path, range }: Lines,
  ignored: ReadonlySet<string>,
): Promise<{ runs: BlamedRun[]; passedOver: string[] }> {
  // Git does not tell which commits it looked through, so the first blame ignores none.
  let runs = await blame(repo, commit, path, { range })
  const passedOver = runs.map((run) => run.commit).filter((id) => ignored.has(id))
  if (passedOver.length > 0) runs = await blame(repo, commit, path, { range, ignored })
  if (await endsAtMovingMerge(repo, runs)) runs = await blame(repo, commit, path, { range, ignored, copies: true })
  // Git leaves a line with an ignored commit when it finds no older line like it.
  const unowned = runs.reduce((sum, run) => sum + (ignored.has(run.commit) ? run.lines : 0), 0)
  if (unowned > 0) repo.context.note(`Nobody is credited for ${count(unowned, 'line')} that ignored commits added.`)
  return { runs: runs.filter((run) => !ignored.has(run.commit)), passedOver }
}

export function notePassedOver(repo: Repository, commits: number): void {
  if (commits > 0) repo.context.note(`Passed over ${count(commits, 'commit')} listed in ${IGNORE_FILE}.`)
}

/** Blame sees no rename where the old name stays in use, and would give a subtree's file to whoever merged it. */
async function endsAtMovingMerge(repo: Repository, runs: BlamedRun[]): Promise<boolean> {
  const first = runs.find(({ isFirst }) => isFirst)
  if (!first || !(await isMerge(repo, first.commit))) return false
  const source = await sourceOf(repo, first.commit, first.path)
  if (!source) return false
  repo.context.note(
    `The merge ${first.commit.slice(0, 8)} took this file from '${source.path}', a name that stayed in use, so git ` +
      'sees no rename. Blame looked for copied lines instead, which misses short ones. The history of a line range stops there.',
  )
  return true
}

async function isMerge(repo: Repository, commit: string): Promise<boolean> {
  return (await findObject(repo, `${commit}^2`)) !== undefined
}
