// Installs the gateway outside the checkout, from a tarball and from a git URL, and makes a call to each.
// The git URL serves the last commit. It needs the npm registry, which is why it is not among the tests.
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'

const scratch = mkdtempSync(join(tmpdir(), 'gateway-package-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }))
const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, stdio: ['ignore', 'ignore', 'inherit'] })

run('.', 'npm', 'pack', '--loglevel=error', '--pack-destination', scratch)
const sources = { tarball: join(scratch, readdirSync(scratch)[0]), 'git URL': `git+${pathToFileURL(process.cwd())}` }

for (const [name, source] of Object.entries(sources)) {
  const project = join(scratch, name)
  mkdirSync(project)
  writeFileSync(join(project, 'package.json'), '{}')
  run(project, 'npm', 'install', '--loglevel=error', '--no-audit', '--no-fund', '--prefer-offline', source)
  run(project, 'git', 'init', '--quiet')
  await stageAndShow(project)
  console.log(`Installed from a ${name}, it serves.`)
}

/** A write and a read over HTTP, which load the worker, the native file lock and Fastify. */
async function stageAndShow(project) {
  const command = join(project, 'node_modules/.bin/git-mcp-gateway')
  const gateway = spawn(command, ['--port', '0', '--mode', 'local-write'], { cwd: project, timeout: 60_000 })
  const exited = once(gateway, 'exit')
  try {
    const [firstLine] = await Promise.race([once(createInterface({ input: gateway.stderr }), 'line'), exited])
    const url = /listening on (\S+)/.exec(firstLine)?.[1] ?? assert.fail(`The gateway did not start: ${firstLine}`)
    const call = async (name, args) => {
      const params = { name, arguments: { repo_path: '.', ...args } }
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })
      return (await fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body })).text()
    }
    assert.match(await call('git_add', { files: ['package.json'] }), /Files staged successfully/)
    assert.match(await call('git_diff_staged'), /\+\+\+ b\/package\.json/)
  } finally {
    gateway.kill()
    await exited
  }
}
