import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import t from 'tap'
import { parse } from 'yaml'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { TestRepository } from '../helpers/repository.js'
import { cli, startTeam, TeamConfig } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const samplesOf = (page) =>
  [...readFileSync(`docs/${page}.md`, 'utf8').matchAll(/^```yaml\n([^`]*)```/gm)].map(([, text]) => parse(text))
const isMapping = (value) => value?.constructor === Object

/** As a reader who pastes one sample into another would. No two may disagree. */
function combine(one, other) {
  if (one === undefined) return other
  if (!isMapping(one) || !isMapping(other)) {
    assert.deepEqual(one, other)
    return one
  }
  return { ...one, ...Object.fromEntries(Object.entries(other).map(([key, value]) => [key, combine(one[key], value)])) }
}

t.test("the manual's samples make one team, in which an agent's work is merged with a person's approval", async (t) => {
  const host = await GitHubStandIn.start(t)
  const team = ['configuration', 'pull-requests', 'oversight', 'upkeep'].flatMap(samplesOf).reduce(combine)
  team.repositories.handbook.path = host.seed.path
  const config = new TeamConfig(team)
  const secrets = ['host-token', 'app.pem', 'console-secret'].map((name) => [`secrets/${name}`, host.token])
  new TestRepository(config.folder).write(Object.fromEntries(secrets))
  const listed = await cli(['token', 'list', '--config', config.path])
  t.strictSame([listed.code, listed.stderr], [0, ''])

  // From here on, every address is the stand-in's.
  const { oidc: _, notify_url: __, ...local } = team
  const there = { url: host.url, forge: 'github' }
  const named = Object.entries(team.repositories).filter(([, { path }]) => !path)
  const repositories = Object.fromEntries(named.map(([name]) => [name, there]))
  config.write({
    ...local,
    repositories: { ...repositories, 'acme/api': { ...team.repositories['acme/api'], ...there } },
  })
  const gateway = await startTeam(t, config)
  const [agent, merger] = [await gateway.as('build-agent'), await gateway.as('release-agent')]
  const [api, work] = [{ repo_path: 'acme/api' }, { repo_path: 'acme/api/.worktrees/agent-retry' }]
  await until(async () => !(await agent.call('git_status', api)).isError)
  await agent.text('worktree_add', { ...api, branch: 'agent/retry' })
  await agent.text('change_files', { ...work, changes: [{ action: 'write', path: 'a.txt', content: 'a\n' }] })
  await agent.text('git_commit', { ...work, all: true, message: 'Retry five times' })
  await agent.text('git_push', work)
  await agent.text('open_pull_request', { ...work, title: 'Retry five times' })
  const head = host.tip('agent/retry')
  host.check(head, true)
  host.approve(1)
  const { _meta } = await merger.call('merge_pull_request', { ...api, number: 1, expected_head: head })
  t.equal(_meta.code, 'approval_pending')
  const approvers = Object.keys(team.principals).filter((name) => team.principals[name].oversight === 'approve')
  t.strictSame(approvers, ['lead'], 'who is not the one that asked')
  t.equal((await cli(['approvals', 'approve', _meta.approval_id, '--config', config.path])).code, 0)
  await until(() => host.pull(1).state === 'merged')
})
