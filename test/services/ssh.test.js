import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import t from 'tap'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { startServer } from '../helpers/servers.js'
import { freePort, startTeam, writeFile } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const folder = tempFolder()
const [hostKey, deployKey, otherKey] = ['host', "the team's key", 'other'].map((name) => {
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(folder, name)])
  return join(folder, name)
})
const publicPart = (key) => readFileSync(`${key}.pub`, 'utf8')
const port = await freePort()
// As root, sshd wants the folder that its service would have made.
if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true })
const settings = [
  `ListenAddress 127.0.0.1:${port}`,
  `HostKey ${hostKey}`,
  `AuthorizedKeysFile ${writeFile('authorized', publicPart(deployKey))}`,
  'StrictModes no',
  'PasswordAuthentication no',
  'PidFile none',
]
await startServer(t, port, '/usr/sbin/sshd', ['-D', '-e', '-f', writeFile('sshd_config', `${settings.join('\n')}\n`)])

t.test("the operator's key clones and pushes, and only to a host that known_hosts names", async (t) => {
  const origin = TestRepository.create({ 'a.txt': 'a\n' }).clone({ flags: ['--bare'] })
  const repository = (ssh_key, knownKey) => ({
    url: `ssh://${userInfo().username}@127.0.0.1:${port}${origin.path}`,
    credentials: { ssh_key, known_hosts: writeFile('known hosts', `[127.0.0.1]:${port} ${publicPart(knownKey)}`) },
  })
  const gateway = await startTeam(t, {
    mode: 'remote-write',
    repositories: {
      web: repository(deployKey, hostKey),
      wrongHost: repository(deployKey, otherKey),
      wrongKey: repository(otherKey, hostKey),
    },
    principals: { agent: { mode: 'remote-write', repositories: ['web'] } },
  })
  await until(() => existsSync(join(gateway.config.folder, 'data/repositories/web/a.txt')))
  const client = await gateway.as('agent')
  await client.text('git_create_branch', { repo_path: 'web', branch_name: 'work' })
  await client.text('git_push', { repo_path: 'web', branch: 'work' })
  t.equal(origin.git('rev-parse', 'work'), origin.head)
  await until(() => /"wrongHost".*Host key verification failed/.test(gateway.stderr))
  await until(() => /"wrongKey".*Permission denied/.test(gateway.stderr))
})
