import { join } from 'node:path'
import { listSome } from '../output/text.js'
import { literal, repositoryPath } from './paths.js'
import { joinFields } from './records.js'
import type { Repository } from './repository.js'
import { entryAt } from './stamps.js'
import { isUnstaged, isUntracked, readStatus } from './status.js'

export interface Staging {
  pathspecs: string[]
  /** The files whose content git will read. */
  files: string[]
}

/** Works out what `git add` would take for a caller's paths. A name with `*` or `?` is a pattern unless it exists. */
export async function planStaging(repo: Repository, names: readonly string[]): Promise<Staging> {
  const pathspecs = names.map((name) => {
    const path = repositoryPath(repo, name)
    return /[*?]/.test(path) && !entryAt(join(repo.top, path)) ? `:(top)${path}` : literal(path)
  })
  const entries = (await readStatus(repo, pathspecs)).entries.filter((entry) => isUntracked(entry) || isUnstaged(entry))
  // Git would record a nested repository as a submodule that nobody can clone.
  const nested = entries.map(({ path }) => path).filter((path) => path.endsWith('/'))
  if (nested.length > 0) repo.context.note(`Left out, being repositories of their own: ${listSome(nested)}`)
  return {
    pathspecs: [...pathspecs, ...nested.map((path) => `:(exclude,literal)${path.slice(0, -1)}`)],
    files: entries.filter(({ path, code }) => !path.endsWith('/') && code[1] !== 'D').map(({ path }) => path),
  }
}

export async function stage(repo: Repository, { pathspecs }: Staging, env: Record<string, string> = {}): Promise<void> {
  await repo.run('add', ['--all', '--pathspec-from-file=-', '--pathspec-file-nul'], {
    input: joinFields(pathspecs),
    env,
  })
}
