import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { mock } from 'node:test'
import t from 'tap'
import { Log } from '../../src/observability/log.js'
import { toDailyFile } from '../../src/observability/sinks.js'
import { Redactor } from '../../src/output/redact.js'
import { tempFolder } from '../helpers/repository.js'

t.afterEach(() => mock.timers.reset())

t.test('each day gets a file, and files older than two weeks go', async (t) => {
  const folder = tempFolder()
  for (const name of ['mcp.2026-02-01.log', 'mcp.2026-03-01.log', 'panic.log', 'other.2020-01-01.log'])
    writeFileSync(join(folder, name), '')
  mock.timers.enable({ apis: ['Date'], now: Date.parse('2026-03-15T23:59:59Z') })
  const write = toDailyFile(folder)
  write('before\n')
  t.same(readdirSync(folder), ['mcp.2026-03-01.log', 'mcp.2026-03-15.log', 'other.2020-01-01.log', 'panic.log'])
  mock.timers.tick(1000)
  write('after\n')
  t.same(readdirSync(folder), ['mcp.2026-03-15.log', 'mcp.2026-03-16.log', 'other.2020-01-01.log', 'panic.log'])
  t.equal(readFileSync(join(folder, 'mcp.2026-03-16.log'), 'utf8'), 'after\n')

  t.capture(process.stderr, 'write')
  rmSync(folder, { recursive: true })
  write('lost\n')
  write('kept\n')
  t.match(readFileSync(join(folder, 'mcp.2026-03-16.log'), 'utf8'), 'kept\n', 'a cleared cache directory comes back')
})

t.test('the heartbeat comes at the start and every 30 seconds', async (t) => {
  const written = t.capture(process.stderr, 'write')
  mock.timers.enable({ apis: ['setInterval'] })
  new Log('error', undefined, new Redactor()).startHeartbeat()
  const beats = () => written.calls.filter(({ args }) => args[0].includes('alive pid=')).length
  mock.timers.tick(29_999)
  t.equal(beats(), 1)
  mock.timers.tick(1)
  t.equal(beats(), 2)
})
