import type { CommitSummary } from '../../git/commit-summaries.js'
import { type ReflogEntry, readReflogs } from '../../git/files/reflog.js'
import { listRefs, shortName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { listStashes } from '../../git/stash-contents.js'
import { isoUtc } from '../../time.js'
import type { ToolContext } from '../context.js'
import { REFLOG_DEPTH } from '../time-window.js'
import { readActivity, sha8, within } from './activity.js'
import type { Window } from './window.js'

export type Event = { sha: string; date: string } & (
  | { type: 'reflog'; selector: string; action: string }
  | { type: 'commit'; author: string; message: string }
  | { type: 'stash'; message: string }
)

export interface Events {
  /** Oldest first; the newest thousand. */
  events: Event[]
  totals: { commits: number; reflog: number; stashes: number }
}

const MAX_EVENTS = 1000

/** Commits on all refs, moves of HEAD, pushes and stashes, in one order. */
export async function readEvents(context: ToolContext, window: Window): Promise<Events> {
  const [{ reflog, commits, totalCommits }, pushes, stashes] = await Promise.all([
    readActivity(context, window, MAX_EVENTS),
    readPushes(context.repo).then((entries) => within(window, entries)),
    listStashes(context.repo, REFLOG_DEPTH).then((entries) => within(window, entries)),
  ])
  return inOrder(context, { reflog, commits, totalCommits, pushes, stashes })
}

interface Records {
  /** Each is newest first. */
  reflog: ReflogEntry[]
  commits: Pick<CommitSummary, 'id' | 'time' | 'author' | 'subject'>[]
  pushes: ReflogEntry[]
  stashes: ReflogEntry[]
  totalCommits: number
}

export function inOrder(context: ToolContext, { reflog, commits, totalCommits, pushes, stashes }: Records): Events {
  // Times are whole seconds. Within one, the reflog knows the order, and a commit goes by its first entry.
  const firstEntries = new Map(reflog.map(({ id, position }) => [id, position]))
  const placed = (id: string, time: number, rank: number, fields: object): [number, number, Event] => [
    time,
    rank,
    { ...fields, sha: sha8(id), date: isoUtc(time) } as Event,
  ]
  const move = ({ id, ref, position, time, message }: ReflogEntry, rank: number): [number, number, Event] =>
    placed(id, time, rank, { type: 'reflog', selector: `${shortName(ref)}@{${position}}`, action: message })
  const newestFirst = [
    ...pushes.map((entry) => move(entry, -1)),
    ...stashes.map(({ id, time, message }) => placed(id, time, -1, { type: 'stash', message })),
    ...commits.map(({ id, time, author, subject }) =>
      placed(id, Number(time), firstEntries.get(id) ?? REFLOG_DEPTH, { type: 'commit', author, message: subject }),
    ),
    ...reflog.map((entry) => move(entry, entry.position)),
  ].sort(([timeA, rankA], [timeB, rankB]) => timeB - timeA || rankA - rankB)
  const events = newestFirst.slice(0, MAX_EVENTS).map(([, , event]) => event)
  const totals = { commits: totalCommits, reflog: reflog.length + pushes.length, stashes: stashes.length }
  if (totals.commits + totals.reflog + totals.stashes > MAX_EVENTS) {
    context.partial(0.8, `Sessions cover only the newest ${MAX_EVENTS} events. Ask for a shorter window.`)
  }
  return { events: events.reverse(), totals }
}

/** A push leaves no trace in HEAD's reflog, only in that of the remote branch. */
export async function readPushes(repo: Repository): Promise<ReflogEntry[]> {
  const refs = (await listRefs(repo, ['refs/remotes/'])).filter(({ symref }) => symref === '').map(({ name }) => name)
  return (await readReflogs(repo, refs, REFLOG_DEPTH)).filter(({ message }) => message === 'update by push')
}
