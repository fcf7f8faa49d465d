import { once } from 'node:events'
import { connect } from 'node:net'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { post, send, toolCall } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'
import { until } from '../helpers/wait.js'

const repo = TestRepository.create({ 'a.txt': 'a\n' })
const read = toolCall('read_file', { path: 'a.txt' })
const start = (t, preload, args = []) =>
  startGateway(t, args, { cwd: repo.path, node: preload ? ['--import', `data:text/javascript,${preload}`] : [] })
const onLinux = { skip: process.platform !== 'linux' && 'only Linux tells whose a connection is' }

t.test('the user who started the gateway needs no token, over IPv4 or from an IPv6 socket', onLinux, async (t) => {
  const gateway = await start(t)
  t.equal((await post(gateway, read)).status, 200)
  t.notMatch(gateway.stderr, 'Bearer')
  const url = gateway.url.replace('127.0.0.1', '[::ffff:127.0.0.1]')
  const mapped = await send(`${url}/mcp`, { body: read, headers: { host: 'localhost' } }).catch(() => undefined)
  if (mapped) t.equal(mapped.status, 200)
})

// A test cannot become another user, so the gateway is made to take itself for one.
t.test('another user is refused', { skip: onLinux.skip || (process.getuid() === 0 && 'root is let in') }, async (t) => {
  const gateway = await start(t, 'process.geteuid = () => process.getuid() + 1')
  t.match(await post(gateway, read), { status: 401, text: /only the user who started it/ })
  for (const path of ['sse', 'metrics']) t.equal((await send(`${gateway.url}/${path}`)).status, 401, path)
  t.equal((await send(`${gateway.url}/health`)).status, 200)

  // Linux lists a socket that its process has closed as root's.
  const [body, seen] = [JSON.stringify(read), gateway.audit().length]
  gateway.child.kill('SIGSTOP')
  const socket = connect(new URL(gateway.url).port, '127.0.0.1')
  const head = `POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: ${body.length}`
  socket.write(`${head}\r\n\r\n${body}`, () => socket.destroy())
  await once(socket, 'close')
  gateway.child.kill('SIGCONT')
  await until(() => gateway.audit().length > seen)
  t.strictSame([...new Set(gateway.audit().map(({ outcome }) => outcome))], ['unauthenticated'])
})

t.test('where the user cannot be told, the printed token lets the local user in', async (t) => {
  const gateway = await start(
    t,
    "import fs from 'node:fs/promises'; import { syncBuiltinESMExports as sync } from 'node:module'; const { readFile } = fs; fs.readFile = (path, ...rest) => readFile(String(path).startsWith('/proc/net') && '/absent' || path, ...rest); sync()",
  )
  const [, token] = /claude mcp add .* --header "Authorization: Bearer (\S+)"/.exec(gateway.stderr)
  t.equal((await post(gateway, read)).status, 401)
  t.equal((await post(gateway, read, { authorization: `Bearer ${token}x` })).status, 401)
  t.match(await (await gateway.connect({ token })).text('read_file', { path: 'a.txt' }), /\na\n$/)
})
