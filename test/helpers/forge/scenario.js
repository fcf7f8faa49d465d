import { startTeam, writeFile } from '../team.js'
import { until } from '../wait.js'

export const FILES = { 'src/retry.js': 'export function retries() {\n  return 3\n}\n' }
export const signature = (name) => `_Sent by \`${name}\` through git-mcp-gateway._`

const person = (name) => ({ name, email: `${name}@example.com` })
const writer = { repositories: ['*'], mode: 'remote-write', toolsets: ['agent'] }

/** The config of a gateway whose repository `api` is on `host`. */
export function teamOn(host, repository = {}) {
  const credentials = { token_file: writeFile('token', `${host.token}\n`) }
  return {
    mode: 'remote-write',
    repositories: { api: { url: host.url, forge: host.kind, fetch_every: '1h', credentials, ...repository } },
    principals: {
      agent: { ...writer, branches: ['agent/*'], author: person('agent') },
      lead: { ...writer, author: person('lead') },
    },
  }
}

/** A gateway that has cloned the host's repository, with a client for each of its two principals. */
export async function startOn(t, host, content = teamOn(host)) {
  const gateway = await startTeam(t, content, { env: host.env })
  const [agent, lead] = await Promise.all([gateway.as('agent'), gateway.as('lead')])
  await until(async () => !(await agent.call('git_status', { repo_path: 'api' })).isError)
  return { gateway, agent, lead }
}

/** Pushes a branch with one commit, and gives its worktree. */
export async function pushBranch(agent, branch, path = 'src/retry.js', content = `// ${branch}\n`) {
  const repo_path = `api/.worktrees/${branch.replaceAll('/', '-')}`
  await agent.text('worktree_add', { repo_path: 'api', branch })
  await agent.text('change_files', { repo_path, changes: [{ action: 'write', path, content }] })
  await agent.text('git_commit', { repo_path, all: true, message: `Work on ${branch}` })
  await agent.text('git_push', { repo_path })
  return repo_path
}

/**
 * From a task to a merged pull request, the same on every host. The host's `main` needs the check `ci` and one approval.
 * The test plays CI and the reviewer through `host`, and asks the host's own git what happened.
 */
