import type { PullRequest } from '../../forge/forge.js'
import type { Repository } from '../../git/repository/repository.js'
import { notePull } from '../../journal/stories.js'

/** Notes a pull request for the story of its task. */
export function rememberPull(
  { repo, redact }: { repo: Repository; redact(text: string): string },
  { number, branch, base, head, title, url, state, openedAt, endedAt, author }: PullRequest,
  by: string = author,
): Promise<void> {
  const opened = new Date(openedAt || Date.now()).toISOString()
  // A host may give whole seconds, and the end comes after whatever else happened in that one.
  const ended = endedAt ? new Date(Math.min(Date.now(), endedAt + 999)).toISOString() : undefined
  return notePull(repo, {
    number,
    branch,
    base,
    head,
    title: redact(title).slice(0, 300),
    url,
    state,
    opened,
    ended,
    by,
  })
}
