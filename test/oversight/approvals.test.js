import { json as readJson } from 'node:stream/consumers'
import t from 'tap'
import { serve } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { guardedTeam, request, WORKFLOW } from './guarded.js'

const chat = { messages: [], answer: (response) => response.end() }
const hook = await serve(t, async (incoming, response) => {
  chat.messages.push(await readJson(incoming))
  chat.answer(response)
})
const team = await guardedTeam(t, { notify_url: `${hook.url}/hook?key=1` })
const { repo, host, tip, pushes, branch, command, json } = team
const gateway = await team.start()
const agent = await gateway.as('agent')
const push = (name, more) => agent.call('git_push', { repo_path: 'api', branch: name, ...more })

t.test('a push that no rule covers goes out at once', async (t) => {
  const commit = branch('agent/plain', { 'b.txt': 'b\n' })
  t.notOk((await push('agent/plain')).isError)
  t.equal(tip('agent/plain'), commit)
})

t.test('a guarded path waits, and the approved commit is sent once though the branch has moved', async (t) => {
  const [commit, before] = [branch('agent/ci'), pushes()]
  const first = await push('agent/ci')
  const id = first._meta.approval_id
  t.match(first, { isError: true, _meta: { code: 'approval_pending' }, text: `touches approval.paths: ${WORKFLOW}` })
  t.equal(await request(agent, 'agent/ci'), id)
  t.same([tip('agent/ci'), pushes()], ['', before])
  t.match(await json('approvals', 'list'), [{ id, principal: 'agent', repository: 'api', commit, remote_tip: null }])
  t.match((await command('approvals', 'show', id)).stdout, /Work on agent\/ci[\s\S]*\n\+name: agent\/ci/)

  branch('agent/ci', { [WORKFLOW]: 'name: unseen\n' }, { from: 'agent/ci' })
  t.match(await command('approvals', 'approve', id), { code: 0, stdout: /approved by operator:\S+ and sent/ })
  t.match(await command('approvals', 'approve', id), { code: 1, stderr: 'can no longer be decided' })
  t.same([tip('agent/ci'), pushes()], [commit, before + 1])
  t.not(await request(agent, 'agent/ci'), id, 'the later commit needs an approval of its own')

  repo.git('branch', '--force', 'agent/ci', commit)
  t.match((await push('agent/ci')).text, `Approval ${id} was approved by`)
  const [write] = await json('activity', '--principal', 'agent').then((all) => all.filter((one) => one.approval))
  t.match(write, { approval: { id, approver: /^operator:/ }, remote: { before: null, after: commit } })
})

t.test('a path cannot be hidden from the rule', async (t) => {
  branch('agent/undone')
  branch('agent/undone', { [WORKFLOW]: null }, { from: 'agent/undone' })
  t.ok(await request(agent, 'agent/undone'), 'by a later commit that takes it back')
  branch('agent/upper', { '.GitHub/Workflows/a\nb.yml': 'x\n' })
  t.ok(await request(agent, 'agent/upper'), 'by its spelling')
  repo.git('update-ref', 'refs/remotes/origin/faked', branch('agent/faked'))
  t.ok(await request(agent, 'agent/faked'), 'by a tracking ref that claims it is on the remote')
  repo.git('tag', 'v1', 'agent/faked')
  t.ok(await request(agent, undefined, { tag: 'v1' }), 'behind a tag')
})

t.test('a new guarded branch shows its commits, though they reached the remote on another branch', async (t) => {
  repo.git('branch', 'release/0', 'agent/plain')
  const shown = await json('approvals', 'show', await request(agent, 'release/0'))
  t.match(shown, { commit_count: 1, commits: [{ id: tip('agent/plain') }], diff: { files: [{ path: 'b.txt' }] } })
})

