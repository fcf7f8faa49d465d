import { randomUUID } from 'node:crypto'
import t from 'tap'
import { TestRepository } from '../helpers/repository.js'
import { startNginx } from '../helpers/servers.js'
import { callTool, startTeam } from '../helpers/team.js'
import { startProvider } from '../team/identity-provider.js'

t.test('a token that lists 200 groups passes the shipped nginx', async (t) => {
  const audience = 'https://git-mcp.example.com/mcp'
  const groups = Array.from({ length: 200 }, () => randomUUID())
  const api = TestRepository.create({ 'a.txt': 'a\n' })
  const provider = await startProvider(t, { engineer: { groups } })
  const gateway = await startTeam(t, {
    repositories: { api: { path: api.path } },
    oidc: { issuer: provider.issuer, audience, groups: { [groups.at(-1)]: { repositories: ['api'] } } },
  })
  const nginx = await startNginx(t, [gateway])
  const token = await provider.token('engineer', audience)
  t.ok(token.length > 9 * 1024)
  t.match(await callTool(nginx.url, token, 'git_log', { repo_path: 'api' }, nginx.options), {
    status: 200,
    text: api.head,
  })
})
