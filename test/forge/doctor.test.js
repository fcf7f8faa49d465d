import t from 'tap'
import { GitHubStandIn } from '../helpers/forge/github.js'
import { GitLabStandIn } from '../helpers/forge/gitlab.js'
import { teamOn } from '../helpers/forge/scenario.js'
import { cli, freePort, TeamConfig, writeFile } from '../helpers/team.js'

const [github, gitlab] = await Promise.all([GitHubStandIn.start(t), GitLabStandIn.start(t)])
const on = (host, settings) => teamOn(host, settings).repositories.api
const doctor = (repositories, mode = 'remote-write') =>
  cli(['doctor', '--config', new TeamConfig({ mode, repositories }).path])
const hosts = { hub: on(github), app: on(github, { credentials: github.installApp() }), lab: on(gitlab) }

t.test('each forge and token is tried, and nothing is written', async (t) => {
  const { code, stdout } = await doctor(hosts)
  t.equal(code, 0, stdout)
  t.match(stdout, `forge token of hub: ${github.origin}/api/v3 accepts it`)
  t.match(stdout, `remote of app: ${github.url} answers`)
  t.match(stdout, 'pull requests of lab: the token reads those of acme/platform/api, and its account may write there')
  const others = [...github.exchanges, ...gitlab.exchanges].filter(({ method }) => method !== 'GET')
  t.strictSame(
    others.map(({ route }) => route),
    ['POST /app/installations/{installation_id}/access_tokens'],
  )
})

t.test('--forge is tried too, and a repository that is elsewhere is no fault', async (t) => {
  const args = ['doctor', '-r', github.seed.path, '--forge', `github=${github.origin}`]
  const { code, stdout } = await cli(args, { env: { GIT_MCP_FORGE_TOKEN: github.token } })
  t.equal(code, 0)
  t.match(stdout, /forge token of --forge: \S+ accepts it\nok +pull requests of \S+: there are none/)
})

t.test('a fine-grained token and a renamed project are no fault', async (t) => {
  gitlab.scopes = ['granular']
  gitlab.rename('renamed')
  const { code, stdout } = await doctor({ lab: hosts.lab })
  t.equal(code, 0, stdout)
  t.match(stdout, 'the token reads those of acme/platform/api, which is now called acme/platform/renamed')
})

t.test('each fault is named', async (t) => {
  github.scopes = ['gist']
  github.permissions = { contents: 'read', pull_requests: 'write', statuses: 'read', actions: 'write' }
  gitlab.scopes = ['read_api']
  const { github_app } = hosts.app.credentials
  const { code, stdout } = await doctor({
    ...hosts,
    expired: on(gitlab, { forge: { kind: 'gitlab', token_file: writeFile('token', 'no-longer-valid') } }),
    down: on(gitlab, { forge: { kind: 'gitlab', api_url: `http://127.0.0.1:${await freePort()}` } }),
    gone: on(github, { url: `${github.origin}/acme/gone.git` }),
    stranger: on(github, { credentials: { github_app: { ...github_app, id: 8 } } }),
    keyless: on(github, { credentials: { github_app: { ...github_app, private_key_file: writeFile('key', 'text') } } }),
  })
  t.equal(code, 1)
  for (const fault of [
    /forge token of hub: it lacks repo\n {6}Check that/,
    /forge token of app: it lacks contents: write, checks: read\n/,
    /forge token of lab: it lacks api\n/,
    /forge token of expired: .* does not accept the gateway's token/,
    /forge token of down: .* is down or cannot be reached/,
    /pull requests of gone: .* has nothing for GET \/repos\/acme\/gone/,
    /forge token of stranger: .* does not accept the GitHub App/,
    /forge token of keyless: .* holds no usable RSA key/,
  ])
    t.match(stdout, new RegExp(`FAIL +${fault.source}`))
  t.notMatch(stdout, github.token)
  t.equal((await doctor({ lab: hosts.lab }, 'read-remote')).code, 0, 'a gateway that only reads needs less')
})
