import { GatewayError } from './errors.js'

/** A moment, or for `yesterday` and the like a period. Times are Unix seconds. */
export interface Moment {
  start: number
  /** Set when the expression names a period. */
  end?: number
  resolvedFrom: string
  confidence: number
}

/** `2 commits ago` or `HEAD~3`: only a repository can say when that was. */
export type Anchor = { action: string; count: number } | { revision: string }

const DAY = 86_400
// Git reads later years as other dates.
const LATEST = Date.UTC(2100, 0, 1) / 1000
const LAST_PRINTABLE = Date.UTC(9999, 0, 1) / 1000
const MONTHS = 'january february march april may june july august september october november december'.split(' ')
const WEEKDAYS = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ')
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
const PARTS_OF_DAY = new Map<string, [number, number]>([
  ['morning', [6, 12]],
  ['before lunch', [10, 12]],
  ['right before lunch', [10, 12]],
  ['lunch', [12, 13]],
  ['afternoon', [12, 17]],
  ['evening', [17, 21]],
  ['night', [21, 24]],
])

const CLOCK = String.raw`(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?:\.\d+)?)?`
const ZONE = String.raw`(?: ?(?<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?))?`
const WEEKDAY = '(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?'
const CALENDAR_FORMS = [
  String.raw`(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)(?:[t ]${CLOCK}${ZONE})?`,
  String.raw`${WEEKDAY}(?<month>[a-z]{3,9}) (?<day>\d\d?),? (?<year>\d{4})(?:,? ${CLOCK}${ZONE})?`,
  String.raw`${WEEKDAY}(?<day>\d\d?) (?<month>[a-z]{3,9}),? (?<year>\d{4})(?:,? ${CLOCK}${ZONE})?`,
  String.raw`${WEEKDAY}(?<month>[a-z]{3,9}) (?<day>\d\d?) ${CLOCK} (?<year>\d{4})${ZONE}`,
].map((form) => new RegExp(`^${form}$`))
const ORDINAL =
  /^(\d{1,4})[ .](push|checkout|commit|reset|merge|pull|rebase|clone|cherry-pick|revert|stash|branch)(?:e?s)?[ .]ago$/

