import { existingObjects } from '../../../git/caches/resolver.js'
import { mergeBase } from '../../../git/merge-base.js'
import { ofKind } from '../../../journal/changes.js'
import type { KnownPull, Refused } from '../../../journal/stories.js'
import { listSome } from '../../../output/text.js'
import { type CommitView, viewCommits } from '../approval-view.js'
import { type ApprovalView, viewOf as viewOfApproval } from '../approvals.js'
import { plainFailure } from '../failures.js'
import { undosAmong, viewOfWrite, type WriteView } from '../write-view.js'
import { eventsOf, moveOf, type TaskEvent } from './events.js'
import type { Standing } from './standing.js'

const MOST_COMMITS = 250
const MOST_ENTRIES = 500
const MOST_EDITS = 50
const MOST_REPLACED = 20

export type StoryEntry = { time: string; by: string } & (
  | { kind: 'commit'; commit: CommitView; isReplaced: boolean; write?: WriteView }
  | { kind: 'edits'; count: number; files: string; writes: WriteView[] }
  | { kind: 'write' | 'merge'; write: WriteView }
  | {
      kind: 'push'
      write: WriteView
      to: string
      commits: number | undefined
      replaced: number | undefined
      isDeletion: boolean
    }
  | { kind: 'refusal'; refusal: Refused; detail?: string | undefined }
  | { kind: 'request' | 'decision'; approval: ApprovalView }
  | { kind: 'pull' | 'pull ended'; pull: KnownPull }
)

/** What happened to a task, oldest first. */
export async function storyOf(standing: Standing): Promise<StoryEntry[]> {
  const { task, commits: ids } = standing
  const { repo, branch, events } = task
  const records = eventsOf(task, 'write').map(({ record }) => record)
  const undos = undosAmong(records.toReversed())
  const tips = records.flatMap((record) => moveOf(record, branch)?.after ?? []).slice(-MOST_COMMITS)
  const wanted = new Set([...ids.slice(0, MOST_COMMITS), ...(await existingObjects(repo, tips))])
  const commits = new Map((await viewCommits(repo, [...wanted])).map((commit) => [commit.id, commit]))
  const [onBranch, told] = [new Set(ids), new Set<string>()]

  const entriesOf = (event: TaskEvent): StoryEntry[] => {
    const when = { time: event.time, by: event.principal }
    if (event.kind === 'refusal') {
      const { problem: text, detail } = plainFailure(event.refusal.text)
      return [{ ...when, kind: 'refusal', refusal: { ...event.refusal, text }, detail }]
    }
    if (event.kind === 'approval') {
      const approval = viewOfApproval(repo, event.approval)
      const { decided: time, decided_by: by = '' } = approval
      return [
        { ...when, kind: 'request', approval },
        ...(time ? [{ time, by, kind: 'decision' as const, approval }] : []),
      ]
    }
    if (event.kind === 'pull') {
      const { pull } = event
      const isTold = eventsOf(task, 'merge').some(({ record }) => record.merged?.number === pull.number)
      const ended = pull.ended && !isTold ? [{ time: pull.ended, by: '', kind: 'pull ended' as const, pull }] : []
      return [{ ...when, kind: 'pull', pull }, ...ended]
    }
    const { record } = event
    const write = viewOfWrite(repo, record, undos.get(record.id))
    if (event.kind === 'merge') return [{ ...when, kind: 'merge', write }]
    if (event.kind === 'push') {
      const { remote, commits, replaced, after } = event.sent
      return [
        { ...when, kind: 'push', write, to: `${remote}/${branch}`, commits, replaced, isDeletion: after === null },
      ]
    }
    const move = moveOf(record, branch)
    const commit = move?.before && !record.undoes ? commits.get(move.after ?? '') : undefined
    if (commit && !told.has(commit.id) && /commit/.test(record.tool)) {
      told.add(commit.id)
      return [{ ...when, kind: 'commit', commit, write, isReplaced: !onBranch.has(commit.id) }]
    }
    const isEdit = !record.undoes && ofKind(record.changes, 'file', 'entry').length === record.changes.length
    return [
      isEdit ? { ...when, kind: 'edits', count: 1, files: '', writes: [write] } : { ...when, kind: 'write', write },
    ]
  }

  const entries = events.flatMap(entriesOf)
  const untold = ids.flatMap((id) => (told.has(id) ? [] : (commits.get(id) ?? [])))
  const story = withEditsJoined(
    [...placed(untold, await arrivalsOf(standing)), ...entries].sort((a, b) => a.time.localeCompare(b.time)),
  )
  if (ids.length > MOST_COMMITS || story.length > MOST_ENTRIES)
    repo.context.note(
      'The story is long, so its beginning is left out. Activity has every write, and the diff covers all.',
    )
  return story.slice(-MOST_ENTRIES)
}

/** When the gateway first saw each tip. One that a forced push has replaced stands for the part of it that is left. */
async function arrivalsOf({ task, span, commits }: Standing): Promise<Map<string, number>> {
  const tips = task.events.flatMap((event) => {
    const id =
      event.kind === 'push'
        ? event.sent.after
        : event.kind === 'approval'
          ? event.approval.commit
          : event.kind === 'refusal' && event.refusal.commit
    return id ? { id, time: Date.parse(event.time) } : []
  })
  const gone = tips.map(({ id }) => id).filter((id) => !commits.includes(id))
  const replaced = await existingObjects(task.repo, gone.slice(-MOST_REPLACED))
  const arrivals = new Map<string, number>()
  for (const { id, time } of tips.toReversed())
    arrivals.set((span.tip && replaced.has(id) && (await mergeBase(task.repo, id, span.tip))) || id, time)
  return arrivals
}

/** Commits that were made elsewhere, newest first. A sandbox's clock may be wrong, so none comes after its child or its push. */
function placed(commits: CommitView[], arrivals: Map<string, number>): StoryEntry[] {
  let latest = Date.now()
  const entries = commits.map((commit): StoryEntry => {
    // Git's times are whole seconds, and an agent does several things in one.
    latest = Math.min(latest, arrivals.get(commit.id) ?? latest, Date.parse(commit.committed) + 999)
    return { kind: 'commit', time: new Date(latest).toISOString(), by: commit.author, commit, isReplaced: false }
  })
  return entries.reverse()
}

/** A run of edits by one principal is one entry. */
function withEditsJoined(entries: StoryEntry[]): StoryEntry[] {
  const joined: StoryEntry[] = []
  for (const entry of entries) {
    const last = joined.at(-1)
    if (entry.kind === 'edits' && last?.kind === 'edits' && last.by === entry.by) last.writes.push(...entry.writes)
    else joined.push(entry)
  }
  return joined.map((entry) => {
    if (entry.kind !== 'edits') return entry
    const files = listSome([...new Set(entry.writes.flatMap((write) => write.files))])
    return { ...entry, count: entry.writes.length, files, writes: entry.writes.slice(-MOST_EDITS) }
  })
}
