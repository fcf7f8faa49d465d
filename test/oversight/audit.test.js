import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { tempFolder } from '../helpers/repository.js'
import { rpc, sha256 } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { guardedTeam, request } from './guarded.js'

const audit_log = join(tempFolder(), 'audit.log')
const team = await guardedTeam(t, { audit_log })
let gateway = await team.start()
const agent = await gateway.as('agent')
const token = team.config.tokens.agent
const token_id = sha256(token).slice(0, 12)
const records = () => readFileSync(audit_log, 'utf8').split('\n').slice(0, -1).map(JSON.parse)
const last = (wanted) => until(() => records().findLast(wanted))

t.test("a write's record gives its effects, its address, its token and its session", async (t) => {
  const before = team.repo.head
  const session_id = /ID: (\S+)/.exec(await agent.text('session_start', { repo_root: 'api' }))[1]
  team.repo.write({ 'a.txt': 'changed\n' })
  await agent.text('git_commit', { repo_path: 'api', session_id, all: true, message: 'Change' })
  const record = await last(({ tool }) => tool === 'git_commit')
  const [entry] = (await agent.json('operation_log', { repo_path: 'api' })).operations
  t.match(record, { address: '127.0.0.1', token_id, session: /^\w{8}$/, operation_id: entry.operation_id })
  t.equal(record.session, entry.session)
  t.same(record.effects.refs, [{ name: 'refs/heads/main', before, after: team.repo.head }])
  t.notMatch(JSON.stringify(record), session_id)
})

t.test('a request, its approval and its push each leave a record', async (t) => {
  const commit = team.branch('agent/ci')
  const id = await request(agent, 'agent/ci')
  await team.command('approvals', 'approve', id)
  const remote = { name: 'origin', ref: 'refs/heads/agent/ci', before: null, after: commit }
  t.match(
    records().filter(({ approval }) => approval?.id === id),
    [
      { principal: 'agent', tool: 'git_push', outcome: 'approval_pending' },
      { principal: /^operator:/, tool: 'oversight:decide', approval: { status: 'approved' } },
      { principal: 'agent', token_id, effects: { remote }, approval: { status: 'sent', approver: /^operator:/ } },
    ],
  )
})

t.test("token changes and reloads leave records, and a revoked token's attempts name its former holder", async (t) => {
  const created = (await team.command('token', 'create', 'agent', '--label', 'new')).stdout.trim()
  const id = sha256(created).slice(0, 12)
  await team.command('token', 'revoke', 'agent', token_id)
  await gateway.reload()
  t.match(
    records().filter(({ event }) => event),
    [
      { event: 'token_create', principal: /^operator:/, arguments: { principal: 'agent', id, label: 'new' } },
      { event: 'token_revoke', arguments: { principal: 'agent', ids: [token_id] } },
      {
        event: 'reload',
        arguments: { tokens_added: [{ id }], tokens_removed: [{ principal: 'agent', id: token_id }] },
      },
    ],
  )
  for (const when of ['at once', 'after a restart']) {
    const seen = records().length
    t.equal((await rpc(gateway.url, token)).status, 401)
    const refusal = await last(({ outcome }, at) => at >= seen && outcome === 'unauthenticated')
    t.match(refusal, { principal: null, former_principal: 'agent', token_id }, when)
    await gateway.stop()
    if (when === 'at once') gateway = await team.start()
  }
  for (const secret of [token, created]) t.notMatch(readFileSync(audit_log, 'utf8'), secret)
})
