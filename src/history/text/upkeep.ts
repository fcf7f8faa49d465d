import { mkdirSync, writeFileSync } from 'node:fs'
import { utimes } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { trimCache } from '../../files/cache-size.js'
import { requireRoom } from '../../files/disk.js'
import { tryLockFile } from '../../files/file-lock.js'
import { entryAt } from '../../files/stamps.js'
import { textFoldersOf } from '../../git/caches/text-folders.js'
import { promisorRemotes } from '../../git/repository/partial-clone.js'
import { listTips } from '../../git/rev-list.js'
import { CommitIndex } from '../commit-index.js'
import { type HistoryContext, timeToStop } from '../context.js'
import { pacer } from '../pace.js'
import { readGraph } from '../read-graph.js'
import { DRAFT_SUFFIX, listSegments, removeSegment } from '../segments.js'
import { fillText } from './fill.js'
import { rewriteSegments } from './rewrite.js'
import type { SegmentBuilder } from './segment-builder.js'
import { TextIndex } from './text-index.js'

/** Git searches a shorter history in a few milliseconds, so its text is not copied. */
const FEWEST_COMMITS = 20
/** How long searches trust that no commit has lost its refs. The time of the file `CHECKED` says since when. */
const CHECK_EVERY_MS = 600_000
const CHECKED = 'checked'
/** One repository's text leaves the rest of the cache to the commit tables and graphs. */
const SHARE_OF_CACHE = 0.75
const SEGMENT_BYTES = 4 * 1024 * 1024
/** Each search after a new commit adds a small segment. This many are merged. */
const MOST_SMALL_SEGMENTS = 16

/** `unfinished`: time ran out, or another process is at it. `stuck`: the cache has no room, or time allowed no commit. */
export type TextUpkeep = 'complete' | 'unfinished' | 'stuck'

export interface UpkeepContext extends HistoryContext {
  settings: HistoryContext['settings'] & { minFreeBytes?: number | undefined }
}

class CacheFull extends Error {}

/** Marks the index as used, and asks for its upkeep if git had to search commits or the last one was long ago. */
export async function noteSearch({ repo }: HistoryContext, text: TextIndex, missing: number): Promise<void> {
  const now = new Date()
  await utimes(text.folder, now, now).catch(() => {})
  const checkedAt = entryAt(join(text.folder, CHECKED))?.mtimeMs
  const isDue =
    checkedAt === undefined ? missing >= FEWEST_COMMITS : missing > 0 || now.getTime() - checkedAt > CHECK_EVERY_MS
  // Reading all changes of a partial clone would download all that it left out.
  if (isDue && promisorRemotes(repo.config).length === 0) repo.context.caches?.want('text_index', repo)
}

/** Makes the text index hold the commits that HEAD, a branch or a tag reaches, but for `purged`, and no others. */
export async function keepText(context: UpkeepContext, purged: string[]): Promise<TextUpkeep> {
  const { repo } = context
  const started = performance.now()
  const stopAt = timeToStop(context.deadline)
  const [tips, index] = await Promise.all([listTips(repo), CommitIndex.open(context)])
  const { ancestry } = await readGraph(index, context, tips, stopAt)
  if (ancestry.unread.length > 0) return 'unfinished'
  const { table } = index
  const kept = new Uint8Array(table.ids.size)
  for (const node of ancestry.order) kept[node] = 1
  for (const id of purged) kept[table.nodeOf(id)] = 0
  const isKept = (node: number): boolean => kept[node] === 1

  const own = TextIndex.of(repo, index)
  const root = dirname(own.folder)
  // Those that were filled under other attributes hold the same secrets.
  for (const folder of textFoldersOf(repo, root).filter((other) => other !== own.folder))
    await whileLocked(folder, () => tidy(context, new TextIndex(folder, table), isKept))
  if (promisorRemotes(repo.config).length > 0 && !entryAt(own.folder)) return 'complete'

  const outcome = await whileLocked(own.folder, async (): Promise<TextUpkeep> => {
    await tidy(context, own, isKept)
    writeFileSync(join(own.folder, CHECKED), '', { mode: 0o600 })
    // Children first, which stays the order among commits of the same second.
    const missing = (): number[] => ancestry.select((node) => isKept(node) && !own.placeOf(node)).reverse()
    const nodes = promisorRemotes(repo.config).length > 0 ? [] : missing()
    const hadRoom = await fill(context, index, own, nodes, stopAt)
    const left = nodes.filter((node) => !own.placeOf(node)).length
    await index.release(context)
    context.onIndexUse({
      seconds: (performance.now() - started) / 1000,
      indexed: nodes.length - left,
      found: ancestry.order.length - nodes.length,
      bytes: await trimCache(root, context.settings.maxCacheBytes),
    })
    return left === 0 ? 'complete' : hadRoom && left < nodes.length ? 'unfinished' : 'stuck'
  })
  return outcome ?? 'unfinished'
}

async function whileLocked<Result>(folder: string, work: () => Promise<Result>): Promise<Result | undefined> {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const lock = tryLockFile(join(folder, 'writer.lock'))
  return lock && work().finally(() => lock.release())
}

const segmentBytesOf = ({ settings }: HistoryContext): number => Math.min(SEGMENT_BYTES, settings.maxCacheBytes / 16)

/** Drops what a crash left half written and the commits that are not to be kept, and merges small segments. */
async function tidy(context: HistoryContext, text: TextIndex, isKept: (node: number) => boolean): Promise<void> {
  const pause = pacer(context.repo.context.control)
  for (const draft of await listSegments(text.folder, DRAFT_SUFFIX)) await removeSegment(text.folder, draft)
  await text.load(pause)
  for (const [segment, nodes] of [...text.segments])
    if (!nodes.every(isKept)) await rewriteSegments(text, [segment], isKept, pause)
  const small = [...text.segments.keys()].filter(({ bytes }) => bytes < segmentBytesOf(context) / MOST_SMALL_SEGMENTS)
  if (small.length >= MOST_SMALL_SEGMENTS) await rewriteSegments(text, small, isKept, pause)
}

/** False if the cache had no room for all. */
async function fill(
  context: UpkeepContext,
  { rules }: CommitIndex,
  text: TextIndex,
  nodes: number[],
  stopAt: number,
): Promise<boolean> {
  const { repo, settings } = context
  let room = SHARE_OF_CACHE * settings.maxCacheBytes - text.bytes
  const admit = (bytes: number): void => {
    room -= bytes
    if (room < 0) throw new CacheFull()
    requireRoom(dirname(text.folder), settings.minFreeBytes)
  }
  const save = async (builder: SegmentBuilder): Promise<void> => {
    await text.add(await builder.write(text.folder, admit))
    await trimCache(dirname(text.folder), settings.maxCacheBytes)
  }
  try {
    await fillText(text, nodes, { comparing: { repo, rules, stopAt }, segmentBytes: segmentBytesOf(context), save })
    return true
  } catch (error) {
    if (error instanceof CacheFull) return false
    throw error
  }
}
