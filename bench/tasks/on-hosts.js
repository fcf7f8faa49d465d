import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { cloneOf, openFor, squash } from '../../test/helpers/forge/review.js'
import { pushBranch } from '../../test/helpers/forge/scenario.js'
import { until } from '../../test/helpers/wait.js'
import { lines } from './world.js'

export const IDLE_SECONDS = 1

const subjects = ({ repo }, range) => repo.git('log', '--format=%s', range).split('\n')

/** Hosts take in a push in the background. */
const readWhen = (client, number, pattern) =>
  until(async () => pattern.test(await client.text('read_pull_request', { number })))

/** Fetch, rebase and push, after which the branch has its own commit alone. */
const restack = (name, arrange, base) => ({
  name,
  calls: 3,
  arrange,
  async gateway(call, { host, above: { repo_path } }) {
    await call('git_fetch', { repo_path })
    assert.match(await call('git_rebase', { repo_path, onto: `origin/${base}` }), /Left out/)
    await call('git_push', { repo_path, force_with_lease: true })
    assert.deepEqual(subjects(host, `${base}..agent/above`), ['Work on agent/above'])
    assert.equal(host.repo.git('rev-parse', 'agent/above^'), host.repo.git('rev-parse', base))
  },
})

/**
 * The tasks that need a host, in an order in which each builds on the last. `arrange` plays the other people and CI,
 * and only what goes through `call` counts. `characters` is a limit on answers, without the lines of a log.
 */
export const HOST_TASKS = [
  {
    name: 'Read an issue, and later say on it which pull request closes it',
    calls: 2,
    arrange: async ({ host }) => ({ issue: await host.openIssue('The list is missing', 'Add twenty lines.') }),
    async gateway(call, world) {
      const { host, agent, issue: number } = world
      assert.match(await call('read_issue', { number }), /Add twenty lines/)
      world.below = await openFor(agent, 'agent/under', { path: 'stack.txt', content: lines(20) })
      await call('comment_on_issue', { number, body: `Pull request ${world.below.number} closes this.` })
      assert.match((await host.issueComments(number)).at(-1), /closes this/)
    },
  },
  {
    name: 'Wait for 25 checks of which one fails, and learn why',
    calls: 1,
    characters: 500,
    async arrange({ host, agent, below }) {
      for (let job = 0; job < 25; job++)
        await host.check(below.head, job < 20 || undefined, '', job ? `job ${job}` : 'ci')
      await readWhen(agent, below.number, /Can merge: no, it lacks/)
    },
    async gateway(call, { host, below }) {
      let failing
      const onprogress = () => (failing ??= host.check(below.head, false, 'expected 20 lines', 'job 24'))
      const text = await call('read_pull_request', { number: below.number, wait: 50 }, { onprogress })
      assert.match(text, /Checks: 1 failed, 4 pending, 20 passed\n- failed: job 24[\s\S]*expected 20 lines/)
    },
  },
  {
    name: "Review a fork's pull request with five line comments, and request changes",
    calls: 3,
    async arrange({ host, lead }) {
      const fork = await host.openFromFork('offer', { 'offer.txt': lines(5) })
      await readWhen(lead, fork.number, /The head is fetched/)
      return { fork }
    },
    async gateway(call, { host, fork: { number } }) {
      const [, branch, base] = /with branch (\w+) and base (\S+)\./.exec(await call('read_pull_request', { number }))
      assert.match(await call('review_branch', { branch, base }), /\+line 5/)
      const comments = [1, 2, 3, 4, 5].map((line) => ({ path: 'offer.txt', line, body: `Why line ${line}?` }))
      await call('comment_on_pull_request', { number, comments, verdict: 'request_changes' })
      assert.deepEqual(await host.reviewsByGateway(number), { count: 1, objects: true })
    },
  },
  restack(
    'Restack after the branch below was amended',
    async ({ host, agent }) => {
      await agent.text('worktree_add', { branch: 'agent/above', base_branch: 'agent/under' })
      const repo_path = 'api/.worktrees/agent-above'
      const changes = [{ action: 'replace', path: 'stack.txt', old_text: 'line 20', new_text: 'the end' }]
      await agent.text('change_files', { repo_path, changes })
      await agent.text('git_commit', { repo_path, all: true, message: 'Work on agent/above' })
      await agent.text('git_push', { repo_path })
      const { work, git } = await cloneOf(host)
      work.git('switch', '--quiet', 'agent/under')
      work
        .write({ 'stack.txt': lines(20).replace('line 1\n', 'the start\n') })
        .git('commit', '-qa', '--amend', '--no-edit')
      await git('push', '--force')
      return { above: { repo_path }, amended: work.head }
    },
    'agent/under',
  ),
  restack(
    'Restack after the branch below was squashed',
    async ({ host, lead, below: { number }, amended }) => {
      await host.check(amended, true)
      await readWhen(lead, number, new RegExp(`Head: ${amended}`))
      await host.approve(number)
      await readWhen(lead, number, /Can merge: yes/)
      await squash(lead, number, amended)
    },
    'main',
  ),
  {
    name: 'Open a backport of the same branch into a second base',
    calls: 1,
    async arrange({ agent, lead }) {
      await pushBranch(lead, 'stable', 'STABLE')
      const text = await agent.text('open_pull_request', { branch: 'agent/above', title: 'The end' })
      return { first: Number(/#(\d+)/.exec(text)[1]) }
    },
    async gateway(call, { host, first }) {
      const text = await call('open_pull_request', { branch: 'agent/above', base: 'stable', title: 'Backport' })
      assert.match(text, /^Opened .* into stable/)
      assert.equal((await host.describe(first)).title, 'The end')
    },
  },
  {
    name: 'Carry on an idle branch of another principal',
    calls: 1,
    async arrange({ lead }) {
      await pushBranch(lead, 'agent/left', 'left.txt')
      await sleep(IDLE_SECONDS * 1000)
    },
    async gateway(call, { host, agent }) {
      const repo_path = /Path: (.*)/.exec(await call('worktree_add', { branch: 'agent/left', take_over: true }))[1]
      await agent.text('change_files', {
        repo_path,
        changes: [{ action: 'write', path: 'left.txt', content: 'done\n' }],
      })
      await agent.text('git_commit', { repo_path, all: true, message: 'Finish' })
      await agent.text('git_push', { repo_path })
      assert.deepEqual(subjects(host, 'main..agent/left'), ['Finish', 'Work on agent/left'])
    },
  },
]
