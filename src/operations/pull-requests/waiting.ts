import { branchRef } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { type Approval, readApprovals, stateOf } from '../../journal/approvals.js'

function waiting(repo: Repository, what: string, isIt: (approval: Approval) => boolean): string | undefined {
  const found = readApprovals(repo).find((approval) => stateOf(approval) === 'pending' && isIt(approval))
  return found && `${what} waits in the gateway for a person, as approval ${found.id}.`
}

/** A sentence about the push of this branch that waits for approval, if one does. */
export const waitingPush = (repo: Repository, branch: string): string | undefined =>
  waiting(
    repo,
    'A push of the branch',
    (approval) => !approval.pull && [approval, ...(approval.along ?? [])].some(({ ref }) => ref === branchRef(branch)),
  )

export const waitingMerge = (repo: Repository, number: number): string | undefined =>
  waiting(repo, 'Its merge', ({ pull }) => pull?.number === number)
