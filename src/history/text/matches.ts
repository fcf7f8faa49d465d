import { LRUCache } from 'lru-cache'
import type { ChangedFile, TextRun } from '../../git/changed-text.js'
import type { LineSearch } from './line-search.js'
import type { Place } from './text-index.js'
import type { StoredRun, TextSegment } from './text-segment.js'

/** These bound the memory of a query that matches nearly everything. One line outside a secret is all a file needs. */
const MOST_FILES = 1000
const MOST_LINES = 1000
/** A walk meets commits nearly in the order in which they are stored. */
const KEPT_BLOCKS = 32
const [UNSEEN, RULED_OUT, POSSIBLE] = [0, 1, 2]

/** Where one commit holds a query, before secrets are left out. */
export interface Matches {
  inMessage: boolean
  /** The versions of files, in git's order, each with its matching added or removed lines. */
  files: (ChangedFile & { lines: Set<string> })[]
  /** Git could not compare the commit's files within its memory. */
  tooLarge?: true
}

/** Adds what one run of a commit holds to the matches of its earlier runs. */
export function withRun(
  matches: Matches | undefined,
  search: LineSearch,
  { file, text }: Pick<TextRun, 'file' | 'text'>,
): Matches | undefined {
  if (matches?.files.length === MOST_FILES) return matches
  const lines = search.linesIn(text)
  if (lines.length === 0) return matches
  const found = matches ?? { inMessage: false, files: [] }
  if (!file) return { ...found, inMessage: true }
  // The runs of a file's two versions take turns.
  let version = found.files.slice(-2).find(({ path, blob }) => path === file.path && blob === file.blob)
  if (!version) {
    version = { ...file, lines: new Set() }
    found.files.push(version)
  }
  for (const line of lines) if (version.lines.size < MOST_LINES) version.lines.add(line)
  return found
}

/** One search's reading of the index. It unpacks only the blocks whose filter passes, and remembers the others. */
export class BlockScanner {
  readonly #search: LineSearch
  readonly #pause: () => Promise<void>
  readonly #verdicts = new Map<TextSegment, Uint8Array>()
  readonly #blocks = new LRUCache<string, StoredRun[]>({ max: KEPT_BLOCKS })

  constructor(search: LineSearch, pause: () => Promise<void>) {
    this.#search = search
    this.#pause = pause
  }

  /** Rules out most commits without a wait. */
  mayMatch({ segment, commit }: Place): boolean {
    const { firstBlocks, lastBlocks } = segment.header
    for (let block = firstBlocks[commit] as number; block <= (lastBlocks[commit] as number); block++)
      if (this.#isPossible(segment, block)) return true
    return false
  }

  async matches({ segment, commit }: Place): Promise<Matches | undefined> {
    const { firstBlocks, lastBlocks } = segment.header
    let matches: Matches | undefined
    for (let block = firstBlocks[commit] as number; block <= (lastBlocks[commit] as number); block++) {
      if (!this.#isPossible(segment, block)) continue
      await this.#pause()
      for (const run of this.#runs(segment, block))
        if (run.commit === commit) matches = withRun(matches, this.#search, run)
    }
    return matches
  }

  #verdictsOf(segment: TextSegment): Uint8Array {
    let verdicts = this.#verdicts.get(segment)
    if (!verdicts) {
      verdicts = new Uint8Array(segment.blockCount)
      this.#verdicts.set(segment, verdicts)
    }
    return verdicts
  }

  #isPossible(segment: TextSegment, block: number): boolean {
    const verdicts = this.#verdictsOf(segment)
    if (verdicts[block] === UNSEEN)
      verdicts[block] = this.#search.mayBeBehind(segment.filter(block)) ? POSSIBLE : RULED_OUT
    return verdicts[block] === POSSIBLE
  }

  #runs(segment: TextSegment, block: number): StoredRun[] {
    const key = `${block} ${segment.name}`
    const runs = this.#blocks.get(key) ?? segment.runs(block, (text) => this.#search.mayBeIn(text))
    if (runs.length > 0) this.#blocks.set(key, runs)
    else this.#verdictsOf(segment)[block] = RULED_OUT
    return runs
  }
}
