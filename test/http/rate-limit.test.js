import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { cancellation, metric, post, rpc, send, toolCall } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'
import { until } from '../helpers/wait.js'

const repo = TestRepository.create({ 'a.txt': 'one\n' })
const token = ['only', 'for', 'tests'].join('-')
const bearer = { authorization: `Bearer ${token}` }
const batch = (length) => Array.from({ length }, (_, id) => toolCall('git_status', { repo_path: repo.path }, id))
const start = (t, limit) =>
  startGateway(t, ['-r', repo.path, '--rate-limit', limit], { env: { GIT_MCP_AUTH_TOKEN: token } })

t.test('each call of a batch counts, and a refusal says when to retry', async (t) => {
  const gateway = await start(t, '5')
  t.equal((await post(gateway, batch(4), bearer)).status, 200)
  const refused = await post(gateway, batch(2), bearer)
  t.match(refused, { status: 429, text: /More than 5 calls a minute/ })
  t.ok(refused.headers['retry-after'] >= 1 && refused.headers['retry-after'] <= 60)
  t.equal((await send(`${gateway.url}/sse`, { headers: bearer })).status, 429)
  t.equal((await post(gateway, cancellation(1), bearer)).status, 202, 'cancelling still works')
  t.equal((await send(`${gateway.url}/health`)).status, 200)
  t.equal(await metric(gateway, 'git_mcp_refusals_total{reason="rate_limited"}', bearer), 3)
  await until(() => gateway.audit().length === 7)
  t.same(
    gateway
      .audit()
      .slice(0, 6)
      .map(({ tool, outcome }) => `${tool} ${outcome}`),
    [...Array(4).fill('git_status ok'), ...Array(2).fill('git_status rate_limited')],
  )
})

t.test('0 turns the limit on calls off, but not that on failed logins', async (t) => {
  const gateway = await start(t, '0')
  const pings = Array.from({ length: 100 }, (_, id) => rpc('ping', {}, id))
  const statuses = new Set()
  for (let round = 0; round < 13; round++) statuses.add((await post(gateway, pings, bearer)).status)
  t.same([...statuses], [200], 'past the default of 1200')

  const attempts = []
  for (let attempt = 0; attempt < 21; attempt++) {
    // No proxy is trusted, so the header must not buy a fresh count.
    attempts.push(
      await post(gateway, rpc('ping'), { authorization: 'Bearer wrong', 'x-forwarded-for': `192.0.2.${attempt}` }),
    )
  }
  t.same(
    attempts.map(({ status }) => status),
    [...Array(20).fill(401), 429],
  )
  t.match(attempts.at(-1).headers['retry-after'], /^\d+$/)
})
