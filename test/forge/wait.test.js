import t from 'tap'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { openFor } from '../helpers/forge/review.js'
import { startOn, teamOn } from '../helpers/forge/scenario.js'
import { until } from '../helpers/wait.js'

const host = await GitHubStandIn.start(t)
const { gateway, agent } = await startOn(t, host, teamOn(host))
const { number, head } = await openFor(agent, 'agent/one', { body: 'A long story' })

/** Starts a wait, and resolves once it has looked at the host. */
async function startWaiting(options = {}, wait = 600) {
  const reports = []
  const onprogress = (report) => reports.push(report)
  const answer = agent.call('read_pull_request', { number, wait }, { onprogress, ...options })
  await until(() => reports.length > 0)
  return { answer, reports }
}

t.beforeEach(() => {
  host.checks = []
  host.check(head, undefined)
  host.check(head, undefined, '', 'lint')
})

t.test('it ends at the first failure, with the log and without what was read before', async (t) => {
  const { answer, reports } = await startWaiting()
  t.match(reports[0], { total: 600, message: '0 of 2 checks have ended' })
  host.check(head, false, 'expected 5, got 50')
  const { text } = await answer
  t.match(text, /Checks: 1 failed, 1 pending\n- failed: ci\n {2}The end of its log:\n.*\n {2}> expected 5, got 50/)
  t.notMatch(text, /A long story|lint/)
})

t.test('no check, or a required one that is missing, is not the end, and unchanged replies cost nothing', async (t) => {
  host.checks = []
  const { answer, reports } = await startWaiting()
  host.exchanges.length = 0
  await until(() => reports.length > 1)
  t.ok(host.exchanges.length <= 8, `${host.exchanges.length} requests`)
  t.strictSame(
    host.exchanges.filter(({ reply }) => reply.status !== 304).map(({ route }) => route),
    [],
  )
  t.ok(reports[1].progress > reports[0].progress)
  host.check(head, true)
  t.match((await answer).text, /Checks: 1 passed$/m)
})

t.test('a comment or a review ends it, and so does its time', async (t) => {
  for (const act of [() => host.commentAs('reviewer', number, 'Why?'), () => host.approve(number)]) {
    const { answer } = await startWaiting()
    act()
    t.match((await answer).text, /Checks: 2 pending[\s\S]*> Why\?\nNote: A review or comment has arrived\./)
  }
  t.match(await agent.text('read_pull_request', { number, wait: 1 }), 'Note: The wait of 1 s is over')
  t.match(await agent.error('read_pull_request', { wait: 1 }), 'wait needs number or branch')
})

t.test('waits hold no place of a worker, and can be cancelled', async (t) => {
  const cancel = new AbortController()
  const waits = []
  // As many as one caller has places for the network, with one worker.
  for (let count = 0; count < 12; count++)
    waits.push((await startWaiting({ signal: cancel.signal })).answer.catch(() => {}))
  t.match(await agent.text('git_fetch'), 'origin')
  cancel.abort()
  await Promise.all(waits)
  await until(() => gateway.audit().filter(({ outcome }) => outcome === 'cancelled').length === waits.length)
})

t.test('a gateway that is told to stop answers first', async (t) => {
  const { answer } = await startWaiting()
  gateway.child.kill('SIGTERM')
  t.match((await answer).text, 'Checks: 2 pending')
  t.strictSame(await gateway.exited, [0, null])
})
