import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { scratchFolder } from '../files/scratch.js'
import { type CountedChange, NUMSTAT_FLAGS, parseNumstat, pathsAfter } from './numstat.js'
import { BULK_READ } from './process/bulk-read.js'
import type { Overrides } from './process/profile.js'
import { splitStream } from './process/records.js'
import { streamUntil } from './process/stream-until.js'
import type { CountRules } from './repository/count-rules.js'
import type { Repository } from './repository/repository.js'

const MOST_DRIVERS = 32
const EACH_COMMIT = ['--stdin', '--always', '--root', '-r', '--find-renames', '--no-indent-heuristic']

export interface IndexedChange extends CountedChange {
  /** False when only the name or the mode changed. The counts cannot tell, since a binary file has none either. */
  edited: boolean
}

export interface CommitChanges {
  id: string
  changes: IndexedChange[]
}

export interface Comparing {
  repo: Repository
  rules: CountRules
  stopAt: number
  signal?: AbortSignal
}

/**
 * Has one git compare each commit with its parent, and print what `args` ask for. A merge has no changes. Git works in
 * a stand-in tree that holds only the attributes of `rules`, so what is binary follows from the rules alone, even if
 * someone switches branches meanwhile.
 */
export async function* compareCommits(
  { repo, rules, stopAt, signal }: Comparing,
  ids: string[],
  args: string[],
  encoding?: BufferEncoding,
): AsyncGenerator<string> {
  const { folder, remove } = scratchFolder()
  try {
    for (const [path, text] of rules.attributes) {
      mkdirSync(dirname(join(folder, path)), { recursive: true })
      writeFileSync(join(folder, path), text)
    }
    const launch = repo.launch('diff-tree', [...EACH_COMMIT, ...args], {
      input: `${ids.join('\n')}\n`,
      encoding,
      env: { ...BULK_READ, GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(folder, '.git/no-index') },
      overrides: [['attr.tree', ''], ...withoutFunctionNames(rules)],
    })
    yield* streamUntil(repo, { ...launch, cwd: folder }, stopAt, signal)
  } finally {
    remove()
  }
}

/** Nothing reads the titles of these hunks, and a language's pattern for them costs an eighth of git's time. */
function withoutFunctionNames({ attributes }: CountRules): Overrides {
  const drivers = new Set([...attributes.values()].join('\n').match(/(?<=\sdiff=)\w{1,32}(?!\S)/g))
  return [...drivers].slice(0, MOST_DRIVERS).map((driver) => [`diff.${driver}.xfuncname`, '^'])
}

/** The lines that each of these commits changed in each file. None may be a merge. */
export function countCommitLines(comparing: Comparing, ids: string[]): AsyncGenerator<CommitChanges> {
  // Unlike `git log`, plumbing does not read `diff.algorithm`.
  const { algorithm } = comparing.rules
  const args = [...(algorithm ? [`--diff-algorithm=${algorithm}`] : []), ...NUMSTAT_FLAGS]
  return parseCommits(compareCommits(comparing, ids, args))
}

function parseCommit(fields: string[]): IndexedChange[] {
  const untouched = new Set<string>()
  const changes = parseNumstat(fields, ({ path, oldId, id }) => oldId === id && untouched.add(path))
  return changes.map((change) => ({ ...change, edited: !untouched.has(change.path) }))
}

async function* parseCommits(chunks: AsyncIterable<string>): AsyncGenerator<CommitChanges> {
  let id: string | undefined
  let fields: string[] = []
  let pathsToCome = 0
  for await (const batch of splitStream(chunks, '\0')) {
    for (const field of batch) {
      if (pathsToCome === 0 && /^[0-9a-f]+$/.test(field)) {
        if (id) yield { id, changes: parseCommit(fields) }
        id = field
        fields = []
      } else {
        pathsToCome = pathsToCome > 0 ? pathsToCome - 1 : pathsAfter(field)
        fields.push(field)
      }
    }
  }
  if (id) yield { id, changes: parseCommit(fields) }
}
