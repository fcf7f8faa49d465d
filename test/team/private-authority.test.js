import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import t from 'tap'
import { tempFolder } from '../helpers/repository.js'
import { cli, TeamConfig } from '../helpers/team.js'

t.test('doctor names a private certificate authority, and its advice works', async (t) => {
  const folder = tempFolder()
  const issue = (name, rest) => {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`
    const args = `req -x509 ${key} -out ${name}.pem -days 1 -subj /CN=${name} ${rest}`
    execFileSync('openssl', args.trim().split(' '), { cwd: folder, stdio: 'pipe' })
  }
  issue('authority', '')
  issue('host', '-CA authority.pem -CAkey authority.key -addext subjectAltName=IP:127.0.0.1')
  const [key, cert] = ['host.key', 'host.pem'].map((name) => readFileSync(join(folder, name)))
  // To git, an empty answer is a repository with no refs.
  const server = createServer({ key, cert }, ({ url }, response) =>
    response.end(url === '/keys' ? '{"keys":[{}]}' : ''),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => server.close())
  const origin = `https://127.0.0.1:${server.address().port}`
  const { path } = new TeamConfig({
    repositories: { web: { url: `${origin}/web.git` } },
    oidc: { issuer: origin, audience: `${origin}/mcp`, jwks_url: `${origin}/keys`, groups: {} },
  })

  const { stdout } = await cli(['doctor', '--config', path])
  t.match(stdout, /FAIL {2}remote of web: .*\n.*private certificate authority.*GIT_SSL_CAINFO/)
  t.match(stdout, /FAIL {2}key set: .*\n.*private certificate authority.*NODE_EXTRA_CA_CERTS/)
  const authority = join(folder, 'authority.pem')
  const env = { GIT_SSL_CAINFO: authority, NODE_EXTRA_CA_CERTS: authority }
  t.match(await cli(['doctor', '--config', path], { env }), { code: 0, stdout: /ok {4}remote of web.*ok {4}key set/s })
})
