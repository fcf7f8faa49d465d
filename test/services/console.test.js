import { existsSync } from 'node:fs'
import t from 'tap'
import { startNginx, startRedis } from '../helpers/servers.js'
import { freePort, serve } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { guardedTeam, request, WORKFLOW } from '../oversight/guarded.js'
import { faultsOf, follow, leave, main, startBrowser } from './browser.js'
import { startProvider } from './provider.js'

const port = await freePort()
const url = `https://127.0.0.1:${port}`
const provider = await startProvider(t, url, { ann: ['leads'], bob: ['staff'] })
const groups = { leads: { repositories: ['*'], oversight: 'admin' }, staff: { repositories: ['*'] } }
const redis = await startRedis(t)
const team = await guardedTeam(t, {
  console: true,
  public_url: url,
  trust_proxy: '127.0.0.1',
  redis_url: redis.url,
  oidc: { ...provider.oidc, groups },
})
const replicas = await Promise.all([team.start(), team.start()])
await startNginx(t, replicas, port)
const open = await startBrowser(t)
const agent = await replicas[0].as('agent')
const ann = await open(t)

const HOSTILE = '"><img/src=x/onerror=alert(1)><b>'

async function signOn(page, login) {
  await follow(page, 'Continue with single sign-on')
  await page.getByLabel('Login').fill(login)
  await leave(page, () => page.keyboard.press('Enter'))
}

t.test("a person follows the agent's link, signs on, and approves with the keyboard", async (t) => {
  const branch = `agent/${HOSTILE}`
  const files = { [WORKFLOW]: `</td></table><script>alert(1)</script>\u202e\n${'x'.repeat(500)}\n`, '<b>.txt': 'x\n' }
  const commit = team.branch(branch, files, { message: `${HOSTILE}\n\n${HOSTILE}` })
  const link = /https:\S+/.exec(await agent.error('git_push', { repo_path: 'api', branch }))[0]
  await ann.goto(link)
  t.same(await faultsOf(ann), [], 'the sign-in')
  await signOn(ann, 'ann')
  t.equal(ann.url(), link)
  const cookies = (await ann.context().cookies()).filter(({ name }) => name.includes('git-mcp'))
  t.match(cookies, { length: 1, 0: { name: '__Host-git-mcp-visit', httpOnly: true, secure: true, sameSite: 'Lax' } })

  const shown = await main(ann)
  for (const text of [`origin/${branch}`, '<b>.txt', '</td></table><script>alert(1)</script><U+202E>', commit])
    t.ok(shown.includes(text), `${text} is shown as text`)
  t.equal(await ann.locator('main :is(img, script, b)').count(), 0)
  t.same(await faultsOf(ann), [], 'an approval')

  ann.seen.origins.clear()
  await until(async () => {
    await ann.keyboard.press('Tab')
    return (await ann.evaluate('document.activeElement.textContent')) === 'Approve and push'
  })
  await leave(ann, () => ann.keyboard.press('Enter'))
  t.match(await main(ann), 'approved by oidc:ann and sent')
  t.same([team.tip(branch), team.pushes()], [commit, 1])
})

t.test('a rejection reaches the agent', async (t) => {
  team.branch('agent/ci')
  await request(agent, 'agent/ci')
  await follow(ann, 'Approvals')
  t.same(await faultsOf(ann), [], 'the approvals')
  await follow(ann, /wants to push \w+ to origin\/agent\/ci/)
  await ann.getByLabel('Reason to reject').fill('Pin the action first.')
  await follow(ann, 'Reject', 'button')
  t.match(await agent.error('git_push', { repo_path: 'api', branch: 'agent/ci' }), 'oidc:ann: Pin the action first.')
})

t.test('a write is found, read and undone', async (t) => {
  team.repo.write({ 'a.txt': 'a day of work\n' })
  await agent.text('write_file', { repo_path: 'api', path: 'a.txt', content: 'overwritten\n' })
  await follow(ann, 'Activity')
  await ann.getByLabel('Principal').fill('agent')
  await ann.getByLabel('Since').fill('yesterday')
  await follow(ann, 'Filter', 'button')
  t.match(await main(ann), 'approved by oidc:ann')
  t.same(await faultsOf(ann), [], 'the activity')
  await follow(ann, 'a.txt')
  t.match(await main(ann), /−\s+a day of work\s+1\s+\+\s+overwritten/)
  t.same(await faultsOf(ann), [], 'a write')
  await follow(ann, 'Undo…')
  t.match(await main(ann), 'Restore a.txt')
  t.same(await faultsOf(ann), [], 'a question')
  t.equal(team.repo.read('a.txt'), 'overwritten\n')
  await follow(ann, 'Undo', 'button')
  t.equal(team.repo.read('a.txt'), 'a day of work\n')
  t.same(await faultsOf(ann), [], 'an outcome')
})

