import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import * as current from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { cleanEnvironment, tempFolder } from './repository.js'

export const CLI = fileURLToPath(new URL('../../dist/src/cli.js', import.meta.url))

/** The built gateway as a process of its own, on a free loopback port. `t.teardown` stops it. */
export async function startGateway(t, args, { env, cwd = tempFolder(), node = [], wrapper = [], cli = CLI } = {}) {
  const [command, ...rest] = [...wrapper, process.execPath, ...node, cli, '--port', '0', ...args]
  const child = spawn(command, rest, {
    cwd,
    env: { ...cleanEnvironment(tempFolder()), ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  const exited = once(child, 'close')
  const clients = []
  const gateway = {
    child,
    exited,
    stderr: '',
    /** The audit records so far. */
    audit: () =>
      gateway.stderr
        .split('\n')
        .slice(0, -1)
        .filter((line) => line.includes('"type":"audit"'))
        .map((line) => JSON.parse(line)),
    /** A 2026-07-28 client; with `era: 2025`, one that uses `initialize`. */
    async connect({ token, query = '', ...options } = {}) {
      const requestInit = { headers: token ? { authorization: `Bearer ${token}` } : {} }
      clients.push(
        await connect(
          new current.StreamableHTTPClientTransport(new URL(`${gateway.url}/mcp${query}`), { requestInit }),
          options,
        ),
      )
      return clients.at(-1)
    },
    async stop() {
      await Promise.all(clients.map((client) => client.mcp.close()))
      child.kill('SIGTERM')
      await exited
    },
  }
  t.teardown(gateway.stop)
  gateway.url = await new Promise((resolve, reject) => {
    child.stderr.setEncoding('utf8').on('data', (chunk) => {
      gateway.stderr += chunk
      const url = gateway.url ?? /listening on (http:\S+)\/mcp/.exec(gateway.stderr)?.[1]
      if (url) resolve(url)
    })
    exited.then(() => reject(new Error(`The gateway did not start: ${gateway.stderr}`)))
  })
  return gateway
}

/** A client of a gateway that it starts with `--stdio`. */
export async function connectStdio(t, args, { env, cwd = tempFolder(), ...options } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [CLI, '--stdio', ...args],
    cwd,
    env: { ...cleanEnvironment(tempFolder()), ...env },
    stderr: 'ignore',
  })
  const client = await connect(transport, { era: 2025, ...options })
  t.teardown(() => client.mcp.close())
  return client
}

/** `elicit` answers the server's questions, and makes the client declare that it can. */
async function connect(transport, { era = 2026, elicit }) {
  const mcp = new current.Client(
    { name: 'test', version: '1' },
    {
      ...(era === 2026 && { versionNegotiation: { mode: 'auto' } }),
      capabilities: elicit ? { elicitation: { form: {} } } : {},
    },
  )
  if (elicit) mcp.setRequestHandler('elicitation/create', ({ params }) => elicit(params))
  await mcp.connect(transport)
  // With the list known, the client checks each result against its tool's output schema.
  await mcp.listTools()
  return new TestClient(mcp)
}

export class TestClient {
  constructor(mcp) {
    this.mcp = mcp
  }

  /** The whole result, with its one text block as `text`. The call has a progress token, as real clients send it. */
  async call(name, args = {}, options = {}) {
    const result = await this.mcp.callTool({ name, arguments: args }, { onprogress() {}, ...options })
    return { ...result, text: result.content[0].text }
  }

  /** The text of a call that must succeed. */
  async text(name, args) {
    const { isError, text } = await this.call(name, args)
    if (isError) throw new Error(`${name} failed: ${text}`)
    return text
  }

  async json(name, args) {
    return JSON.parse(await this.text(name, args))
  }

  /** The text of a call that must fail. */
  async error(name, args) {
    const { isError, text } = await this.call(name, args)
    if (!isError) throw new Error(`${name} should have failed, but gave: ${text}`)
    return text
  }

  /** Every page of a text, without the closing lines that lead from one to the next. */
  async pages(name, args) {
    const pages = []
    for (let cursor, more = true; more; more = cursor !== undefined) {
      const text = await this.text(name, { ...args, cursor })
      const footer = /(?:\n\[the line above continues\]\n)?\[truncated: call again with cursor="(.*)"\]$/.exec(text)
      pages.push(text.slice(0, footer?.index))
      cursor = footer?.[1]
    }
    return pages
  }
}
