import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { parse } from 'yaml'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { deployFile, deployPath, startServer } from '../helpers/servers.js'
import { callTool, freePort, rpc, run, startTeam, writeFile } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

/** What Grafana would put in. */
const VARIABLES = { $__rate_interval: '1m', $instance: '.+', $repository: '.+', $window: '7d' }
const dashboards = readdirSync(deployPath('grafana/dashboards')).map((name) =>
  JSON.parse(deployFile(`grafana/dashboards/${name}`)),
)

t.test('the alert rules pass their own tests, which cover each', async (t) => {
  t.match(await run('promtool', ['test', 'rules', deployPath('prometheus/alerts.test.yml')]), { code: 0 })
  const tested = parse(deployFile('prometheus/alerts.test.yml'))
    .tests.flatMap(({ alert_rule_test }) => alert_rule_test)
    .filter(({ exp_alerts }) => exp_alerts.length > 0)
  const rules = parse(deployFile('prometheus/alerts.yml')).groups[0].rules
  t.same(new Set(tested.map(({ alertname }) => alertname)), new Set(rules.map(({ alert }) => alert)))
})

t.test('every panel and alert has data from a gateway under load', async (t) => {
  const origin = TestRepository.create({ 'a.txt': 'one\ntwo\n' })
  origin.commit('Change a', { 'a.txt': 'one\n2\n3\n' })
  const gateway = await startTeam(t, {
    rate_limit: 0,
    repositories: { web: { url: origin.path } },
    principals: { agent: { repositories: ['web'] }, prometheus: { metrics: true } },
  })
  const { agent, prometheus: scraper } = gateway.config.tokens
  const [folder, port] = [tempFolder(), await freePort()]
  const settings = deployFile('prometheus/prometheus.yml', {
    '15s': '500ms',
    'alerts.yml': deployPath('prometheus/alerts.yml'),
    '/run/secrets/prometheus_token': writeFile('token', `${scraper}\n`, folder),
    'gateway:8787': new URL(gateway.url).host,
  })
  await startServer(t, port, 'prometheus', [
    `--config.file=${writeFile('prometheus.yml', settings, folder)}`,
    `--storage.tsdb.path=${join(folder, 'data')}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ])
  const query = async (expression) => {
    const filled = expression.replace(/\$\w+/g, (name) => VARIABLES[name])
    const response = await fetch(`http://127.0.0.1:${port}/api/v1/query?${new URLSearchParams({ query: filled })}`)
    if (response.status === 400) throw new Error(`${filled}: ${await response.text()}`)
    const series = response.ok ? (await response.json()).data.result : []
    return series.map(({ value }) => Number(value[1])).filter(Number.isFinite)
  }

  const pending = new Set(
    dashboards.flatMap(({ panels, templating }) => [
      ...panels.flatMap(({ targets }) => targets.map(({ expr }) => expr)),
      ...templating.list.flatMap(({ query }) => /^label_values\((\w+),/.exec(query)?.[1] ?? []),
    ]),
  )
  t.ok(dashboards.length === 2 && pending.size > 30)
  // A rule on a misspelt metric would pass its own tests and never fire.
  for (const [name] of deployFile('prometheus/alerts.yml').matchAll(/git_mcp_\w+/g)) pending.add(name)
  pending.add('up{job="git-mcp-gateway"} == 1')
  await until(async () => {
    await Promise.all([
      callTool(gateway.url, agent, 'git_log', { repo_path: 'web' }),
      callTool(gateway.url, agent, 'code_hotspots', { repo_path: 'web' }),
      callTool(gateway.url, agent, 'git_show', { repo_path: 'web', revision: 'missing' }),
      rpc(gateway.url, 'wrong'),
    ])
    for (const expression of pending) if ((await query(expression)).length > 0) pending.delete(expression)
    return pending.size === 0
  }).finally(() => t.same([...pending], []))

  const shown = (title) =>
    query(dashboards.flatMap(({ panels }) => panels).find((panel) => panel.title === title).targets[0].expr)
  t.same(await shown('Commits by repository'), [2])
  t.same(await shown('Churn by repository'), [5])
})
