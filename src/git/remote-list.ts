import { splitLines } from './records.js'
import { withoutCredentials } from './remote.js'
import type { Repository } from './repository.js'

/** The lines of `git remote -v`, without credentials. */
export async function remoteLines(repo: Repository): Promise<string[]> {
  return splitLines(await repo.text('remote', ['-v'])).map(withoutCredentials)
}
