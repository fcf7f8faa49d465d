import { writeFileSync } from 'node:fs'
import t from 'tap'
import { TestRepository } from '../helpers/repository.js'
import { bearer, callTool, cli, openStream, rpc, startTeam } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const api = TestRepository.create({ 'a.txt': 'a\n' })
const web = TestRepository.create({ 'w.txt': 'w\n' })
const content = {
  rate_limit: 0,
  repositories: { api: { path: api.path } },
  principals: {
    reader: { repositories: ['api'] },
    leaver: { repositories: ['api'] },
    slow: { repositories: ['api'], rate_limit: 2 },
    prometheus: { metrics: true },
  },
}
const gateway = await startTeam(t, content)
const { url, config } = gateway
const { tokens } = config

t.test('each token has its own limit, and the scraper has nothing but the metrics', async (t) => {
  const statuses = []
  for (const name of ['slow', 'slow', 'slow', 'reader']) statuses.push((await rpc(url, tokens[name])).status)
  t.same(statuses, [200, 200, 429, 200])
  const scrape = async (token) => (await fetch(`${url}/metrics`, { headers: bearer(token) })).status
  t.same([await scrape(), await scrape(tokens.reader), await scrape(tokens.prometheus)], [401, 403, 200])
  for (const list of ['tools', 'resources', 'prompts']) {
    t.same((await rpc(url, tokens.prometheus, `${list}/list`)).body.result[list], [])
  }
  t.equal((await callTool(url, tokens.prometheus, 'git_status', { repo_path: 'api' })).body.error.code, -32602)
})

t.test('a revoked token stops at once, on its stream too, and no other call is dropped', async (t) => {
  const [kept, revoked] = [await openStream(t, url, tokens.reader), await openStream(t, url, tokens.leaver)]
  let reloading = true
  const answers = []
  const load = Array.from({ length: 4 }, async () => {
    while (reloading) answers.push(await callTool(url, tokens.reader, 'git_log', { repo_path: 'api' }))
  })
  await cli(['token', 'revoke', 'leaver', '--config', config.path])
  const fresh = (await cli(['token', 'create', 'leaver', '--config', config.path])).stdout.trim()
  t.equal(await gateway.reload(), 'configuration reloaded')
  t.same([(await rpc(url, tokens.leaver)).status, (await rpc(url, fresh)).status], [401, 200])
  await until(() => revoked.ended)
  await kept.post({ id: 'still', method: 'ping' })
  await until(() => kept.text.includes('"still"'))
  reloading = false
  await Promise.all(load)
  t.ok(answers.length >= 4)
  t.same(
    answers.filter(({ text }) => !text.includes(api.head)),
    [],
  )
})

t.test('a bad file leaves the old configuration in force, and says so', async (t) => {
  writeFileSync(config.path, 'principals: {}\nmod: full\n')
  t.match(await gateway.reload(), /old configuration stays in force: .*line 2: unknown key/)
  t.equal((await rpc(url, tokens.reader)).status, 200)
  t.match(await gateway.metrics('prometheus'), /^git_mcp_config_reload_ok 0$/m)
})

t.test('repositories and grants change on open streams, and what needs a restart is named', async (t) => {
  const stream = await openStream(t, url, tokens.reader)
  await until(async () => (await gateway.metrics('prometheus')).includes('"api",window="1d"'))
  config.write({
    ...content,
    timeout: 5,
    repositories: { web: { path: web.path } },
    principals: { reader: { repositories: ['web'] }, prometheus: { metrics: true } },
  })
  await gateway.reload()
  t.match(gateway.stderr, 'only with a restart: timeout')
  for (const [id, repo_path] of [api.path, 'web'].entries()) {
    await stream.post({ id, method: 'tools/call', params: { name: 'git_log', arguments: { repo_path } } })
  }
  await until(() => stream.text.includes(web.head) && stream.text.includes('outside the allowed'))
  const metrics = await gateway.metrics('prometheus')
  t.match(metrics, /^git_mcp_config_reload_ok 1$/m)
  t.notMatch(metrics, 'repository="api"')
})

t.test('a reload never opens a closed gateway, nor pretends to close an open one', async (t) => {
  config.write({ repositories: content.repositories })
  t.equal(await gateway.reload(), 'configuration reloaded')
  t.same([(await rpc(url)).status, (await rpc(url, tokens.reader)).status], [401, 401])

  const open = await startTeam(t, { repositories: content.repositories })
  open.config.write(content)
  t.match(await open.reload(), /Restart it to turn authentication on/)
})
