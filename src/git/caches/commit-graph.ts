import { createHash } from 'node:crypto'
import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { tryLockFile } from '../../files/file-lock.js'
import { entryAt } from '../../files/stamps.js'
import { promisorRemotes } from '../repository/partial-clone.js'
import type { Repository, RunOptions } from '../repository/repository.js'

/** Changes when graphs that were written earlier must not be used. */
const FORMAT = 2
const GRAPH_FILE = 'info/commit-graph'
/** Git reads the commits that a graph lacks from the repository, so an old one is slower but never wrong. */
const RENEW_AFTER_MS = 3_600_000
/** A shorter history is walked in a few milliseconds anyway. */
const FEWEST_COMMITS = 1000

/**
 * For a read that walks much history: lets git use the gateway's commit-graph of this repository, whose filters say
 * which commits cannot have changed a path. Asks for one if there is none yet.
 */
export function withCommitGraph(repo: Repository): RunOptions {
  const folder = graphFolder(repo)
  if (!folder) return {}
  const age = ageOf(folder)
  if (age > RENEW_AFTER_MS) repo.context.caches?.want('commit_graph', repo)
  return Number.isFinite(age) ? { env: graphEnvironment(repo, folder) } : {}
}

/** Writes or renews the graph, unless it is recent, not worth it, or being written. Returns whether it did. */
export async function writeCommitGraph(repo: Repository): Promise<boolean> {
  const folder = graphFolder(repo)
  if (!folder || ageOf(folder) <= RENEW_AFTER_MS) return false
  const commits = await repo.text('rev-list', ['--count', `--max-count=${FEWEST_COMMITS}`, '--all'])
  if (Number(commits) < FEWEST_COMMITS) return false
  mkdirSync(join(folder, 'info'), { recursive: true, mode: 0o700 })
  const lock = tryLockFile(join(folder, 'writer.lock'))
  if (!lock) return false
  try {
    // A git that was killed leaves it behind.
    rmSync(join(folder, `${GRAPH_FILE}.lock`), { force: true })
    const args = ['write', '--reachable', '--changed-paths', '--no-progress']
    // With `ignore = all` in a .gitmodules file, the filters would leave out the commits that move a submodule.
    writeFileSync(join(folder, '.gitmodules'), '')
    await repo.run('commit-graph', args, { env: { ...graphEnvironment(repo, folder), GIT_WORK_TREE: folder } })
    return true
  } finally {
    // Its coming and going also marks the folder as used, for the trimming of the cache.
    rmSync(join(folder, 'writer.lock'), { force: true })
    lock.release()
  }
}

function graphFolder(repo: Repository): string | undefined {
  const { commonDir, objectFormat, shallow } = repo.layout
  const root = repo.context.caches?.root
  // Git uses no graph in a shallow clone, and a partial one would fetch its missing objects into the folder.
  if (!root || !repo.context.host.accelerators || shallow || promisorRemotes(repo.config).length > 0) return undefined
  return join(
    root,
    `graph-${createHash('sha256').update(`${commonDir}\0${objectFormat}\0${FORMAT}`).digest('hex').slice(0, 32)}`,
  )
}

function ageOf(folder: string): number {
  return Date.now() - (entryAt(join(folder, GRAPH_FILE))?.mtimeMs ?? Number.NEGATIVE_INFINITY)
}

/** Git takes the first graph that it finds. The folder goes first, since the one that `git gc` writes has no filters. */
function graphEnvironment(repo: Repository, folder: string): Record<string, string> {
  const objects = join(repo.layout.commonDir, 'objects')
  return { GIT_OBJECT_DIRECTORY: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${objects.replace(/["\\]/g, '\\$&')}"` }
}
