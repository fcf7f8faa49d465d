import { relative } from 'node:path'
import type { ReflogEntry } from '../../git/files/reflog.js'
import { readReflogs } from '../../git/files/reflog.js'
import { listStashes } from '../../git/stash-contents.js'
import { logOf } from '../../operations/reading/log.js'
import { surveyWorktrees } from '../../operations/worktrees/worktree-survey.js'
import { count } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { REFLOG_DEPTH } from '../time-window.js'
import { within } from './activity.js'
import { type Events, inOrder, readPushes } from './events.js'
import { isWorthTelling } from './reflog-actions.js'
import type { Window } from './window.js'

export interface OwnWork extends Events {
  /** The caller's worktrees in which something is not committed, pushed or finished. */
  open: {
    /** From the repository's top, since the host's paths are hidden. */
    worktree: string
    branch: string | undefined
    uncommitted: string[]
    unpushed_commits: number
    under_way: string | undefined
  }[]
}

const MOST_COMMITS = 1000

/** What the caller did within a window, each thing once, in its own worktrees and those that nobody owns. */
export async function readOwnWork(context: ToolContext, window: Window): Promise<OwnWork> {
  const { repo, caller } = context
  const worktrees = await surveyWorktrees(
    repo,
    (path, owner) => path === repo.top || !owner || owner.principal === caller.principal,
  )
  const unread = worktrees.filter(({ state }) => !state).length
  if (unread > 0)
    context.partial(0.9, `Could not read ${count(unread, 'worktree')}: gone, or outside what you may use.`)
  const states = worktrees.flatMap(({ state }) => (state?.head ? [{ ...state, head: state.head }] : []))
  const isOwn = ({ email }: ReflogEntry): boolean => !repo.identity || sameEmail(email, repo.identity.email)
  const own = (entries: ReflogEntry[]): ReflogEntry[] => within(window, entries).filter(isOwn)
  const moves: ReflogEntry[] = []
  for (const state of states) moves.push(...own(await readReflogs(state.repo, ['HEAD'], REFLOG_DEPTH)))
  const [commits, pushes, stashes] = await Promise.all([
    ownCommits(
      context,
      window,
      states.map(({ head }) => head),
    ),
    readPushes(repo).then(own),
    listStashes(repo, REFLOG_DEPTH).then(own),
  ])
  const amendments = new Set(commits.map(({ subject }) => `commit (amend): ${subject}`))
  const isNews = (message: string): boolean => message !== '' && isWorthTelling(message) && !amendments.has(message)
  const reflog = moves.filter(({ message }) => isNews(message))
  // The entries that only repeat a commit are dropped, but they know its place within a second.
  const { events } = inOrder(context, { reflog: moves, commits, totalCommits: commits.length, pushes, stashes })
  const open = worktrees.flatMap(({ path, branch, state }) => {
    if (!state || !(state.changes.length > 0 || state.unpushed || state.underWay)) return []
    const uncommitted = state.changes.map((entry) => entry.path)
    return {
      worktree: relative(repo.root, path) || '.',
      branch,
      uncommitted,
      unpushed_commits: state.unpushed ?? 0,
      under_way: state.underWay,
    }
  })
  return {
    events: events.filter((event) => event.type !== 'reflog' || isNews(event.action)),
    totals: { commits: commits.length, reflog: reflog.length + pushes.length, stashes: stashes.length },
    open,
  }
}

const sameEmail = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase()

async function ownCommits(
  { repo, partial }: ToolContext,
  { since, until }: Window,
  heads: string[],
): Promise<{ id: string; time: string; author: string; subject: string }[]> {
  const { identity } = repo
  if (!identity) partial(0.7, 'No identity is set, so commits by anyone that no remote has are taken for yours.')
  const revisions = ['--branches', ...heads, ...(identity ? [] : ['--not']), '--remotes']
  const author = identity && `<${identity.email}>`
  const commits = await logOf(repo, { revisions, since, until, author }).newest(MOST_COMMITS)
  if (commits.length === MOST_COMMITS) partial(0.8, `Only the newest ${MOST_COMMITS} commits were read.`)
  const seen = new Set<string>()
  return commits.flatMap(({ id, authorName, authorDate, subject }) => {
    // A rebase or a cherry-pick makes a copy with a new id and commit date, and keeps these.
    const key = `${authorDate} ${subject}`
    const time = Date.parse(authorDate) / 1000
    if (seen.has(key) || time < since) return []
    seen.add(key)
    return { id, time: String(time), author: authorName, subject }
  })
}
