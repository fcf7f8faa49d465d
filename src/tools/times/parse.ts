import { GatewayError } from '../../errors.js'
import { type Moment, toSeconds } from '../../time.js'
import { parseCalendar } from './calendar.js'

/** `2 commits ago` or `HEAD~3`: only a repository can say when that was. */
export type Anchor = { action: string; count: number } | { revision: string }

const DAY = 86_400
// Git reads later years as other dates.
const LATEST = Date.UTC(2100, 0, 1) / 1000
const LONGEST = 200
const COUNT_WORDS = 'zero one two three four five six seven eight nine ten'.split(' ')
const UNITS: [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, DAY],
  [/^(w|weeks?)$/, 7 * DAY],
  [/^months?$/, 30 * DAY],
  [/^(y|years?)$/, 365 * DAY],
]
const ORDINAL =
  /^(\d{1,4})[ .](push|checkout|commit|reset|merge|pull|rebase|clone|cherry-pick|revert|stash|branch)(?:e?s)?[ .]ago$/

/** Reads a time expression. Git would take whatever it cannot read for "now", so it never sees one. */
export function parseTime(expression: string, now: Date = new Date()): Moment | Anchor {
  const text = expression.trim().toLowerCase().replace(/\s+/g, ' ')
  const anchor = parseAnchor(text)
  if (anchor) return anchor
  const moment = text.length > LONGEST ? undefined : (parseRange(text, now) ?? parseMoment(text, now))
  if (!moment) {
    throw new GatewayError(
      'invalid_value',
      `Cannot read '${expression}' as a time. Use a form such as 2026-08-14, 2026-08-14T09:30:00Z, ` +
        "2026-08-01..2026-08-14, 'Aug 14', 'monday 9am', '06:00 UTC', '2 weeks ago', 'last 45m' or yesterday.",
    )
  }
  if (moment.start < -DAY || (moment.end ?? moment.start) >= LATEST) {
    throw new GatewayError('invalid_value', `The time '${expression}' is outside the years 1970 to 2099.`)
  }
  return { ...moment, start: Math.max(0, moment.start) }
}

function parseAnchor(text: string): Anchor | undefined {
  if (/^head([~^]\d{0,6})*$/.test(text)) return { revision: text.toUpperCase() }
  const [, count, action] = ORDINAL.exec(text) ?? []
  return action && Number(count) >= 1 && Number(count) <= 1000 ? { action, count: Number(count) } : undefined
}

function parseMoment(text: string, now: Date): Moment | undefined {
  const epoch = /^(?:@(\d{1,11})|(\d{9,10}))(?: [+-]\d{4})?$/.exec(text)
  if (epoch) return { start: Number(epoch[1] ?? epoch[2]), resolvedFrom: 'iso_absolute', confidence: 1 }
  return parseDuration(text, now) ?? parseCalendar(text, now)
}

function parseRange(text: string, now: Date): Moment | undefined {
  const parts = text.split(/\.\.(?!\.)/)
  const [from, to] = parts.length === 2 ? parts.map((part) => parseMoment(part.trim(), now)) : []
  if (!from || !to) return undefined
  if (from.start > endOf(to)) throw reversedWindow(...(parts as [string, string]))
  const { resolvedFrom } = from.resolvedFrom === 'iso_absolute' ? to : from
  const confidence = Math.min(from.confidence, to.confidence)
  return { start: from.start, end: endOf(to), isRange: true, resolvedFrom, confidence }
}

/** Where a window ends that runs until this: a period or a date counts whole. */
export const endOf = ({ start, end, lastSecond }: Moment): number => lastSecond ?? end ?? start

export function reversedWindow(since: string | undefined, until: string | undefined): GatewayError {
  return new GatewayError('invalid_value', `The window is reversed: '${since}' is later than '${until}'.`)
}

function parseDuration(text: string, now: Date): Moment | undefined {
  if (text === 'now') return { start: toSeconds(now), resolvedFrom: 'absolute_now', confidence: 1 }
  const dotted = /^(\d+\.[a-z]+\.?)+$|^(\d+\.[a-z]+\.)+ago$/.test(text)
  const spaced = (dotted ? text.replaceAll('.', ' ') : text).replaceAll(',', '')
  const terms = spaced
    .replace(/^(within )?(the )?(last |past |previous )?/, '')
    .replace(/ ago$/, '')
    .replace(/^an? /, '1 ')
    .replace(/^[a-z]+(?= )/, (word) => (COUNT_WORDS.includes(word) ? String(COUNT_WORDS.indexOf(word)) : word))
  // `last hour` counts one; a bare `hour` is no time.
  const counted = terms !== spaced && /^[a-z]{3,}$/.test(terms) ? `1 ${terms}` : terms
  if (!/^(\d{1,9} ?[a-z]+ ?){1,4}$/.test(counted)) return undefined
  let seconds = 0
  for (const [, count, unit = ''] of counted.matchAll(/(\d+) ?([a-z]+)/g)) {
    const length = UNITS.find(([names]) => names.test(unit))?.[1]
    if (length === undefined) return undefined
    seconds += Number(count) * length
  }
  const resolvedFrom = dotted ? 'git_native_normalized' : 'relative_duration'
  return { start: toSeconds(now) - seconds, resolvedFrom, confidence: 1 }
}
