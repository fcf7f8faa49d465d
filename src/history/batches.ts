import { PARALLEL_GITS } from '../git/process/in-parallel.js'
import { OutOfTime } from '../git/process/stream-until.js'
import type { CommitTable } from './commit-table.js'

export const SMALL_BATCH = 48
/** Bounds the objects that one git process keeps in memory. */
const LARGE_BATCH = 4000

/** Works through commits in batches, newest first and one batch for each core, until all are done or time is up. */
export async function onAllCores(
  { columns: { time } }: CommitTable,
  nodes: number[],
  work: (batch: number[]) => Promise<void>,
): Promise<void> {
  const queue = nodes.toSorted((a, b) => time.get(b) - time.get(a))
  // Each git first unpacks the delta bases of the files that it meets, which a very short batch would not repay.
  const least = Math.max(SMALL_BATCH, Math.ceil(queue.length / (32 * PARALLEL_GITS)))
  const takeBatches = async (): Promise<void> => {
    while (queue.length > 0) {
      // Neighbours share delta bases, so batches start long; they shrink so that all processes end together.
      const size = Math.min(LARGE_BATCH, Math.max(least, Math.ceil(queue.length / (1.5 * PARALLEL_GITS))))
      await work(queue.splice(0, size))
    }
  }
  const ends = await Promise.allSettled(
    // After a failure the others finish their batches, and take no more.
    Array.from({ length: PARALLEL_GITS }, () => takeBatches().finally(() => queue.splice(0))),
  )
  for (const end of ends) if (end.status === 'rejected' && !(end.reason instanceof OutOfTime)) throw end.reason
}
