import { type CommitChanges, countCommitLines } from '../git/diff-tree.js'
import { mergeRenames } from '../git/merge-renames.js'
import { OutOfMemory } from '../git/process/memory.js'
import { onAllCores, SMALL_BATCH } from './batches.js'
import type { CommitIndex } from './commit-index.js'
import type { HistoryContext } from './context.js'
import { shareWork } from './shared-work.js'

const SAVE_EVERY_MS = 1000
const REPORT_EVERY_MS = 250

/** Has git count the lines of these commits, newest first, as far as time allows. Returns how many it did here. */
export async function countLines(
  index: CommitIndex,
  context: HistoryContext,
  nodes: number[],
  stopAt: number,
): Promise<number> {
  const { table } = index
  const isMissing = (node: number): boolean => !table.isCounted(node) && !index.tooLarge.has(node)
  let missing = nodes.filter(isMissing)
  if (missing.length === 0) return 0
  let counted = 0
  let hasReported = false
  const reportNow = (): void => {
    hasReported = true
    context.progress(nodes.length - missing.length + counted, nodes.length, 'Indexing commits')
  }
  const report = throttled(REPORT_EVERY_MS, reportNow)
  const save = throttled(SAVE_EVERY_MS, () => index.save(context))

  async function* changesOf(batch: number[]): AsyncGenerator<CommitChanges> {
    const ids = (merges: boolean): string[] =>
      batch.filter((node) => table.parentCount(node) > 1 === merges).map((node) => table.ids.hex(node))
    const plain = ids(false)
    if (plain.length > 0) yield* countCommitLines({ repo: context.repo, rules: index.rules, stopAt }, plain)
    yield* mergeRenames(context.repo, ids(true), stopAt)
  }

  async function countBatch(batch: number[]): Promise<void> {
    try {
      for await (const { id, changes } of changesOf(batch)) {
        const node = table.nodeOf(id)
        if (!table.isCounted(node)) table.setChanges(node, changes)
        index.unsaved.add(node)
        counted++
        report()
        await save()
      }
    } catch (error) {
      if (!(error instanceof OutOfMemory)) throw error
      // Git does not say which commit it was at, so halving finds it.
      const left = batch.filter(isMissing)
      if (batch.length === 1) return void index.tooLarge.add(batch[0] as number)
      await countBatch(left.splice(0, Math.ceil(left.length / 2)))
      await countBatch(left)
    }
  }

  await shareWork(index, context, stopAt, {
    lock: 'counts.lock',
    size() {
      missing = missing.filter(isMissing)
      if (missing.length > SMALL_BATCH) reportNow()
      return missing.length === 0 ? 'none' : missing.length <= SMALL_BATCH ? 'small' : 'large'
    },
    run: () => onAllCores(table, missing, countBatch),
  })
  if (hasReported) reportNow()
  return counted
}

/** Runs `action` only if a whole interval has passed since the start or since its last run. */
function throttled<Result>(intervalMs: number, action: () => Result): () => Result | undefined {
  let last = performance.now()
  return () => {
    if (performance.now() - last < intervalMs) return undefined
    last = performance.now()
    return action()
  }
}
