import { listTips } from '../git/rev-list.js'
import { CommitIndex } from './commit-index.js'
import { type HistoryContext, timeToStop } from './context.js'
import { type Gap, graphGaps } from './gaps.js'
import { readGraph } from './read-graph.js'

export interface CommitsOnAllRefs {
  /** Newest first, up to the number asked for. */
  ids: string[]
  total: number
  gaps: Gap[]
  /** No commit had to be read from git. */
  wasIndexed: boolean
}

/** Git would have to walk all history to miss nothing behind a skewed date; the index has walked it already. */
export async function commitsOnAllRefs(
  context: HistoryContext,
  { since, until }: { since: number; until: number },
  most: number,
): Promise<CommitsOnAllRefs> {
  const [tips, index] = await Promise.all([listTips(context.repo), CommitIndex.open(context)])
  const { ancestry, wasIndexed } = await readGraph(index, context, tips, timeToStop(context.deadline))
  await index.release(context)
  const { time } = index.table.columns
  const nodes = ancestry.select((node) => time.get(node) >= since && time.get(node) <= until)
  // The sort is stable, so within one second a commit stays ahead of its parent.
  nodes.reverse().sort((a, b) => time.get(b) - time.get(a))
  const ids = nodes.slice(0, most).map((node) => index.table.ids.hex(node))
  return { ids, total: nodes.length, gaps: graphGaps(index, ancestry, since), wasIndexed }
}
