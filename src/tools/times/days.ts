import { GatewayError } from '../../errors.js'

/** Whole days on a wall clock. `first` and `next` are midnights, in the milliseconds of `Date.UTC`. */
export interface Days {
  first: number
  next: number
  /** A `date` names its year, and so means the same whenever it is read. */
  kind: 'date' | 'recent date' | 'weekday' | 'word'
}

export const DAY_MS = 86_400_000
/** A date without a year may lie this far ahead, as in git. Beyond that it is last year's. */
const AHEAD_MS = 10 * DAY_MS

const MONTHS = 'january february march april may june july august september october november december'.split(' ')
const WEEKDAYS = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ')
const DAYS_BACK = new Map(Object.entries({ tomorrow: -1, today: 0, yesterday: 1, 'day before yesterday': 2 }))

const DAY = String.raw`(?<day>\d\d?)(?:st|nd|rd|th|\.)?`
const MONTH = String.raw`(?<month>[a-z]{3,9})\.?`
const YEAR = String.raw`(?<year>\d{4})`
const DATE_FORMS = [
  String.raw`${YEAR}[-/.](?<month>\d\d?)(?:[-/.](?<day>\d\d?))?`,
  String.raw`${YEAR}(?<month>\d\d)(?<day>\d\d)`,
  `${MONTH} ?${DAY}(?: ${YEAR})?`,
  `${DAY}(?: of)?[ -]?${MONTH}(?:[ -]?${YEAR})?`,
  `${YEAR}[ -]${MONTH}[ -]${DAY}`,
  `${MONTH}(?: ${YEAR})?`,
  String.raw`(?<day>\d\d?)\. ?(?<month>\d\d?)\. ?(?<year>\d{4}|\d\d)?`,
].map((form) => new RegExp(`^${form}$`))
const EITHER_ORDER = /^(\d\d?)[-/](\d\d?)(?:[-/](\d{4}|\d\d))?$/

const indexAmong = (names: string[], text: string): number =>
  text.length < 3 ? -1 : names.findIndex((name) => name.startsWith(text.replace(/\.$/, '')))

/** Reads a day, a week or a month, in lower case and without commas. `now` is the wall clock. */
export function parseDays(given: string, now: Date): Days | undefined {
  const text = given.replace(/^(on )?(the )?/, '')
  const today = Date.UTC(now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate())
  const since = (back: number, kind: Days['kind'], length = 1): Days => ({
    first: today - back * DAY_MS,
    next: today + (length - back) * DAY_MS,
    kind,
  })
  const back = DAYS_BACK.get(text) ?? /^(\d{1,4}) days? ago$/.exec(text)?.[1]
  if (back !== undefined) return since(Number(back), 'word')
  const intoPeriod = new Map([
    ['this week', (now.getUTCDay() + 6) % 7],
    ['this month', now.getUTCDate() - 1],
    ['this year', (today - Date.UTC(now.getUTCFullYear())) / DAY_MS],
  ]).get(text)
  if (intoPeriod !== undefined) return since(intoPeriod, 'word', intoPeriod + 1)

  const [, prefix, name = '', rest] = /^(?:(last|this) )?([a-z]+\.?)(?: (.+))?$/.exec(text) ?? []
  const weekday = indexAmong(WEEKDAYS, name)
  if (weekday < 0) return parseDate(text, today)
  if (rest) return prefix ? undefined : parseDate(rest.replace(/^the /, ''), today)
  return since((now.getUTCDay() - weekday + 7) % 7 || (prefix === 'last' ? 7 : 0), 'weekday')
}

function parseDate(text: string, today: number): Days | undefined {
  const fields = DATE_FORMS.map((form) => form.exec(text)?.groups).find(Boolean)
  if (fields) return dateOf(fields, today)
  const [, one, other, year] = EITHER_ORDER.exec(text) ?? []
  if (!one) return undefined
  const [dayFirst, monthFirst] = [
    dateOf({ day: one, month: other, year }, today),
    dateOf({ day: other, month: one, year }, today),
  ]
  if (!dayFirst || !monthFirst || dayFirst.first === monthFirst.first) return dayFirst ?? monthFirst
  const meanings = [dayFirst, monthFirst].map(({ first }) => new Date(first).toISOString().slice(0, 10)).join(' or ')
  throw new GatewayError(
    'invalid_value',
    `Cannot read '${text}' as one date: it may be ${meanings}. Use a form such as 2026-08-14.`,
  )
}

function dateOf({ year, month: name = '', day }: Record<string, string | undefined>, today: number): Days | undefined {
  const month = /^\d/.test(name) ? Number(name) - 1 : indexAmong(MONTHS, name)
  const inYear = (number: number, kind: Days['kind']): Days | undefined => {
    const first = new Date(Date.UTC(number, month, Number(day ?? 1)))
    // Date rolls 30 February over into March, and reads the year 0050 as 1950.
    if (first.getUTCFullYear() !== number || first.getUTCMonth() !== month) return undefined
    return { first: first.getTime(), next: day ? first.getTime() + DAY_MS : Date.UTC(number, month + 1), kind }
  }
  if (year) return inYear(Number(year.length === 2 ? `${Number(year) < 70 ? 20 : 19}${year}` : year), 'date')
  // 29 February can be four years back.
  return [0, 1, 2, 3, 4]
    .map((back) => inYear(new Date(today).getUTCFullYear() - back, 'recent date'))
    .find((days) => days && days.first <= today + AHEAD_MS)
}
