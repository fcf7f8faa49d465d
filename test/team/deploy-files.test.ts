import { copyFileSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { parse, parseAllDocuments } from 'yaml'
import { SETTINGS, variableOf } from '../../src/config/settings.js'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { cli, rpc, writeFile } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const inProject = (name) => new URL(`../../${name}`, import.meta.url)
const read = (name) => readFileSync(inProject(name), 'utf8')

t.test("with the image's environment the gateway is never open", async (t) => {
  const pairs = /^ENV (.*)/m.exec(read('Dockerfile'))[1].split(' ')
  const env = { ...Object.fromEntries(pairs.map((pair) => pair.split('='))), GIT_MCP_CACHE_DIR: tempFolder() }
  const args = ['--repository', TestRepository.create().path]
  t.match(await cli(['--port', '0', ...args], { env }), { code: 1, stderr: /needs authentication/ })
  const { url } = await startGateway(t, [...args, '--host', '127.0.0.1'], {
    env: { ...env, GIT_MCP_AUTH_TOKEN: 'abc' },
  })
  t.same([(await rpc(url)).status, (await rpc(url, 'abc')).status], [401, 200])
})

t.test('the sample config files take a token and are valid', async (t) => {
  for (const name of ['deploy/config/gateway.yaml', 'deploy/kubernetes/config.yaml']) {
    const path = join(tempFolder(), 'gateway.yaml')
    copyFileSync(inProject(name), path)
    await cli(['token', 'create', 'prometheus', '--config', path])
    t.match(await cli(['config', 'check', path, '--host', '0.0.0.0']), { code: 0, stdout: /prometheus: metrics$/m })
    const sample = parse(read(name))
    t.match(sample, { toolsets: ['agent'], watch_config: true, principals: { 'build-agent': { max_worktrees: 20 } } })
    t.equal(sample.remove_idle_worktrees, '7d')
    t.same(readFileSync(path, 'utf8').match(/#.*/g), read(name).match(/#.*/g))
  }
})

t.test('the deployment files set only variables that exist, and the manual has every setting', async (t) => {
  const files = ['Dockerfile', 'deploy/compose.yaml', 'deploy/kubernetes/gateway.yaml']
  const used = files.flatMap((name) => read(name).match(/GIT_MCP_\w+/g))
  const known = Object.keys(SETTINGS).map(variableOf)
  t.same(
    used.filter((variable) => !known.includes(variable)),
    [],
  )
  const manual = read('docs/configuration.md')
  const undocumented = Object.entries(SETTINGS).filter(([name, setting]) => {
    const row = manual.split('\n').find((line) => line.startsWith(`| \`${name}\``))
    return !row || (/^\d/.test(setting.default ?? '') && !row.includes(`\`${setting.default}\``))
  })
  t.same(undocumented, [])
})

t.test('Compose bounds every log, and keeps the audit records on a volume that the image can write', async (t) => {
  const { services, volumes } = parse(read('deploy/compose.yaml'))
  for (const [name, { logging }] of Object.entries(services)) t.ok(logging.options['max-size'], name)
  const folder = services.gateway.environment.GIT_MCP_AUDIT_LOG
  t.ok(Object.keys(volumes).some((volume) => services.gateway.volumes.includes(`${volume}:${folder}`)))
  t.match(read('Dockerfile'), new RegExp(`install --directory --owner gateway .* ${folder}`))
})

t.test('an audit directory gets a file for each day, and loses only the expired ones', async (t) => {
  const folder = tempFolder()
  const fileOf = (daysAgo) => `audit.${new Date(Date.now() - daysAgo * 86_400_000).toISOString().slice(0, 10)}.log`
  const kept = [fileOf(80), 'notes.2020-01-01.log']
  for (const name of [fileOf(100), ...kept]) writeFile(name, '', folder)
  const { url } = await startGateway(t, ['--repository', TestRepository.create().path, '--audit-log', folder])
  await rpc(url, undefined, 'tools/call', { name: 'list_repositories' })
  const added = await until(() => readdirSync(folder).find((name) => name > fileOf(2) && !kept.includes(name)))
  t.same(readdirSync(folder), [kept[0], added, kept[1]])
  await until(() => readFileSync(join(folder, added), 'utf8').includes('"tool":"list_repositories"'))
})

t.test('the Kubernetes route publishes the endpoint, and not the metrics', async (t) => {
  const { resources } = parse(read('deploy/kubernetes/kustomization.yaml'))
  const objects = resources.flatMap((name) => parseAllDocuments(read(`deploy/kubernetes/${name}`)).map((d) => d.toJS()))
  const paths = objects.find(({ kind }) => kind === 'HTTPRoute').spec.rules.flatMap(({ matches }) => matches)
  const publishes = (url) =>
    paths.some(({ path }) => (path.type === 'Exact' ? url === path.value : url.startsWith(path.value)))
  t.same(
    ['/mcp', '/sse', '/console/approvals', '/.well-known/oauth-protected-resource/mcp', '/metrics'].map(publishes),
    [true, true, true, true, false],
  )
})
