/** A moment, or for `yesterday` and the like a period. Times are Unix seconds. */
export interface Moment {
  start: number
  /** Set when the expression names a period. */
  end?: number
  /** Set for `A..B`, which names its own end. */
  isRange?: true
  /** Set for a time that could also mean another day's, week's or year's. */
  recurs?: 'daily' | 'weekly' | 'yearly'
  /** Set for a date without a time of day, which begins a window at its midnight and ends one here. */
  lastSecond?: number
  resolvedFrom: string
  confidence: number
}

const LAST_PRINTABLE = Date.UTC(9999, 0, 1) / 1000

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
