import { GatewayError } from '../errors.js'
import { Ancestry } from './ancestry.js'
import type { CommitIndex } from './commit-index.js'
import type { HistoryContext } from './context.js'
import { countLines } from './count-lines.js'
import { type Gap, uncountedGap } from './gaps.js'
import { pacedLoop } from './pace.js'
import { Renames } from './renames.js'

/** A subtree merge looks like a branch that forked before all history, which is too much to count for a name. */
const MAX_COMMITS_BESIDE = 2000

interface Request {
  ancestry: Ancestry
  /** In the order of the ancestry. */
  wanted: Int32Array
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
  const flags = new Uint8Array(index.table.ids.size)
  for (const stray of changes.renames.strays) {
    const past = new Ancestry(index.table, [stray])
    if (ancestry.order.length - past.order.length > wanted.length + MAX_COMMITS_BESIDE) continue
    for (const node of ancestry.order) if (!past.has(node)) flags[node] = 1
  }
  for (const node of wanted) flags[node] = 1
  const wider = ancestry.order.filter((node) => flags[node] === 1)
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
  // To git the commit at a shallow clone's cut adds every file.
  const cut = new Set(index.rules.boundary.map((id) => table.nodeOf(id)))
  const needed = [...wanted].filter((node) => table.parentCount(node) < 2 && !cut.has(node))
  let indexed = 0
  let blobsMissing = false
  try {
    indexed = await countLines(index, context, needed, stopAt)
  } catch (error) {
    const isPartialClone = repo.config.entries.some(({ key }) => /\.(promisor|partialclone)$/.test(key))
    if (!isPartialClone || !(error instanceof GatewayError) || error.code !== 'git_failed') throw error
    blobsMissing = true
  }
  const counted = needed.filter((node) => table.isCounted(node))
  const renames = new Renames(table, ancestry, files)
  await pacedLoop(counted.length, repo.context.control, (at) => renames.add(counted[at] as number))
  const gap = counted.length < needed.length ? uncountedGap(counted.length, needed.length, blobsMissing) : undefined
  return { renames, gap, indexed, found: Math.max(0, counted.length - indexed) }
}
