import { randomUUID } from 'node:crypto'
import t from 'tap'
import { TestRepository } from '../helpers/repository.js'
import { openStream, rpc, startTeam } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { startProvider } from './identity-provider.js'

const audience = 'https://git-mcp.example.com/mcp'
const api = TestRepository.create({ 'a.txt': 'a\n' })
const provider = await startProvider(t, {})
const rights = { mode: 'local-write', repositories: ['api'] }
const content = (oidc, principals) => ({
  mode: 'local-write',
  author: 'Gateway <gateway@example.com>',
  allowed_origins: ['https://app.example.com'],
  repositories: { api: { path: api.path } },
  principals,
  oidc: { issuer: provider.issuer, audience, groups: { engineering: rights }, ...oidc },
})
const gateway = await startTeam(t, content())
const { url } = gateway
const now = Math.floor(Date.now() / 1000)
const sign = (claims) => provider.sign({ iss: provider.issuer, aud: audience, exp: now + 3600, sub: 's1', ...claims })
const member = { groups: ['engineering'] }

async function configure(...settings) {
  gateway.config.write(content(...settings))
  await gateway.reload()
}

async function authorOfCommit(claims) {
  const client = await gateway.connect({ token: await sign(claims) })
  api.write({ 'a.txt': randomUUID() }).git('add', '.')
  await client.text('git_commit', { repo_path: 'api', message: 'Change a' })
  return api.git('log', '-1', '--format=%an <%ae>')
}

// The claims are those that each provider documents, under the settings that the manual gives for it.
const entra = { tid: randomUUID(), uti: 'u1', oid: 'o1', ver: '2.0', name: 'Tester', roles: ['engineering'] }
const PROVIDERS = {
  Keycloak: {
    oidc: { groups_claim: 'realm_access.roles' },
    common: { realm_access: { roles: ['engineering'] }, name: 'Tester', email: 't@example.com', email_verified: true },
    access: { typ: 'Bearer', aud: [audience, 'account'], scope: 'git', nonce: 'n' },
    id: { typ: 'ID' },
    author: 'Tester <t@example.com>',
    principal: 'oidc:s1',
  },
  'Entra ID': {
    oidc: { groups_claim: 'roles', subject_claim: 'oid' },
    common: { ...entra, preferred_username: 't@example.com' },
    access: { azp: randomUUID(), scp: 'git' },
    id: {},
    author: 'Tester <t@example.com>',
    principal: 'oidc:o1',
  },
  Okta: {
    oidc: { subject_claim: 'uid' },
    common: { ...member, ver: 1 },
    access: { jti: 'AT.1', sub: 't@example.com', uid: '00u1', cid: '0oa1', scp: ['git'] },
    id: { jti: 'ID.1', sub: '00u1' },
    author: 't@example.com <t@example.com>',
    principal: 'oidc:00u1',
  },
  Auth0: {
    oidc: { groups_claim: 'permissions', email_claim: 'https://example.com/email' },
    common: { sub: 'auth0|1', permissions: ['engineering'], 'https://example.com/email': 't@example.com' },
    access: { aud: [audience, `${provider.issuer}/userinfo`], azp: 'c1', scope: 'openid' },
    id: { nonce: 'n' },
    author: 't@example.com <t@example.com>',
    principal: 'oidc:auth0|1',
  },
}

t.test('a token with no address is credited to nobody else', async (t) => {
  t.equal(await authorOfCommit({ ...member, name: 'Tester' }), 'Tester <s1@sso.invalid>')
  t.equal(await authorOfCommit({ ...member, email: 'lead@example.com', email_verified: false }), 's1 <s1@sso.invalid>')
})

t.test('a token with hundreds of groups works, and one whose groups were left out says why', async (t) => {
  const groups = [...Array.from({ length: 500 }, () => randomUUID()), 'engineering']
  t.equal((await rpc(url, await sign({ groups }))).status, 200)
  for (const claims of [{ _claim_names: { groups: 'src1' } }, { hasgroups: true }]) {
    t.match(await rpc(url, await sign(claims)), { status: 403, text: 'groups overage' })
  }
  t.match(await rpc(url, await sign({})), { status: 403, text: "no 'groups' claim" })
  t.match(await rpc(url, await sign({ aud: 'account' })), { status: 401, text: /aud.*account.*not.*git-mcp/ })
})

t.test('a client that must sign in or refresh gets 401, however its address has failed', async (t) => {
  const statuses = async (token) => {
    const answers = await Promise.all(Array.from({ length: 21 }, () => rpc(url, token)))
    return [...new Set(answers.map(({ status }) => status))].sort()
  }
  const expired = await sign({ ...member, exp: now - 60 })
  t.same(await statuses(undefined), [401])
  t.match(await rpc(url, expired), { status: 401, text: 'has expired' })
  t.same(await statuses('guess'), [401, 429])
  t.same([await statuses(expired), await statuses(undefined)], [[401], [401]])
})

t.test('a listed origin gets its preflight answered, and can read a 401', async (t) => {
  const preflight = (origin) =>
    fetch(`${url}/mcp`, {
      method: 'OPTIONS',
      headers: { origin, 'access-control-request-method': 'POST', 'access-control-request-headers': 'authorization' },
    })
  const origin = 'https://app.example.com'
  const answer = await preflight(origin)
  t.equal(answer.status, 204)
  t.match(Object.fromEntries(answer.headers), {
    'access-control-allow-origin': origin,
    'access-control-allow-methods': 'POST',
    'access-control-allow-headers': 'authorization',
  })
  const token = await sign(member)
  const options = { headers: { origin } }
  t.match((await rpc(url, undefined, 'ping', {}, options)).headers.get('access-control-expose-headers'), 'www-auth')
  const streamed = { headers: { origin, accept: 'application/json, text/event-stream' } }
  const stop = new AbortController()
  for (const { headers } of [
    await rpc(url, token, 'ping', {}, options),
    await rpc(url, token, 'tools/call', { name: 'list_repositories', _meta: { progressToken: 1 } }, streamed),
    await fetch(`${url}/sse`, { headers: { origin, authorization: `Bearer ${token}` }, signal: stop.signal }),
  ]) {
    t.equal(headers.get('access-control-allow-origin'), origin)
  }
  stop.abort()
  const other = await preflight('https://other.example.com')
  t.same([other.status, other.headers.get('access-control-allow-origin')], [403, null])
})

t.test('one subject can be disabled, on its open stream too', async (t) => {
  const [leaver, stayer] = [await sign(member), await sign({ ...member, sub: 's2' })]
  const stream = await openStream(t, url, leaver)
  await configure({}, { 'oidc:s1': { disabled: true, token_sha256: undefined } })
  await until(() => stream.ended)
  t.match(await rpc(url, leaver), { status: 403, text: 'oidc:s1 is disabled' })
  t.equal((await rpc(url, stayer)).status, 200)
})

for (const [name, { oidc, common, access, id, author, principal }] of Object.entries(PROVIDERS)) {
  t.test(`${name}: an access token commits as its person, and an ID token is refused`, async (t) => {
    await configure(oidc)
    t.equal(await authorOfCommit({ ...common, ...access }), author)
    await until(() => gateway.audit().findLast(({ tool }) => tool === 'git_commit')?.principal === principal)
    t.match(await rpc(url, await sign({ ...common, ...id })), { status: 401, text: 'this is an ID token' })
  })
}

t.test('ID tokens can be let in', async (t) => {
  await configure({ accept_id_tokens: true })
  t.equal((await rpc(url, await sign({ ...member, typ: 'ID' }))).status, 200)
})
