import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { upstream, writer } from './clones.js'
import { pkt } from './pkt.js'
import { cleanEnvironment, TestRepository, tempFolder } from './repository.js'
import { run, startTeam, TeamConfig } from './team.js'
import { until } from './wait.js'

export const WORKFLOW = '.github/workflows/ci.yml'

/** A clone that holds only a gateway's token. `ask` runs the git that reaches the network, without blocking the test. */
export class Sandbox extends TestRepository {
  static async clone(url, flags = [], env = {}) {
    const box = Object.assign(new Sandbox(tempFolder()), { env })
    box.cloning = await box.ask('clone', ...flags, url, '.')
    if (box.cloning.code !== 0) throw new Error(box.cloning.stderr)
    box.git('config', 'user.name', 'Agent')
    box.git('config', 'user.email', 'agent@example.com')
    return box
  }

  ask(...args) {
    return run('git', args, { cwd: this.path, env: { ...cleanEnvironment(), GIT_TERMINAL_PROMPT: '0', ...this.env } })
  }

  async must(...args) {
    const result = await this.ask(...args)
    if (result.code !== 0) throw new Error(`git ${args.join(' ')}: ${result.stderr}`)
    return result
  }
}

export const cloneUrl = (gateway, who, name) =>
  `${gateway.url.replace('//', `//agent:${gateway.config.tokens[who]}@`)}/git/${name}.git`

export const plainGit = (...args) => new Sandbox(tempFolder()).ask(...args)

/** A gateway with the managed repository `acme/api`, which `ann` and `bob` may clone and push to. */
export async function startDoor(
  t,
  { remote = upstream(), repository, repositories, principals, options, ...settings } = {},
) {
  const rights = { clone: true, branches: ['agent/*'], tags: ['v*'] }
  const content = {
    mode: 'remote-write',
    rate_limit: 0,
    cache_dir: 'cache',
    repositories: { 'acme/api': { url: remote.bare.path, fetch_every: '1h', ...repository }, ...repositories },
    principals: {
      ann: writer('ann', rights),
      bob: writer('bob', rights),
      prometheus: { metrics: true },
      ...principals,
    },
    ...settings,
  }
  const config = new TeamConfig(content)
  const clone = new TestRepository(join(config.folder, 'data/repositories/acme+api'))
  const door = {
    ...remote,
    content,
    config,
    clone,
    async start() {
      door.gateway = await startTeam(t, config, options)
      await until(() => existsSync(join(clone.path, '.git/mcp-gateway/following.json')))
    },
    url: (who = 'ann', name = 'acme/api') => cloneUrl(door.gateway, who, name),
    sandbox: (who, flags) => Sandbox.clone(door.url(who), flags),
    tip: (name) => remote.bare.tryGit('rev-parse', '--verify', '--quiet', name).stdout.trim(),
    series: async (name) =>
      Number(new RegExp(`^git_mcp_${name} (.*)`, 'm').exec(await door.gateway.metrics('prometheus'))?.[1] ?? 0),
    quarantined: () =>
      existsSync(join(clone.path, '.git/mcp-gateway/quarantine'))
        ? readdirSync(join(clone.path, '.git/mcp-gateway/quarantine'))
        : [],
    /** A request that is put together by hand. Gives the answer with one character for each byte. */
    async post(service, body, { who = 'ann', headers } = {}) {
      const response = await fetch(`${door.gateway.url}/git/acme/api.git/${service}`, {
        method: 'POST',
        headers: {
          authorization: `Bearer ${config.tokens[who]}`,
          'content-type': 'application/octet-stream',
          ...headers,
        },
        body,
      })
      return Buffer.from(await response.arrayBuffer()).toString('latin1')
    },
  }
  await door.start()
  return door
}

export const ZERO = '0'.repeat(40)

/** The body of a push. Each command is `[old, new, ref]`. */
export function pushBody(commands, pack = Buffer.alloc(0), capabilities = 'report-status') {
  const lines = commands.map((command, at) => pkt(command.join(' ') + (at === 0 ? `\0${capabilities}` : '')))
  return Buffer.concat([Buffer.from(`${lines.join('')}0000`), pack])
}

/** A pack of what these revisions reach, such as `HEAD` and `^main`. */
export function packOf(repo, revisions, flags = []) {
  const input = revisions.map((line) => `${line}\n`).join('')
  return spawnSync('git', ['pack-objects', '--revs', '--stdout', ...flags], {
    cwd: repo.path,
    input,
    env: cleanEnvironment(),
    maxBuffer: 2 ** 30,
  }).stdout
}
