import { openFor } from '../helpers/forge/review.js'
import { signature } from '../helpers/forge/scenario.js'

/** A pull request that has its check and its approval, as the arguments of its merge. */
async function openReady(host, agent, branch) {
  const { number, head } = await openFor(agent, branch)
  host.check(head, true)
  host.approve(number)
  return { number, expected_head: head }
}

const parentCount = (host) => host.repo.git('rev-parse', 'main^@').split('\n').length
const checksIn = (text) => /^Checks: [\s\S]*?(?=\n\n)/m.exec(text)[0]

/** What only GitHub does. */
export async function playGitHubRules(t, host, { agent, lead }) {
  await t.test('only the newest run of each workflow and event counts', async (t) => {
    const { number, head } = await openFor(agent, 'agent/runs', { content: 'line\n'.repeat(30) })
    const checks = async () => checksIn(await agent.text('read_pull_request', { number }))
    const add = (name, passed, fields) =>
      host.checks.push({ id: host.nextId(), commit: head, name, passed, log: '', ...fields })
    host.rules = [{ type: 'required_status_checks', parameters: { required_status_checks: [{ context: 'audit' }] } }]
    t.equal(await checks(), 'Checks: 2 missing\n- required, but not reported: ci, audit')
    host.rules = []
    add('ci', false, { run: 11 })
    add('ci', undefined, { run: 12, isUnstarted: true })
    t.equal(await checks(), 'Checks: 1 missing, 1 pending\n- required, but not reported: ci')
    Object.assign(host.checks.at(-1), { passed: true, isUnstarted: false })
    t.equal(await checks(), 'Checks: 1 passed')
    add('deploy', undefined, { run: 12, isUnstarted: true })
    t.equal(await checks(), 'Checks: 1 pending, 1 passed', 'a job that needs another has no check run yet')
    host.checks.pop()
    add('ci', false, { run: 10, event: 'push' })
    add('ci', false, { run: 9, workflow: 2 })
    t.match(await checks(), /^Checks: 2 failed, 1 passed\n/)
    host.isFineGrained = true
    t.match(await checks(), /^Checks: 2 failed, 1 passed\n/)
    host.isFineGrained = false
  })

  await t.test('a refusal names its field', async (t) => {
    const comment = { number: host.pulls.length, path: 'src/retry.js', line: 1, body: 'Hm' }
    t.match(
      await agent.error('comment_on_pull_request', comment),
      /thread\.line: could not be resolved.*lines that the diff shows/,
    )
  })

  await t.test('a search stays in its project', async (t) => {
    host.issues.push({
      number: 900,
      title: 'Private plans',
      body: '',
      labels: [],
      author: 'reviewer',
      project: 'acme/other',
    })
    for (const query of ['plans repo:acme/other', 'plans" repo:acme/other "'])
      t.match(await agent.text('read_issue', { query }), /^There are no matching issues/)
    host.issues.pop()
  })

  await t.test('rulesets and linear history limit the methods', async (t) => {
    const limits = [
      () => (host.rules = [{ type: 'required_linear_history' }]),
      () => (host.rules = [{ type: 'pull_request', parameters: { allowed_merge_methods: ['squash', 'rebase'] } }]),
      () => Object.assign(host, { rules: [], protection: { requiresLinearHistory: true } }),
    ]
    for (const [index, limit] of limits.entries()) {
      limit()
      const merge = await openReady(host, agent, `agent/method-${index}`)
      t.match(
        await lead.error('merge_pull_request', { ...merge, method: 'merge' }),
        'allow only the method squash or rebase',
      )
      await lead.text('merge_pull_request', merge)
      t.equal(parentCount(host), 1)
    }
    t.match(
      host.repo.git('log', '-1', '--format=%b', 'main'),
      /^\* The subject of each commit\n\nCo-authored-by: agent/,
    )
    host.protection.requiresLinearHistory = false
  })

  await t.test('a merge joins the queue', async (t) => {
    const [start, merge] = [host.tip('main'), await openReady(host, agent, 'agent/queued')]
    host.rules = [{ type: 'merge_queue', parameters: { merge_method: 'SQUASH' } }]
    t.match(await lead.error('merge_pull_request', { ...merge, method: 'merge' }), 'allow only the method squash')
    Object.assign(host, { rules: [], protection: { ...host.protection, hasQueue: true } })
    t.match(await lead.text('merge_pull_request', merge), /has joined the merge queue of main\. It is not merged/)
    t.strictSame([host.pull(merge.number).isQueued, host.tip('main')], [true, start])
    t.match(await lead.error('merge_pull_request', merge), 'it is in the merge queue already')
    host.protection.hasQueue = false
  })
}

