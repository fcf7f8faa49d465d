import { execFile } from 'node:child_process'
import { Agent } from 'node:http'
import { promisify } from 'node:util'
import { startGateway } from '../../test/helpers/gateway.js'
import { gitUse } from '../../test/helpers/http.js'
import { cleanEnvironment } from '../../test/helpers/repository.js'
import { callTool } from '../harness/call.js'
import { cpuOf } from '../harness/processes.js'

export function plainGit(repo) {
  const options = { cwd: repo.path, env: cleanEnvironment() }
  return {
    async take({ plain }) {
      for (const args of plain) await promisify(execFile)('git', args, options)
    },
    cpu: () => cpuOf(process.pid),
    gitUse: () => ({ starts: 0, ms: 0 }),
  }
}

/** A gateway over HTTP that may write to these repositories. Without `cli` it is this checkout's. */
export async function startWriter(t, repositories, cli) {
  const allowed = repositories.flatMap(({ path }) => ['--allow-dir', path])
  const gateway = await startGateway(t, [...allowed, '--mode', 'remote-write', '--rate-limit', '0'], { cli })
  // MCP clients keep their connection.
  const agent = new Agent({ keepAlive: true })
  t.teardown(() => agent.destroy())
  async function call(tool, args) {
    const reply = await callTool(gateway, tool, args, { agent })
    if (reply.isError) throw new Error(`${tool} failed: ${reply.text}`)
    return reply
  }
  return {
    call,
    take: ({ tool, args }) => call(tool, { repo_path: repositories[0].path, ...args }),
    cpu: () => cpuOf(gateway.child.pid),
    gitUse: () => gitUse(gateway),
  }
}
