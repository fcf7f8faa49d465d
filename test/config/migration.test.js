import { readFileSync } from 'node:fs'
import t from 'tap'
import { connectStdio, startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'

const folder = tempFolder()
const repo = TestRepository.create({ 'a.txt': 'one\n' }, { path: `${folder}/repo` }).write({ 'a.txt': 'two\n' })
const page = readFileSync(new URL('../../docs/migration.md', import.meta.url), 'utf8')
const rows = [...page.matchAll(/^\| `(.*?)` +\| `(.*?)git-mcp-gateway (.*?)` +\| (\d+) +\|$/gm)]
const words = (text) =>
  (text.match(/\S+/g) ?? []).map((word) => word.replace(/\bREPO$/, repo.path).replace(/\bDIR$/, folder))

/** A call as each old server's clients make it. */
const CALLS = {
  core: ['git_status', { repo_path: repo.path }],
  workflow: ['status', { working_dir: repo.path }],
  telemetry: ['working_dir_delta', { repo_path: repo.path }],
}

t.equal(rows.length, page.match(/^\|.*git-mcp-gateway /gm).length, 'every command on the page is run')

for (const [, before, variables, flags, count] of rows) {
  t.test(before, async (t) => {
    const env = Object.fromEntries(words(variables).map((pair) => pair.split('=')))
    const args = words(flags).filter((flag) => flag !== '--stdio')
    const client = flags.includes('--stdio')
      ? await connectStdio(t, args, { env })
      : await (await startGateway(t, args, { env })).connect()
    t.equal((await client.mcp.listTools()).tools.length, Number(count))
    t.match(await client.text(...CALLS[args[args.indexOf('--toolsets') + 1]]), 'a.txt')
  })
}
