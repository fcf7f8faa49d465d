import { isRefusal } from '../../forge/failures.js'
import type { LineComment, PullRequest } from '../../forge/forge.js'
import { asSender, senderOf, signed } from '../../forge/signature.js'
import { listSome } from '../../output/text.js'
import type { WriteContext } from '../context.js'
import type { Hosted } from './hosted.js'

export const VERDICTS = ['request_changes', 'no_objection'] as const

export type Verdict = (typeof VERDICTS)[number]

/** A review's first line. The host keeps one verdict for the account, and these tell each principal's. */
const HEADINGS: Record<Verdict, string> = {
  request_changes: '**Changes requested.**',
  no_objection: '**No objection.**',
}

/** Sends one review, and gives its verdict if the host has taken it. Otherwise a note says why not. */
export async function sendReview(
  { caller: { principal } }: WriteContext,
  hosted: Hosted,
  pull: PullRequest,
  { body, comments, verdict }: { body: string | undefined; comments: LineComment[]; verdict: Verdict | undefined },
): Promise<Verdict | undefined> {
  const kept = verdict === 'no_objection' ? await withdraw(hosted, pull, asSender(principal)) : undefined
  const text = signed([verdict && HEADINGS[verdict], body].filter(Boolean).join('\n\n'), principal)
  const refusal = await hosted.forge.review(pull, {
    body: text,
    comments,
    requestsChanges: verdict === 'request_changes',
  })
  const reason = kept ?? refusal
  if (reason === undefined) return verdict
  hosted.repo.context.note(`The verdict became a comment: ${reason.replace(/\.$/, '')}.`)
  return undefined
}

/** Gives the reason if nothing was withdrawn. No principal takes back what another has asked for. */
async function withdraw({ forge }: Hosted, pull: PullRequest, sender: string): Promise<string | undefined> {
  const reviews = await forge.reviews(pull)
  // On GitLab a review's text is a comment.
  const texts = [...reviews, ...(await forge.threads(pull)).flatMap(({ comments }) => comments.slice(0, 1))]
  const objections = reviews.filter(({ verdict }) => verdict === 'requested changes')
  for (const account of new Set(objections.map(({ author }) => author))) {
    const objectors = new Set<string>()
    for (const { author, body } of texts) {
      const by = author === account && senderOf(body)
      if (by && body.startsWith(HEADINGS.request_changes)) objectors.add(by)
      if (by && body.startsWith(HEADINGS.no_objection)) objectors.delete(by)
    }
    if (!objectors.delete(sender)) continue
    if (objectors.size > 0) return `the request for changes stays for ${listSome([...objectors])}, who made one too`
    try {
      await forge.withdraw(
        pull,
        objections.filter(({ author }) => author === account),
      )
      return undefined
    } catch (error) {
      if (!isRefusal(error)) throw error
      return `the request for changes stays until a person dismisses it. ${error.message}`
    }
  }
  return 'no request for changes of yours stands, and no tool approves'
}
