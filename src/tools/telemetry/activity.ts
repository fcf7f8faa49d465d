import { type CommitSummary, summarize } from '../../git/commit-summaries.js'
import { type ReflogEntry, readReflogs } from '../../git/files/reflog.js'
import { headCommit } from '../../git/revisions.js'
import { commitsOnAllRefs } from '../../history/all-refs.js'
import { isoUtc, toSeconds } from '../../time.js'
import type { ToolContext } from '../context.js'
import { REFLOG_DEPTH } from '../time-window.js'
import type { Window } from './window.js'

/** What git recorded within a window, newest first. */
export interface Activity {
  reflog: ReflogEntry[]
  reflogWarning: string | undefined
  commits: CommitSummary[]
  totalCommits: number
  wasIndexed: boolean
}

/** When git, by default, drops the entries of commits that no branch reaches. */
const REFLOG_EXPIRY = 30 * 86_400
/** What a reflog that has lost nothing starts with. A new worktree's first entry has no message. */
const FIRST_ENTRY = /^(clone:|commit \(initial\):|initial pull|$)/

export const sha8 = (id: string): string => id.slice(0, 8)

export function within<Entry extends { time: number }>({ since, until }: Window, entries: Entry[]): Entry[] {
  return entries.filter(({ time }) => time >= since && time <= until)
}

export async function readActivity(context: ToolContext, window: Window, mostCommits: number): Promise<Activity> {
  const { repo } = context
  const born = (await headCommit(repo)) !== undefined
  const [reflog, { ids, total, gaps, wasIndexed }] = await Promise.all([
    readReflogs(repo, born ? ['HEAD'] : [], REFLOG_DEPTH),
    commitsOnAllRefs(context, window, mostCommits),
  ])
  for (const { confidence, reason } of gaps) context.partial(confidence, reason)
  const reflogWarning = born ? warnOfShortReflog(reflog, window.since) : undefined
  if (reflogWarning) context.partial(0.8, reflogWarning)
  const commits = await summarize(repo, ids)
  return { reflog: within(window, reflog), reflogWarning, commits, totalCommits: total, wasIndexed }
}

function warnOfShortReflog(reflog: ReflogEntry[], since: number): string | undefined {
  const oldest = reflog.at(-1)
  if (!oldest) return 'This repository has no reflog of HEAD, so only commits are shown.'
  if (oldest.time > since && !FIRST_ENTRY.test(oldest.message)) {
    return `The reflog goes back only to ${isoUtc(oldest.time)}; before that only commits are shown.`
  }
  if (since >= toSeconds(new Date()) - REFLOG_EXPIRY - 60) return undefined
  return 'The window starts over 30 days ago, and git may have dropped reflog entries that old.'
}
