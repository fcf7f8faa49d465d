import { GatewayError } from '../../errors.js'
import type { PullRequest } from '../../forge/forge.js'
import { asSender, senderOf } from '../../forge/signature.js'
import { branchRef } from '../../git/refs.js'
import { readOwners } from '../../journal/owners.js'
import { importLoggedPushes, pushedKey } from '../../outgoing/owners.js'
import { oneLine } from '../../output/text.js'
import type { WriteContext } from '../context.js'
import type { Hosted } from './hosted.js'

/** No signature can hold a space. */
const ANYONE = 'any principal'

/**
 * A pull request is its opener's until it is handed over. The host knows whether the gateway's account opened it, and
 * the description's signature says for which principal.
 */
export async function requireOwnPullRequest(
  { caller }: WriteContext,
  hosted: Hosted,
  pull: PullRequest,
): Promise<void> {
  const { forge, repo } = hosted
  const role = await forge.roleIn(pull)
  const sender = role && (await heirOf(hosted, pull, senderOf(pull.body)))
  if (sender === asSender(caller.principal) || sender === ANYONE) return
  // A person hands theirs over by assigning it to the account, and a local user is the account.
  if (!sender && (role === 'assignee' || (role === 'author' && repo.context.host.user))) return
  const [opener, advice] = sender
    ? [`the principal '${oneLine(sender)}'`, 'Comment on it, or have its branch handed over.']
    : [oneLine(pull.author), "Comment on it, or ask them to assign it to the gateway's account."]
  throw new GatewayError(
    'not_owner',
    `Pull request #${pull.number} belongs to ${opener}, so nothing was changed. ${advice}`,
  )
}

/** A principal's pull request goes with its branch, when that is released or taken over after the opening. */
async function heirOf(
  { repo, remote }: Hosted,
  pull: PullRequest,
  sender: string | undefined,
): Promise<string | undefined> {
  if (!sender || pull.forkId !== undefined) return sender
  await importLoggedPushes(repo)
  const holder = readOwners(repo).get(pushedKey(remote, branchRef(pull.branch)))
  if (holder?.released) return ANYONE
  // A host may give the time in whole seconds.
  return holder && Date.parse(holder.since) >= pull.openedAt + 1000 ? asSender(holder.principal) : sender
}
