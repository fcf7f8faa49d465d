import type { Comparing } from '../../git/diff-tree.js'
import { streamChangedText } from '../../git/pickaxe.js'
import { OutOfMemory } from '../../git/process/memory.js'
import { OutOfTime } from '../../git/process/stream-until.js'
import { onAllCores } from '../batches.js'
import { pacer } from '../pace.js'
import { SegmentBuilder } from './segment-builder.js'
import type { TextIndex } from './text-index.js'
import { CUT_SHORT, LEFT_TO_GIT, RENAMES } from './text-segment.js'

export interface Filling {
  comparing: Comparing
  /** A segment ends with the first commit that takes it past this size. */
  segmentBytes: number
  save(builder: SegmentBuilder): Promise<void>
}

/** Adds these commits to the index, newest first, as far as time allows. */
export function fillText(text: TextIndex, nodes: number[], { comparing, segmentBytes, save }: Filling): Promise<void> {
  const { table } = text
  const pause = pacer(comparing.repo.context.control)

  async function fillBatch(batch: number[]): Promise<void> {
    const ids = batch.map((node) => table.ids.hex(node))
    let builder = new SegmentBuilder()
    let commit = ''
    try {
      for await (const runs of streamChangedText(comparing, ids)) {
        await pause()
        for (const run of runs) {
          if (run.commit !== commit) {
            if (builder.bytes >= segmentBytes) {
              await save(builder)
              builder = new SegmentBuilder()
            }
            commit = run.commit
            builder.begin(commit)
          }
          if ('text' in run) builder.add(run.text, run.file)
          else builder.mark(RENAMES)
        }
      }
    } catch (error) {
      if (!(error instanceof OutOfMemory || error instanceof OutOfTime)) throw error
      if (builder.ids.length > 0) {
        builder.mark(CUT_SHORT)
        await save(builder)
      }
      if (error instanceof OutOfTime) throw error
      return batch.length === 1 ? leaveToGit(ids) : fillHalves(batch.filter((node) => !text.placeOf(node)))
    }
    await save(builder)
  }

  /** Git does not say for which commit it lacked memory, so halving finds it. */
  async function fillHalves(batch: number[]): Promise<void> {
    await fillBatch(batch.splice(0, Math.ceil(batch.length / 2)))
    if (batch.length > 0) await fillBatch(batch)
  }

  function leaveToGit([id = '']: string[]): Promise<void> {
    const builder = new SegmentBuilder()
    builder.begin(id)
    builder.mark(LEFT_TO_GIT)
    return save(builder)
  }

  return onAllCores(table, nodes, fillBatch)
}
