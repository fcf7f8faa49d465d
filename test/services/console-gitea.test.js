import { join } from 'node:path'
import t from 'tap'
import { pushBranch, startOn, teamOn } from '../helpers/forge/scenario.js'
import { startGitea } from '../helpers/gitea.js'
import { TestRepository } from '../helpers/repository.js'
import { until } from '../helpers/wait.js'
import { faultsOf, follow, main, startBrowser } from './browser.js'

const host = await startGitea(t)
const content = teamOn(host, { fetch_every: '0.5s', approval: { branches: ['main'] } })
content.principals.admin = { repositories: ['*'], oversight: 'admin' }
const { gateway, agent, lead } = await startOn(t, host, { ...content, console: true, rate_limit: 0 })
const clone = new TestRepository(join(gateway.config.folder, 'data/repositories/api'))
const page = await (await startBrowser(t))(t)
await page.goto(`${gateway.url}/console`)
await page.getByLabel('Token').fill(gateway.config.tokens.admin)
await follow(page, 'Sign in with the token', 'button')

/** Reloads until the page says this. */
const whenShown = (pattern) => until(async () => (await page.reload()) && pattern.test(await main(page)))

t.test('a merge is approved from its task, once however often it is clicked', async (t) => {
  const repo_path = await pushBranch(agent, 'agent/retry')
  await agent.text('open_pull_request', { repo_path, title: 'Retry more' })
  await follow(page, 'Tasks')
  t.match(await main(page), /agent\/retry\s+api · #1 Retry more\s+agent\s+In review\s+1 commit, 1 file/)
  t.same(await faultsOf(page), [], 'the tasks')

  const merge = { number: 1, expected_head: host.repo.git('rev-parse', 'agent/retry') }
  await host.check(merge.expected_head, true)
  await host.approve(1)
  await until(async () => (await lead.call('merge_pull_request', merge))._meta?.approval_id)
  await follow(page, 'agent/retry')
  t.match(await main(page), 'Waiting for approval')
  await follow(page, 'Review the request')
  t.match(await main(page), /Merge pull request #1 into main[\s\S]*\/\/ agent\/retry/)
  await Promise.all([
    page.waitForEvent('load'),
    page.getByRole('button', { name: 'Approve and' }).dblclick({ delay: 30 }),
  ])
  t.match(await main(page), 'approved by admin and sent')
  t.equal(host.repo.git('rev-parse', 'main^2'), merge.expected_head)
  t.equal(gateway.audit().filter(({ tool }) => tool === 'oversight:decide').length, 1)

  await page.goto(`${gateway.url}/console/task?repository=api&branch=agent/retry`)
  t.match(await main(page), /^Tasks \/ api\s+agent\/retry\s+Merged[\s\S]*\/\/ agent\/retry/)
  t.strictSame(
    (await page.locator('.story > li > .badge').allInnerTexts()).join(', '),
    'Write, Edit, Commit, Push, Pull request, Request, Approved, Merge',
  )
  t.same(await faultsOf(page), [], 'a task')
})

t.test('a pull request that a person opens and closes on the host shows in its task', async (t) => {
  await pushBranch(agent, 'agent/other', 'other.txt')
  const { number } = await host.api('POST', '/repos/acme/api/pulls', {
    head: 'agent/other',
    base: 'main',
    title: 'Other',
  })
  await follow(page, 'Tasks')
  t.match(await main(page), /#2 Other\s+agent\s+In review/)
  await host.api('PATCH', `/repos/acme/api/pulls/${number}`, { state: 'closed' })
  await page.reload()
  t.match(await main(page), /#2 Other\s+agent\s+Abandoned/)
})

t.test('a resync is undone while the host keeps receiving commits', async (t) => {
  await host.api('DELETE', '/repos/acme/api/branch_protections/main')
  let published = 0
  const publish = async () => {
    const file = { content: btoa('x\n'), message: 'Go on' }
    const { commit } = await host.api('POST', `/repos/acme/api/contents/${++published}.txt`, file)
    await until(() => clone.git('rev-parse', 'origin/main') === commit.sha)
    return commit.sha
  }
  const where = { repo_path: 'api' }
  const write = (content) =>
    lead.text('change_files', { ...where, changes: [{ action: 'write', path: 'mine.txt', content }] })
  await write('committed\n')
  await lead.text('git_commit', { ...where, message: 'Mine', paths: ['mine.txt'] })
  await write('unsaved\n')
  const [own, fetched] = [clone.head, await publish()]
  await page.goto(`${gateway.url}/console/repository?repository=api`)
  await follow(page, 'Resync…')
  await follow(page, 'Resync', 'button')
  await page.reload()
  t.match(await main(page), `The checkout is at origin/main (${fetched.slice(0, 12)})`)

  const next = await publish()
  await until(() => clone.head === next)
  await follow(page, 'See the change')
  await follow(page, 'Undo…')
  const [branch] = /before-resync-\w+\/main/.exec(await main(page))
  const last = await publish()
  await follow(page, 'Undo', 'button')
  t.match(await main(page), `the work is back on ${branch}`)
  t.strictSame([clone.git('rev-parse', `${branch}^`), clone.git('show', `${branch}:mine.txt`)], [own, 'unsaved'])
  await until(() => clone.head === last)
  await follow(page, 'Repositories')
  await whenShown(/Up to date/)
})
