import { shortName } from '../git/refs.js'
import { type Approval, stateOf } from '../journal/approvals.js'

/** `push 1a2b3c4d5e6f to origin/main` */
export function describeRequest({ action, remote, ref, commit, pull }: Approval): string {
  const [name, id] = [shortName(ref), commit?.slice(0, 12)]
  if (ref.startsWith('refs/tags/')) return `push the tag ${name} to ${remote}`
  if (action === 'merge') return `merge pull request #${pull?.number} into ${name}`
  if (action === 'delete') return `delete ${remote}/${name}`
  return `${action === 'replace' ? 'force-push' : 'push'} ${id} to ${remote}/${name}`
}

/** How it stands, in a sentence or two. */
export function describeState(approval: Approval): string {
  const { id, decision, problem, expires, successor } = approval
  const approved = `Approval ${id} was approved by ${decision?.by}`
  switch (stateOf(approval)) {
    case 'pending':
      return `Approval ${id} waits for a person until ${expires}.`
    case 'approved':
      return `${approved}, and is not sent yet.${problem ? ` ${problem}` : ''}`
    case 'sending':
      return `${approved}, and it is not known yet whether it arrived.${problem ? ` ${problem}` : ''}`
    case 'sent':
      return `${approved} and sent.`
    case 'rejected':
      return `Approval ${id} was rejected by ${decision?.by}: ${decision?.reason}`
    case 'failed':
      return `${decision ? `${approved}, but was not sent` : `Approval ${id} no longer applies`}. ${problem}${successor ? ` Its successor is approval ${successor}.` : ''}`
    case 'expired':
      return `Approval ${id} expired at ${expires}, and nothing was sent.`
  }
}
