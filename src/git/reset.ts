import type { Repository } from './repository.js'

/** With a pathspec, because a plain `git reset` would also forget a merge that is under way. */
export async function unstageAll(repo: Repository): Promise<void> {
  await repo.run('reset', ['--quiet', '--', '.'])
}
