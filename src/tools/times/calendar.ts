import { type Moment, toSeconds } from '../../time.js'
import { type Days, parseDays } from './days.js'
import { OWN_ZONE, parseZone, secondsAt, wallClock, type Zone } from './zones.js'

const HOUR_MS = 3_600_000
const PARTS_OF_DAY = new Map<string, [number, number]>([
  ['morning', [6, 12]],
  ['right before lunch', [10, 12]],
  ['before lunch', [10, 12]],
  ['lunch', [12, 13]],
  ['afternoon', [12, 17]],
  ['evening', [17, 21]],
  ['night', [21, 24]],
])
const PART = new RegExp(`^(?:(.+?) )??(?:in the )?(${[...PARTS_OF_DAY.keys()].join('|')})$`)
const CLOCK =
  /(?:^| )(?:at )?(\d\d?)(?::([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?|\.([0-5]\d)(?= ?[ap]m)|(?= ?[ap]m))(?: ?([ap]m))?(?= |$)/

/** Reads a day, a time of day and a zone, of which any two may be absent: `monday 9am`, `30.12.2026`, `06:00 utc`. */
export function parseCalendar(expression: string, now: Date): Moment | undefined {
  const { text, zone } = withoutZone(plainSpelling(expression))
  const today = wallClock(now, zone)
  const clock = CLOCK.exec(text)
  if (clock) {
    const day = text.replace(CLOCK, '').trim()
    const days = parseDays(day || 'today', today)
    const time = timeOfDay(clock)
    if (!days || time === undefined || days.next - days.first > 24 * HOUR_MS) return undefined
    return { start: secondsAt(days.first + time, zone), ...originOf(days), ...(day === '' && { recurs: 'daily' }) }
  }
  const period = (first: number, next: number): { start: number; end: number } => {
    const start = secondsAt(first, zone)
    return { start, end: Math.max(start, Math.min(secondsAt(next, zone), toSeconds(now))) }
  }
  const [, day = 'this', part = ''] = PART.exec(text) ?? []
  const hours = PARTS_OF_DAY.get(part)
  const days = parseDays(!hours ? text : day === 'this' ? 'today' : day === 'last' ? 'yesterday' : day, today)
  if (!days) return undefined
  if (hours) {
    const bounds = period(days.first + hours[0] * HOUR_MS, days.first + hours[1] * HOUR_MS)
    return { ...bounds, resolvedFrom: 'colloquial', confidence: 0.6 }
  }
  const isDate = days.kind === 'date' || days.kind === 'recent date'
  if (!isDate && secondsAt(days.first, zone) <= toSeconds(now))
    return { ...period(days.first, days.next), ...originOf(days) }
  return { start: secondsAt(days.first, zone), lastSecond: secondsAt(days.next, zone) - 1, ...originOf(days) }
}

function originOf({ kind }: Days): Pick<Moment, 'resolvedFrom' | 'confidence' | 'recurs'> {
  if (kind === 'weekday') return { resolvedFrom: 'colloquial', confidence: 0.9, recurs: 'weekly' }
  if (kind === 'recent date') return { resolvedFrom: 'colloquial', confidence: 1, recurs: 'yearly' }
  return { resolvedFrom: kind === 'date' ? 'iso_absolute' : 'colloquial', confidence: 1 }
}

function plainSpelling(text: string): string {
  return text
    .replace(/, ?/g, ' ')
    .replace(/(?<=\d)t(?=\d\d?:)/, ' ')
    .replace(/(?<=\d ?)([ap])\.m\.?/, '$1m')
    .replace(/\b(noon|midday)\b/, '12pm')
    .replace(/^midnight$/, 'today')
    .replace(/\bmidnight\b/, '12am')
    .replace(/^tonight$/, 'this night')
    .replace(/(?<=:\d\d(?:\.\d+)?|\d[ap]m)(?=z$|utc|gmt|[+-]\d)/, ' ')
}

function withoutZone(text: string): { text: string; zone: Zone } {
  const [, rest = '', last = ''] = /^(.+) \(?([^ ()]+)\)?$/.exec(text) ?? []
  const zone = parseZone(last)
  return zone ? { text: rest, zone } : { text, zone: OWN_ZONE }
}

/** In milliseconds since midnight. */
function timeOfDay([, hours, minutes, seconds = '0', dotted = '0', half]: RegExpExecArray): number | undefined {
  if (Number(hours) > (half ? 12 : 23)) return undefined
  const hour = half ? (Number(hours) % 12) + (half === 'pm' ? 12 : 0) : Number(hours)
  return hour * HOUR_MS + Number(minutes ?? dotted) * 60_000 + Number(seconds) * 1000
}
