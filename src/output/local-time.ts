/** `2031-03-31 09:30:00`, on this machine's clock. */
export const localClock = (iso: string): string => new Date(iso).toLocaleString('sv-SE')

/** `UTC`, or `UTC+05:30`: this machine's zone at that time. */
function offsetAt(iso: string): string {
  const written = new Date(iso).toLocaleString('en-US', { timeZoneName: 'longOffset' })
  return written.replace(/^.* GMT(\+00:00)?/, 'UTC')
}

/** `2031-03-31 09:30 UTC+02:00` */
export const localTime = (iso: string): string => `${localClock(iso).slice(0, -3)} ${offsetAt(iso)}`

/** `From 2031-03-31 00:00:00 to 2031-03-31 23:59:59, in the time zone Europe/Berlin (UTC+02:00).` */
export function describeWindow({ since, until }: { since?: string | undefined; until?: string | undefined }): string {
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions()
  const offsets = [...new Set([since, until].flatMap((iso) => (iso ? offsetAt(iso) : [])))].join(', then ')
  const zone = !timeZone || timeZone === offsets ? offsets : `${timeZone} (${offsets})`
  return `From ${since ? localClock(since) : 'the beginning'} to ${until ? localClock(until) : 'now'}, in the time zone ${zone}.`
}