export async function playScenario(t, host, content = undefined) {
  const { gateway, agent, lead } = await startOn(t, host, content)
  const [branch, path, number] = ['agent/retry', 'src/retry.js', 1]
  const tip = (name) => host.repo.tryGit('rev-parse', '--verify', '--quiet', `refs/heads/${name}`).stdout.trim()
  const start = tip('main')
  const retrying = (count) => FILES[path].replace('3', count)
  // Hosts take in a push in the background.
  const readWhen = (pattern, args = { number }) =>
    until(async () => {
      const text = await agent.text('read_pull_request', args)
      return pattern.test(text) && text
    })
  const amend = async (count) => {
    await agent.text('change_files', { repo_path, changes: [{ action: 'write', path, content: retrying(count) }] })
    await agent.text('git_commit', { repo_path, all: true, amend: true })
  }

  t.match(await agent.text('read_pull_request'), /^There are no open pull requests in acme\//)
  t.match(await agent.error('open_pull_request', { branch, title: 'Early' }), /not on origin yet\. Use git_push/)
  const repo_path = await pushBranch(agent, branch, path, retrying(50))
  const first = tip(branch)
  const opening = { repo_path, title: 'Retry more', body: 'It fails at night.', draft: true, reviewers: ['reviewer'] }
  t.match(
    await agent.text('open_pull_request', opening),
    new RegExp(`^Opened draft pull request #1, agent/retry into main: http\\S+\nHead: ${first}$`),
  )
  t.match(await agent.text('read_pull_request', { branch }), /State: open draft.*\n.*\nCan merge: no, it is a draft/)
  t.match(await agent.text('open_pull_request', { repo_path, title: 'Retry longer', draft: false }), /^Updated pull/)
  t.strictSame(await host.describe(number), {
    title: 'Retry longer',
    body: `It fails at night.\n\n${signature('agent')}`,
    reviewers: ['reviewer'],
  })
  t.match(
    await agent.text('read_pull_request'),
    /^1 open pull request.*\n#1 Retry longer \(open, agent\/retry into main/,
  )

  await host.check(first, false, 'expected 5, got 50')
  const asked = await host.commentOnLine(number, path, 2, 'Fifty is too many.')
  const review = await agent.text('read_pull_request', { number })
  t.match(review, /Can merge: no, /)
  t.match(review, /Checks: 1 failed\n- failed: ci.*\n(.*\n)* {2}> .*expected 5, got 50/)
  t.match(review, `- comment ${asked} by reviewer on src/retry.js:2 (unresolved): "return 50"\n  > Fifty is too many.`)
  const [, head, base] = /review_branch with branch (\w+) and base (\S+)\./.exec(review)
  t.match(await agent.text('review_branch', { branch: head, base }), '+  return 50')

  await amend(5)
  t.match(await agent.text('open_pull_request', { repo_path, title: 'Retry longer' }), /lacks 1 local commit.*git_push/)
  await agent.text('git_push', { repo_path, force_with_lease: true })
  const second = tip(branch)
  await readWhen(new RegExp(`Head: ${second}\n.*\nThe head is fetched`))
  const comment = (args) => agent.text('comment_on_pull_request', { number, ...args })
  await comment({ body: 'Now five.', reply_to: asked })
  await comment({ body: 'This name stays.', path, line: 1 })
  const [, general] = /^Added comment (\d+)/.exec(await comment({ body: 'Ready again.' }))
  await comment({ body: 'Really.', reply_to: general })
  const answered = await agent.text('read_pull_request', { number })
  t.match(answered, /> Fifty is too many\.\n {2}reply \d+ by \S+\n {2}> Now five\.\n.*\n {2}> _Sent by `agent`/)
  t.match(answered, /on src\/retry\.js:1 \(unresolved\): "export function retries\(\) {"\n {2}> This name stays\./)
  t.match(answered, /Comments: 5, with 2 unresolved threads[\s\S]*> Ready again\.[\s\S]*> Really\./)

  const merge = { number, expected_head: second, method: 'squash' }
  t.match(await agent.error('merge_pull_request', merge), /You may not merge into the branch 'main'/)
  t.match(await lead.error('merge_pull_request', merge), /^The host refuses to merge #1 into main: .*(check|approval)/)
  await host.check(second, true)
  t.match(await lead.error('merge_pull_request', merge), /refuses to merge #1 into main: it lacks a required approval/)
  await host.approve(number)
  t.match(await readWhen(/Can merge: yes/), '- reviewer approved')
  t.match(await lead.error('merge_pull_request', { ...merge, expected_head: first }), `is ${second}, not ${first}`)
  t.equal(tip('main'), start, 'nothing was merged so far')

  const merged = await lead.text('merge_pull_request', merge)
  t.match(merged, `Merged pull request #1 into main as ${tip('main')}`)
  t.equal(host.repo.git('rev-parse', 'main^@'), start)
  t.equal(`${host.repo.git('show', `main:${path}`)}\n`, retrying(5))
  t.match(await lead.error('merge_pull_request', merge), `already merged, as ${tip('main')}`)

  await agent.text('git_fetch', { repo_path })
  await agent.text('git_push', { repo_path, delete: true })
  await agent.text('worktree_remove', { repo_path })
  await agent.text('branch_delete', { branch })
  t.equal(tip(branch), '')
  t.notMatch(await agent.text('git_branch', { branch_type: 'all' }), branch)
  t.match(await agent.text('read_pull_request', { branch }), /State: merged, agent\/retry into main/)
  t.match(await agent.error('read_pull_request', { number: 99 }), /^There is no pull request #99 in acme\//)

  const fork = await host.openFromFork('main', { 'NOTES.md': 'From outside\n' })
  t.match(await readWhen(/The head is fetched/, { number: fork.number }), /State: open, main of a fork into main/)
  t.match(await agent.text('review_branch', { branch: fork.head, base }), '+From outside')

  const merges = gateway.audit().filter(({ tool }) => tool === 'merge_pull_request')
  t.match(merges[0], { principal: 'agent', outcome: 'ref_not_allowed' })
  t.match(
    merges.filter(({ outcome }) => outcome === 'ok'),
    [{ principal: 'lead', repository: 'api', pull_request: { number, branch, base: 'main', head: second } }],
  )
  t.notMatch(gateway.stderr, host.token)
  return { gateway, agent, lead }
}
