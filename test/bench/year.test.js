import { fileURLToPath } from 'node:url'
import t from 'tap'
import { byQuarter, growthProblems } from '../../bench/year/disk.js'
import { EVENTS } from '../../bench/year/events.js'
import { dueStamp, judgeRead } from '../../bench/year/freshness.js'
import { run } from '../helpers/team.js'

const SCRIPT = fileURLToPath(new URL('../../bench/year.js', import.meta.url))

t.test('three weeks hold every event once, and no read is stale in silence', async (t) => {
  const { code, stdout, stderr } = await run(process.execPath, [SCRIPT, '--days=22', '--tasks=1', '--day-seconds=1'])
  t.equal(code, 0, stderr)
  for (const { name } of EVENTS) t.match(stdout, new RegExp(`${name} +│ 1 `))
  t.match(stdout, /tasks +│ 22 /)
  t.match(stdout, /by plain git +│ [1-9]/)
  t.match(stdout, /stale, and said so +│ [1-9]/)
})

t.test('a read is held to what a whole fetch could have known', async (t) => {
  const published = [5, 15, 25]
  const fetches = (last) => [10, 20, 30].map((ended) => ({ ended, outcome: ended === 30 ? last : 'ok' }))
  t.same([dueStamp(published, fetches('ok')), dueStamp(published, fetches('git_failed'))], [1, 0])
  t.equal(judgeRead('stamp 1', 1), 'current')
  t.equal(judgeRead('stamp 0', 1), 'stale in silence')
  t.equal(judgeRead('stamp 0\nNote: This checkout is behind', 1), 'stale, and said so')
})

t.test('steady growth is a problem, and a level is not', async (t) => {
  const problemsOf = (size) =>
    growthProblems(
      byQuarter(Array.from({ length: 52 }, (_, week) => ({ 'total MB': size(week), worktrees: 9, 'log entries': 9 }))),
    )
  t.match(
    problemsOf((week) => week),
    [/^total MB grew/],
  )
  t.same(
    problemsOf((week) => Math.min(week, 13)),
    [],
  )
})
