import t from 'tap'
import { resolveBounds } from '../../src/tools/time-window.js'
import { endOf, parseTime } from '../../src/tools/times/parse.js'

process.env.TZ = 'Europe/Berlin'
// A Wednesday.
const now = new Date('2026-12-30T15:00:00+01:00')
const iso = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19)
const read = (text) => {
  const moment = parseTime(text, now)
  return 'start' in moment ? [iso(moment.start), iso(endOf(moment))] : []
}

t.test('a date counts whole, however it is spelled', async (t) => {
  const spellings =
    '2026-12-30|2026/12/30|20261230|Dec 30|dec. 30|Dec30|December 30th|December 30th, 2026|30 Dec|30. Dec 2026|' +
    'the 30th of December|30-Dec-2026|30.12.2026|30.12.26|30.12.|30. 12. 2026|12/30/2026|30/12/2026|12/30|30-12-2026|' +
    'Wed, 30 Dec|Wednesday December 30|on Dec 30| DEC  30 '
  for (const text of spellings.split('|'))
    t.strictSame(read(text), ['2026-12-29T23:00:00', '2026-12-30T22:59:59'], text)
  t.strictSame(read('2026-10-25'), ['2026-10-24T22:00:00', '2026-10-25T22:59:59'], 'a day of 25 hours')
  t.strictSame(read('Feb 29'), ['2024-02-28T23:00:00', '2024-02-29T22:59:59'])
  t.strictSame(read('Dec 30 UTC'), ['2026-12-30T00:00:00', '2026-12-30T23:59:59'])
  for (const text of ['November', 'Nov 2026', '2026-11', 'Nov 1..Nov 30'])
    t.strictSame(read(text), ['2026-10-31T23:00:00', '2026-11-30T22:59:59'], text)
  t.equal(iso(parseTime('Dec 30', new Date('2027-01-02T12:00:00Z')).start), '2026-12-29T23:00:00')
})

t.test('a time of day goes with any day and any zone', async (t) => {
  const forms = {
    '2026-12-28T08:00:00':
      'monday 9am|Mon 9:00|9am monday|on Monday at 9 a.m.|last monday 9.00am|28.12.2026, 09:00|2 days ago at 9am',
    '2026-12-30T06:00:00':
      '06:00 UTC|6am GMT|06:00Z|7:00|07:00 CET|08:00 +02:00|1am EST|1am ET|11:30 UTC+5:30|15:00 Asia/Tokyo',
    '2026-12-29T11:00:00': 'yesterday noon|noon yesterday|Dec 29 12pm|tue 12:00',
    '2026-07-01T07:00:00': 'Jul 1 9am|July 1, 2026 at 3:00 AM America/New_York|2026-07-01T07:00:00.000Z',
  }
  for (const [utc, spellings] of Object.entries(forms))
    for (const text of spellings.split('|')) t.strictSame(read(text), [utc, utc], text)
  t.strictSame(read('monday morning'), ['2026-12-28T05:00:00', '2026-12-28T11:00:00'])
})

t.test('what is ambiguous says so, and every example in a message is understood', async (t) => {
  t.throws(() => read('01/02/2026'), /may be 2026-02-01 or 2026-01-02/)
  t.throws(() => read('9am IST'), /Several time zones/)
  for (const text of [
    '31.11.2026',
    'Dec 32',
    '13pm',
    'monday 25:00',
    '9am Mars/Olympus',
    'November 9am',
    'constructor',
  ])
    t.throws(() => read(text), /Cannot read/, text)
  const { message } = await resolveBounds(undefined, 'whenever', undefined).then(Error, (error) => error)
  const examples = message.replace(/.*such as |\.$|'/g, '').split(/, | or /)
  t.ok(examples.length > 5)
  for (const text of examples) await t.resolves(resolveBounds(undefined, text, undefined), text)
  await t.rejects(resolveBounds(undefined, 'today', '2020-01-01'), /reversed/)
  await t.rejects(resolveBounds(undefined, 'today', 'yesterday'), /reversed/)
  await t.rejects(resolveBounds(undefined, 'last week', 'last week'), /is one moment/)
  const days = 'monday tuesday wednesday thursday friday saturday sunday monday'.split(' ')
  for (const [at, day] of days.slice(1).entries()) {
    const { since = 0, until = 0 } = await resolveBounds(undefined, days[at], day)
    const hours = (until - since) / 3600
    t.ok(hours >= 23 && hours <= 49, `${hours} hours until ${day}`)
  }
  await t.rejects(resolveBounds(undefined, '2020-01-02..2020-01-01', undefined), /reversed/)
})

t.test('a time that recurs is the one that the window needs', async (t) => {
  const clock = (hours) => `${new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16)} UTC`
  const date = (days) => `${new Date(Date.now() + days * 86_400_000).toUTCString().slice(5, 11)} UTC`
  const hoursOf = async (...window) => {
    const { since = 0, until = Date.now() / 1000 } = await resolveBounds(undefined, window[0], window[1])
    return [since, until].map((time) => Math.round(time / 3600 - Date.now() / 3_600_000) + 0)
  }
  for (const back of [2, 12, 22]) t.strictSame(await hoursOf(clock(-back)), [-back, 0])
  for (const back of [3, 9, 15, 21]) t.strictSame(await hoursOf(clock(-back), clock(2 - back)), [-back, 2 - back])
  for (const ahead of [3, 20]) {
    const [since, until] = await hoursOf(date(-3), date(ahead))
    t.equal(Math.round((until - since) / 24), ahead + 4)
  }
  await t.rejects(resolveBounds(undefined, date(-1), date(-3)), /reversed/)
})