t.test('a rejection reaches the agent with its reason', async (t) => {
  branch('release/1', { 'c.txt': 'c\n' })
  const id = await request(agent, 'release/1')
  t.match(await command('approvals', 'reject', id, '--reason', 'Not this week.'), { code: 0 })
  t.match(await push('release/1'), { isError: true, _meta: { code: 'approval_rejected' }, text: 'Not this week.' })
  t.equal(tip('release/1'), '')
})

t.test('nothing is sent when the remote has moved, even to where git would take the push', async (t) => {
  const start = tip('main')
  const middle = branch('agent/middle', { 'd.txt': 'd\n' })
  await push('agent/middle')
  branch('main', { 'e.txt': 'e\n' }, { from: middle })
  const [id, before] = [await request(agent, 'main'), pushes()]
  host.bare.git('update-ref', 'refs/heads/main', middle)
  t.match(await command('approvals', 'approve', id), { code: 1, stdout: /not sent.*has moved/ })
  t.same([tip('main'), pushes()], [middle, before])
  host.bare.git('update-ref', 'refs/heads/main', start)
  t.not(await request(agent, 'main'), id, 'and the approval is used up')
  repo.git('branch', '--force', 'main', start)
})

t.test('the deletion of a guarded branch waits too', async (t) => {
  const commit = repo.git('rev-parse', 'main')
  host.bare.git('branch', 'release/old', commit)
  repo.git('branch', 'release/old', commit)
  await agent.text('git_fetch', { repo_path: 'api' })
  const id = await request(agent, 'release/old', { delete: true })
  t.equal(tip('release/old'), commit)
  t.match(await command('approvals', 'approve', id), { code: 0, stdout: 'delete origin/release/old' })
  t.equal(tip('release/old'), '')
})

t.test('no MCP client can list or call what decides', async (t) => {
  const lead = await gateway.as('lead')
  t.notMatch((await lead.mcp.listTools()).tools.map(({ name }) => name).join(), /approv|oversight/)
  await t.rejects(lead.call('oversight:decide', { repo_path: 'api', id: 'x', approve: true }), /Unknown tool/)
})

t.test('notify_url is told once, is tried again, and holds no call up', async (t) => {
  const held = []
  chat.answer = (response) => held.push(response)
  branch('agent/<!here>')
  const id = await request(agent, 'agent/<!here>')
  const told = () => chat.messages.filter(({ approval_id }) => approval_id === id)
  await until(() => told().length === 1)
  await request(agent, 'agent/<!here>')
  chat.answer = (response) => response.end()
  for (const response of held) response.writeHead(503).end()
  await until(() => told().length === 2)
  t.match(told()[1].text, new RegExp(`^Approval ${id} waits.*agent in api: push \\w+ to origin/agent/‹!here›`))
  const ids = chat.messages.map(({ approval_id }) => approval_id)
  t.equal(new Set(ids).size, ids.length - 1)
})

t.test('nothing is sent for a requester who has lost the right', async (t) => {
  const before = pushes()
  const { agent: rights } = team.content.principals
  const losses = [
    [{ disabled: true }, 'agent is disabled'],
    [{ branches: ['other/*'] }, 'may not'],
    [{ mode: 'local-write' }, 'no longer allows it'],
    [{ token_sha256: ['0'.repeat(64)] }, 'has been revoked'],
  ]
  for (const [at, [loss, problem]] of losses.entries()) {
    branch(`agent/lost-${at}`)
    const id = await request(agent, `agent/lost-${at}`)
    team.content.principals.agent = rights
    team.change('agent', loss)
    t.match(await json('approvals', 'approve', id), { status: 'failed', problem })
  }
  t.equal(pushes(), before)
})

t.test('a request expires', async (t) => {
  const brief = await guardedTeam(t, { approval_expiry: '1s' })
  const client = await (await brief.start()).as('agent')
  brief.branch('agent/ci')
  const id = await request(client, 'agent/ci')
  await until(async () => (await request(client, 'agent/ci')) !== id)
  t.match(await brief.command('approvals', 'approve', id), { code: 1, stderr: 'expired' })
  t.equal(brief.pushes(), 0)
})
