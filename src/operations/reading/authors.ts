import { applyMailmap } from '../../git/mailmap.js'
import type { Repository } from '../../git/repository/repository.js'
import type { ByAuthor } from '../../history/text/walk.js'
import { finderOf } from '../../output/finder.js'

/** Chooses by a part of `Name <email>` in any case, as recorded or as the mailmap has it, and not by a secret in it. */
export function authorFilter(repo: Repository, redact: (text: string) => string, part: string): ByAuthor {
  const find = finderOf({ query: part, regex: false, ignoreCase: true })
  const holds = (author: string): boolean => find(author) >= 0 && find(redact(author)) >= 0
  const verdicts = new Map<string, boolean>()
  return async (commits, authorOf) => {
    const unknown = [...new Set(commits.map(authorOf))].filter((author) => !verdicts.has(author))
    for (const [at, { name, email }] of (await applyMailmap(repo, unknown)).entries()) {
      const recorded = unknown[at] as string
      verdicts.set(recorded, holds(recorded) || holds(`${name} <${email}>`))
    }
    return commits.filter((commit) => verdicts.get(authorOf(commit)))
  }
}
