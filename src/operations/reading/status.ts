import { noteDisabledFilters } from '../../git/attributes.js'
import { describeHiddenChanges, describeSubmoduleEdits } from '../../git/hidden-changes.js'
import type { Sequence } from '../../git/repository/in-progress.js'
import { sequenceUnderWay } from '../../git/repository/in-progress.js'
import { literal } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { readStatus, type Status, type StatusEntry, streamLongStatus } from '../../git/status.js'

interface StatusQuery {
  /** Relative to the top. */
  paths?: string[]
  /** The entries that the answer presents as changes. With any, it says which filters could make a file only seem so. */
  presented?: (entry: StatusEntry) => boolean
  /** A bare repository then has no changes, where it would be an error. */
  allowBare?: boolean
}

export async function statusOf(
  repo: Repository,
  { paths = [], presented, allowBare }: StatusQuery = {},
): Promise<Status> {
  if (allowBare && !repo.layout.workTree) return { branch: undefined, head: undefined, entries: [], withheld: [] }
  const status = await readStatus(repo, paths.map(literal))
  if (presented && status.entries.some(presented)) noteDisabledFilters(repo)
  if (paths.length === 0) await noteUnseenChanges(repo)
  return status
}

/** In git's own words. */
export async function longStatusOf(repo: Repository, withHints: boolean): Promise<AsyncIterable<string>> {
  noteDisabledFilters(repo)
  await noteUnseenChanges(repo)
  return streamLongStatus(repo, withHints)
}

/** Names the changes that a status or a diff of the working tree does not show. */
export async function noteUnseenChanges(repo: Repository, pathspecs: string[] = []): Promise<void> {
  if (!repo.layout.workTree) return
  for (const describe of [describeSubmoduleEdits, describeHiddenChanges]) {
    const sentence = await describe(repo, pathspecs)
    if (sentence) repo.context.note(sentence)
  }
}

/** A clean tree can still be in the middle of something. */
export async function noteUnderWay(repo: Repository): Promise<Sequence | undefined> {
  const sequence = await sequenceUnderWay(repo)
  if (sequence) repo.context.note(`A ${sequence} is under way.`, 'go-on')
  return sequence
}
