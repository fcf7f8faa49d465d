import type { PullRequest } from '../../forge/forge.js'
import type { Repository } from '../../git/repository/repository.js'
import { notePull } from '../../journal/stories.js'

/** Notes a pull request for the story of its task. */
export function rememberPull(
  { repo, redact }: { repo: Repository; redact(text: string): string },
  { number, branch, base, head, title, url, state, openedAt, author }: PullRequest,
  by: string = author,
): Promise<void> {
  const opened = new Date(openedAt || Date.now()).toISOString()
  return notePull(repo, { number, branch, base, head, title: redact(title).slice(0, 300), url, state, opened, by })
}
