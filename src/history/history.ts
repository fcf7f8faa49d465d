import { applyMailmap } from '../git/mailmap.js'
import type { Identity } from '../git/process/host.js'
import type { Repository } from '../git/repository/repository.js'
import { headCommit } from '../git/revisions.js'
import { CommitIndex } from './commit-index.js'
import type { CommitTable } from './commit-table.js'
import { type HistoryContext, timeToStop } from './context.js'
import { type Gap, graphGaps } from './gaps.js'
import { filesAt } from './head-files.js'
import { pacedLoop } from './pace.js'
import { countAhead, readChanges } from './read-changes.js'
import { readGraph } from './read-graph.js'

export interface HistoryQuery {
  /** Bounds on the committer date, in Unix seconds, both inclusive. */
  since: number | undefined
  until: number | undefined
  /** Where renames are followed to. `head` needs the commits after the window counted too. */
  namesAt: 'head' | 'window'
}

export interface Author extends Identity {
  /** `Name <email>` as the commit has it, before the mailmap. */
  recorded: string
}

export interface FileChange {
  file: string
  additions: number
  deletions: number
}

export interface CommitChange extends FileChange {
  /** False when only the name or the mode changed. */
  edited: boolean
}

export interface HistoryCommit {
  id(): string
  time: number
  zoneMinutes: number
  author: Author
  /** Empty for a merge, for the cut of a shallow clone, and for a commit that is not counted yet. */
  changes: CommitChange[]
}

export interface History {
  head: string | undefined
  gaps: Gap[]
  /** With `namesAt: 'head'`, the files that exist there. */
  files: ReadonlySet<string>
  /** Visits the window's commits, parents first. */
  forEach(visit: (commit: HistoryCommit) => void): Promise<void>
}

/** The commits that HEAD reaches within a window, from the index, which is filled as far as needed. */
export async function readHistory(context: HistoryContext, query: HistoryQuery): Promise<History> {
  const { repo } = context
  const { control } = repo.context
  const started = performance.now()
  const stopAt = timeToStop(context.deadline)
  const [head, index] = await Promise.all([headCommit(repo), CommitIndex.open(context)])
  if (!head) return { head, gaps: [], files: new Set(), forEach: async () => {} }

  const { table } = index
  const { time, zone, author, additions, deletions, edited } = table.columns
  const { since = 0, until = Number.POSITIVE_INFINITY, namesAt } = query
  const inWindow = (node: number): boolean => time.get(node) >= since && time.get(node) <= until
  // Reading the graph takes one core, so the others start counting as soon as it has passed the window.
  const passed: number[] = []
  let counting: Promise<number> | undefined
  const { ancestry } = await readGraph(index, context, [head], stopAt, (node) => {
    if (!counting && inWindow(node)) passed.push(node)
    else if (time.get(node) < since) counting ??= countAhead(index, context, passed, stopAt)
  }).finally(() => counting)
  const ahead = (await counting) ?? 0
  const window = ancestry.select(inWindow)
  const [authors, files] = await Promise.all([
    readAuthors(repo, table, window),
    namesAt === 'head' ? filesAt(repo, head) : undefined,
  ])
  // Renames that matter can be in any later commit, whatever date it claims.
  const later = files && window.length > 0 ? ancestry.withDescendants((node) => time.get(node) >= since) : undefined
  const wanted = later ? ancestry.select((node) => later[node] === 1) : window
  const { renames, gap, indexed, found } = await readChanges(index, context, { ancestry, wanted, files }, stopAt)
  const bytes = await index.release(context)
  const seconds = (performance.now() - started) / 1000
  context.onIndexUse({ seconds, indexed: indexed + ahead, found: Math.max(0, found - ahead), bytes })

  return {
    head,
    gaps: [...graphGaps(index, ancestry, since), ...(gap ? [gap] : [])],
    files: files ?? new Set(),
    forEach: (visit) =>
      pacedLoop(window.length, control, (at) => {
        const node = window[at] as number
        const changes: CommitChange[] = []
        if (table.parentCount(node) < 2)
          table.eachChange(node, (row) => {
            const file = renames.lastName(table.text('path', row), node)
            changes.push({
              file,
              additions: additions.get(row),
              deletions: deletions.get(row),
              edited: edited.get(row) === 1,
            })
          })
        const by = authors.get(author.get(node)) as Author
        visit({ id: () => table.ids.hex(node), time: time.get(node), zoneMinutes: zone.get(node), author: by, changes })
      }),
  }
}

/** By string number. Git applies the mailmap for each query, so a change to it needs no new index. */
async function readAuthors(repo: Repository, table: CommitTable, nodes: number[]): Promise<Map<number, Author>> {
  const numbers = [...new Set(nodes.map((node) => table.columns.author.get(node)))]
  const recorded = numbers.map((number) => table.strings[number] as string)
  const mapped = await applyMailmap(repo, recorded)
  return new Map(numbers.map((number, at) => [number, { ...(mapped[at] as Identity), recorded: recorded[at] ?? '' }]))
}
