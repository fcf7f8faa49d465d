import t from 'tap'
import { GitLabStandIn } from '../helpers/forge/gitlab.js'
import { playRename, playReview } from '../helpers/forge/review.js'
import { playScenario, pushBranch } from '../helpers/forge/scenario.js'
import { playGitLabRules } from './host-rules.js'

t.test('in a subgroup, an agent takes a task to a merge', async (t) => {
  const host = await GitLabStandIn.start(t)
  const { agent, lead } = await playScenario(t, host)
  const lines = Array.from({ length: 30 }, (_, index) => `line ${index + 1}\n`)
  await agent.text('git_fetch')
  const base = await pushBranch(agent, 'agent/base', 'list.txt', lines.join(''))
  await agent.text('git_checkout', { repo_path: base, branch_name: 'agent/lines', create: true })
  const content = ['new\n', 'newer\n', ...lines.slice(0, 14), ...lines.slice(17)].join('')
  await agent.text('change_files', { repo_path: base, changes: [{ action: 'write', path: 'list.txt', content }] })
  await agent.text('git_commit', { repo_path: base, all: true, message: 'Change the list' })
  await agent.text('git_push', { repo_path: base })
  const body = 'Done.\n/merge\n/\rapprove\n/usr/bin/env stays'
  await agent.text('open_pull_request', { repo_path: base, base: 'agent/base', title: 'List', body })
  const { number, head } = host.pulls.at(-1)

  await t.test('a comment finds its line, whether that was added, moved or far from any change', async (t) => {
    for (const line of [1, 3, 10, 16, 17, 29])
      t.match(await agent.text('comment_on_pull_request', { number, body, path: 'list.txt', line }), `list.txt:${line}`)
  })

  await t.test('no text works as a quick action, which could merge or approve', async (t) => {
    await agent.text('comment_on_pull_request', { number, body })
    await agent.text('comment_on_pull_request', { number, body, reply_to: host.pulls.at(-1).threads[0].id })
    t.strictSame(host.quickActions, [])
    t.match(host.describe(number).body, 'Done.\n\\/merge\n\\/approve\n/usr/bin/env stays')
  })

  await t.test('a pipeline that failed before it had jobs is a failed check, with its cause', async (t) => {
    host.pulls.at(-1).yamlErrors = 'jobs:test config contains unknown keys: scripts'
    t.match(
      await agent.text('read_pull_request', { number }),
      'Checks: 1 failed\n- failed: pipeline\n  > jobs:test config contains unknown keys: scripts',
    )
  })

  await t.test('a method that the project does not allow is refused, not swapped for another', async (t) => {
    const merge = { number, expected_head: head, method: 'rebase' }
    t.match(await lead.error('merge_pull_request', merge), /allow only the method merge or squash/)
  })

  const own = await playReview(t, host, { agent, lead })
  await playGitLabRules(t, host, { agent, lead })
  await playRename(t, host, agent, own.number)
})
