import type { Commit } from '../../git/log.js'
import { withTrailers } from '../../output/trailers.js'

const TRAILER = /^Co-authored-by:[ \t]*(.+?)[ \t]*<([^<>\n]+)>[ \t]*$/gim

/** The trailers that credit everyone who wrote these commits, once for each address, apart from the squash's own author. */
export function coAuthorTrailers(commits: Commit[], ownEmail?: string): string[] {
  const names = new Map<string, string>()
  for (const { authorName, authorEmail, message } of commits) {
    const credited = [...message.matchAll(TRAILER)].map(([, name = '', email = '']) => ({ name, email }))
    for (const { name, email } of [{ name: authorName, email: authorEmail }, ...credited])
      if (!names.has(email.toLowerCase())) names.set(email.toLowerCase(), `Co-authored-by: ${name} <${email}>`)
  }
  names.delete(ownEmail?.toLowerCase() ?? '')
  return [...names.values()]
}

/** A squash's message, which ends with the trailers that it lacked. */
export function withCredits(message: string, commits: Commit[], ownEmail: string | undefined): string {
  return withTrailers(message, coAuthorTrailers(commits, ownEmail)) ?? message
}
