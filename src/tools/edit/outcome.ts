import type { Repository } from '../../git/repository/repository.js'
import type { Ended } from '../../operations/committing/sequence.js'
import { describeCommit } from '../../operations/committing/sequence.js'

/** Says where a merge, rebase, pick or revert ended. */
export async function describeEnd(repo: Repository, { sequence, head }: Ended): Promise<string> {
  return `The ${sequence} is complete. HEAD is now ${await describeCommit(repo, head)}.`
}
