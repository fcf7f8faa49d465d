import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startGateway } from './gateway.js'
import { TestRepository, tempFolder } from './repository.js'

/** A gateway in `remote-write` mode over a new root, with ways to fill that root and to call a tool in it. */
export async function startWithRoot(t, args = [], { env, token } = {}) {
  const root = tempFolder()
  const gateway = await startGateway(
    t,
    ['--allow-dir', root, '--mode', 'remote-write', '--rate-limit', '0', '--workers', '1', ...args],
    {
      env: { ...env, ...(token && { GIT_MCP_AUTH_TOKEN: token }) },
    },
  )
  const client = await gateway.connect({ token })
  let made = 0
  const newPath = () => join(root, `repo-${made++}`)
  const inRepo = (method) => (repo, tool, input) => client[method](tool, { repo_path: repo.path, ...input })
  return {
    gateway,
    client,
    root,
    newPath,
    create: (files = { 'a.txt': 'one\n' }, init = []) => TestRepository.create(files, { path: newPath(), init }),
    clone: (repo, ...flags) => repo.clone({ path: newPath(), flags }),
    call: inRepo('call'),
    text: inRepo('text'),
    error: inRepo('error'),
    pages: inRepo('pages'),
  }
}

/** A harmless program that only records that it ran. `rest` continues its shell script. */
export function tripwire(rest = '') {
  const path = join(tempFolder(), 'tripwire')
  const script = `#!/bin/sh\necho ran >> '${path}.log'\n${rest}\n`
  writeFileSync(path, script, { mode: 0o755 })
  return {
    path,
    install: (file) => writeFileSync(file, script, { mode: 0o755 }),
    /** Whether it ran since the last look. */
    tripped() {
      const ran = existsSync(`${path}.log`) && readFileSync(`${path}.log`, 'utf8') !== ''
      rmSync(`${path}.log`, { force: true })
      return ran
    },
  }
}

export function configure(repo, settings) {
  for (const [key, value] of Object.entries(settings)) repo.git('config', '--add', key, value)
  return repo
}

/** Makes git read a file again although its content is the same. */
export function touch(repo, name) {
  utimesSync(join(repo.path, name), 1_000_000_000, 1_000_000_000)
}

export function gitIsAtLeast(major, minor) {
  const [ownMajor, ownMinor] = new TestRepository(tempFolder()).git('version').match(/\d+/g).map(Number)
  return ownMajor > major || (ownMajor === major && ownMinor >= minor)
}
