import { GatewayError } from '../errors.js'
import { isIntermediateStep, readReflogs } from '../git/files/reflog.js'
import { readCommit } from '../git/log.js'
import { listRefs } from '../git/refs.js'
import type { Repository } from '../git/repository/repository.js'
import { headCommit, resolveCommit } from '../git/revisions.js'
import type { Moment } from '../time.js'
import { DAY_MS } from './times/days.js'
import { endOf, parseTime, reversedWindow } from './times/parse.js'

export interface ResolvedTime extends Moment {
  /** The commit or reflog entry that gave the time. */
  anchor?: string
}

export const REFLOG_DEPTH = 20_000
/** In days. An end that would make the window longer than `longest` was more likely given the wrong way round. */
const PERIODS = {
  daily: { days: 1, longest: 0.5 },
  weekly: { days: 7, longest: 7 },
  yearly: { days: 365, longest: 183 },
}

/** Any time argument, those that only the repository can answer included. */
export async function resolveTime(repo: Repository | undefined, expression: string): Promise<ResolvedTime> {
  const parsed = parseTime(expression)
  if ('start' in parsed) return parsed
  if (!repo) {
    const text = `'${expression}' differs between repositories. Name one, or give a time such as yesterday.`
    throw new GatewayError('invalid_value', text)
  }
  if ('revision' in parsed) return commitTime(repo, parsed.revision, 'git_revision', 0.95)
  const { action, count } = parsed
  const entries = await readReflogs(repo, await refsThatRecord(repo, action), REFLOG_DEPTH)
  const verb = action === 'push' ? /^update by push/ : action === 'stash' ? /^/ : new RegExp(`^${action}\\b`)
  const matching = entries.filter(({ message }) => verb.test(message) && !isIntermediateStep(message))
  const entry = matching[count - 1]
  if (entry) {
    return {
      start: entry.time,
      resolvedFrom: 'reflog_ordinal',
      confidence: 0.85,
      anchor: `${entry.ref}@{${entry.position}}`,
    }
  }
  // A fresh clone has commits but no reflog of them.
  if (action === 'commit') return commitTime(repo, `HEAD~${count - 1}`, 'commit_ordinal', 0.85)
  throw new GatewayError(
    'invalid_value',
    `Cannot place '${expression}': the reflog holds ${matching.length} such entries. Use a time such as '2 hours ago'.`,
  )
}

/** The window of two optional time arguments, for tools, commands and pages. A date or a period counts whole in `until`. */
export async function resolveBounds(
  repo: Repository | undefined,
  since: string | undefined,
  until: string | undefined,
): Promise<{
  since: number | undefined
  until: number | undefined
  from: ResolvedTime | undefined
  to: ResolvedTime | undefined
}> {
  let from = since === undefined ? undefined : await resolveTime(repo, since)
  let to = until === undefined ? undefined : await resolveTime(repo, until)
  const again = (expression: string | undefined, days: number): Moment =>
    parseTime(`${expression}`, new Date(Date.now() + days * DAY_MS)) as Moment
  // At one in the night, since 11pm means yesterday's.
  if (from?.recurs === 'daily' && 1000 * from.start > Date.now()) {
    from = again(since, -1)
    if (to?.recurs === 'daily' && again(until, -1).start >= from.start) to = again(until, -1)
  }
  // On a Wednesday, Monday until Friday means the Friday that is still to come.
  if (from?.recurs && to?.recurs === from.recurs && from.start > endOf(to)) {
    const { days, longest } = PERIODS[from.recurs]
    const next = again(until, days)
    if (1000 * (next.start - from.start) <= longest * DAY_MS) to = next
  }
  // `since: yesterday` runs on to now, but `since: A..B` names its own end.
  const end = to ? endOf(to) : from?.isRange ? from.end : undefined
  const endsAsItBegins = from?.start === end && to !== undefined && to.start < (end ?? 0)
  if (from && end !== undefined && (from.start > end || endsAsItBegins)) throw reversedWindow(since, until)
  if (since === until && from?.resolvedFrom === 'relative_duration')
    throw new GatewayError(
      'invalid_value',
      `'${since}' is one moment, so the window is empty. Leave out its end to go on to now.`,
    )
  return { since: from?.start, until: end, from, to }
}

async function commitTime(
  repo: Repository,
  revision: string,
  resolvedFrom: string,
  confidence: number,
): Promise<ResolvedTime> {
  const { id, committerTime } = await readCommit(repo, await resolveCommit(repo, revision))
  return { start: Number(committerTime), resolvedFrom, confidence, anchor: id }
}

async function refsThatRecord(repo: Repository, action: string): Promise<string[]> {
  const pattern = { push: 'refs/remotes/', stash: 'refs/stash', branch: 'refs/heads/' }[action]
  if (!pattern) return (await headCommit(repo)) ? ['HEAD'] : []
  return (await listRefs(repo, [pattern])).filter(({ symref }) => symref === '').map(({ name }) => name)
}
