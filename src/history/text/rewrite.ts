import { SegmentBuilder } from './segment-builder.js'
import type { TextIndex } from './text-index.js'
import { CUT_SHORT, LostSegment, type TextSegment } from './text-segment.js'

/**
 * Replaces segments with one that holds just those of their commits that are to be kept. If one is damaged, all go,
 * and the next fill reads their commits from git.
 */
export async function rewriteSegments(
  text: TextIndex,
  segments: TextSegment[],
  isKept: (node: number) => boolean,
  pause: () => Promise<void>,
): Promise<void> {
  let name: string | undefined
  try {
    const builder = new SegmentBuilder()
    for (const segment of segments) await copyKept(builder, text, segment, isKept, pause)
    if (builder.ids.length > 0) name = await builder.write(text.folder)
  } catch (error) {
    if (!(error instanceof LostSegment)) throw error
  } finally {
    // Also when the disk is full: what is not to be kept must go.
    for (const old of segments) if (old.name !== name) await text.remove(old.name)
  }
  if (name) await text.add(name)
}

async function copyKept(
  builder: SegmentBuilder,
  text: TextIndex,
  segment: TextSegment,
  isKept: (node: number) => boolean,
  pause: () => Promise<void>,
): Promise<void> {
  const { marks, firstBlocks, lastBlocks } = segment.header
  let loaded = { block: 0, runs: segment.runs(0) }
  for (const [commit, node] of text.segments.get(segment)?.entries() ?? []) {
    if (!isKept(node) || (marks[commit] as number) & CUT_SHORT) continue
    builder.begin(text.table.ids.hex(node))
    builder.mark(marks[commit] as number)
    for (let block = firstBlocks[commit] as number; block <= (lastBlocks[commit] as number); block++) {
      if (loaded.block !== block) loaded = { block, runs: segment.runs(block) }
      for (const run of loaded.runs) if (run.commit === commit) builder.add(run.text, run.file)
      await pause()
    }
  }
}
