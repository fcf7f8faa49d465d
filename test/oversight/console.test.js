import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { commitFile, startManaged, upstream, web } from '../helpers/clones.js'
import { TestRepository } from '../helpers/repository.js'
import { cli, startTeam } from '../helpers/team.js'
import { textOf, Visitor } from '../helpers/visitor.js'
import { until } from '../helpers/wait.js'
import { guardedTeam, request, WORKFLOW } from './guarded.js'

const other = TestRepository.create({ 'a.txt': 'a\n' })
const team = await guardedTeam(t, {
  console: true,
  repositories: { other: { path: other.path } },
  principals: {
    viewer: { repositories: ['api'], oversight: 'view' },
    outsider: { repositories: ['other'], oversight: 'admin' },
    both: { mode: 'remote-write', repositories: ['api'], oversight: 'approve' },
    leaver: { repositories: ['api'], oversight: 'view' },
  },
})
const { tokens } = team.config
const gateway = await team.start()
const agent = await gateway.as('agent')
const [lead, viewer, outsider] = await Promise.all(
  ['lead', 'viewer', 'outsider'].map((name) => Visitor.signedIn(gateway, name)),
)
const secret = ['ghp', 'Zq8xT3mW5nK7vB2cL9dF4gH6jP1rS0uY3aEe'].join('_')
const long = Array.from({ length: 1000 }, (_, at) => `line ${at}\n`).join('')
team.branch('agent/ci', { [WORKFLOW]: 'name: ci\n', 'long.txt': long })
const id = await request(agent, 'agent/ci')
const keyOf = async (visitor) => (await visitor.form('/approvals', '/sign-out')).form_key

t.test('the console is off unless it is set, and needs authentication', async (t) => {
  const plain = await startTeam(t, { repositories: { other: { path: other.path } }, principals: { lead: {} } })
  t.notMatch((await new Visitor(plain.url).get('/sign-in')).text, '<form')
  t.match(await cli(['--console'], { cwd: other.path }), { code: 1, stderr: 'needs authentication' })
})

t.test("the agent's link leads through the sign-in to its approval, and nowhere else", async (t) => {
  const path = `/console/approvals/${id}`
  t.match((await agent.call('git_push', { repo_path: 'api', branch: 'agent/ci' })).text, gateway.url + path)
  const visitor = new Visitor(gateway.url)
  const { headers } = await visitor.get(`/approvals/${id}`)
  t.equal(headers.get('location'), `/console/sign-in?next=${encodeURIComponent(path)}`)
  t.match(headers.get('content-security-policy'), /default-src 'none'.*frame-ancestors 'none'/)
  await visitor.get('/sign-in')
  const before = visitor.cookie
  const signedIn = await visitor.signIn(` ${tokens.lead}\n`, path)
  t.equal(signedIn.headers.get('location'), path)
  t.match(signedIn.headers.get('set-cookie'), /HttpOnly; SameSite=Lax/)
  t.not(visitor.cookie, before)
  for (const next of ['//example.com/console/', 'https://example.com', '/console/../mcp'])
    t.equal((await visitor.signIn(tokens.lead, next)).headers.get('location'), '/console/approvals')
})

t.test('a sign-in needs a token with oversight, and leaves a record either way', async (t) => {
  const visitor = new Visitor(gateway.url)
  t.match(await visitor.signIn('guess'), { status: 401, text: 'Check that you pasted all of it' })
  t.match(await visitor.signIn(tokens.agent), { status: 403, text: 'needs a grant with oversight' })
  await visitor.signIn(tokens.viewer)
  const { cookie } = visitor
  await visitor.post('/sign-out', { form_key: await keyOf(visitor) })
  t.equal((await visitor.get('/approvals', { headers: { cookie } })).status, 303, 'a copy of the cookie ends too')
  const events = () => gateway.audit().filter(({ event }) => event)
  await until(() => events().at(-1).event === 'sign_out')
  t.match(events().slice(-4), [
    { event: 'sign_in', outcome: 'unauthenticated', principal: null },
    { event: 'sign_in', outcome: 'not_granted', former_principal: 'agent' },
    { event: 'sign_in', outcome: 'ok', principal: 'viewer', address: '127.0.0.1', token_id: /^\w{12}$/ },
    { event: 'sign_out', principal: 'viewer' },
  ])
  t.notMatch(gateway.stderr, tokens.viewer)
})

t.test('a click counts only from its own page, for what that showed, and by someone who may approve', async (t) => {
  const click = await lead.openApproval(id)
  const { binding } = await lead.form(`/approvals/${id}`, `/approvals/${id}/approve`)
  t.equal((await click({ form_key: '' })).status, 403)
  t.equal((await click({ form_key: await keyOf(viewer) })).status, 403)
  t.equal((await click({}, { 'sec-fetch-site': 'same-site' })).status, 403)
  t.equal((await click({ binding: '' })).status, 400)
  t.match(await click({ binding: '0'.repeat(32) }), { status: 409, text: 'not the request that you were shown' })
  t.notMatch((await viewer.get(`/approvals/${id}`)).text, 'Approve and')
  t.equal((await viewer.post(`/approvals/${id}/approve`, { binding, form_key: await keyOf(viewer) })).status, 403)
  t.equal((await outsider.post(`/approvals/${id}/approve`, { binding, form_key: await keyOf(outsider) })).status, 404)
  t.equal(team.pushes(), 0)
})

