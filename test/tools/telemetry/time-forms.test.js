import t from 'tap'
import { secondsAgo, startTelemetry } from '../../helpers/telemetry.js'

// Five and a half hours ahead of UTC, all year.
const { ask, refusal, newRepo } = await startTelemetry(t, [], { env: { TZ: 'Asia/Kolkata' } })
const OFFSET = 5.5 * 3600
const DAY = 86_400
const repo = newRepo({ a: '1' })
const resolve = async (since, until) => (await ask('get_developer_velocity', repo, { since, until })).range
const seconds = (iso) => Date.parse(iso) / 1000

t.test('dates', async (t) => {
  const forms = {
    '2024-08-14': '2024-08-13T18:30:00',
    'Aug 14, 2024': '2024-08-13T18:30:00',
    '2024-08-14 09:30': '2024-08-14T04:00:00',
    '2024-08-14T09:30:15.250Z': '2024-08-14T09:30:15',
    '2024-08-14 09:30:00 -0700': '2024-08-14T16:30:00',
    'Wed, 14 Aug 2024 09:30:00 +0200': '2024-08-14T07:30:00',
    'Wed Aug 14 09:30:00 2024 +0200': '2024-08-14T07:30:00',
    '@86400': '1970-01-02T00:00:00',
  }
  for (const [form, utc] of Object.entries(forms)) t.equal((await resolve(form)).resolved_since, `${utc}+00:00`, form)
  t.equal((await resolve('2024-08-01..2024-08-14')).resolved_until, '2024-08-14T18:29:59+00:00')
  t.equal((await resolve('2024-08-14', '2024-08-14')).resolved_until, '2024-08-14T18:29:59+00:00')
})

t.test('durations', async (t) => {
  const forms = {
    'last 45m': 2700,
    '3.hours.ago': 10_800,
    'within the last 2 weeks': 14 * DAY,
    'last hour': 3600,
    'an hour ago': 3600,
    'Two Days Ago': 2 * DAY,
    '1h30m': 5400,
    '5 years ago': 1825 * DAY,
    now: 0,
  }
  for (const [form, length] of Object.entries(forms)) {
    const earliest = secondsAgo(length)
    const resolved = seconds((await resolve(form)).resolved_since)
    t.ok(earliest <= resolved && resolved <= secondsAgo(length), form)
  }
})

t.test('days and their parts are local', async (t) => {
  const localHour = (iso) => ((seconds(iso) + OFFSET) % DAY) / 3600
  const forms = {
    'yesterday at 2:30pm': [14.5, 14.5, 1],
    '09:00': [9, 9, 1],
    noon: [12, 12, 1],
    yesterday: [0, 0, 1],
    'yesterday afternoon': [12, 17, 0.6],
    'last night': [21, 0, 0.6],
  }
  for (const [form, expected] of Object.entries(forms)) {
    const { resolved_since, resolved_until, confidence } = await resolve(form, form)
    t.same([localHour(resolved_since), localHour(resolved_until), confidence], expected, form)
  }
})

t.test('what cannot be read is an error with examples', async (t) => {
  for (const since of [
    'last sprint',
    '2024-13-45',
    '2024-02-30',
    '01/02/2024',
    'hour',
    '25:00',
    '9',
    '3 parsecs ago',
    '1.5 hours ago',
    ' ',
  ]) {
    t.match(await refusal('git_timeline', repo, { since }), /Cannot read .* such as 2026-08-14/, since)
  }
  t.match(await refusal('git_timeline', repo, { since: '2100-06-01' }), /outside the years/)
})