/** Reads a time expression. Git would take whatever it cannot read for "now", so it never sees one. */
export function parseTime(expression: string, now: Date = new Date()): Moment | Anchor {
  const text = expression.trim().toLowerCase().replace(/\s+/g, ' ')
  const anchor = parseAnchor(text)
  if (anchor) return anchor
  const moment = parseRange(text) ?? parseAbsolute(text) ?? parseDuration(text, now) ?? parseColloquial(text, now)
  if (!moment) {
    throw new GatewayError(
      'invalid_value',
      `Cannot read '${expression}' as a time. Use a form such as 2026-08-14, 2026-08-14T09:30:00Z, ` +
        "2026-08-01..2026-08-14, '2 weeks ago', 3.hours.ago, 'last 45m', yesterday, 'this morning' or '2 commits ago'.",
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

function parseRange(text: string): Moment | undefined {
  const [from, to, ...rest] = text.split('..').map((part) => parseAbsolute(part.trim()))
  return from && to && rest.length === 0 && from.start <= to.start ? { ...from, end: to.start } : undefined
}

function parseAbsolute(text: string): Moment | undefined {
  const epoch = /^(?:@(\d{1,11})|(\d{9,10}))(?: [+-]\d{4})?$/.exec(text)
  const fields = CALENDAR_FORMS.map((form) => form.exec(text)?.groups).find(Boolean)
  const start = epoch ? Number(epoch[1] ?? epoch[2]) : fields && calendarSeconds(fields)
  return start === undefined ? undefined : { start, resolvedFrom: 'iso_absolute', confidence: 1 }
}

function calendarSeconds({ month: monthText = '', zone, ...fields }: Record<string, string>): number | undefined {
  const field = (name: string): number => Number(fields[name] ?? 0)
  const month = /^\d/.test(monthText) ? Number(monthText) - 1 : MONTHS.findIndex((name) => name.startsWith(monthText))
  const parts = [field('year'), month, field('day'), field('hour'), field('minute'), field('second')] as const
  const utc = new Date(Date.UTC(...parts))
  // Date rolls 30 February over into March, and reads the year 0050 as 1950.
  const exists = utc.getUTCFullYear() === parts[0] && utc.getUTCMonth() === month && utc.getUTCDate() === parts[2]
  if (!exists || field('minute') > 59 || field('second') > 59) return undefined
  if (!zone) return toSeconds(new Date(...parts))
  const [, sign, hours = 0, minutes = 0] = /^([+-])(\d\d):?(\d\d)?$/.exec(zone) ?? []
  if (Number(hours) > 14 || Number(minutes) > 59) return undefined
  return toSeconds(utc) - (sign === '-' ? -60 : 60) * (Number(hours) * 60 + Number(minutes))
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

function parseColloquial(text: string, now: Date): Moment | undefined {
  const at = (daysBack: number, hour: number): number =>
    toSeconds(new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysBack, hour))
  const period = (start: number, end: number, confidence: number): Moment => ({
    start,
    end: Math.max(start, Math.min(end, toSeconds(now))),
    resolvedFrom: 'colloquial',
    confidence,
  })
  if (text === 'today' || text === 'midnight') return period(at(0, 0), at(0, 24), 1)
  if (text === 'yesterday') return period(at(1, 0), at(1, 24), 1)
  if (text === 'this week') return period(at((now.getDay() + 6) % 7, 0), at(0, 24), 1)
  if (text === 'this month') return period(at(now.getDate() - 1, 0), at(0, 24), 1)
  const clock = parseClock(text)
  if (clock) {
    const start = new Date(now.getFullYear(), now.getMonth(), now.getDate() - clock.daysBack, clock.hour, clock.minute)
    return { start: toSeconds(start), resolvedFrom: 'colloquial', confidence: 1 }
  }
  const [, prefix, name = ''] = /^(?:(this|today|yesterday|last) )?(.*)$/.exec(text) ?? []
  const hours = PARTS_OF_DAY.get(name)
  const daysBack = prefix === 'yesterday' || prefix === 'last' ? 1 : 0
  if (hours) return period(at(daysBack, hours[0]), at(daysBack, hours[1]), 0.6)
  if (!WEEKDAYS.includes(name) || (prefix && prefix !== 'last')) return undefined
  const sinceWeekday = (now.getDay() - WEEKDAYS.indexOf(name) + 7) % 7 || (prefix ? 7 : 0)
  return period(at(sinceWeekday, 0), at(sinceWeekday, 24), 0.9)
}

/** `9am`, `14:30`, `yesterday at noon` */
function parseClock(text: string): { daysBack: number; hour: number; minute: number } | undefined {
  const form = /^(?:(today|yesterday) )?(?:at )?(\d\d?)(?::([0-5]\d))? ?([ap]m)?$/
  const [, day, hours, minutes, half] = form.exec(text.replace(/\bnoon$/, '12pm')) ?? []
  if (!(minutes || half) || Number(hours) > (half ? 12 : 23)) return undefined
  const hour = half ? (Number(hours) % 12) + (half === 'pm' ? 12 : 0) : Number(hours)
  return { daysBack: day === 'yesterday' ? 1 : 0, hour, minute: Number(minutes ?? 0) }
}

export function toSeconds(date: Date): number {
  return Math.floor(date.getTime() / 1000)
}

/** `2026-08-14T09:30:00+00:00` */
export function isoUtc(seconds: number): string {
  return new Date(seconds * 1000).toISOString().replace(/\.\d+Z$/, '+00:00')
}

/** Reads `1786692600 +0200`. For a date that git cannot read it prints nothing, which counts as 1970. */
export function parseRawDate(date: string): { time: number; zoneMinutes: number } {
  const time = Number.parseInt(date, 10) || 0
  const zone = Number(date.slice(date.indexOf(' ') + 1))
  return { time: Math.min(time, LAST_PRINTABLE), zoneMinutes: Math.trunc(zone / 100) * 60 + (zone % 100) }
}

/** `2026-08-14 09:30:00 +0200` */
export function gitDate(seconds: number, zoneMinutes: number): string {
  const clock = new Date((seconds + 60 * zoneMinutes) * 1000).toISOString().slice(0, 19).replace('T', ' ')
  const zone = Math.trunc(Math.abs(zoneMinutes) / 60) * 100 + (Math.abs(zoneMinutes) % 60)
  return `${clock} ${zoneMinutes < 0 ? '-' : '+'}${String(zone).padStart(4, '0')}`
}
