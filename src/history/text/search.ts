import { setMaxListeners } from 'node:events'
import type { Comparing } from '../../git/diff-tree.js'
import { streamChangedText } from '../../git/pickaxe.js'
import { inParallel, PARALLEL_GITS } from '../../git/process/in-parallel.js'
import { OutOfMemory } from '../../git/process/memory.js'
import { OutOfTime } from '../../git/process/stream-until.js'
import { CommitIndex } from '../commit-index.js'
import type { HistoryContext } from '../context.js'
import { pacer } from '../pace.js'
import type { LineSearch } from './line-search.js'
import { BlockScanner, type Matches, withRun } from './matches.js'
import { TextIndex } from './text-index.js'
import { LEFT_TO_GIT, LostSegment, RENAMES } from './text-segment.js'
import { noteSearch } from './upkeep.js'
import { type Walk, walkNodes } from './walk.js'

/** Git's batches start small, so that a recent find comes soon. The largest is what a deadline can waste. */
const FIRST_BATCH = 32
const LARGEST_BATCH = 1024

export interface HistorySearch {
  search: LineSearch
  walk: Walk
  /** The place in the walk to begin at. */
  start: number
  /** How many finds are worth gathering before any is given. */
  group: number
  stopAt: number
}

export interface Find extends Matches {
  id: string
  /** Its place in the walk, from 0. */
  position: number
}

export interface Searched {
  finds: Find[]
  /** The place in the walk up to which all is searched now. */
  end: number
}

/** Commits that follow each other in the walk, and those of them that git has to search. */
interface Stretch {
  first: number
  nodes: number[]
  forGit: Set<number>
}

/**
 * Searches the messages and the added or removed lines of a walk, and gives the finds in its order. The text index
 * answers for the commits that it holds, and one git on each core for the rest. Throws `OutOfTime` at `stopAt`.
 */
export async function* searchCommits(context: HistoryContext, request: HistorySearch): AsyncGenerator<Searched> {
  const index = await CommitIndex.open(context)
  const text = TextIndex.of(context.repo, index)
  await text.load(pacer(context.repo.context.control))
  let missing = 0
  const onMissing = (): void => void missing++
  let { start } = request
  try {
    for (;;) {
      try {
        for await (const searched of searchOnce(context, { ...request, start }, { index, text, onMissing })) {
          start = searched.end
          yield searched
        }
        return
      } catch (error) {
        if (!(error instanceof LostSegment)) throw error
        await text.remove(error.message)
      }
    }
  } finally {
    await noteSearch(context, text, missing)
    await index.release(context)
  }
}

async function* searchOnce(
  context: HistoryContext,
  { search, walk, start, group, stopAt }: HistorySearch,
  { index, text, onMissing }: { index: CommitIndex; text: TextIndex; onMissing(): void },
): AsyncGenerator<Searched> {
  const { repo } = context
  const { ids } = index.table
  const stop = new AbortController()
  const { signal } = stop
  setMaxListeners(PARALLEL_GITS + 1, signal)
  const pace = pacer(repo.context.control)
  const pause = async (): Promise<void> => {
    await pace()
    if (signal.aborted || Date.now() >= stopAt) throw new OutOfTime()
  }
  const scanner = new BlockScanner(search, pause)
  // Git applies a path, since it also decides what is a rename: a file that comes from outside the path is all new.
  const hasPath = Boolean(walk.paths?.length)
  const marksForGit = hasPath ? LEFT_TO_GIT | RENAMES : LEFT_TO_GIT

  async function* stretches(): AsyncGenerator<Stretch> {
    let [position, givenToGit] = [0, 0]
    for await (const nodes of walkNodes(index, context, walk, { isIndexed: text.segments.size > 0, stopAt, signal })) {
      let stretch: Stretch = { first: Math.max(start, position), nodes: [], forGit: new Set() }
      for (const node of nodes) {
        if (position++ < start) continue
        stretch.nodes.push(node)
        const place = text.placeOf(node)
        if (!place) onMissing()
        else if (!((place.segment.header.marks[place.commit] as number) & marksForGit)) {
          if (!(hasPath && scanner.mayMatch(place) && (await scanner.matches(place)))) continue
        }
        if (stretch.forGit.add(node).size < Math.min(LARGEST_BATCH, Math.max(FIRST_BATCH, givenToGit >> 1))) continue
        givenToGit += stretch.forGit.size
        yield stretch
        stretch = { first: position, nodes: [], forGit: new Set() }
      }
      givenToGit += stretch.forGit.size
      if (stretch.nodes.length > 0) yield stretch
    }
  }

  const comparing = { repo, rules: index.rules, stopAt, signal }
  const askGit = async (stretch: Stretch): Promise<[Stretch, Map<string, Matches>]> => {
    const commits = [...stretch.forGit].map((node) => ids.hex(node))
    return [stretch, await matchesByGit(comparing, search, walk, commits)]
  }

  for await (const [{ first, nodes, forGit }, ofGit] of inParallel(stretches(), askGit, stop)) {
    const finds: Find[] = []
    let position = first
    try {
      for (const node of nodes) {
        let matches: Matches | undefined
        if (forGit.has(node)) matches = ofGit.get(ids.hex(node))
        else if (!hasPath) {
          const place = text.placeOf(node)
          // Another call has seen the segment go.
          if (!place) throw new LostSegment('none')
          if (scanner.mayMatch(place)) matches = await scanner.matches(place)
        }
        if (matches) finds.push({ ...matches, id: ids.hex(node), position })
        position++
        if (finds.length === group) yield { finds: finds.splice(0), end: position }
      }
    } catch (error) {
      if (error instanceof OutOfTime) yield { finds, end: position }
      throw error
    }
    yield { finds, end: position }
  }
}

async function matchesByGit(
  comparing: Comparing,
  search: LineSearch,
  walk: Walk,
  ids: string[],
): Promise<Map<string, Matches>> {
  const found = new Map<string, Matches>()
  if (ids.length === 0) return found
  try {
    for await (const runs of streamChangedText(comparing, ids, { sieve: search.sieve, paths: walk.paths })) {
      for (const run of runs) {
        const matches = 'text' in run && withRun(found.get(run.commit), search, run)
        if (matches) found.set(run.commit, matches)
      }
    }
    return found
  } catch (error) {
    if (!(error instanceof OutOfMemory)) throw error
    // Its message is checked again before it is shown, so it can pass unread.
    if (ids.length === 1) return new Map(ids.map((id) => [id, { inMessage: true, files: [], tooLarge: true }]))
    // Git does not say which commit it was at, so halving finds it.
    const half = ids.length >> 1
    const newer = await matchesByGit(comparing, search, walk, ids.slice(0, half))
    return new Map([...newer, ...(await matchesByGit(comparing, search, walk, ids.slice(half)))])
  }
}
