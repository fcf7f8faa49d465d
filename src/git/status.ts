import { listSome } from '../output/text.js'
import { privacyTest, readPrivateFiles } from './files/private-files.js'
import { splitFields } from './process/records.js'
import type { Repository } from './repository/repository.js'

export interface StatusEntry {
  /** Git's two letters, for the index and the working tree: a space means unchanged, `??` untracked. */
  code: string
  /** An untracked repository ends in `/`. */
  path: string
  /** Set for a rename or a copy. */
  oldPath?: string
  conflicted: boolean
  /** Not set when a file stands in its place in HEAD, in the index or on disk. */
  submodule: boolean
}

export interface Status {
  /** Undefined when HEAD is detached. */
  branch: string | undefined
  /** Undefined before the first commit. */
  head: string | undefined
  entries: StatusEntry[]
  /** The untracked files that are left out of `entries`, since they were ignored until a caller changed the rules. */
  withheld: string[]
}

/** How many fields stand before the path in each kind of porcelain v2 line. */
const FIELDS_BEFORE_PATH: Record<string, number> = { '1': 8, '2': 9, u: 10, '?': 1 }
const FILE_MODE = /^1[02]0\d{3}$/

function parseStatus(text: string): Status {
  const status: Status = { branch: undefined, head: undefined, entries: [], withheld: [] }
  const lines = splitFields(text).values()
  for (const line of lines) {
    const words = line.split(' ')
    const [kind = '', second = '', third = ''] = words
    if (second === 'branch.head' && kind === '#' && third !== '(detached)') status.branch = third
    if (second === 'branch.oid' && kind === '#' && third !== '(initial)') status.head = third
    const skip = FIELDS_BEFORE_PATH[kind]
    if (skip === undefined) continue
    status.entries.push({
      code: kind === '?' ? '??' : second.replaceAll('.', ' '),
      path: words.slice(skip).join(' '),
      ...(kind === '2' && { oldPath: lines.next().value ?? '' }),
      conflicted: kind === 'u',
      submodule: kind !== '?' && third.startsWith('S') && !words.slice(3, skip).some((word) => FILE_MODE.test(word)),
    })
  }
  return status
}

/** Every changed and untracked file, or those that `pathspecs` match. */
export async function readStatus(
  repo: Repository,
  pathspecs: string[] = [],
  untracked: 'all' | 'no' = 'all',
): Promise<Status> {
  repo.requireWorkTree()
  const format = [
    '--porcelain=v2',
    '-z',
    '--branch',
    '--no-ahead-behind',
    `--untracked-files=${untracked}`,
    '--renames',
  ]
  const status = parseStatus(await repo.text('status', [...format, '--', ...pathspecs]))
  const isPrivate = privacyTest(repo)
  if (!isPrivate) return status
  const withheld = new Set(status.entries.filter((entry) => isUntracked(entry) && isPrivate(entry.path)))
  return {
    ...status,
    entries: status.entries.filter((entry) => !withheld.has(entry)),
    withheld: pathsOf([...withheld]),
  }
}

export function streamLongStatus(repo: Repository, withHints: boolean): AsyncGenerator<string> {
  repo.requireWorkTree()
  const { paths } = readPrivateFiles(repo)
  if (paths.length > 0) repo.context.note(describeWithheld(paths))
  return repo.stream(
    'status',
    ['--long', '--untracked-files=normal'],
    withHints ? {} : { overrides: [['advice.statusHints', 'false']] },
  )
}

export const describeWithheld = (paths: string[]): string =>
  `Ignored before the rules changed, and so neither read nor committed until a person adds them: ${listSome(paths)}`

export const isUntracked = ({ code }: StatusEntry): boolean => code === '??'
export const isStaged = (entry: StatusEntry): boolean => !entry.conflicted && !' ?'.includes(entry.code.charAt(0))
export const isUnstaged = (entry: StatusEntry): boolean => entry.conflicted || !' ?'.includes(entry.code.charAt(1))

/** Both names of a rename, one of anything else. */
export function pathsOf(entries: readonly StatusEntry[]): string[] {
  return entries.flatMap(({ path, oldPath }) => (oldPath === undefined ? [path] : [oldPath, path]))
}
