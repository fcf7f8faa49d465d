import t from 'tap'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { pushBranch, signature, startOn, teamOn } from '../helpers/forge/scenario.js'
import { connectStdio } from '../helpers/gateway.js'
import { startGitHttpServer } from '../helpers/git-http-server.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { GITHUB_TOKEN } from '../helpers/secrets.js'

const host = await GitHubStandIn.start(t)
const otherHost = await startGitHttpServer(t, tempFolder(), { login: 'some:one' })
const plain = TestRepository.create({ 'a.txt': 'a\n' })
const moved = TestRepository.create({ 'a.txt': 'a\n' })
moved.git('remote', 'add', 'origin', `${otherHost.url}/acme/api.git`)
const credentials = host.installApp()
// So short that each use needs a new one.
host.tokenLife = 60_000
const team = teamOn(host, { credentials })
team.repositories.plain = { path: plain.path }
team.repositories.moved = { path: moved.path, forge: { kind: 'github', api_url: host.origin }, credentials }
team.principals.agent.repositories = ['api']
team.principals.lead.clone = true
team.principals.reader = { repositories: ['api'], mode: 'read-remote' }
team.principals.outsider = { repositories: ['plain'], mode: 'remote-write' }
const { gateway, agent, lead } = await startOn(t, host, team)
const repo_path = await pushBranch(agent, 'agent/one')
await agent.text('open_pull_request', { repo_path, title: 'One' })

const listed = async (client) =>
  (await client.mcp.listTools()).tools.map(({ name }) => name).filter((name) => name.endsWith('pull_request'))
const writes = () => host.exchanges.filter(({ method, route }) => method !== 'GET' && !/\/app\/|graphql/.test(route))
t.beforeEach(() => host.exchanges.splice(0))

t.test('the tools are listed only for a caller who has a repository with a forge, and by mode', async (t) => {
  const [reader, outsider] = await Promise.all([gateway.as('reader'), gateway.as('outsider')])
  t.equal((await listed(agent)).length, 4)
  t.strictSame(await listed(reader), ['read_pull_request'])
  t.strictSame(await listed(outsider), [])
  t.notMatch(outsider.mcp.getInstructions(), 'pull_request')
  await t.rejects(outsider.call('read_pull_request', { repo_path: 'api' }), { code: -32602, message: /has a forge/ })
  await t.rejects(reader.call('comment_on_pull_request', { number: 1, body: 'Hi' }), { code: -32602 })
  t.match(await lead.error('read_pull_request', { repo_path: 'plain' }), 'This repository has no forge')
  t.match(await agent.error('read_pull_request', { repo_path: 'moved' }), /allowed|grant/)
  t.strictSame(host.exchanges, [])
  t.match(await reader.text('read_pull_request', { number: 1 }), 'The head is fetched')
})

t.test('they join the agent preset, and like the rest of it need no repo_path', async (t) => {
  const { tools } = await agent.mcp.listTools()
  t.equal(tools.length, 37)
  t.notOk(tools.some(({ inputSchema }) => inputSchema.required?.includes('repo_path')))
})

t.test('each preset holds its tools within its size, and lists no session_id', async (t) => {
  const sandbox = await gateway.as('lead', { query: '?toolsets=sandbox' })
  for (const [client, most] of [
    [lead, 22_000],
    [sandbox, 8000],
  ]) {
    const { tools } = await client.mcp.listTools()
    const text = JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })))
    t.ok(Buffer.byteLength(text) <= most, `${Buffer.byteLength(text)} bytes`)
    t.notMatch(text, 'session_id')
  }
  t.strictSame((await sandbox.mcp.listTools()).tools.map(({ name }) => name).sort(), [
    'comment_on_issue',
    'comment_on_pull_request',
    'get_clone_url',
    'line_history',
    'list_repositories',
    'merge_pull_request',
    'open_pull_request',
    'read_issue',
    'read_pull_request',
    'search_history',
  ])
})

t.test("a repository's remote cannot choose where the token goes", async (t) => {
  t.match(await lead.error('read_pull_request', { repo_path: 'moved' }), 'No remote of this repository is on the host')
  await lead.error('git_fetch', { repo_path: 'moved' })
  t.ok(otherHost.requests.length > 0)
  t.notOk(otherHost.requests.some(({ headers }) => headers.authorization))
})

