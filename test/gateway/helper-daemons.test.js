import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { startGitHttpServer } from '../helpers/git-http-server.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { until } from '../helpers/wait.js'

t.test("a credential helper's daemon does not keep the lock of a gateway that was killed in a fetch", async (t) => {
  const [home, served] = [tempFolder(), tempFolder()]
  const upstream = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(served, 'web') })
  const { url } = await startGitHttpServer(t, served, { login: 'me:letmein' })
  const daemon = join(home, 'daemon')
  // As git's own `cache` does, it leaves a process behind. It then waits, so that the gateway is killed in the fetch.
  const once = `test -e ${daemon} || { sleep 60 </dev/null >/dev/null 2>&1 & echo $! > ${daemon}; sleep 0.5; }`
  const helper = `!f() { ${once}; echo username=me; echo password=letmein; }; f`
  upstream.git('config', '--file', join(home, '.gitconfig'), 'credential.helper', helper)
  const repo = TestRepository.create({ 'b.txt': 'b\n' })
  repo.git('remote', 'add', 'origin', `${url}/web`)
  const start = () =>
    startGateway(t, ['--mode', 'remote-write', '--transfer-timeout', '20'], { cwd: repo.path, env: { HOME: home } })

  const first = await start()
  const fetching = (await first.connect()).call('git_fetch').catch(() => {})
  const pid = await until(() => existsSync(daemon) && Number(readFileSync(daemon, 'utf8')))
  t.teardown(() => process.kill(pid))
  first.child.kill('SIGKILL')
  await fetching
  await (await (await start()).connect()).text('git_fetch')
  t.equal(repo.git('rev-parse', 'origin/main'), upstream.head)
})
