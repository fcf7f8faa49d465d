import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { CLI } from './gateway.js'
import { rpc } from './http.js'
import { cleanEnvironment, tempFolder } from './repository.js'

export const INITIALIZE = rpc('initialize', {
  protocolVersion: '2025-03-26',
  capabilities: {},
  clientInfo: { name: 'test', version: '1' },
})

/** A `--stdio` gateway, spoken to line by line. `next()` gives each line of its stdout as JSON. */
export function startStdio(t, args, { env, cwd = tempFolder(), home = tempFolder() } = {}) {
  const child = spawn(process.execPath, [CLI, '--stdio', ...args], { cwd, env: { ...cleanEnvironment(home), ...env } })
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const gateway = {
    child,
    exited: once(child, 'close'),
    stderr: '',
    write: (message) => child.stdin.write(`${typeof message === 'string' ? message : JSON.stringify(message)}\n`),
    next: async () => JSON.parse((await lines.next()).value),
    ask(message) {
      gateway.write(message)
      return gateway.next()
    },
  }
  child.stderr.setEncoding('utf8').on('data', (chunk) => {
    gateway.stderr += chunk
  })
  t.teardown(() => child.kill() && gateway.exited)
  return gateway
}