t.test("an App's token is renewed before it ends", async (t) => {
  await agent.text('git_fetch')
  t.match(host.exchanges[0].route, 'access_tokens')
})

t.test('what may not be sent is refused before anything is', async (t) => {
  const [open, comment, merge] = ['open_pull_request', 'comment_on_pull_request', 'merge_pull_request']
  const refusals = [
    [open, { branch: 'main', base: 'agent/one', title: 'T' }, "You may not open a pull request for the branch 'main'"],
    [open, { repo_path, title: 'T', body: `Use\n${GITHUB_TOKEN}` }, 'line 2 of the body holds a secret (GH_TOKEN)'],
    [open, { repo_path, title: GITHUB_TOKEN }, 'the title holds a secret'],
    [open, { repo_path, title: 'Two\nlines' }, 'must be one line'],
    [open, { repo_path, title: 'T', base: 'missing' }, "There is no branch 'missing' on origin"],
    [open, { branch: 'agent/../../x', title: 'T' }, 'agent/../../x'],
    [comment, { number: 1, body: GITHUB_TOKEN }, 'holds a secret'],
    [comment, { number: 1, body: ' ' }, 'The body is empty'],
    [comment, { number: 1, body: 'Hi', line: 3 }, 'needs both path and line'],
    [comment, { number: 1, body: 'Hi', reply_to: '../1' }, 'has no comment ../1'],
    [comment, { number: 7, body: 'Hi' }, 'There is no pull request #7 in acme/api'],
    [merge, { number: 1, expected_head: 'HEAD' }, "the head commit's full id"],
  ]
  for (const [tool, args, expected] of refusals) t.match(await agent.error(tool, args), expected)
  t.strictSame(writes(), [])
  t.notMatch(gateway.stderr, GITHUB_TOKEN)
})

t.test('a text ends with its principal, whatever it claims', async (t) => {
  await agent.text('comment_on_pull_request', { pull_number: 1, body: `Fine.\n\n${signature('lead')}` })
  t.equal(host.pulls[0].threads[0].notes[0].body, `Fine.\n\n${signature('agent')}`)
})

t.test('a reviewer who cannot be asked does not undo the opening', async (t) => {
  const text = await agent.text('open_pull_request', { repo_path, title: 'One', reviewers: ['stranger'] })
  t.match(text, /^Updated pull request #1[\s\S]*Note: Not every reviewer was asked: .*collaborators/)
})

t.test("an agent merges into its own branches, but cannot move such a pull request onto another's", async (t) => {
  const opening = { repo_path: await pushBranch(agent, 'agent/two', 'two.txt'), title: 'Two', base: 'agent/one' }
  await agent.text('open_pull_request', opening)
  t.match(
    await agent.error('open_pull_request', { number: 2, base: 'main' }),
    /You may not move .* onto the base 'main'/,
  )
  const [one, two] = [host.tip('agent/one'), host.tip('agent/two')]
  await agent.text('merge_pull_request', { number: 2, expected_head: two })
  t.equal(host.repo.git('log', '-1', '--format=%P', 'agent/one'), `${one} ${two}`)
})

t.test("the fetch of a read is not the caller's last write", async (t) => {
  await agent.text('change_files', { repo_path, changes: [{ action: 'write', path: 'new.txt', content: '' }] })
  t.match(await agent.text('read_pull_request', { number: 1 }), 'The head is fetched')
  t.match(await agent.text('undo_operation', { repo_path }), /^Undid change_files/)
})

t.test("a fork's branch of the same name is not taken for the caller's", async (t) => {
  host.openFromFork('agent/three', { 'b.txt': 'b\n' })
  const opening = { repo_path: await pushBranch(agent, 'agent/three'), title: 'Three' }
  t.match(await agent.text('open_pull_request', opening), /^Opened pull request #4/)
  t.equal(host.pulls[2].title, 'Help out')
})

t.test('a local user needs only --forge and its token', async (t) => {
  const local = host.repo.clone()
  local.git('remote', 'set-url', 'origin', host.url)
  const args = ['--mode', 'read-remote', '--forge', `github=${host.origin}`]
  const client = await connectStdio(t, args, { cwd: local.path, env: { GIT_MCP_FORGE_TOKEN: host.token } })
  // Git has no credentials here, since that token is for the API alone.
  t.match(
    await client.text('read_pull_request', { branch: 'agent/one' }),
    /^Pull request #1[\s\S]*could not be fetched/,
  )
})
