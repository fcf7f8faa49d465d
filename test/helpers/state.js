import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'

function filesIn(top, folder = '') {
  return readdirSync(join(top, folder)).flatMap((name) => {
    const path = join(folder, name)
    const stats = lstatSync(join(top, path))
    if (path === '.git') return []
    if (stats.isDirectory()) return filesIn(top, path)
    const content = stats.isSymbolicLink() ? readlinkSync(join(top, path)) : readFileSync(join(top, path), 'latin1')
    return [[path, `${stats.mode.toString(8)} ${content}`]]
  })
}

/** All that undo promises to bring back, as plain git and the disk tell it. */
export function stateOf(repo) {
  const ask = (...args) => repo.tryGit(...args).stdout
  const gitDir = repo.git('rev-parse', '--absolute-git-dir')
  return {
    refs: ask('for-each-ref', 'refs/heads', 'refs/tags', 'refs/remotes'),
    head: ask('symbolic-ref', 'HEAD') + ask('rev-parse', '--verify', '-q', 'HEAD'),
    index: ask('ls-files', '--stage', '-v'),
    status: ask('--no-optional-locks', 'status', '--porcelain=v2', '--untracked-files=all'),
    stashes: ask('stash', 'list', '--format=%H %gs').split('\n').sort(),
    worktrees: ask('worktree', 'list', '--porcelain'),
    upstreams: ask('config', '--get-regexp', '^branch\\.'),
    underWay: readdirSync(gitDir).filter((name) =>
      /^(MERGE_HEAD|CHERRY_PICK_HEAD|REVERT_HEAD|rebase-merge|sequencer)$/.test(name),
    ),
    files: Object.fromEntries(filesIn(repo.path)),
  }
}
