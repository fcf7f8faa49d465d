import { linkIndexFile } from '../files/scratch.js'
import { encodeName, IndexFile, unwatchedFiles } from '../git/files/index-file.js'
import { runsHooksIn } from '../git/hooks.js'
import { requireNoneIgnored } from '../git/ignore.js'
import { checkedOutRefs } from '../git/refs.js'
import { openWorktree } from '../git/repository/open.js'
import type { Repository } from '../git/repository/repository.js'
import { headCommit, headOrEmptyTree } from '../git/revisions.js'
import { type Change, ofKind } from './changes.js'
import type { OnFile } from './file-versions.js'
import { readVersions } from './file-versions.js'
import { withAllInTheWay } from './in-the-way.js'
import { keepAlive } from './keep.js'
import type { OperationRecord } from './operation-log.js'
import type { PlannedChanges } from './planned-changes.js'
import { PSEUDO_REFS, readRef, stateFiles } from './present.js'
import { Snapshot, type SnapshotLimits } from './snapshot.js'

/** Reads all that a write may change, and copies into its snapshot the files whose content git does not have. */
export async function saveBefore(
  repo: Repository,
  operation: string,
  planned: PlannedChanges,
  limits: SnapshotLimits,
): Promise<Pick<OperationRecord, 'watched' | 'sources' | 'worktreeHead'>> {
  const snapshot = new Snapshot(repo, operation)
  if (planned.index) linkIndexFile(repo.indexPath, snapshot.indexPath('before'))
  const worktreeHead = planned.worktree && (await saveWorktree(repo, operation, planned.worktree))
  const index = planned.index && (planned.files?.length || planned.incoming) ? await IndexFile.read(repo) : undefined
  const isSparse = index && planned.incoming !== undefined && repo.isSparse
  const files = [...(planned.files ?? []), ...(isSparse ? unwatchedFiles(repo, index) : [])]
  const watched = await readPlanned(repo, { ...planned, files }, snapshot.fileSaver(limits, index))
  // In a scratch tree, a commit that a later one takes back harms no file.
  if (index && planned.incoming && !(planned.replays && !runsHooksIn(repo, 'replay', 'commit'))) {
    const untracked = ofKind(watched, 'file').filter(({ name, before }) => before && !index.at(encodeName(name)))
    await requireNoneIgnored(
      repo,
      untracked.map(({ name }) => name),
    )
  }
  return {
    watched,
    sources: planned.incoming && [...planned.incoming, await headOrEmptyTree(repo)],
    worktreeHead,
  }
}

/** The refs, files and merge state that a plan names, as changes that leave each as it is. */
export async function readPlanned(repo: Repository, planned: PlannedChanges, onFile?: OnFile): Promise<Change[]> {
  const { refs = [], reliesOn = [], index, files = [] } = planned
  const things: Change[] = []
  const headRefs = index ? ['HEAD', ...PSEUDO_REFS, ...(await checkedOutRefs(repo))] : []
  for (const name of new Set([...refs, ...reliesOn, ...headRefs])) {
    const value = await readRef(repo, name)
    things.push({ kind: 'ref', name, before: value, after: value })
  }
  for (const [kind, base, names] of [
    ['file', repo.top, withAllInTheWay(repo.top, files)],
    ['state', repo.layout.gitDir, index ? stateFiles(repo) : []],
  ] as const) {
    const versions = await readVersions(repo, base, names, onFile)
    for (const name of names)
      things.push({ kind, name, before: versions.get(name) ?? null, after: versions.get(name) ?? null })
  }
  return things
}

/** Once its folder is stowed, git no longer keeps a worktree's staged content and HEAD alive. Gives that commit. */
async function saveWorktree(repo: Repository, operation: string, path: string): Promise<string | undefined> {
  const worktree = await openWorktree(repo, path)
  if (!worktree) return undefined
  await new Snapshot(repo, operation).saveStagedContent(worktree, await headOrEmptyTree(worktree))
  const head = await headCommit(worktree)
  // The snapshot will lack that commit's files, and its branch may go.
  await keepAlive(repo, operation, [head])
  return head
}
