import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { openFor } from '../helpers/forge/review.js'
import { pushBranch, startOn, teamOn } from '../helpers/forge/scenario.js'
import { TestRepository } from '../helpers/repository.js'

const host = await GitHubStandIn.start(t)
const team = teamOn(host, { approval: { paths: ['ci.yml'], branches: ['main'] } })
const { gateway, agent, lead } = await startOn(t, host, team)
const write = (path) => ({ changes: [{ action: 'write', path, content: `${path}\n` }] })
const commit = async (client, repo_path, path) => {
  await client.text('change_files', { repo_path, ...write(path) })
  await client.text('git_commit', { repo_path, all: true, message: `Add ${path}` })
}

t.test('an approval that waits is named instead of advice to push', async (t) => {
  const waiting = async (tool, args) => (await lead.call(tool, args))._meta.approval_id
  const repo_path = 'api/.worktrees/guarded'
  await lead.text('worktree_add', { branch: 'guarded' })
  await commit(lead, repo_path, 'ci.yml')
  const first = await waiting('git_push', { repo_path })
  t.equal(
    await lead.error('open_pull_request', { repo_path, title: 'CI' }),
    `The branch 'guarded' is not on origin yet. A push of the branch waits in the gateway for a person, as approval ${first}.`,
  )
  const open = await openFor(lead, 'reviewed')
  host.check(open.head, true)
  host.approve(open.number)
  const merge = await waiting('merge_pull_request', { number: open.number, expected_head: open.head })
  await commit(lead, open.repo_path, 'ci.yml')
  const push = await waiting('git_push', { repo_path: open.repo_path })
  t.match(await lead.text('open_pull_request', { number: open.number }), /^Updated/)
  t.match(await lead.text('open_pull_request', { repo_path: open.repo_path }), new RegExp(`as approval ${push}\\.$`))
  t.match(
    await agent.text('read_pull_request', { number: open.number }),
    new RegExp(`A push .*${push}\\.\nIts merge .*${merge}\\.`),
  )
})

t.test('the next pull request of a stack may follow the one below into its base', async (t) => {
  const below = await openFor(agent, 'agent/below')
  const { number } = await openFor(agent, 'agent/above', { base: 'agent/below' })
  t.match(await agent.error('open_pull_request', { number, base: 'main' }), 'You may not move')
  host.merge(host.pull(below.number), true)
  t.match(await agent.text('open_pull_request', { number, base: 'main' }), /^Updated .* into main/)
})

t.test("a merge into a principal's branch is that principal's to make, and counts as its own work", async (t) => {
  const lower = await openFor(agent, 'agent/lower')
  const merge = ({ number, head }) => ({ number, expected_head: head, method: 'squash' })
  const theirs = await openFor(lead, 'theirs', { base: 'agent/lower' })
  t.match(await lead.error('merge_pull_request', merge(theirs)), "belongs to the principal 'agent'")
  t.equal(host.repo.git('rev-parse', 'agent/lower'), lower.head)

  await agent.text('merge_pull_request', merge(await openFor(agent, 'agent/upper', { base: 'agent/lower' })))
  await agent.text('git_fetch', { repo_path: lower.repo_path })
  await agent.text('git_push', { repo_path: lower.repo_path, force_with_lease: true })
  t.equal(host.repo.git('rev-parse', 'agent/lower'), lower.head)
})

t.test('a pull request that only catches a branch up with main does not wait', async (t) => {
  await openFor(lead, 'behind')
  const person = host.repo.clone()
  const head = person.commit('Change CI', { 'ci.yml': 'changed on main\n' })
  host.repo.git('fetch', '--quiet', person.path, 'main:main')
  const opened = await lead.text('open_pull_request', { branch: 'main', base: 'behind', title: 'Catch up' })
  await lead.text('merge_pull_request', { number: Number(/#(\d+)/.exec(opened)[1]), expected_head: head })
  t.equal(host.repo.git('show', 'behind:ci.yml'), 'changed on main')
})

t.test('a managed clone that pushes to a fork opens its pull requests from there', async (t) => {
  const clone = new TestRepository(join(gateway.config.folder, 'data/repositories/api'))
  clone.git('remote', 'add', 'fork', host.fork().replace('://', `://x-access-token:${host.token}@`))
  clone.git('config', 'remote.pushDefault', 'fork')
  const repo_path = await pushBranch(agent, 'agent/forked')
  t.match(await agent.text('open_pull_request', { repo_path, title: 'Forked' }), 'agent/forked of a fork into main')
  clone.git('remote', 'remove', 'fork')
})

t.test('an idle branch is taken over with its worktree, its work and its pull request', async (t) => {
  const pulls = {
    kept: await openFor(agent, 'agent/kept'),
    bare: await openFor(agent, 'agent/bare'),
    remote: await openFor(agent, 'agent/remote'),
  }
  await agent.text('change_files', { repo_path: pulls.kept.repo_path, ...write('draft.txt') })
  for (const { repo_path } of [pulls.bare, pulls.remote]) await agent.text('worktree_remove', { repo_path })
  await agent.text('branch_delete', { branch: 'agent/remote' })
  for (const take_over of [false, true])
    t.match(
      await lead.error('worktree_add', { branch: 'agent/kept', take_over }),
      /belongs to the principal 'agent'\. take_over can have it from \d{4}-\S+, if it stays idle/,
    )
  t.match(await lead.error('worktree_add', { branch: 'agent/remote', take_over: true }), 'if it stays idle')

  await gateway.stop()
  gateway.config.write({ ...team, release_idle: '1s' })
  await sleep(1100)
  const later = await startOn(t, host, gateway.config)
  for (const [name, { number }] of Object.entries(pulls)) {
    const branch = `agent/${name}`
    t.match(await later.lead.error('open_pull_request', { number, title: 'Mine' }), "belongs to the principal 'agent'")
    const answer = await later.lead.text('worktree_add', { branch, take_over: true })
    const repo_path = /Path: (.*)/.exec(answer)[1]
    if (name === 'kept') {
      t.match(answer, /^Branch taken over\.[\s\S]*uncommitted changes in draft\.txt$/)
      t.equal(readFileSync(`${repo_path}/draft.txt`, 'utf8'), 'draft.txt\n')
    }
    await commit(later.lead, repo_path, 'more.txt')
    await later.lead.text('git_push', { repo_path })
    t.strictSame(host.repo.git('log', '-2', '--format=%an', branch).split('\n'), ['lead', 'agent'])
    await later.lead.text('open_pull_request', { number, title: 'Mine' })
    t.match(await later.agent.error('open_pull_request', { number, title: 'No' }), "belongs to the principal 'lead'")
    t.match(await later.agent.error('change_files', { repo_path, ...write('no.txt') }), "principal 'lead'")
  }
  t.match(await later.lead.error('worktree_add', { branch: 'main', take_over: true }), /already exists/)
})
