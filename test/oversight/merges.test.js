import t from 'tap'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { pushBranch, startOn, teamOn } from '../helpers/forge/scenario.js'
import { cli } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const host = await GitHubStandIn.start(t)
const { gateway, agent, lead } = await startOn(t, host, teamOn(host, { approval: { branches: ['main'] } }))
const command = (...args) => cli([...args, '--config', gateway.config.path], { env: host.env })
const repo_path = await pushBranch(agent, 'agent/one')
await agent.text('open_pull_request', { repo_path, title: 'One' })

/** Makes the pull request fit to merge, and asks for that. */
async function askToMerge() {
  const merge = { number: 1, expected_head: host.tip('agent/one') }
  await host.check(merge.expected_head, true)
  await host.approve(1)
  const id = await until(async () => (await lead.call('merge_pull_request', merge))._meta?.approval_id)
  return { id, merge }
}

t.test('an approved merge is not made when the head has moved', async (t) => {
  const { id } = await askToMerge()
  await agent.text('change_files', { repo_path, changes: [{ action: 'write', path: 'unseen.txt', content: 'x\n' }] })
  await agent.text('git_commit', { repo_path, all: true, message: 'More' })
  await agent.text('git_push', { repo_path })
  t.match(await command('approvals', 'approve', id), { code: 1, stdout: 'was not sent' })
  t.equal(host.tip('main'), host.firstCommit)
})

t.test('a merge waits, shows what it brings, and is made once it is approved', async (t) => {
  const { id, merge } = await askToMerge()
  t.equal(host.tip('main'), host.firstCommit)
  t.match((await command('approvals', 'show', id)).stdout, /merge pull request #1 into main[\s\S]*=== unseen\.txt/)
  t.match(await command('approvals', 'approve', id), { code: 0 })
  t.equal(host.repo.git('rev-parse', 'main^2'), merge.expected_head)
  t.match(await lead.error('merge_pull_request', merge), `Approval ${id} was approved by`)
  const [write] = JSON.parse((await command('activity', '--principal', 'lead', '--json')).stdout)
  t.match(write, { pull_request: 1, approval: { id }, remote: { before: host.firstCommit, after: host.tip('main') } })
})
