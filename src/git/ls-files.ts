import { withoutPrivate } from './files/private-files.js'
import { splitFields } from './process/records.js'
import type { PathChoice } from './repository/paths.js'
import { pathspec } from './repository/paths.js'
import type { Repository } from './repository/repository.js'

/** The files of the working tree under a path: tracked or not, but neither ignored nor deleted. */
export async function listWorkingFiles(repo: Repository, path: PathChoice): Promise<string[]> {
  const list = async (...which: string[]): Promise<string[]> =>
    splitFields(await repo.text('ls-files', ['-z', '--deduplicate', ...which, '--', pathspec(path)]))
  const [present, deleted] = await Promise.all([list('--cached', '--others', '--exclude-standard'), list('--deleted')])
  const gone = new Set(deleted)
  return (await withoutPrivate(repo, present)).filter((name) => !gone.has(name)).sort()
}

/** The index's names under a path, whether or not they are on disk. */
export async function listTrackedFiles(repo: Repository, path: PathChoice): Promise<string[]> {
  return splitFields(await repo.text('ls-files', ['-z', '--deduplicate', '--cached', '--', pathspec(path)]))
}

/** Without ignored files. */
export async function listUntrackedFiles(repo: Repository, paths: PathChoice[]): Promise<string[]> {
  repo.requireWorkTree()
  const text = await repo.text('ls-files', ['-z', '--others', '--exclude-standard', '--', ...paths.map(pathspec)])
  return withoutPrivate(repo, splitFields(text))
}
