import { OutOfTime } from '../git/process/stream-until.js'
import { streamGraph } from '../git/rev-list.js'
import type { Ancestry } from './ancestry.js'
import type { CommitIndex } from './commit-index.js'
import type { HistoryContext } from './context.js'
import { shareWork } from './shared-work.js'

/** Makes the index hold every commit that `tips` reach, as far as time allows. `onRead` hears of each that is new, newest first. */
export async function readGraph(
  index: CommitIndex,
  context: HistoryContext,
  tips: string[],
  stopAt: number,
  onRead: (node: number) => void = () => {},
): Promise<{ ancestry: Ancestry; wasIndexed: boolean }> {
  const unread = (): number[] => index.ancestryOf(tips).unread
  let wasIndexed = true
  if (unread().length === 0) return { ancestry: index.ancestryOf(tips), wasIndexed }
  await shareWork(index, context, stopAt, {
    lock: 'graph.lock',
    size: () => (unread().length === 0 ? 'none' : index.table.columns.parent.length > 0 ? 'small' : 'large'),
    async run() {
      wasIndexed = false
      try {
        for (let next = unread(); next.length > 0; next = unread()) await readFrom(index, context, next, stopAt, onRead)
      } catch (error) {
        if (!(error instanceof OutOfTime)) throw error
      }
    },
  })
  return { ancestry: index.ancestryOf(tips), wasIndexed }
}

/** Stops git once every line of descent has met a known commit. No old tip is named, so none has to exist still. */
async function readFrom(
  index: CommitIndex,
  { repo }: HistoryContext,
  tips: number[],
  stopAt: number,
  onRead: (node: number) => void,
): Promise<void> {
  const { table } = index
  const awaited = new Set(tips)
  const ids = tips.map((node) => table.ids.hex(node))
  for await (const commits of streamGraph(repo, ids, stopAt)) {
    for (const commit of commits) {
      const node = table.nodeOf(commit.id)
      awaited.delete(node)
      if (table.isRead(node)) continue
      table.setCommit(node, commit)
      index.unsaved.add(node)
      onRead(node)
      for (let which = 0; which < commit.parents.length; which++) {
        if (!table.isRead(table.parent(node, which))) awaited.add(table.parent(node, which))
      }
    }
    if (awaited.size === 0) return
  }
  if ([...awaited].every((node) => table.isRead(node))) return
  throw new Error('git rev-list left out a commit that it named')
}