t.test('nobody approves their own request', async (t) => {
  const own = await request(await gateway.as('both'), 'agent/ci')
  const both = await Visitor.signedIn(gateway, 'both')
  const fields = { ...(await lead.form(`/approvals/${own}`, `/approvals/${own}/approve`)), form_key: await keyOf(both) }
  t.match(await both.post(`/approvals/${own}/approve`, fields), { status: 403, text: 'Nobody approves their own' })
  t.equal(team.pushes(), 0)
})

t.test('a large diff is paged, and every line is on a page', async (t) => {
  const pages = await Promise.all([1, 2].map((page) => lead.get(`/approvals/${id}?page=${page}`)))
  t.match(pages[0].text, 'Page 1 of 2')
  t.equal(pages.flatMap(({ text }) => text.match(/(?<=<td>)line \d+/g)).join('\n'), long.trimEnd())
  t.match((await lead.follow(lead.get(`/approvals/${id}?page=99`))).text, 'Page 2 of 2')
  t.equal((await lead.get(`/approvals/${id}?page=x`)).status, 400)
})

t.test('every commit of a long request is listed, and leads to its own diff', async (t) => {
  const commits = [1, 2, 3, 4, 5, 6, 7].map((at) =>
    team.branch('release/1', { [`${at}.txt`]: 'x\n' }, { from: at === 1 ? 'main' : 'release/1' }),
  )
  const path = `/approvals/${await request(agent, 'release/1')}`
  t.same((await lead.get(path)).text.match(/(?<=\?commit=)\w+/g), commits.toReversed())
  t.same((await lead.get(`${path}?commit=${commits[2]}`)).text.match(/\d\.txt/g), ['3.txt'])
})

t.test("a write's diff is redacted, and a person sees only the repositories of their grant", async (t) => {
  team.repo.write({ 'a.txt': `token ${secret}\n` })
  const { _meta } = await agent.call('write_file', { repo_path: 'api', path: 'a.txt', content: 'clean\n' })
  const write = `/activity/${_meta.operation_id}?repository=api`
  const { text } = await viewer.get(write)
  t.match(text, /token &lt;REDACTED[\s\S]*<td>clean/)
  t.notMatch(text, secret)
  for (const path of ['/approvals', '/activity', '/repositories'])
    t.notMatch((await outsider.get(path)).text, /\bapi\b|agent\/ci/, path)
  for (const path of [write, `/approvals/${id}`, '/repository?repository=api', '/resync?repository=api'])
    t.equal((await outsider.get(path)).status, 404, path)
  const undo = async (visitor) =>
    visitor.post(`/activity/${_meta.operation_id}/undo`, { repository: 'api', form_key: await keyOf(visitor) })
  t.same([(await undo(lead)).status, (await undo(outsider)).status, team.repo.read('a.txt')], [403, 404, 'clean\n'])
  t.match(await viewer.get('/activity?since=whenever'), { status: 400, text: /<form class="filter"[\s\S]*Cannot read/ })
  t.match((await viewer.get('/activity?principal=nobody')).text, 'No write matches')
})

t.test('a push that fails after its approval is explained in words', async (t) => {
  team.branch('release/2')
  const failing = await request(agent, 'release/2')
  const hook = join(team.host.bare.path, 'hooks/pre-receive')
  mkdirSync(dirname(hook), { recursive: true })
  writeFileSync(hook, '#!/bin/sh\necho The branch is frozen.\nexit 1\n', { mode: 0o755 })
  t.teardown(() => rmSync(hook))
  const { text } = await lead.follow((await lead.openApproval(failing))())
  t.match(textOf(text), /was not sent. The remote refused the push. It said: .* What git printed .*remote rejected/)
  t.notMatch(await lead.read('/approvals'), 'remote rejected')
  t.match(await lead.read('/task?repository=api&branch=release/2'), 'It said: The branch is frozen.')
})

t.test('disabling a principal, revoking its token or taking its oversight ends its sign-in at once', async (t) => {
  const rights = team.content.principals.leaver
  for (const loss of [{ disabled: true }, { token_sha256: ['0'.repeat(64)] }, { oversight: undefined }]) {
    const leaver = await Visitor.signedIn(gateway, 'leaver')
    t.equal((await leaver.get('/approvals')).status, 200)
    team.change('leaver', loss)
    await gateway.reload()
    t.equal((await leaver.get('/approvals')).status, 303)
    team.content.principals.leaver = rights
    team.change('leaver', {})
    await gateway.reload()
  }
})

t.test('a resync says what it will do, and does only that', async (t) => {
  const { bare, publish } = upstream()
  const settings = { console: true, principals: { admin: { repositories: ['*'], oversight: 'admin' } } }
  const { gateway, clone, ann, whole } = await startManaged(t, { url: bare.path, fetch_every: '0.5s' }, settings)
  await commitFile(ann, web, 'local.txt')
  const tip = publish({ 'a.txt': 'two\n' })
  await whole('fetch')
  const admin = await Visitor.signedIn(gateway, 'admin')
  const page = '/resync?repository=web'
  t.match((await admin.get('/repository?repository=web')).text, /Resync…[\s\S]*is held back/)
  t.match((await admin.get(page)).text, `A resync puts it on main, at origin/main (${tip.slice(0, 12)})`)
  const outdated = await admin.form(page, '/resync')
  await commitFile(ann, web, 'unseen.txt')
  t.equal((await admin.post('/resync', outdated)).status, 409)
  t.not(clone.head, tip)
  t.match(await admin.confirm(page), { status: 200, text: 'what origin had at the last fetch' })
  t.equal(clone.head, tip)
})