/** What only GitLab does. */
export async function playGitLabRules(t, host, { agent, lead }) {
  const { number, head, repo_path } = await openFor(agent, 'agent/pipelines')
  const checks = async () => checksIn(await agent.text('read_pull_request', { number }))

  await t.test('child pipelines, manual jobs and logs read as they are', async (t) => {
    t.equal(await checks(), 'Checks: 1 missing\n- required, but not reported: pipeline')
    host.check(head, true)
    host.check(head, true, '', 'build').depth = 1
    const unit = Object.assign(host.check(head, false, 'expected 5, got 50', 'unit'), { depth: 2 })
    const log = '  The end of its log:\n  > Running the tests\n  > expected 5, got 50'
    t.equal(await checks(), `Checks: 1 failed, 2 passed\n- failed: trigger / trigger / unit\n${log}`)
    unit.passed = true
    const deploy = Object.assign(host.check(head, undefined, '', 'deploy'), { isManual: true })
    t.equal(await checks(), 'Checks: 1 blocked, 3 passed\n- blocked until a person acts: deploy')
    deploy.mayFail = true
    t.equal(await checks(), 'Checks: 3 passed, 1 skipped')
  })

  await t.test('the pipeline of a merged result counts only for the head that it merged', async (t) => {
    const mergedResult = host.repo.git('commit-tree', '-p', 'main', '-p', head, '-m', 'Trial', `${head}^{tree}`)
    Object.assign(host.pull(number), { mergedResult })
    host.checks = []
    host.check(mergedResult, true)
    t.equal(await checks(), 'Checks: 1 passed')
    await agent.text('change_files', { repo_path, changes: [{ action: 'write', path: 'more.txt', content: 'more\n' }] })
    await agent.text('git_commit', { repo_path, all: true, message: 'More' })
    await agent.text('git_push', { repo_path })
    t.equal(await checks(), 'Checks: 1 missing\n- required, but not reported: pipeline')
  })

  await t.test("a review publishes neither a person's drafts nor what an earlier try left", async (t) => {
    const review = { number, body: 'Fine', comments: [{ path: 'more.txt', line: 1, body: '/merge' }] }
    host.drafts(number).push({ id: 1, note: 'Unfinished' })
    t.match(await agent.error('comment_on_pull_request', review), "would publish the account's unfinished review")
    host.drafts(number)[0].note += `\n\n${signature('lead')}`
    await agent.text('comment_on_pull_request', review)
    t.strictSame(
      host.pull(number).threads.map(({ notes }) => notes[0].body.split('\n')[0]),
      ['\\/merge', 'Fine'],
    )
  })

  await t.test("the method is the one asked for, or else the project's", async (t) => {
    const ticked = await openReady(host, agent, 'agent/ticked')
    host.pull(ticked.number).squash = true
    host.mayMerge = false
    t.match(
      await agent.text('read_pull_request', { number: ticked.number }),
      "Can merge: no, the gateway's account may not",
    )
    host.mayMerge = true
    await lead.text('merge_pull_request', { ...ticked, method: 'merge' })
    t.equal(parentCount(host), 2)
    host.settings.squash_option = 'default_on'
    await lead.text('merge_pull_request', await openReady(host, agent, 'agent/usual'))
    t.equal(parentCount(host), 1)
  })

  await t.test('a merge joins the train', async (t) => {
    host.settings.merge_trains_enabled = true
    const [start, merge] = [host.tip('main'), await openReady(host, agent, 'agent/train')]
    t.match(await lead.text('merge_pull_request', merge), /has joined the merge queue of main\. It is not merged/)
    t.strictSame([host.pull(merge.number).isQueued, host.tip('main')], [true, start])
    t.match(await lead.error('merge_pull_request', merge), 'it is in the merge queue already')
    host.settings.merge_trains_enabled = false
  })
}
