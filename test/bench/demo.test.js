import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import t from 'tap'
import { Visitor } from '../helpers/visitor.js'
import { until } from '../helpers/wait.js'

t.test('the demo prints an address and a token that lead to a waiting approval, and cleans up', async (t) => {
  const demo = spawn(process.execPath, ['scripts/demo.js'], { stdio: ['ignore', 'pipe', 'inherit'] })
  const exited = once(demo, 'exit')
  t.teardown(() => demo.kill())
  let output = ''
  demo.stdout.on('data', (chunk) => {
    output += chunk
  })
  const [, url, token, config] = await until(() => /(http\S+)\/console\nToken: +(\S+)\n.*--config (.+)\n/.exec(output))
  const lead = new Visitor(url)
  await lead.signIn(token)
  t.match((await lead.get('/approvals')).text, 'build-agent wants to push')
  t.match((await lead.get('/activity')).text, 'docs-agent')
  t.match(
    await lead.read('/task?repository=acme/api&branch=agent/retry'),
    /refused a push with plain git.*Pushed 1 commit to origin\/agent\/retry with plain git/,
  )
  t.match((await lead.get('/repository?repository=acme/api')).text, /Hotspots[\s\S]*src\/routes\.js/)
  demo.kill('SIGINT')
  await exited
  t.notOk(existsSync(config))
})
