import { stripVTControlCharacters } from 'node:util'
import type { PullRequest, Readiness, Review, Thread } from '../../forge/forge.js'
import type { Line } from '../../operations/pull-requests/lines.js'
import type { Details } from '../../operations/pull-requests/read.js'
import { count, listSome, oneLine } from '../../output/text.js'
import { cutLine, labelsOf, nameOf, QUOTING, quoted, quotedLines, type Redact, type Voice } from './quote.js'

const LOG_LINES = 60
const TIMESTAMP = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/gm
const CHECK_ORDER = ['failed', 'blocked', 'missing', 'pending', 'passed', 'skipped'] as const

export function describeList(project: string, pulls: PullRequest[]): string {
  if (pulls.length === 0) return `There are no open pull requests in ${project}.`
  const rows = pulls.map((pull) => `#${pull.number} ${oneLine(pull.title)} (${standing(pull, oneLine(pull.author))})`)
  return [`${count(pulls.length, 'open pull request')} in ${project}:`, ...rows].join('\n')
}

export interface Shown extends Details {
  lines: Map<Thread, Line>
  /** How to see the changes. */
  fetched: string | undefined
  /** The answer to a wait leaves out what the caller has seen before: the address, labels and description. */
  isBrief: boolean
}

/** The summary comes first, for clients that cut a long result. */
export function describePullRequest(pull: PullRequest, shown: Shown, redact: Redact): string {
  const { readiness, waiting, checks, reviews, threads, isBrief } = shown
  const voice = { redact, outsiders: shown.outsiders }
  const unlessBrief = (rows: string[]): string[] => (isBrief ? [] : rows)
  const sections = [describeReviews(reviews, voice), describeThreads(threads, shown.lines, pull, voice)]
  return [
    `Pull request #${pull.number}: ${oneLine(pull.title)}`,
    ...unlessBrief([oneLine(pull.url), ...labelsOf(pull.labels)]),
    `State: ${standing(pull, nameOf(pull.author, voice))}`,
    `Head: ${pull.head}`,
    ...(readiness ? [`Can merge: ${verdictOf(readiness)}.`] : []),
    ...(pull.mergeCommit ? [`Merged as: ${oneLine(pull.mergeCommit)}`] : []),
    ...(shown.fetched ? [shown.fetched] : []),
    ...waiting,
    QUOTING,
    ...unlessBrief(pull.body.trim() ? ['\nDescription:', ...quoted(pull.body, voice)] : []),
    ...describeChecks(checks, voice),
    ...sections.filter((rows) => !isBrief || rows.length > 1).flat(),
  ].join('\n')
}

function verdictOf({ obstacles, doubts = [] }: Readiness): string {
  if (obstacles.length > 0) return `no, ${obstacles.join('; ')}`
  return doubts.length > 0 ? `perhaps, but ${doubts.join('; ')}` : 'yes, as far as the host tells'
}

function standing({ state, isDraft, branch, forkId, base }: PullRequest, author: string): string {
  const source = `${oneLine(branch)}${forkId === undefined ? '' : ' of a fork'}`
  return `${state}${isDraft && state === 'open' ? ' draft' : ''}, ${source} into ${oneLine(base)}, by ${author}`
}

/** Only those that need someone are named. */
function describeChecks(checks: Details['checks'], voice: Voice): string[] {
  if (!Array.isArray(checks)) return [`\nChecks: they could not be read. ${checks.message}`]
  const inState = (wanted: string): typeof checks => checks.filter(({ state }) => state === wanted)
  const totals = CHECK_ORDER.flatMap((state) => (inState(state).length > 0 ? `${inState(state).length} ${state}` : []))
  const named = (state: string, heading: string): string[] =>
    inState(state).length > 0
      ? [
          `- ${heading}: ${listSome(
            inState(state).map(({ name }) => name),
            50,
          )}`,
        ]
      : []
  const failures = inState('failed').flatMap(({ name, summary, url, log }) => [
    `- failed: ${oneLine(name)}${url && log === undefined ? ` (${oneLine(url)})` : ''}`,
    ...quoted(summary ?? '', voice),
    ...(log === undefined ? [] : ['  The end of its log:', ...quotedLines(logEnd(log, voice.redact))]),
  ])
  return [
    `\nChecks: ${totals.join(', ') || 'none reported'}`,
    ...failures,
    ...named('blocked', 'blocked until a person acts'),
    ...named('missing', 'required, but not reported'),
  ]
}

function logEnd(log: string, redact: Redact): string {
  const lines = redact(stripVTControlCharacters(log).replace(TIMESTAMP, ''))
    .trimEnd()
    .split(/\r?\n|\r/)
  return lines.slice(-LOG_LINES).map(cutLine).join('\n')
}

function describeReviews(reviews: Review[], voice: Voice): string[] {
  // A line comment comes wrapped in a review that says nothing.
  const said = reviews.filter(({ verdict, body }) => verdict !== 'commented' || body.trim() !== '')
  const rows = said.flatMap(({ author, verdict, body, isStale }) => [
    `- ${nameOf(author, voice)} ${verdict}${isStale ? ' (at an earlier head)' : ''}`,
    ...quoted(body, voice),
  ])
  return [`\nReviews: ${said.length || 'none'}`, ...rows]
}

function describeThreads(threads: Thread[], lines: Shown['lines'], pull: PullRequest, voice: Voice): string[] {
  const groups = [false, undefined, true].map((state) => threads.filter(({ isResolved }) => isResolved === state))
  const total = threads.reduce((sum, { comments }) => sum + comments.length, 0)
  const rows = groups.flat().flatMap((thread) => {
    const line = lines.get(thread)
    const text =
      line?.text === undefined
        ? ''
        : `: ${JSON.stringify(cutLine(line.text.trim())).replace(/[\u0085\u2028\u2029]/g, ' ')}`
    return thread.comments.flatMap(({ id, author, body }, index) => [
      index === 0
        ? `- comment ${id} by ${nameOf(author, voice)}${whereabouts(thread, line, pull)}${text}`
        : `  reply ${id} by ${nameOf(author, voice)}`,
      ...quoted(body, voice),
    ])
  })
  const unresolved = groups[0]?.length ? `, with ${count(groups[0].length, 'unresolved thread')}` : ''
  return [`\nComments: ${total || 'none'}${unresolved}`, ...rows]
}

function whereabouts({ place, isResolved }: Thread, found: Line | undefined, { head }: PullRequest): string {
  const remarks = [
    isResolved !== undefined && (isResolved ? 'resolved' : 'unresolved'),
    place?.isOldSide && 'a line of the old file',
    place && !found && place.head !== head && 'as of an earlier head',
    found && !found.now && 'the file is gone',
    found?.now?.isChanged && 'the line has changed since',
  ].filter(Boolean)
  const where = found?.now ?? place
  const at = where ? ` on ${oneLine(where.path)}${where.line ? `:${where.line}` : ''}` : ''
  return remarks.length > 0 ? `${at} (${remarks.join(', ')})` : at
}
