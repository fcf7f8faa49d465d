import { presentAmong } from '../git/brought.js'
import { trackingPrefix } from '../git/fetch.js'
import { shortName, symbolicTarget } from '../git/refs.js'
import { commitsBeyond } from '../git/rev-list.js'
import { purged as purgedCommits } from '../journal/following.js'
import { ORIGIN, purgedRefusal } from '../operations/managed/purged.js'
import { count, listSome } from '../output/text.js'
import { type Brought, nameOnRemote, type Update } from './brought.js'
import type { GateContext } from './context.js'
import { droppedBy } from './dropped.js'
import type { Objection } from './refusal.js'

const takesAway = ({ action }: Update): boolean => action === 'replace' || action === 'delete'

/** The ref is where the caller, or the approver, saw it. */
export function lease(update: Update, brought: Brought): Objection | undefined {
  const { before, after, expected = before, ref } = update
  if (before !== expected) return hasMoved(brought.remote.name, ref)
  if (before !== null || after !== null) return undefined
  return {
    code: 'not_found',
    text: `There is no ${ref.startsWith('refs/tags/') ? 'tag' : 'branch'} ${nameOnRemote(brought, update)}.`,
  }
}

export function hasMoved(remote: string, ref: string): Objection {
  return { code: 'wrong_state', text: `${remote}/${shortName(ref)} has moved since the request.`, next: 'catch-up' }
}

/** A branch names a commit and a tag leads to one. A tag is never moved or deleted. */
export function tagRules(update: Update, brought: Brought): Objection | undefined {
  const { ref, before, after, commit } = update
  const isTag = ref.startsWith('refs/tags/')
  if (isTag && before !== null) {
    const text = `The tag ${nameOnRemote(brought, update)} already exists, and a tag is never moved or deleted. Use a new name.`
    return { code: 'ref_not_allowed', text }
  }
  if (after === null || (isTag ? commit : commit === after)) return undefined
  return {
    code: 'invalid_value',
    text: `'${shortName(ref)}' must ${isTag ? 'lead to' : 'name'} a commit. Point it at one.`,
  }
}

/** What a force-push took off the remote of a managed clone must not go back there, even before the next fetch. */
export async function purged({ commits }: Update, brought: Brought): Promise<Objection | undefined> {
  const { repo, remote, overtaken, known } = brought
  if (!repo.settings.url || commits.length === 0 || brought.commits.size === 0) return undefined
  const justNow = remote.name === ORIGIN ? await commitsBeyond(repo, overtaken, { commits: known }) : []
  const noted = new Set(purgedCommits.read(repo).commits)
  const all = new Set([...noted, ...justNow])
  const held = commits.filter((id) => all.has(id))
  if (held.length === 0) return undefined
  const { code, message, next } = purgedRefusal(held)
  const behind = held.some((id) => !noted.has(id)) ? ' The clone has not caught up with that yet: fetch first.' : ''
  return { code, text: message + behind, next }
}

export async function fastForward(
  update: Update,
  brought: Brought,
  context: GateContext,
): Promise<Objection | undefined> {
  if (update.action !== 'replace' || update.force) return undefined
  const isFetched = (await presentAmong(brought.repo, [update.before ?? ''])).size > 0
  const rejected = `git push: [rejected] ${brought.remote.name}/${shortName(update.ref)} (${isFetched ? 'non-fast-forward' : 'fetch first'}).`
  // Git's own advice is to pull, which is wrong for a branch that was rewritten on purpose.
  const isRewritten =
    !(await isTrunk(update, brought)) && update.commits.length > 0 && (await isOwnRewrite(update, brought, context))
  return isRewritten
    ? { code: 'git_failed', text: `${rejected} The branch was rewritten after it was pushed.`, next: 'lease' }
    : {
        code: 'git_failed',
        text: `${rejected} The remote's branch has commits that this one lacks.`,
        next: 'catch-up',
      }
}

async function isOwnRewrite(update: Update, brought: Brought, context: GateContext): Promise<boolean> {
  return (await droppedBy(update, brought, context)).foreign.length === 0
}

export async function trunk(update: Update, brought: Brought): Promise<Objection | undefined> {
  if (!takesAway(update) || !(await isTrunk(update, brought))) return undefined
  const text = `${nameOnRemote(brought, update)} is its default branch, which is never replaced or deleted.`
  return { code: 'ref_not_allowed', text, next: update.after ? 'catch-up' : undefined }
}

/** A remote whose HEAD names no branch is taken at its last word. */
async function isTrunk({ ref }: Update, { repo, remote, advertised, trunkRefs }: Brought): Promise<boolean> {
  const prefix = trackingPrefix(remote.name)
  if (trunkRefs.includes(ref) || advertised.defaultRef) return trunkRefs.includes(ref)
  const last = await symbolicTarget(repo, `${prefix}HEAD`)
  return last ? last === prefix + shortName(ref) : /^(main|master)$/.test(shortName(ref))
}

/** Only the caller's own commits may be dropped, and those that live on in rewritten form. */
export async function droppedWork(
  update: Update,
  brought: Brought,
  context: GateContext,
): Promise<Objection | undefined> {
  const { foreign } = await droppedBy(update, brought, context)
  if (foreign.length === 0) return undefined
  const commits = `${count(foreign.length, 'commit')} that you did not push (${listSome(foreign.map((id) => id.slice(0, 12)))})`
  const text = `${nameOnRemote(brought, update)} holds someone else's work: this would drop ${commits}.`
  return update.after
    ? {
        code: 'would_lose_work',
        text: `${text} Start again from the remote's branch, and catch up with its base by a merge.`,
      }
    : { code: 'would_lose_work', text: `${text} It can be deleted once they are merged.` }
}
