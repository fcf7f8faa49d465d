import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { post, send, toolCall } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'
import { run } from '../helpers/team.js'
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

/** Sends one raw request from another process, and prints the answer. With `leaves` it closes its socket at once. */
const CLIENT = `
  const [port, request, leaves] = process.argv.slice(1)
  if (process.getuid() === 0) process.setuid(65534)
  const socket = require('node:net').connect(port, '127.0.0.1')
  socket.write(request, () => leaves && socket.destroy())
  socket.pipe(process.stdout)`

t.test('another user is refused', onLinux, async (t) => {
  // Only root can become another user. For anyone else, the gateway is made to take itself for one.
  const gateway = await start(t, process.getuid() > 0 && 'process.geteuid = () => process.getuid() + 1')
  const ask = async (line, body = '', leaves = '') => {
    const headers = [
      'Host: localhost',
      'Connection: close',
      'Content-Type: application/json',
      `Content-Length: ${body.length}`,
    ]
    const request = [`${line} HTTP/1.1`, ...headers, '', body].join('\r\n')
    return (await run(process.execPath, ['-e', CLIENT, new URL(gateway.url).port, request, leaves])).stdout
  }
  t.match(await ask('POST /mcp', JSON.stringify(read)), /^HTTP\S+ 401.*only the user who started it/s)
  for (const path of ['sse', 'metrics']) t.match(await ask(`GET /${path}`), /^HTTP\S+ 401/, path)
  t.match(await ask('GET /health'), /^HTTP\S+ 200/)

  // Linux lists a socket that its process has closed as root's.
  await until(() => gateway.audit().length === 3)
  gateway.child.kill('SIGSTOP')
  await ask('POST /mcp', JSON.stringify(read), 'leaves')
  gateway.child.kill('SIGCONT')
  await until(() => gateway.audit().length === 4)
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
