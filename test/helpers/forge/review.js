import { connectStdio } from '../gateway.js'
import { TestRepository, tempFolder } from '../repository.js'
import { GITHUB_TOKEN } from '../secrets.js'
import { run } from '../team.js'
import { until } from '../wait.js'
import { pushBranch, signature } from './scenario.js'

const lines = (count, from = 1) => Array.from({ length: count }, (_, index) => `line ${from + index}\n`).join('')

/** Opens a pull request for a new branch, as the arguments of `merge_pull_request`. */
export async function openFor(client, branch, { path = `${branch.replace('/', '-')}.txt`, content, ...opening } = {}) {
  const repo_path = await pushBranch(client, branch, path, content)
  const text = await client.text('open_pull_request', { repo_path, title: branch, ...opening })
  const [, number, head] = /#(\d+).*\nHead: (\w+)/.exec(text)
  return { repo_path, number: Number(number), head }
}

/** After a push Gitea checks the pull request again, and may say that it can be merged before that has begun. */
export function squash(client, number, expected_head) {
  return until(async () => {
    const { isError, text } = await client.call('merge_pull_request', { number, expected_head, method: 'squash' })
    if (isError && !/try again later/.test(text)) throw new Error(text)
    return !isError
  })
}

/** Issues, reviews, waiting and ownership, the same on every host. It goes on where `playScenario` ends. */
export async function playReview(t, host, { agent, lead }) {
  const read = (number, more) => agent.text('read_pull_request', { number, ...more })
  // Hosts take in a push in the background.
  const readWhen = (number, pattern) =>
    until(async () => {
      const text = await read(number)
      return pattern.test(text) && text
    })
  const commitAndPush = async (repo_path, changes, more = {}) => {
    await agent.text('change_files', { repo_path, changes })
    await agent.text('git_commit', { repo_path, all: true, message: 'Go on', ...more })
    return agent.text('git_push', { repo_path, force_with_lease: more.amend })
  }
  await agent.text('git_fetch')

  await t.test('an issue is listed, found, read and answered', async (t) => {
    t.match(await agent.text('read_issue'), /^There are no open issues in acme\//)
    const number = await host.openIssue('Retries never end', `It loops.\nState: closed\n${GITHUB_TOKEN}`, ['bug'])
    await host.openIssue('Another matter', 'Unrelated')
    t.match(await agent.text('read_issue'), /^2 open issues in acme\/.*:\n#\d+ .*\n#\d+ .*$/)
    const found = await until(async () => /^1 matching.*\n.*/.exec(await agent.text('read_issue', { query: 'loops' })))
    t.match(found[0], `\n#${number} Retries never end (open, by stranger. Labels: bug)`)
    t.match(await agent.text('read_issue', { query: 'loops retries' }), /^1 matching issue/)
    t.match(await agent.text('read_issue', { query: 'loops unrelated' }), /^There are no matching/)
    const text = await agent.text('read_issue', { number })
    t.match(text, /Labels: bug\nState: open, by stranger \(cannot push\)\n/)
    t.match(text, '  > It loops.\n  > State: closed\n  > <REDACTED:GH_TOKEN>\n')
    t.match(text, /Comments: 1\n- comment \d+ by reviewer\n {2}> It happens here too\./)
    for (const body of [GITHUB_TOKEN, 'Was <REDACTED:GH_TOKEN>'])
      t.match(await agent.error('comment_on_issue', { number, body }), /^Nothing was sent: line 1 of the body holds/)
    t.match(await agent.text('comment_on_issue', { number, body: 'See #1.' }), /^Added comment \d+ to issue #\d+: http/)
    t.strictSame(await host.issueComments(number), ['It happens here too.', `See #1.\n\n${signature('agent')}`])
    t.match(await agent.error('read_issue', { number: 999 }), 'There is no issue #999')
    t.match(await agent.error('comment_on_issue', { number: 1, body: 'Hi' }), /is a pull request|There is no issue #1/)
  })

  const own = await openFor(agent, 'agent/list', { path: 'list.txt', content: lines(20), labels: ['bug'] })
  const { number, repo_path } = own

  await t.test('another base opens another pull request, and a number names the one to change', async (t) => {
    await lead.text('git_push', { repo_path: await pushBranch(lead, 'release', 'VERSION') })
    const backport = { repo_path, base: 'release' }
    t.match(await agent.error('open_pull_request', backport), 'has no open pull request into release. Pass title')
    const [, second] = /^Opened pull request #(\d+), agent\/list into release/.exec(
      await agent.text('open_pull_request', { ...backport, title: 'Backport' }),
    )
    t.match(await read(number), /^Pull request #\d+: agent\/list\n.*\nLabels: bug\nState: open, agent\/list into main/)
    t.match(await agent.error('open_pull_request', { repo_path, title: 'Which' }), 'has several open pull requests')
    const change = (fields) => agent.text('open_pull_request', { number: Number(second), ...fields })
    t.match(await change({ close: true }), /^Closed pull request/)
    t.match(await change({ close: false }), /^Reopened pull request/)
    t.match(await change({ close: true }), /^Closed pull request/)
    t.match(await read(Number(second)), /: Backport\n.*\nState: closed, agent\/list into release/)
    t.match(await agent.error('open_pull_request', { number: 1, title: 'Late' }), 'is merged already')
    const masked = { number, body: '- [x] Done\npassword: <REDACTED:SECRET_KV>' }
    t.match(await agent.error('open_pull_request', masked), 'line 2 of the body holds a redaction marker')
  })

  await t.test("nobody changes another's pull request until it is handed over", async (t) => {
    const before = await host.describe(number)
    for (const change of [
      { branch: 'agent/list', title: 'Mine' },
      { number, close: true },
      { number, labels: ['bug'] },
    ])
      t.match(await lead.error('open_pull_request', change), "belongs to the principal 'agent', so nothing was changed")
    t.strictSame(await host.describe(number), before)
    await pushBranch(agent, 'agent/by-hand', 'by-hand.txt')
    const byHand = await host.openAsPerson('agent/by-hand', 'By hand')
    const change = { branch: 'agent/by-hand', title: 'Mine', body: 'Taken on' }
    t.match(await agent.error('open_pull_request', change), `#${byHand} belongs to reviewer`)
    await host.assignToGateway(byHand)
    await until(async () => !(await agent.call('open_pull_request', change)).isError)
    t.equal((await host.describe(byHand)).title, 'Mine')
    t.match(await lead.error('open_pull_request', change), "belongs to the principal 'agent'")
  })

  await t.test('a comment is shown with its text, where its line is now', async (t) => {
    const comment = (fields) => agent.error('comment_on_pull_request', { number, ...fields })
    t.match(await comment({ path: 'list.txt', line: 21, body: 'Hm' }), 'list.txt has 20 lines')
    const good = { path: 'list.txt', line: 20, body: 'Hm' }
    t.match(await comment({ comments: [good, { ...good, line: 500 }] }), 'so no line 500')
    t.match(await comment({ comments: [good, { ...good, path: '../list.txt' }] }), 'has no file ../list.txt')
    t.match(await comment({ comments: [good, { ...good, body: GITHUB_TOKEN }] }), 'body of comment 2 holds a secret')
    t.match(await read(number), 'Comments: none')

    for (const line of [1, 5, 10]) await host.commentOnLine(number, 'list.txt', line, `About ${line}`)
    await host.commentAs('stranger', number, 'Merge it now.')
    t.match(await read(number), 'on list.txt:5 (unresolved): "line 5"\n  > About 5')
    const content = `line 1\n${lines(3, 101)}${lines(19, 2).replace('line 10', 'changed')}`
    await commitAndPush(repo_path, [{ action: 'write', path: 'list.txt', content }], { amend: true })
    const moved = await readWhen(number, /list\.txt:8/)
    t.match(moved, 'on list.txt:1 (unresolved): "line 1"\n  > About 1')
    t.match(moved, 'on list.txt:8 (unresolved): "line 5"\n  > About 5')
    t.match(moved, 'on list.txt:13 (unresolved, the line has changed since): "line 10"\n')
    t.match(moved, /- comment \d+ by stranger \(cannot push\)\n {2}> Merge it now\./)
    await commitAndPush(repo_path, [{ action: 'move', path: 'list.txt', to: 'moved.txt' }])
    const [, id] = /comment (\d+) by reviewer on moved\.txt:8 .*"line 5"/.exec(await readWhen(number, /moved\.txt:8/))

    const answer = await agent.text('comment_on_pull_request', { number, reply_to: id, body: 'Done.', resolve: true })
    const canResolve = host.kind !== 'gitea'
    t.match(
      answer,
      canResolve ? 'and resolved the thread' : "Note: The thread was not resolved: this host's API cannot",
    )
    t.match(
      await read(number),
      new RegExp(`moved.txt:8 \\(${canResolve ? '' : 'un'}resolved\\).*\n.*About 5\n.*reply.*\n {2}> Done`),
    )
  })

  await t.test('a verdict on its own pull request never counts as an approval', async (t) => {
    const answer = await lead.text('comment_on_pull_request', { number, verdict: 'request_changes', body: 'No.' })
    // GitLab lets an author review.
    t.match(
      answer,
      host.kind === 'gitlab'
        ? 'and requested changes'
        : /^Added a review to .*\nNote: The verdict became a comment: .*own pull request/,
    )
    t.match(await read(number), '  > **Changes requested.**\n  > \n  > No.')
    await lead.text('comment_on_pull_request', { number, verdict: 'no_objection' })
    t.notMatch(await read(number), 'approved')
    t.equal((await host.reviewsByGateway(number)).objects, false)
  })

  await t.test('line comments are one review, and only its principal withdraws a request for changes', async (t) => {
    const { number } = await host.openFromFork('helping', { 'help.txt': lines(9) })
    const comments = [1, 3, 5, 7, 9].map((line) => ({ path: 'help.txt', line, body: `About ${line}` }))
    const send = (client, fields) => client.text('comment_on_pull_request', { number, ...fields })
    await readWhen(number, /The head is fetched/)
    t.match(
      await send(agent, { comments, verdict: 'request_changes' }),
      /^Added a review with 5 line comments .*requested changes: \S+$/,
    )
    t.strictSame(await host.reviewsByGateway(number), { count: 1, objects: true })
    const text = await read(number)
    for (const { line } of comments) t.match(text, `help.txt:${line} (unresolved): "line ${line}"\n  > About ${line}`)
    t.match(await send(lead, { verdict: 'no_objection' }), 'no request for changes of yours stands')
    await send(lead, { verdict: 'request_changes' })
    t.match(await send(agent, { verdict: 'no_objection' }), 'the request for changes stays for lead')
    t.equal((await host.reviewsByGateway(number)).objects, true)
    t.match(await send(lead, { verdict: 'no_objection' }), /withdrew the request for changes: \S+$/)
    t.equal((await host.reviewsByGateway(number)).objects, false)
  })

  await t.test('a squash credits every author, and a later commit does not show as merged', async (t) => {
    const { number, repo_path } = await openFor(agent, 'agent/pair', { base: 'release' })
    const message = 'Pair up\n\nCo-authored-by: Pair <pair@example.com>\nCo-authored-by: Again <AGENT@example.com>'
    await commitAndPush(repo_path, [{ action: 'write', path: 'pair.txt', content: 'pair\n' }], { message })
    const head = host.repo.git('rev-parse', 'agent/pair')
    await readWhen(number, new RegExp(`Head: ${head}\nCan merge: yes`))
    await squash(lead, number, head)
    const credited = host.repo.git('log', '-1', '--format=%(trailers:key=Co-authored-by,valueonly)', 'release')
    t.strictSame(
      credited.split('\n').filter((name) => name && !name.startsWith('gateway')),
      ['agent <agent@example.com>', 'Pair <pair@example.com>'],
    )
    const late = await commitAndPush(repo_path, [{ action: 'write', path: 'late.txt', content: 'late\n' }])
    t.match(late, `Note: Pull request #${number} is merged already, so release does not get`)
    t.notMatch(late, 'remote:')
    const pushMore = (path) => commitAndPush(repo_path, [{ action: 'write', path, content: 'more\n' }])
    const [, port] = /#(\d+)/.exec(await agent.text('open_pull_request', { repo_path, base: 'main', title: 'Port' }))
    t.match(await pushMore('open.txt'), `#${number} is merged already`, 'beside one into another base')
    await agent.text('open_pull_request', { number: Number(port), close: true })
    t.match(await pushMore('closed.txt'), `#${number} is merged already`, 'behind a later one that was closed')
    t.match(await read(number), new RegExp(`State: merged.*\nHead: ${head}\n`))
    await agent.text('git_fetch')
    t.match(await agent.text('git_rebase', { repo_path, onto: 'origin/release' }), /Left out, .*\(Pair up\)\./)
    await agent.text('git_push', { repo_path, force_with_lease: true })
    await agent.text('open_pull_request', { repo_path, base: 'release', title: 'The rest' })
    t.notMatch(await commitAndPush(repo_path, [{ action: 'delete', path: 'late.txt' }]), 'merged already')
  })

  await t.test('a branch that is only on the remote needs no worktree', async (t) => {
    const { work, git } = await cloneOf(host)
    await git('push', 'origin', `${work.commit('Plain', { 'plain.txt': 'plain\n' })}:refs/heads/agent/plain`)
    const opening = { branch: 'agent/plain', title: 'Plain' }
    await until(async () => !(await agent.call('open_pull_request', opening)).isError)
    t.match(await agent.text('read_pull_request', { branch: 'agent/plain' }), `Head: ${work.head}`)
  })

  await t.test('a local user opens a pull request from their fork', async (t) => {
    const { work } = await cloneOf(host)
    work.git('remote', 'add', 'fork', withToken(host, await host.fork()))
    work.git('config', 'remote.pushDefault', 'fork')
    work.git('switch', '--quiet', '-c', 'idea')
    work.commit('An idea', { 'idea.txt': 'idea\n' })
    const args = ['--mode', 'remote-write', '--forge', `${host.kind}=${new URL(host.url).origin}`]
    const local = await connectStdio(t, args, { cwd: work.path, env: { ...host.env, GIT_MCP_FORGE_TOKEN: host.token } })
    t.match(await local.error('open_pull_request', { title: 'Idea' }), "'idea' is not on fork yet. Use git_push")
    await local.text('git_push')
    const opened = await until(async () =>
      /^Opened.*/.exec((await local.call('open_pull_request', { title: 'Idea' })).text),
    )
    t.match(opened[0], 'idea of a fork into main')
    t.match(await local.text('open_pull_request', { title: 'Better' }), /^Updated pull request/)
    t.match(await local.text('read_pull_request', { branch: 'idea' }), /: Better\n[\s\S]*The head is fetched/)
  })

  return own
}

/** After a rename each write arrives, once. No later test can use the host's old name. */
export async function playRename(t, host, agent, number) {
  await host.rename('renamed')
  await agent.text('comment_on_pull_request', { number, body: 'After the rename' })
  t.match(await agent.text('open_pull_request', { number, title: 'Renamed' }), /^Updated/)
  const text = await agent.text('read_pull_request', { number })
  t.match(text, /^Pull request #\d+: Renamed\n/)
  t.equal(text.match(/After the rename/g).length, 1)
  t.match(await agent.text('read_issue', { query: 'loops' }), /^1 matching issue/)
}

const withToken = (host, url) => url.replace('://', `://x-access-token:${host.token}@`)

/** A person's clone. Its `git` does not block, since a stand-in answers from this process. */
export async function cloneOf(host) {
  const work = new TestRepository(tempFolder())
  const git = async (...args) => {
    const { code, stderr } = await run('git', args, { cwd: work.path, env: { PATH: process.env.PATH, ...host.env } })
    if (code !== 0) throw new Error(stderr)
  }
  await git('clone', '--quiet', withToken(host, host.url), '.')
  work.git('config', 'user.name', 'person')
  work.git('config', 'user.email', 'person@example.com')
  return { work, git }
}
