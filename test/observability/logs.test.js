import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { post, toolCall } from '../helpers/http.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { GITHUB_TOKEN } from '../helpers/secrets.js'
import { startStdio } from '../helpers/stdio.js'

const repo = TestRepository.create({ 'key.txt': `${GITHUB_TOKEN}\n` })
const show = (revision) => toolCall('git_show', { repo_path: repo.path, revision })
const start = (t, args, options) => startGateway(t, ['-r', repo.path, '--workers', '1', ...args], options)
const parse = (text) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
const filesIn = (folder) =>
  readdirSync(folder)
    .sort()
    .map((name) => readFileSync(join(folder, name), 'utf8'))
    .join('')

t.test('at the default level: start, heartbeat, failures without arguments, and the reason for the end', async (t) => {
  const [folder, home] = [join(tempFolder(), 'made/on/demand'), tempFolder()]
  const gateway = await start(t, [], { env: { GIT_WORKFLOW_LOG_DIR: folder, HOME: home } })
  await post(gateway, show('HEAD'))
  await post(gateway, show('private-argument'))
  await gateway.stop()
  const lines = parse(filesIn(folder))
  t.match(readdirSync(folder)[0], /^mcp\.\d{4}-\d\d-\d\d\.log$/)
  t.match(lines, [
    { msg: /^listening on/ },
    { msg: new RegExp(`^alive pid=${gateway.child.pid} sid=\\S+ elapsed_s=\\d+$`) },
    { level: 'warn', tool: 'git_show', code: 'not_found', request_id: gateway.audit()[1].request_id },
    { msg: 'shutting down reason=sigterm' },
  ])
  t.notMatch(filesIn(folder), 'private-argument')
  t.same(
    parse(gateway.stderr).filter(({ type }) => type !== 'audit'),
    lines,
    'stderr has the same lines',
  )
  t.same(readdirSync(home), [])
})

t.test('-v logs the kinds of secret found, never their text, and writes no file unasked', async (t) => {
  const [home, cwd] = [tempFolder(), tempFolder()]
  const gateway = await start(t, ['-v'], { env: { HOME: home }, cwd })
  await post(gateway, show('HEAD'))
  await gateway.stop()
  t.match(
    parse(gateway.stderr).find(({ kinds }) => kinds),
    { level: 'info', kinds: ['GH_TOKEN'] },
  )
  t.notMatch(gateway.stderr, GITHUB_TOKEN)
  t.notMatch(gateway.stderr, '"debug"')
  t.same([...readdirSync(home), ...readdirSync(cwd)], [])
})

t.test('--stdio logs to the cache directory too, and a filter sets the level', async (t) => {
  const home = tempFolder()
  const gateway = startStdio(t, ['-r', repo.path], { home, env: { RUST_LOG: 'git_workflow_mcp=debug' } })
  await gateway.ask(show('HEAD'))
  gateway.child.stdin.end()
  await gateway.exited
  const name = readdirSync(home, { recursive: true }).find((path) => /git-mcp-gateway\/logs\/mcp\..*\.log$/.test(path))
  t.match(readFileSync(join(home, name), 'utf8'), /"level":"debug".*call answered.*reason=stdin_eof/s)
})

t.test('a crash goes to panic.log, redacted, and is the stated reason', async (t) => {
  const folder = tempFolder()
  const gateway = await start(t, ['--log-dir', folder], {
    env: { CRASH_MESSAGE: `Broke with ${GITHUB_TOKEN}` },
    node: ['--import', new URL('../helpers/signal-hooks.js', import.meta.url).href],
  })
  gateway.child.kill('SIGALRM')
  t.same(await gateway.exited, [1, null])
  t.match(readFileSync(join(folder, 'panic.log'), 'utf8'), /^\d{4}-\S+Z Error: Broke with <REDACTED:GH_TOKEN>\n +at /)
  t.match(parse(gateway.stderr).at(-1), { msg: 'shutting down reason=service_error', err: 'Broke with' })
  t.notMatch(gateway.stderr + filesIn(folder), GITHUB_TOKEN)
})

t.test('a log directory that cannot be written costs one warning', async (t) => {
  const blocker = join(tempFolder(), 'file')
  writeFileSync(blocker, '')
  const gateway = await start(t, ['--log-dir', join(blocker, 'logs')])
  t.match((await post(gateway, show('HEAD'))).text, 'Start')
  await gateway.stop()
  t.equal(gateway.stderr.match(/no log file/g).length, 1)
})

t.test('an unexpected exception gives the caller only a request id, under which the log has the cause', async (t) => {
  const bin = tempFolder()
  const mute = `#!/bin/sh\n[ "$1" = log ] || PATH='${process.env.PATH}' exec git "$@"\n`
  writeFileSync(join(bin, 'git'), mute, { mode: 0o755 })
  const gateway = await start(t, [], { env: { PATH: bin } })
  const { content, isError } = (await post(gateway, show('HEAD'))).json.result
  await gateway.stop()
  const { request_id, detail } = parse(gateway.stderr).find(({ level }) => level === 'error')
  t.same(
    [isError, content[0].text],
    [true, `Tool execution failed. The gateway's log has the cause under request ${request_id}.`],
  )
  t.match(detail, /git log printed nothing.*\n +at /)
})
