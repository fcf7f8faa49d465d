import t from 'tap'
import { openFor } from '../helpers/forge/review.js'
import { pushBranch, startOn, teamOn } from '../helpers/forge/scenario.js'
import { startGitea } from '../helpers/gitea.js'
import { cli, TeamConfig } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const host = await startGitea(t)

t.test('beyond the usual path', async (t) => {
  const { agent, lead } = await startOn(t, host)
  const open = async (branch, content) => {
    const repo_path = await pushBranch(agent, branch, 'list.txt', content)
    const [, number, head] = /#(\d+).*\nHead: (\w+)/.exec(
      await agent.text('open_pull_request', { repo_path, title: branch }),
    )
    return { number: Number(number), expected_head: head }
  }
  const [first, second] = [await open('agent/first', 'one\n'), await open('agent/second', 'two\n')]
  const { number, expected_head: head } = first

  await t.test('lists are read past a page that the operator has made small', async (t) => {
    for (let count = 1; count <= 23; count++) {
      await host.check(head, true, '', `job ${count}`)
      await host.review(number, { event: 'COMMENT', body: `Remark ${count}` })
    }
    t.match(await agent.text('read_pull_request', { number }), /Checks: 1 missing, 23 passed[\s\S]*Reviews: 23\n/)
  })

  await t.test('a rule that only the host knows of refuses the merge in its words', async (t) => {
    await host.api('PATCH', '/repos/acme/api/branch_protections/main', {
      required_approvals: 0,
      block_on_rejected_reviews: true,
    })
    await host.check(head, true)
    await host.review(number, { event: 'REQUEST_CHANGES', body: 'Not yet' })
    t.match(
      await lead.error('merge_pull_request', first),
      /^The host refuses to merge #\d+ into main: .*requested changes/i,
    )
    await host.approve(number)
    await lead.text('merge_pull_request', first)
    t.equal(host.repo.git('rev-parse', 'main^2'), head)
  })

  await t.test("an approval of an earlier head is a doubt, and a refused method names the project's", async (t) => {
    const rules = { required_approvals: 1, enable_status_check: false, ignore_stale_approvals: true }
    await host.api('PATCH', '/repos/acme/api/branch_protections/main', rules)
    const { number, repo_path } = await openFor(agent, 'agent/stale')
    await host.approve(number)
    await agent.text('change_files', { repo_path, changes: [{ action: 'write', path: 'more.txt', content: 'more\n' }] })
    await agent.text('git_commit', { repo_path, all: true, message: 'More' })
    await agent.text('git_push', { repo_path })
    const read = () => agent.text('read_pull_request', { number })
    await until(async () => /Can merge: perhaps, but an approval is of an earlier head/.test(await read()))
    t.match(await read(), '- reviewer approved (at an earlier head)')
    const merge = { number, expected_head: host.repo.git('rev-parse', 'agent/stale') }
    t.match(await lead.error('merge_pull_request', merge), /^The host refuses to merge .*approvals/i)
    await host.approve(number)
    const others = ['merge_commits', 'rebase', 'rebase_explicit', 'fast_forward_only_merge']
    const off = Object.fromEntries(others.map((name) => [`allow_${name}`, false]))
    await host.api('PATCH', '/repos/acme/api', { has_pull_requests: true, ...off })
    t.match(await lead.error('merge_pull_request', { ...merge, method: 'merge' }), 'allow only the method squash.')
    t.match(await lead.text('merge_pull_request', merge), /^Merged/)
  })

  await t.test('a reply made in the browser, which joins an earlier review, keeps its place', async (t) => {
    const { number } = second
    const id = await host.commentOnLine(number, 'list.txt', 1, 'First')
    await agent.text('comment_on_pull_request', { number, reply_to: String(id), body: 'Second' })
    await host.replyInBrowser(number, 'list.txt', 1, 'Third')
    t.match(await agent.text('read_pull_request', { number }), /> First\n[\s\S]*> Second\n[\s\S]*> Third/)
  })

  await t.test('a conflict is named', async (t) => {
    const read = () => agent.text('read_pull_request', { number: second.number })
    await until(async () => /Can merge: no, it conflicts/.test(await read()))
    t.match(await lead.error('merge_pull_request', second), 'it conflicts with its base')
  })

  await t.test("a failed job of Gitea's Actions comes with the end of its log", async (t) => {
    const workflow = 'name: tests\non: push\njobs:\n  unit:\n    runs-on: test\n    steps: [{ run: npm test }]\n'
    const repo_path = await pushBranch(agent, 'agent/actions', '.gitea/workflows/tests.yaml', workflow)
    await agent.text('open_pull_request', { repo_path, title: 'Run the tests' })
    await host.failJob(['npm test', 'expected 5, got 50'])
    t.match(
      await agent.text('read_pull_request', { branch: 'agent/actions' }),
      /- failed: tests \/ unit[\s\S]*Note: The log of .* could not be read: .*should be the owner/,
    )
    const [owners] = await host.api('GET', '/orgs/acme/teams')
    await host.api('PUT', `/teams/${owners.id}/members/gateway`)
    t.match(
      await agent.text('read_pull_request', { branch: 'agent/actions' }),
      /- failed: tests \/ unit.*\n.*\n {2}The end of its log:\n {2}> npm test\n {2}> expected 5, got 50\n/,
    )
  })

  await t.test('a line comment needs a file that is changed', async (t) => {
    const comment = { number: second.number, body: 'Hm', path: 'src/retry.js', line: 1 }
    t.match(await agent.error('comment_on_pull_request', comment), 'does not change src/retry.js')
  })
})

t.test('a token that lacks a scope is named as that, by a call and by doctor', async (t) => {
  const doctor = (some) => cli(['doctor', '--config', new TeamConfig(teamOn(some)).path], { env: some.env })
  t.match(await doctor(host), { code: 0, stdout: /pull requests of api: .*its account may write/ })
  const narrow = { ...host, token: await host.tokenOf('gateway', ['write:repository']) }
  t.match((await doctor(narrow)).stdout, /FAIL +forge token of api: it lacks write:issue\n/)
  t.match((await doctor({ ...host, token: 'f'.repeat(40) })).stdout, /FAIL +forge token of api: .*does not accept/)
  t.match((await doctor({ ...host, env: {} })).stdout, /FAIL +forge token of api: .*self.signed certificate/)
  const { agent } = await startOn(t, narrow)
  t.match(await agent.error('comment_on_pull_request', { number: 1, body: 'Hi' }), /lacks a scope.*write:issue/)
  await host.server.stop()
  t.match(await agent.error('read_pull_request'), 'is down or cannot be reached')
})
