import type { HistoryContext } from './context.js'
import { readHistory } from './history.js'

export interface Activity {
  commits: number
  additions: number
  deletions: number
  authors: number
  complete: boolean
}

/** Totals for the commits of HEAD from `sinceSeconds`, a Unix time, on. */
export async function repositoryActivity(context: HistoryContext, sinceSeconds: number): Promise<Activity> {
  const history = await readHistory(context, { since: sinceSeconds, until: undefined, namesAt: 'window' })
  const totals = { commits: 0, additions: 0, deletions: 0 }
  const emails = new Set<string>()
  await history.forEach(({ author, changes }) => {
    totals.commits++
    emails.add(author.email.toLowerCase())
    for (const { additions, deletions } of changes) {
      totals.additions += additions
      totals.deletions += deletions
    }
  })
  return { ...totals, authors: emails.size, complete: history.gaps.length === 0 }
}
