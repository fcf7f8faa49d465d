import { discoverOAuthProtectedResourceMetadata } from '@modelcontextprotocol/client'
import { decodeJwt, generateKeyPair, UnsecuredJWT } from 'jose'
import t from 'tap'
import { TestRepository } from '../helpers/repository.js'
import { cli, openStream, rpc, startTeam } from '../helpers/team.js'
import { until } from '../helpers/wait.js'
import { startProvider } from './identity-provider.js'

const AUDIENCE = 'https://git-mcp.example.com/mcp'
const api = TestRepository.create({ 'a.txt': 'a\n' })
const web = TestRepository.create({ 'w.txt': 'w\n' })
const provider = await startProvider(t, {
  engineer: { groups: ['engineering', 'everyone'], name: 'Test <Engineer>\n', email: 'engineer@example.com' },
  admin: { groups: 'everyone' },
  visitor: { groups: ['sales', 'constructor'] },
})
const oidc = {
  issuer: provider.issuer,
  audience: AUDIENCE,
  scopes: ['git'],
  groups: { engineering: { mode: 'local-write', repositories: ['api'] }, everyone: { repositories: ['web'] } },
}
const content = {
  mode: 'local-write',
  repositories: { api: { path: api.path }, web: { path: web.path } },
  principals: { admin: { repositories: ['*'] } },
  oidc,
}
const gateway = await startTeam(t, content)
const { url } = gateway
const tokenOf = (client) => provider.token(client, AUDIENCE)
const status = async (token) => (await rpc(url, token)).status

t.test('a client without a token is told where to get one', async (t) => {
  const { status, headers } = await rpc(url)
  t.equal(status, 401)
  t.equal(
    headers.get('www-authenticate'),
    'Bearer realm="git-mcp-gateway", ' +
      'resource_metadata="https://git-mcp.example.com/.well-known/oauth-protected-resource/mcp", scope="git"',
  )
  t.match(await discoverOAuthProtectedResourceMetadata(`${url}/mcp`), {
    resource: AUDIENCE,
    authorization_servers: [provider.issuer],
    scopes_supported: ['git'],
  })
})

t.test('while the provider is down its tokens get 503, and named tokens work', async (t) => {
  const token = await tokenOf('engineer')
  provider.down = true
  t.same([await status(token), await status(gateway.config.tokens.admin)], [503, 200])
  t.match(await cli(['doctor', '--config', gateway.config.path]), {
    code: 1,
    stdout: /FAIL {2}key set: .*\n.*oidc\.issuer/,
  })
  provider.down = false
  t.equal(await status(token), 200)
  provider.down = true
  t.equal(await status(token), 200, 'keys that were fetched stay good')
  provider.down = false
  t.equal(provider.keyFetches, 1)
  t.match(await cli(['doctor', '--config', gateway.config.path]), { code: 0, stdout: /ok {4}key set: .* 1 key/ })
})

t.test('groups add up for each repository, and commits carry the claims', async (t) => {
  const client = await gateway.connect({ token: await tokenOf('engineer') })
  t.match(await client.text('git_log', { repo_path: 'web' }), web.head)
  t.match(await client.error('git_create_branch', { repo_path: 'web', branch_name: 'x' }), /outside the allowed/)
  api.write({ 'a.txt': 'b\n' }).git('add', '.')
  await client.text('git_commit', { repo_path: 'api', message: 'Change a' })
  t.equal(api.git('log', '-1', '--format=%an|%ae|%ce'), 'Test Engineer|engineer@example.com|engineer@example.com')
})

t.test("a subject with a principal's name is not that principal", async (t) => {
  const token = await tokenOf('admin')
  t.match(await (await gateway.connect({ token })).error('git_log', { repo_path: 'api' }), /outside the allowed/)
  await until(() => gateway.audit().some(({ principal }) => principal === 'oidc:admin'))
  const stream = await openStream(t, url, gateway.config.tokens.admin)
  t.equal((await stream.post({ id: 1, method: 'ping' }, token)).status, 404)
  t.notMatch(gateway.stderr, token.split('.')[2])
})

t.test('issuer, audience, expiry, signature and groups are all checked', async (t) => {
  const claims = decodeJwt(await tokenOf('engineer'))
  t.equal(await status(await provider.sign(claims)), 200)
  const bad = {
    'another audience': await provider.token('engineer', 'https://other.example.com'),
    'another issuer': await provider.sign({ ...claims, iss: 'https://id.example.com' }),
    expired: await provider.sign({ ...claims, exp: claims.iat - 60 }),
    'no expiry': await provider.sign({ ...claims, exp: undefined }),
    'no subject': await provider.sign({ ...claims, sub: '' }),
    'another key': await provider.sign(claims, await generateKeyPair('RS256')),
    'a shared secret': await provider.sign(claims, { alg: 'HS256', privateKey: new Uint8Array(32) }),
    unsigned: `${new UnsecuredJWT(claims).encode()}x`,
    garbage: 'a.b.c',
  }
  for (const [what, token] of Object.entries(bad)) {
    const { status, headers } = await rpc(url, token)
    t.match([status, headers.get('www-authenticate')], [401, /error="invalid_token"/], what)
  }
  const { status: ungrouped, headers } = await rpc(url, await tokenOf('visitor'))
  t.match([ungrouped, headers.get('www-authenticate')], [403, /error="insufficient_scope"/])
})

t.test('a rotated key is taken up, and the old one dropped', async (t) => {
  const old = await tokenOf('engineer')
  await provider.rotate()
  const fresh = await tokenOf('engineer')
  await until(async () => (await status(fresh)) === 200)
  t.equal(await status(old), 401)
})

t.test('a group that a reload removes loses its streams', async (t) => {
  const [engineer, admin] = [await tokenOf('engineer'), await tokenOf('admin')]
  const [kept, lost] = [await openStream(t, url, engineer), await openStream(t, url, admin)]
  gateway.config.write({ ...content, oidc: { ...oidc, groups: { engineering: oidc.groups.engineering } } })
  await gateway.reload()
  await until(() => lost.ended)
  t.same([await status(admin), (await kept.post({ id: 1, method: 'ping' }, engineer)).status], [403, 202])
})
