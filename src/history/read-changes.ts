import { GatewayError } from '../errors.js'
import type { Ancestry } from './ancestry.js'
import type { CommitIndex } from './commit-index.js'
import type { HistoryContext } from './context.js'
import { countLines } from './count-lines.js'
import { type Gap, tooLargeGap, uncountedGap } from './gaps.js'
import { pacedLoop } from './pace.js'
import { Renames } from './renames.js'

/** A subtree merge looks like a branch that forked before all history, which is too much to count for a name. */
const MAX_COMMITS_BESIDE = 2000

interface Request {
  ancestry: Ancestry
  /** In the order of the ancestry. */
  wanted: number[]
  /** The files at the head, when renames are followed up to it. */
  files: ReadonlySet<string> | undefined
}

interface Changes {
  renames: Renames
  gap: Gap | undefined
  /** Commits that git counted for this call, and those that the index had. */
  indexed: number
  found: number
}

/** Makes the index hold the changes of the wanted commits, and finds the renames that apply to them. */
export async function readChanges(
  index: CommitIndex,
  context: HistoryContext,
  request: Request,
  stopAt: number,
): Promise<Changes> {
  const { ancestry, wanted } = request
  const changes = await countAndFollow(index, context, request, stopAt)
  if (changes.gap) return changes
  // An old branch can edit a file that the main line renamed before the window. That rename is not in its past.
  const pasts = changes.renames.strays
    .map((stray) => ancestry.pastOf(stray))
    .filter(({ size }) => ancestry.order.length - size <= wanted.length + MAX_COMMITS_BESIDE)
  if (pasts.length === 0) return changes
  const settled = new Uint8Array(index.table.ids.size).fill(1)
  for (const { flags } of pasts) for (let node = 0; node < flags.length; node++) if (!flags[node]) settled[node] = 0
  for (const node of wanted) settled[node] = 0
  const wider = ancestry.select((node) => settled[node] === 0)
  if (wider.length === wanted.length) return changes
  const more = await countAndFollow(index, context, { ...request, wanted: wider }, stopAt)
  return { ...more, indexed: changes.indexed + more.indexed, found: Math.max(0, more.found - changes.indexed) }
}

async function countAndFollow(
  index: CommitIndex,
  context: HistoryContext,
  { ancestry, wanted, files }: Request,
  stopAt: number,
): Promise<Changes> {
  const { table } = index
  const { repo } = context
  const needed = withoutCut(index, wanted)
  const { indexed, blobsMissing } = await countAvailable(index, context, needed, stopAt)
  const counted = needed.filter((node) => table.isCounted(node))
  const renames = new Renames(table, ancestry, files)
  await pacedLoop(counted.length, repo.context.control, (at) => renames.add(counted[at] as number))
  const tooLarge = needed.filter((node) => index.tooLarge.has(node) && !table.isCounted(node))
  const gap =
    counted.length + tooLarge.length < needed.length
      ? uncountedGap(counted.length, needed.length, blobsMissing)
      : tooLargeGap(tooLarge.map((node) => table.ids.hex(node)))
  return { renames, gap, indexed, found: Math.max(0, counted.length - indexed) }
}

/** Counts some of the commits that `readChanges` will want, and gives how many. That call meets any failure again. */
export function countAhead(
  index: CommitIndex,
  context: HistoryContext,
  nodes: number[],
  stopAt: number,
): Promise<number> {
  return countLines(index, context, withoutCut(index, nodes), stopAt).catch(() => 0)
}

/** To git the commit at a shallow clone's cut adds every file. */
function withoutCut({ rules, table }: CommitIndex, nodes: number[]): number[] {
  const cut = new Set(rules.boundary.map((id) => table.nodeOf(id)))
  return nodes.filter((node) => !cut.has(node))
}

async function countAvailable(
  index: CommitIndex,
  context: HistoryContext,
  nodes: number[],
  stopAt: number,
): Promise<{ indexed: number; blobsMissing: boolean }> {
  try {
    return { indexed: await countLines(index, context, nodes, stopAt), blobsMissing: false }
  } catch (error) {
    const isPartialClone = context.repo.config.entries.some(({ key }) => /\.(promisor|partialclone)$/.test(key))
    if (!isPartialClone || !(error instanceof GatewayError) || error.code !== 'git_failed') throw error
    return { indexed: 0, blobsMissing: true }
  }
}
