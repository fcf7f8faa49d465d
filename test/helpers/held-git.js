import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { tempFolder } from './repository.js'
import { until } from './wait.js'

/**
 * A `git` for a gateway's PATH that is the real one, except that a command can be held back in a repository
 * until the test releases it. It waits in a child that ignores SIGTERM, as a stubborn helper would.
 */
export function holdableGit() {
  const bin = tempFolder()
  const real = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim()
  const script = `#!/bin/sh
hold="$GIT_DIR/hold-$1"
if [ -e "$hold" ]; then
  (trap '' TERM; while [ -e "$hold" ]; do sleep 0.1; done) &
  echo "$$ $!" >> "$hold.pids"
  wait
fi
exec '${real}' "$@"
`
  writeFileSync(join(bin, 'git'), script, { mode: 0o755 })
  return { PATH: bin + delimiter + process.env.PATH }
}

/** Holds `git <command>` in a repository, for a gateway started with `holdableGit()`. */
export function hold(t, repo, command = 'status') {
  const flag = join(repo.path, '.git', `hold-${command}`)
  writeFileSync(`${flag}.pids`, '')
  writeFileSync(flag, '')
  const lines = () => readFileSync(`${flag}.pids`, 'utf8').split('\n').slice(0, -1)
  const release = () => existsSync(flag) && rmSync(flag)
  t.teardown(release)
  return {
    release,
    count: () => lines().length,
    /** The ids of the held processes and of their children, once this many are held. */
    async started(count = 1) {
      await until(() => lines().length >= count)
      return lines().flatMap((line) => line.split(' ').map(Number))
    },
  }
}

/** An ended process that nobody has collected yet does not count. */
export function isRunning(pid) {
  return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout)
}

export function allEnded(pids) {
  return until(() => !pids.some(isRunning))
}
