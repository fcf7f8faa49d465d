import { countCommits } from './log.js'
import type { Output } from './process.js'
import type { Repository } from './repository.js'

export async function isAncestor(repo: Repository, ancestor: string, commit: string): Promise<boolean> {
  return (await countCommits(repo, { revisions: [ancestor, `^${commit}`], maxCount: 1 })) === 0
}

export function fastForward(repo: Repository, commit: string, reflogAction: string): Promise<Output> {
  return repo.run('merge', ['--ff-only', '--stat', commit], { env: { GIT_REFLOG_ACTION: reflogAction } })
}
