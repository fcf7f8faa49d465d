import { join } from 'node:path'
import { auth } from '@modelcontextprotocol/client'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { startTeam } from '../helpers/team.js'

const repo = TestRepository.create({ 'a.txt': 'a\n' })
const everything = { repositories: ['*'], mode: 'remote-write' }
const gateway = await startTeam(t, {
  mode: 'remote-write',
  repositories: { api: { path: repo.path } },
  principals: {
    all: everything,
    agent: { ...everything, toolsets: ['agent'] },
    reader: { repositories: ['*'], toolsets: ['agent', 'code_owners'] },
  },
})
const toolsOf = async (client) => (await client.mcp.listTools()).tools
const namesOf = async (client) => (await toolsOf(client)).map(({ name }) => name)
const [all, agent] = await Promise.all([gateway.as('all'), gateway.as('agent')])

t.test('the preset is short, and needs neither a session nor, with one repository, its name', async (t) => {
  const tools = await toolsOf(agent)
  t.equal(tools.length, 31)
  const bytes = JSON.stringify(
    tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
  ).length
  t.ok(bytes <= 22_000, `${bytes} bytes`)
  const lacking = tools.filter(
    ({ inputSchema: { properties, required = [] } }) => !properties.repo_path || required.includes('repo_path'),
  )
  t.strictSame(
    lacking.map(({ name }) => name),
    ['list_repositories'],
  )
  t.match(await agent.text('git_status'), 'On branch main')
  t.ok(
    tools.every(({ inputSchema }) => Object.keys(inputSchema.properties).length > 0),
    'a strict schema needs a property',
  )
})

t.test('a caller gets what the gateway, its grant, its URL and its mode all allow', async (t) => {
  t.equal((await namesOf(await gateway.as('reader'))).length, 14)
  const query = '?toolsets=git_log,git_push,insights'
  t.strictSame(await namesOf(await gateway.as('reader', { query })), ['git_log', 'code_owners'])
  const narrowed = await startGateway(t, ['-r', repo.path, '--toolsets', 'agent,diff'])
  t.equal((await namesOf(await narrowed.connect())).length, 14)
})

t.test('descriptions and instructions name only tools that the caller has', async (t) => {
  // The other names are ordinary words too.
  const known = (await namesOf(all)).filter((name) => name.includes('_'))
  for (const selection of ['agent', 'core', 'workflow', 'edit', 'browse', 'telemetry', 'undo', 'insights']) {
    const client = await gateway.as('all', { query: `?toolsets=${selection}` })
    const tools = await toolsOf(client)
    const words = new Set(`${JSON.stringify(tools)} ${client.mcp.getInstructions()}`.match(/\w+/g))
    t.strictSame(
      known.filter((name) => words.has(name) && !tools.some((tool) => tool.name === name)),
      [],
      selection,
    )
  }
})

t.test('an error points to a tool that the caller has', async (t) => {
  repo.write({ 'a.txt': 'changed\n' })
  t.match(await all.error('git_commit', { message: 'Change' }), /not staged: a\.txt\. Stage them with git_add/)
  t.match(await agent.error('git_commit', { message: 'Change' }), /not staged: a\.txt\. Pass paths or all/)
  await t.rejects(agent.call('git_blame'), { code: -32602, message: /Use line_history/ })
  await t.rejects(agent.call('git_add'), { code: -32602, message: /Use git_commit/ })
})

t.test('with only the preset, no answer advises a shell command', async (t) => {
  repo.write({ 'a.txt': 'changed\n', 'new.txt': 'new\n' }).git('update-index', '--assume-unchanged', 'a.txt')
  t.match(await all.text('git_status'), /use "git add[\s\S]*'git update-index/)
  const status = await agent.text('git_status')
  t.match(status, /new\.txt[\s\S]*skip-worktree: a\.txt\. Only a person can change that\./)
  t.notMatch(status, /git [a-z]/)
  repo.write({ 'new.txt': null }).git('update-index', '--no-assume-unchanged', 'a.txt')
})

t.test("a write without the owning session's id is told to pass it", async (t) => {
  const session_id = /ID: (\S+)/.exec(await all.text('session_start', { repo_root: 'api', new_session: true }))[1]
  await all.text('worktree_add', { branch: 'own', session_id })
  const text = await all.error('write_file', { repo_path: 'api/.worktrees/own', path: 'b.txt', content: '' })
  t.match(text, /Pass that session's id as session_id/)
  t.notMatch(text, /'[0-9a-f]{8}'/)
})

t.test('a folder under the only root is found wherever the gateway was started', async (t) => {
  const root = tempFolder()
  TestRepository.create({ 'a.txt': 'a\n' }, { path: join(root, 't1') })
  const client = await (await startGateway(t, ['--allow-dir', root])).connect()
  t.match(await client.text('git_status', { repo_path: 't1' }), 'On branch main')
  await t.rejects(client.call('git_status'), { code: -32602, message: /repo_path must be given/ })
})

t.test('a client that tries to sign in to a gateway without sign-in is told that the token is missing', async (t) => {
  const provider = {
    redirectUrl: 'http://127.0.0.1/callback',
    clientMetadata: { redirect_uris: ['http://127.0.0.1/callback'] },
    clientInformation: () => undefined,
    saveClientInformation() {},
    tokens: () => undefined,
  }
  await t.rejects(auth(provider, { serverUrl: `${gateway.url}/mcp` }), /A token is missing: send the header/)
})
