import t from 'tap'
import { Sandbox, startDoor, WORKFLOW } from '../helpers/door.js'
import { GITHUB_TOKEN } from '../helpers/secrets.js'
import { cli } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const door = await startDoor(t, { console: true, repository: { approval: { paths: ['.github/**'] } } })
const { gateway, tip } = door
const ann = await gateway.as('ann')
const command = (...args) => cli([...args, '--config', door.config.path])
const box = await Sandbox.clone((await ann.json('get_clone_url')).url)

t.test('a sandbox clones with the URL that it was given, and pushes', async (t) => {
  t.equal(box.head, tip('main'))
  box.commit('Retry once', { 'retry.js': 'retry\n' })
  await box.must('push', 'origin', 'HEAD:agent/retry')
  t.equal(tip('agent/retry'), box.head)
  t.match(
    await ann.text('read_file', { path: 'retry.js', revision: 'origin/agent/retry' }),
    'retry',
    'reads see it at once',
  )
  const remote = { name: 'origin', ref: 'refs/heads/agent/retry', before: null, after: box.head }
  const [write] = JSON.parse((await command('activity', '--json')).stdout)
  t.strictSame([write.principal, write.tool, write.remote], ['ann', 'git:push', remote])
  const record = await until(() => gateway.audit().find(({ tool }) => tool === 'git:push'))
  t.strictSame(
    [record.principal, record.repository, record.outcome, record.effects.remote],
    ['ann', 'acme/api', 'ok', remote],
  )
})

t.test('a refusal names its rule, the place and the way out, and leaves nothing behind', async (t) => {
  const leak = box.commit('Configure', { '.env': `A=1\nTOKEN=${GITHUB_TOKEN}\n` })
  const { code, stderr } = await box.ask('push', 'origin', 'HEAD:agent/retry')
  t.equal(code, 1)
  t.match(
    stderr,
    /\[remote rejected\] HEAD -> agent\/retry \(contents: .*\.env:2: a secret \(GH_TOKEN\).*Rewrite those commits/,
  )
  t.strictSame([door.clone.tryGit('cat-file', '-e', leak).status, door.quarantined()], [1, []])
  box.git('reset', '--quiet', '--hard', 'HEAD~1')
  t.match((await box.ask('push', 'origin', 'HEAD:main')).stderr, /\(grant: .*your grant has branches/)
})

t.test('a push that needs approval is kept, and sent when a person approves', async (t) => {
  const commit = box.commit('Change the workflow', { [WORKFLOW]: 'name: ci\n' })
  const { stderr } = await box.ask('push', 'origin', 'HEAD:agent/retry')
  const [, id] = new RegExp(`\\(approval: .*${gateway.url}/console/approvals/(\\w+)`).exec(stderr)
  t.not(tip('agent/retry'), commit)
  t.match(await command('approvals', 'approve', id), { code: 0 })
  t.equal(tip('agent/retry'), commit)
})
