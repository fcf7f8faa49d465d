import { CHANGED_TEXT_FLAGS, parseChangedText } from './changed-text.js'
import { type Comparing, compareCommits } from './diff-tree.js'
import { COMMIT_FORMAT, type Commit, type LogQuery, walkArguments } from './log.js'
import { streamUntil } from './process/stream-until.js'
import { type PathChoice, pathspec } from './repository/paths.js'
import type { Repository } from './repository/repository.js'

/** Texts of which a line must hold one. With none, every line counts. Git ignores the case of ASCII letters only. */
export interface Sieve {
  texts: string[]
  ignoreCase: boolean
}

interface Narrowing {
  sieve?: Sieve
  paths?: PathChoice[] | undefined
}

const caseSwitch = ({ ignoreCase }: Sieve): string[] => (ignoreCase ? ['--regexp-ignore-case'] : [])

/** The messages of these commits, and the changed lines of those files in which one passes the sieve. */
export function streamChangedText(
  comparing: Comparing,
  ids: string[],
  { sieve, paths = [] }: Narrowing = {},
): ReturnType<typeof parseChangedText> {
  const pattern = sieve?.texts.map((text) => text.replace(/[\\^$.*+?()[{|]/g, '\\$&')).join('|')
  const pickaxe = sieve && pattern ? [...caseSwitch(sieve), `-G${pattern}`] : []
  const args = [...CHANGED_TEXT_FLAGS, ...pickaxe, '--', ...paths.map(pathspec)]
  return parseChangedText(compareCommits(comparing, ids, args, 'latin1'))
}

/** Commits whose message passes the sieve, which is far quicker to search than their changes. Throws `OutOfTime` at `stopAt`. */
export async function* commitsMentioning(
  repo: Repository,
  sieve: Sieve,
  query: LogQuery,
  stopAt: number,
): AsyncGenerator<Commit> {
  const args = [
    `--format=${COMMIT_FORMAT.format}`,
    '--no-mailmap',
    '--fixed-strings',
    ...caseSwitch(sieve),
    ...sieve.texts.map((text) => `--grep=${text}`),
    ...walkArguments(query),
  ]
  const launch = repo.launch('log', args, { env: { GIT_FLUSH: '1' } })
  for await (const batch of COMMIT_FORMAT.read(streamUntil(repo, launch, stopAt))) yield* batch
}
