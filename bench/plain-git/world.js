import { execFileSync } from 'node:child_process'
import { readdirSync, rmSync } from 'node:fs'
import { request as forward } from 'node:http'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { startGitea } from '../../test/helpers/gitea.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../../test/helpers/repository.js'
import { run, serve, startTeam, TeamConfig, writeFile } from '../../test/helpers/team.js'
import { callTool } from '../harness/call.js'
import { cpuOf, memoryOf } from '../harness/processes.js'

/** Clients share the machine with the servers, so they give way to them. */
export async function clientGit(cwd, ...args) {
  const result = await run('nice', ['git', ...args], { cwd, env: cleanEnvironment() })
  if (result.code !== 0) throw new Error(`git ${args[0]}: ${result.stderr}`)
  return result.stdout
}

const signed = (address, token) => address.replace('//', `//x:${token}@`)

/** Has the clone made, with the bitmap that the sweep after its first use writes. The idle time makes sweeps frequent. */
async function prepareClone(t, config) {
  const gateway = await startTeam(t, config, { args: ['--remove-idle-worktrees', '2s'] })
  const url = signed(`${gateway.url}/git/api.git`, config.tokens.agent)
  const packs = join(config.folder, 'data/repositories/api/.git/objects/pack')
  while ((await run('git', ['ls-remote', url, 'HEAD'], { env: cleanEnvironment() })).code !== 0) await sleep(500)
  while (!readdirSync(packs).some((name) => name.endsWith('.bitmap'))) await sleep(500)
  await gateway.stop()
}

/** A Gitea with the source's HEAD and tags, and a gateway that has cloned it and reaches it through a link that can be slowed. */
export async function startWorld(t, source) {
  const gitea = await startGitea(t, undefined, { isPlain: true })
  const hosted = gitea.repo.git('rev-parse', '--absolute-git-dir')
  gitea.repo.git('fetch', '--quiet', source, '+HEAD:refs/heads/main', 'refs/tags/*:refs/tags/*')
  gitea.repo.git('pack-refs', '--all')
  if (process.getuid() === 0) execFileSync('chown', ['-R', '65534:65534', hosted])
  const link = { delayMs: 0, looks: 0 }
  const proxy = await serve(t, async (request, response) => {
    if (request.url.includes('/info/refs') && request.headers.authorization) link.looks++
    if (link.delayMs > 0) await sleep(link.delayMs)
    const options = { method: request.method, headers: request.headers }
    request.pipe(
      forward(new URL(request.url, gitea.url), options, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    )
  })
  proxy.requestTimeout = 0
  const url = `${proxy.url}/acme/api.git`
  const config = new TeamConfig({
    mode: 'remote-write',
    rate_limit: 0,
    workers: 2,
    cache_dir: 'cache',
    transfer_timeout: 3600,
    stall_timeout: 600,
    repositories: { api: { url, fetch_every: '1d', credentials: { token_file: writeFile('token', gitea.token) } } },
    principals: {
      agent: {
        mode: 'remote-write',
        repositories: ['api'],
        clone: true,
        author: { name: 'Agent', email: 'agent@example.com' },
      },
      reader: { repositories: ['api'] },
      prometheus: { metrics: true },
    },
  })
  const { tokens, folder } = config
  await prepareClone(t, config)
  const gateway = await startTeam(t, config)
  const world = {
    link,
    head: new TestRepository(source).head,
    isLarge: Number(/size-pack: (\d+)/.exec(gitea.repo.git('count-objects', '-v'))[1]) > 100_000,
    tipOf: (branch) => gitea.repo.git('rev-parse', branch),
    servers: {
      gitea: {
        url: signed(gitea.url, gitea.token),
        pushUrl: signed(url, gitea.token),
        cpu: () => cpuOf(gitea.server.child.pid),
      },
      gateway: { url: signed(`${gateway.url}/git/api.git`, tokens.agent), cpu: () => cpuOf(gateway.child.pid) },
    },
    emptyCache() {
      const root = join(folder, 'cache/commit-index')
      for (const name of readdirSync(root).filter((one) => one.startsWith('pack-')))
        rmSync(join(root, name), { recursive: true, force: true })
    },
    smallCall: () =>
      callTool(
        gateway,
        'git_log',
        { repo_path: 'api', max_count: 1 },
        { headers: { authorization: `Bearer ${tokens.reader}` } },
      ),
    /** By how many MB the gateway's own memory rises above its start while `work` runs. */
    async growth(work) {
      const start = memoryOf(gateway.child.pid)
      let peak = start
      const timer = setInterval(() => {
        peak = Math.max(peak, memoryOf(gateway.child.pid))
      }, 20)
      await work().finally(() => clearInterval(timer))
      return peak - start
    },
    async sandbox(...flags) {
      const box = new TestRepository(tempFolder())
      await clientGit(box.path, 'clone', '--quiet', ...flags, world.servers.gateway.url, '.')
      box.git('config', 'user.name', 'Agent')
      box.git('config', 'user.email', 'agent@example.com')
      return box
    },
  }
  // The first measurements of the clone come before anything is timed.
  for (let before = -100; world.servers.gateway.cpu() - before > 30; await sleep(1000))
    before = world.servers.gateway.cpu()
  return world
}
