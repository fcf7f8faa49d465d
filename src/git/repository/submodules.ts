import { join } from 'node:path'
import { entryAt } from '../../files/stamps.js'
import { listSome } from '../../output/text.js'
import { disarm, type Overrides } from '../process/profile.js'
import { headCommit } from '../revisions.js'
import { openRepository } from './open.js'
import { promisorRemotes } from './partial-clone.js'
import type { Repository } from './repository.js'
import { readSpecialEntries } from './special-entries.js'

const MAX_DEPTH = 8

/** The submodule at a path, checked against the caller's grant; undefined when it is not initialised. */
export async function openSubmodule(repo: Repository, path: string): Promise<Repository | undefined> {
  const top = join(repo.top, path)
  return entryAt(join(top, '.git')) && openRepository(top, { ...repo.context, onOpen: undefined }, path)
}

/** Every initialised submodule, and theirs in turn. */
export async function openSubmodules(repo: Repository, depth = 0): Promise<Repository[]> {
  if (!repo.layout.workTree || depth > MAX_DEPTH) return []
  const found: Repository[] = []
  for (const path of (await readSpecialEntries(repo)).submodules.keys()) {
    const submodule = await openSubmodule(repo, path)
    if (submodule) found.push(submodule, ...(await openSubmodules(submodule, depth + 1)))
  }
  return found
}

/**
 * Add, commit, merge and stash start git inside submodules, where those repositories' own filters would run.
 * Overrides are inherited, so this adds theirs; opening each also checks it against the caller's grant.
 */
export async function disarmSubmodules(repo: Repository): Promise<void> {
  const submodules = await openSubmodules(repo)
  repo.nestedOverrides = submodules.flatMap(({ config }): Overrides => disarm(config))
  // Leave to fetch is inherited too, and their remotes have not been checked.
  if (submodules.some(({ config }) => promisorRemotes(config).length > 0))
    repo.lazyFetch = { refusal: 'A submodule is a partial clone too, so a write here fetches nothing.' }
}

/** After a write that brought other commits: like plain git, it has left the submodules' own checkouts alone. */
export async function noteSubmodulesBehind(repo: Repository, before: Map<string, string>): Promise<void> {
  const behind: string[] = []
  for (const [path, recorded] of (await readSpecialEntries(repo)).submodules) {
    if (before.get(path) === recorded) continue
    const submodule = await openSubmodule(repo, path)
    if (!submodule || (await headCommit(submodule)) !== recorded) behind.push(path)
  }
  if (behind.length === 0) return
  repo.context.note(
    `These submodules do not hold the commit that is recorded for them: ${listSome(behind)}. ` +
      "The gateway does not update them. 'git submodule update --init' does.",
  )
}
