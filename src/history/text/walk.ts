import type { LogQuery } from '../../git/log.js'
import { streamWalk } from '../../git/rev-list.js'
import type { Ancestry } from '../ancestry.js'
import type { CommitIndex } from '../commit-index.js'
import type { CommitTable } from '../commit-table.js'
import type { HistoryContext } from '../context.js'
import { readGraph } from '../read-graph.js'

const FIRST_BATCH = 2048
const LARGEST_BATCH = 131_072

const orders = new WeakMap<Ancestry, number[]>()

export type ByAuthor = <Item>(commits: Item[], authorOf: (commit: Item) => string) => Promise<Item[]>

export interface Walk extends Pick<LogQuery, 'revisions' | 'since' | 'until' | 'paths'> {
  /** Those of some commits that are wanted, by their `Name <email>`. */
  byAuthor?: ByAuthor | undefined
}

interface Walking {
  /** Whether the table is likely to hold the graph already. Reading all of it takes longer than git's own walk. */
  isIndexed: boolean
  stopAt: number
  signal: AbortSignal
}

/** The nodes of a walk in batches, in the order of `git log`. */
export async function* walkNodes(
  index: CommitIndex,
  context: HistoryContext,
  { byAuthor, ...query }: Walk,
  { isIndexed, stopAt, signal }: Walking,
): AsyncGenerator<number[]> {
  const { table } = index
  const chosen: ByAuthor = byAuthor ?? (async (commits) => commits)
  const { revisions, since = 0, until = Number.POSITIVE_INFINITY, paths = [] } = query
  const [tip = ''] = revisions
  const isWholePast = paths.length === 0 && /^[0-9a-f]+$/.test(revisions.join())
  const graph = isIndexed && isWholePast ? await readGraph(index, context, [tip], stopAt) : undefined
  if (graph?.ancestry.unread.length === 0) {
    const { time } = table.columns
    const isInWindow = (node: number): boolean => time.get(node) >= since && time.get(node) <= until
    const order = orders.get(graph.ancestry) ?? newestFirst(table, table.nodeOf(tip))
    orders.set(graph.ancestry, order)
    for (let at = 0, size = FIRST_BATCH; at < order.length; at += size, size = Math.min(LARGEST_BATCH, 4 * size))
      yield await chosen(order.slice(at, at + size).filter(isInWindow), (node) => table.text('author', node))
    return
  }
  for await (const commits of streamWalk(context.repo, query, { withAuthors: Boolean(byAuthor), stopAt, signal }))
    yield (await chosen(commits, ({ author }) => author)).map(({ id }) => table.nodeOf(id))
}

/** As git walks: the newest of the commits reached comes next, and of equally new ones the first that was reached. */
function newestFirst(table: CommitTable, tip: number): number[] {
  const { time } = table.columns
  const reached = new Uint8Array(table.ids.size)
  // The next commit is the last.
  const waiting = [tip]
  const reach = (node: number): void => {
    reached[node] = 1
    let at = waiting.length
    for (; at > 0 && time.get(waiting[at - 1] as number) >= time.get(node); at--)
      waiting[at] = waiting[at - 1] as number
    waiting[at] = node
  }
  const order: number[] = []
  for (let node = waiting.pop(); node !== undefined; node = waiting.pop()) {
    order.push(node)
    for (let which = 0; which < table.parentCount(node); which++)
      if (!reached[table.parent(node, which)]) reach(table.parent(node, which))
  }
  return order
}