t.test('a repository shows its hotspots and worktrees, and one is released and removed', async (t) => {
  const path = /Path: (.*)/.exec(await agent.text('worktree_add', { repo_path: 'api', branch: 'task' }))[1]
  await follow(ann, 'Repositories')
  t.same(await faultsOf(ann), [], 'the repositories')
  await follow(ann, 'api')
  t.match(await main(ann), /task\s+agent[\s\S]*Hotspots[\s\S]*a\.txt\s+1 commit/)
  t.same(await faultsOf(ann), [], 'a repository')
  await follow(ann, 'Release task')
  await follow(ann, 'Release', 'button')
  await follow(ann, 'Go to the repository')
  t.match(await main(ann), /task\s+nobody/)
  await follow(ann, 'Remove task')
  t.ok(existsSync(path))
  await follow(ann, 'Remove', 'button')
  t.notOk(existsSync(path))
})

t.test('both replicas served that one sign-in, and no page asked another host or broke its policy', async (t) => {
  for (const replica of replicas) t.ok(replica.audit().some(({ principal, tool }) => principal === 'oidc:ann' && tool))
  t.same([...ann.seen.origins], [url])
  t.same(
    ann.seen.complaints.filter((text) => /Content Security Policy/i.test(text)),
    [],
  )
  t.equal((await ann.goto(`${url}/console/nowhere`)).status(), 404)
  t.same(await faultsOf(ann), [], 'an error')
})

t.test('another site can neither frame the console nor send its forms', async (t) => {
  const site = await serve(t, (_, response) =>
    response
      .writeHead(200, { 'content-type': 'text/html' })
      .end(
        `<iframe src="${url}/console/sign-in"></iframe><form method="post" action="${url}/console/sign-out"><button>Go`,
      ),
  )
  await ann.goto(site.url)
  t.equal(await ann.frames()[1].locator('form').count(), 0)
  await follow(ann, 'Go', 'button')
  t.match(await main(ann), 'came from another site')
  await ann.goto(`${url}/console`)
  t.equal(ann.url(), `${url}/console/approvals`)
})

t.test('single sign-on needs oversight and its own attempt, and a pasted token works too', async (t) => {
  const page = await open(t)
  await page.goto(`${url}/console/callback?code=a&state=b`)
  t.match(await main(page), 'begun in another browser')
  await follow(page, 'Continue with single sign-on')
  await page.goto(`${url}/console/callback?code=a&state=b&iss=${provider.url}`)
  t.match(await main(page), 'begun in another browser')
  const [, state] = /attempt-(\S+)/.exec((await page.context().cookies()).map(({ name }) => name).join(' '))
  await page.goto(`${url}/console/callback?code=a&state=${state}&iss=${provider.url}`)
  t.match(await main(page), 'Single sign-on failed')
  await signOn(page, 'bob')
  t.match(await main(page), 'oidc:bob has none')
  await page.getByLabel('Token').fill(team.config.tokens.lead)
  await follow(page, 'Sign in with the token', 'button')
  t.match(await main(page), 'Nothing waits for you')
})

t.test('a decision outlives the end of its sign-in, and every tab keeps its link', async (t) => {
  const links = []
  for (const branch of ['release/1', 'release/2']) {
    team.branch(branch)
    links.push(`${url}/console/approvals/${await request(agent, branch)}`)
  }
  const first = await open(t)
  const tabs = [first, await first.context().newPage()]
  const urls = () => tabs.map((tab) => tab.url().split('?')[0])
  for (const [at, tab] of tabs.entries()) await tab.goto(links[at])
  for (const tab of tabs) {
    await tab.getByLabel('Token').fill(team.config.tokens.lead)
    await follow(tab, 'Sign in with the token', 'button')
  }
  t.strictSame(urls(), links)

  const reasons = ['Not before "Friday".\nÄndere <b> & mehr.', 'Not this one either.']
  for (const [at, tab] of tabs.entries()) await tab.getByLabel('Reason to reject').fill(reasons[at])
  await first.context().clearCookies()
  for (const tab of tabs) {
    await follow(tab, 'Reject', 'button')
    t.match(await main(tab), 'Your sign-in has ended, so nothing was changed')
    await follow(tab, 'Continue with single sign-on')
  }
  for (const [at, tab] of tabs.entries()) {
    await tab.getByLabel('Login').fill('ann')
    await leave(tab, () => tab.keyboard.press('Enter'))
    t.equal(await tab.getByLabel('Reason to reject').inputValue(), reasons[at])
  }
  t.strictSame(urls(), links)
  await follow(first, 'Reject', 'button')
  t.match(await main(first), 'your click changed nothing', 'the second tab has signed in anew')
  for (const [at, tab] of tabs.entries()) {
    await follow(tab, 'Reject', 'button')
    t.match(await main(tab), `rejected by oidc:ann: ${reasons[at]}`)
  }
})

t.test('disabling a person ends their sign-in at once', async (t) => {
  team.change('oidc:ann', { disabled: true, token_sha256: undefined })
  await Promise.all(replicas.map((replica) => replica.reload()))
  await ann.reload()
  t.match(ann.url(), '/console/sign-in')
})

t.test('without Redis the console says so, and the commands still work', async (t) => {
  await redis.stop()
  t.equal((await ann.goto(`${url}/console/approvals`)).status(), 503)
  t.match(await main(ann), 'Redis')
  t.match(
    await team.json('approvals', 'list', '--all'),
    ['rejected', 'rejected', 'rejected', 'sent'].map((status) => ({ status })),
  )
})
