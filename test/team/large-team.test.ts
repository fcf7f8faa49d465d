import t from 'tap'
import { explain } from '../../src/cli/explain.js'
import { summarise } from '../../src/cli/summary.js'
import { createToken } from '../../src/cli/tokens.js'
import { loadConfig } from '../../src/config/load.js'
import { allows } from '../../src/patterns.js'
import { writeFile } from '../helpers/team.js'

const load = (text) => loadConfig({ config: writeFile('gateway.yaml', text) })
const services = Array.from({ length: 48 }, (_, index) => `acme/service-${index}`)
const TEAM = `mode: remote-write
repository_defaults: { url: "https://git.example.com/{name}.git", fetch_every: 2m }
repositories: [${services.join(', ')}, acme/payroll, infra/terraform]
principals:
  build-agent:
    repositories: ["acme/*", "!acme/payroll"]
    grants:
      - { repositories: [acme/service-1], mode: remote-write, branches: ["*", "!main"] }
  old-agent: { repositories: ["*"], disabled: true }
  "oidc:leaver": { disabled: true }
oidc:
  issuer: https://id.example.com
  audience: https://git-mcp.example.com/mcp
  groups:
    engineering: { repositories: ["acme/*"], mode: local-write, toolsets: [agent] }
    platform: { repositories: ["infra/*", "ops/*"], mode: remote-write }
`
const team = await load(TEAM)
const why = (question) => explain(team, question).join('\n')

t.test('fifty repositories need one list of names', async (t) => {
  t.equal(team.repositories.length, 50)
  t.match(team.repositories.at(-1), {
    name: 'infra/terraform',
    settings: { url: 'https://git.example.com/infra/terraform.git', fetchSeconds: 120 },
  })
  const summary = summarise(team).join('\n')
  t.match(summary, 'principal old-agent: disabled\nprincipal oidc:leaver: disabled')
  t.match(summary, /^note: ops\/\* matches no repository \(.*line 16\)$/m)
})

t.test('principals that share their grants still get tokens of their own', async (t) => {
  const shared = 'principals:\n  one: { grants: &both [{ repositories: ["infra/*"] }] }\n  two: { grants: *both }\n'
  const config = writeFile('gateway.yaml', TEAM.replace('principals:\n', shared))
  createToken(config, 'two', {})
  const holders = summarise(await loadConfig({ config })).filter((line) => /^principal (one|two)/.test(line))
  t.same(holders, ['principal two: read in infra/*'])
})

t.test('an exclusion wins wherever it stands, and in any case of letters', async (t) => {
  for (const patterns of [
    ['*', '!main', '!release/*'],
    ['!release/*', '!main', '*'],
  ]) {
    const names = ['main', 'Main', 'maintenance', 'agent/main', 'release/1/hotfix', 'releases']
    t.same(
      names.filter((name) => allows(patterns, name)),
      ['maintenance', 'agent/main', 'releases'],
    )
  }
})

t.test('config check says what a principal may do in a repository, and by which line', async (t) => {
  const principal = 'build-agent'
  t.match(why({ principal, repo: 'acme/payroll' }), /line 6\).*\n.*!acme\/payroll excludes.*read: no/s)
  t.match(why({ principal, repo: 'acme/service-2' }), /read: yes.*push: no, it has no grant of remote-write/s)
  t.match(why({ principal, repo: 'acme/service-1' }), /push: yes, .*on branches \[\*, !main\]/)
  t.match(why({ principal, repo: 'acme/service-1', branch: 'main' }), /line 8\).*!main excludes.*push: not on main/s)
  t.match(why({ principal, repo: 'acme/service-1', branch: 'fix' }), /has no token that works.*push: yes on fix/s)
  t.match(why({ group: ['engineering', 'platform'], repo: 'acme/payroll' }), /write locally: yes.*push: no/s)
  t.equal(why({ principal: 'oidc:leaver' }), 'oidc:leaver is disabled, so it may do nothing.')
  const capped = await load(TEAM.replace('mode: remote-write', 'mode: read'))
  t.match(explain(capped, { principal, repo: 'acme/service-1' }).at(-1), "push: no, the gateway's mode is read")
  t.throws(() => why({ principal: 'nobody' }), /no principal "nobody"\. It has: build-agent, old-agent/)
  t.throws(() => why({ principal, repo: 'acme' }), /no repository "acme"/)
  t.throws(() => why({ repo: 'acme/payroll' }), /--principal or --group/)
})

t.test('what would grant more than it seems to is refused', async (t) => {
  const hash = 'a'.repeat(64)
  const cases = [
    ['branches: ["*", !main]', /quotes/],
    ['branches: ["*", ! main]', /quotes/],
    ['repositories: ["*", "!acme/pyroll"]', /expected one of/],
    ['repositories: ["!acme/api"]', /exclusions alone allow nothing/],
    ['grants: [{ mode: read }]', /a grant needs repositories/],
    ['branches: [fix], grants: [{ repositories: ["*"] }]', /would not apply to the grants/],
    [`tokens: [{ sha256: ${hash}, expires: 2031-02-30 }]`, /expected a day/],
    [`token_sha256: ${hash}, tokens: [{ sha256: ${hash}, expires: 2031-02-03 }]`, /listed twice/],
  ]
  const repositories = 'repositories: { acme/api: { url: "https://git.example.com/api.git" } }'
  for (const [keys, expected] of cases) {
    await t.rejects(load(`${repositories}\nprincipals: { bot: { ${keys} } }`), expected, keys)
  }
  await t.rejects(load('principals: { "oidc:someone": { mode: read } }'), /unknown key/)
  await t.rejects(load('repository_defaults: { url: "https://git.example.com/a.git" }'), /needs \{name\}/)
})

t.test("a url may hold an account's name, but no password or token", async (t) => {
  const withUrl = (url) => load(`repositories: { api: { url: "${url}" } }`)
  const azure = 'https://acme@dev.azure.com/acme/platform/_git/api'
  for (const url of [azure, azure.replaceAll('acme', 'acme-industries-of-the-north'), 'https://ci@bitbucket.org/a/b']) {
    t.equal((await withUrl(url)).repositories[0].settings.url, url)
  }
  for (const user of ['acme:word', 'f0'.repeat(20)]) {
    await t.rejects(withUrl(`https://${user}@dev.azure.com/acme/api`), /holds credentials/)
  }
})
