import { copyFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { SETTINGS, variableOf } from '../../src/config/settings.js'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { cli, rpc } from './team.js'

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
