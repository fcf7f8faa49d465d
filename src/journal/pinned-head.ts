import { mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { makeFolder } from '../files/folders.js'
import { keepsRefsInFiles } from '../git/files/head-file.js'
import type { Repository } from '../git/repository/repository.js'

/** What git looks for in a worktree's own directory, and must find as it is there. */
const SHARED = ['logs', 'info', 'modules', 'config.worktree']
/** What needs the real directory: work that is under way, and the parts of a split index. */
const UNMOVABLE = /^(MERGE_|SQUASH_MSG|CHERRY_PICK_HEAD|REVERT_HEAD|sequencer|rebase-|sharedindex\.)/

/**
 * Runs a git that moves whatever branch HEAD names. `git switch -c` changes HEAD without the index's lock, so git gets
 * a directory of its own, as a linked worktree has, whose HEAD stays on `branch`. What it leaves there is moved over.
 */
export async function withPinnedHead<Result>(
  repo: Repository,
  branch: string,
  run: (git: Repository) => Promise<Result>,
): Promise<Result> {
  const { gitDir, commonDir } = repo.layout
  const names = readdirSync(gitDir)
  if (!keepsRefsInFiles(repo) || repo.config.get('core.splitindex') || names.some((name) => UNMOVABLE.test(name)))
    return run(repo)
  const folder = join(gitDir, 'mcp-gateway/pinned')
  rmSync(folder, { recursive: true, force: true })
  mkdirSync(folder)
  try {
    makeFolder(gitDir, join(gitDir, 'logs'))
    for (const name of SHARED)
      if (name === 'logs' || names.includes(name)) symlinkSync(`../../${name}`, join(folder, name))
    writeFileSync(join(folder, 'commondir'), `${commonDir}\n`)
    writeFileSync(join(folder, 'HEAD'), `ref: ${branch}\n`)
    const result = await run(repo.withGitDirectory(folder))
    for (const name of readdirSync(folder))
      if (![...SHARED, 'commondir', 'HEAD'].includes(name)) renameSync(join(folder, name), join(gitDir, name))
    return result
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
