import { currentBranch } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import type { Ended } from '../../operations/committing/sequence.js'
import { describeCommit } from '../../operations/committing/sequence.js'
import { listSome } from '../../output/text.js'

/** Says where a merge, rebase, pick or revert ended. */
export async function describeEnd(repo: Repository, { sequence, head }: Ended): Promise<string> {
  return `The ${sequence} is complete. HEAD is now ${await describeCommit(repo, head)}. ${await describePlace(repo)}`
}

/** Says on which branch a write acted, and on which files. */
export async function describePlace(repo: Repository, files: string[] = []): Promise<string> {
  const branch = await currentBranch(repo)
  return `On ${branch === undefined ? 'a detached HEAD' : `branch ${branch}`}${files.length > 0 ? `: ${listSome(files)}` : '.'}`
}
