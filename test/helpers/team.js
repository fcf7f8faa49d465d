import { execFile } from 'node:child_process'
import { createHash, randomBytes, randomInt } from 'node:crypto'
import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { stringify } from 'yaml'
import { CLI, startGateway } from './gateway.js'
import { cleanEnvironment, tempFolder } from './repository.js'
import { until } from './wait.js'

export const sha256 = (text) => createHash('sha256').update(text).digest('hex')

/** A program's `{code, stdout, stderr}`. Not synchronous, because the test's own servers must keep answering. */
export function run(program, args, { input, ...options } = {}) {
  return new Promise((resolve) => {
    const child = execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? error?.signal ?? 0, stdout, stderr }),
    )
    if (input !== undefined) child.stdin.on('error', () => {}).end(input)
  })
}

/** A command that lingers after its work is ended, and its `code` is then the signal. */
export function cli(args, { env, cwd = tempFolder(), input } = {}) {
  return run(process.execPath, [CLI, ...args], {
    cwd,
    input,
    env: { ...cleanEnvironment(tempFolder()), ...env },
    timeout: 30_000,
  })
}

export function writeFile(name, text, folder = tempFolder()) {
  writeFileSync(join(folder, name), text, { mode: 0o600 })
  return join(folder, name)
}

/** A config file in which each principal has a token, kept in `tokens` by its name. */
export class TeamConfig {
  tokens = {}
  folder = tempFolder()
  path = join(this.folder, 'gateway.yaml')

  constructor(content) {
    this.write(content)
  }

  write({ principals, ...rest }) {
    const withTokens = Object.entries(principals ?? {}).map(([name, rights]) => {
      this.tokens[name] ??= randomBytes(16).toString('hex')
      return [name, { token_sha256: [sha256(this.tokens[name])], ...rights }]
    })
    const section = principals && { principals: Object.fromEntries(withTokens) }
    writeFileSync(this.path, stringify({ data_dir: 'data', workers: 1, ...rest, ...section }))
  }
}

/** A gateway on a config file, given as a `TeamConfig` or as its content. */
export async function startTeam(t, content, { args = [], ...options } = {}) {
  const config = content instanceof TeamConfig ? content : new TeamConfig(content)
  const gateway = await startGateway(t, ['--config', config.path, ...args], options)
  const reloads = () => gateway.stderr.match(/configuration reloaded|reload failed.*/g) ?? []
  return Object.assign(gateway, {
    config,
    as: (name, options) => gateway.connect({ token: config.tokens[name], ...options }),
    /** Sends SIGHUP and returns what the log then says. */
    async reload() {
      const before = reloads().length
      gateway.child.kill('SIGHUP')
      return until(() => reloads()[before])
    },
    metrics: async (name) => (await fetch(`${gateway.url}/metrics`, { headers: bearer(config.tokens[name]) })).text(),
  })
}

export const bearer = (token) => (token ? { authorization: `Bearer ${token}` } : {})

/** One JSON-RPC request with no handshake, as curl would send it. */
export async function rpc(url, token, method = 'ping', params = {}, { headers, id = 1, ...options } = {}) {
  const response = await fetch(`${url}/mcp`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...bearer(token), ...headers },
    body: JSON.stringify({ jsonrpc: '2.0', ...(id !== null && { id }), method, params }),
    ...options,
  })
  const text = await response.text()
  const isJson = response.headers.get('content-type')?.includes('json')
  return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined }
}

export const callTool = (url, token, name, args, options) =>
  rpc(url, token, 'tools/call', { name, arguments: args }, options)

/** An open `GET /sse`, whose `text` grows until `ended`. */
export async function openStream(t, url, token, options = {}) {
  const stop = new AbortController()
  t.teardown(() => stop.abort())
  const response = await fetch(`${url}/sse`, { headers: bearer(token), signal: stop.signal, ...options })
  const stream = { text: '', ended: false, close: () => stop.abort() }
  const read = async () => {
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) stream.text += chunk
  }
  read()
    .catch(() => {})
    .finally(() => {
      stream.ended = true
    })
  stream.endpoint = await until(() => /data: (\/mcp\S+)/.exec(stream.text)?.[1])
  stream.post = (message, as = token) =>
    fetch(url + stream.endpoint, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...bearer(as) },
      body: JSON.stringify({ jsonrpc: '2.0', ...message }),
      ...options,
    })
  return stream
}

/** An HTTP server on a free loopback port, with its `url`. */
export async function serve(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.teardown(() => {
    server.close()
    server.closeAllConnections()
  })
  return Object.assign(server, { url: `http://127.0.0.1:${server.address().port}` })
}

/**
 * A loopback port on which nothing listens, and which stays free until the caller uses it. It lies below the range from
 * which the system hands out ports, and a UDP socket of the same number keeps other tests from choosing it.
 */
export async function freePort() {
  const port = randomInt(10_000, 30_000)
  const claim = createSocket('udp4').bind(port, '127.0.0.1').unref()
  const probe = createServer().listen(port, '127.0.0.1')
  const outcomes = await Promise.allSettled([once(claim, 'listening'), once(probe, 'listening')])
  await once(probe.close(), 'close')
  const failure = outcomes.find(({ reason }) => reason)?.reason
  if (!failure) return port
  if (failure.code !== 'EADDRINUSE') throw failure
  return freePort()
}
