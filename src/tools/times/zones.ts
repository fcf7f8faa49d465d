import { GatewayError } from '../../errors.js'

/** The minutes by which a zone's clocks are ahead of UTC at an instant, in epoch milliseconds. */
export type Zone = (instant: number) => number

const MINUTE_MS = 60_000
const DAY_MS = 86_400_000

export const OWN_ZONE: Zone = (instant) => -new Date(instant).getTimezoneOffset()

/** In hours. */
const ABBREVIATIONS = new Map(
  Object.entries({ z: 0, utc: 0, gmt: 0, cet: 1, cest: 2, eet: 2, eest: 3, msk: 3, sgt: 8, jst: 9, kst: 9 }).concat(
    Object.entries({ aest: 10, aedt: 11, est: -5, edt: -4, cdt: -5, mst: -7, mdt: -6, pst: -8, pdt: -7 }),
  ),
)
const PLACES = new Map(Object.entries({ et: 'America/New_York', pt: 'America/Los_Angeles' }))
const AMBIGUOUS = ['bst', 'cst', 'ist']

/** `utc`, `+02:00`, `gmt-7`, `cet` or `europe/berlin`, in lower case. */
export function parseZone(text: string): Zone | undefined {
  if (AMBIGUOUS.includes(text)) {
    const advice = 'Give its offset or its place, as in +02:00 or Europe/Berlin.'
    throw new GatewayError('invalid_value', `Several time zones are called ${text.toUpperCase()}. ${advice}`)
  }
  const hours = ABBREVIATIONS.get(text)
  const minutes = hours === undefined ? offsetIn(text) : hours * 60
  if (minutes !== undefined) return () => minutes
  const place = PLACES.get(text) ?? text
  return /^[a-z]+\//i.test(place) ? zoneOfPlace(place) : undefined
}

function offsetIn(text: string): number | undefined {
  const [, sign, hours, minutes = 0] = /^(?:utc|gmt)?([+-])(\d\d?)(?::?([0-5]\d))?$/.exec(text) ?? []
  return sign && Number(hours) <= 14 ? Number(`${sign}60`) * Number(hours) + Number(sign + minutes) : undefined
}

function zoneOfPlace(timeZone: string): Zone | undefined {
  try {
    const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' })
    return (instant) => offsetIn(format.format(instant).replace(/^.* /, '').toLowerCase()) ?? 0
  } catch {
    return undefined
  }
}

/** What a zone's clocks show at an instant, as a date whose UTC fields hold it. */
export function wallClock(instant: Date, zone: Zone): Date {
  return new Date(instant.getTime() + zone(instant.getTime()) * MINUTE_MS)
}

/** The reverse, in Unix seconds. A time that comes twice is the first, and one that is skipped lies after the change. */
export function secondsAt(wall: number, zone: Zone): number {
  const offsets = [zone(wall - DAY_MS), zone(wall + DAY_MS)] as const
  const offset = offsets.find((minutes) => zone(wall - minutes * MINUTE_MS) === minutes) ?? offsets[0]
  return Math.floor((wall - offset * MINUTE_MS) / 1000)
}
