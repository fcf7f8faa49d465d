import { GatewayError } from '../errors.js'
import { withoutPrivate } from './files/private-files.js'
import { splitFields } from './process/records.js'
import type { PathChoice } from './repository/paths.js'
import { pathspec } from './repository/paths.js'
import type { Repository } from './repository/repository.js'

export interface Search {
  query: string
  regex: boolean
  ignoreCase: boolean
  path: PathChoice
}

/** The text files that hold a match: in a commit or, without one, the tracked and untracked ones. */
export async function filesMatching(
  repo: Repository,
  { query, regex, ignoreCase, path }: Search,
  commit?: string,
): Promise<string[]> {
  const how = [
    '-l',
    '-z',
    '-I',
    regex ? '--perl-regexp' : '--fixed-strings',
    ...(ignoreCase ? ['--ignore-case'] : []),
    '-e',
    query,
  ]
  // In the C locale, git would match bytes rather than characters. Not every macOS has `C.UTF-8`.
  const env = { LC_ALL: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8' }
  const grep = async (...where: string[]): Promise<string[]> =>
    splitFields(await repo.text('grep', [...how, ...where, '--', pathspec(path)], { okCodes: [1], env }).catch(explain))
  if (commit) return (await grep(commit)).map((name) => name.slice(commit.length + 1))
  // `--untracked` alone misses a tracked file that an ignore rule matches.
  return withoutPrivate(repo, [...new Set((await Promise.all([grep(), grep('--untracked')])).flat())].sort())
}

function explain(error: unknown): never {
  if (!(error instanceof GatewayError) || !error.message.includes('USE_LIBPCRE')) throw error
  throw new GatewayError(
    'git_failed',
    'This git was built without PCRE, so it cannot search by regular expression. Search for plain text, or have the operator install a git that has it.',
  )
}
