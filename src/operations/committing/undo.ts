import { join, resolve } from 'node:path'
import { GatewayError } from '../../errors.js'
import { foldersOf } from '../../files/paths.js'
import { entryAt } from '../../files/stamps.js'
import { findObject, idsInTree } from '../../git/caches/resolver.js'
import { treeChanges } from '../../git/diff.js'
import { decodeName, IndexFile } from '../../git/files/index-file.js'
import { headRef, shortName } from '../../git/refs.js'
import { openWorktree } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { headOrEmptyTree } from '../../git/revisions.js'
import { pathsOf, readStatus } from '../../git/status.js'
import { hasLinkedWorktrees, isBeingRebased, listWorktrees, type Worktree } from '../../git/worktree.js'
import type { Change } from '../../journal/changes.js'
import { describeThing, entryChanges, ofKind, reversed, SYMBOLIC } from '../../journal/changes.js'
import { withAllInTheWay } from '../../journal/in-the-way.js'
import type { OperationRecord } from '../../journal/operation-log.js'
import { changedAnything, expiryOf, ROLLBACK, readOperations } from '../../journal/operation-log.js'
import { readOwners } from '../../journal/owners.js'
import type { PlannedChanges } from '../../journal/planned-changes.js'
import { changedSince } from '../../journal/present.js'
import { plannedReversal, reverseChanges } from '../../journal/reverse.js'
import { headBefore } from '../../journal/settle.js'
import { Snapshot } from '../../journal/snapshot.js'
import { listSome } from '../../output/text.js'
import type { Actor } from '../../writes/ownership.js'
import { actsAs, requireOwner } from '../../writes/ownership.js'
import type { Plan } from '../../writes/plan.js'

/** The caller's writes that changed something, newest first. One that failed and was rolled back changed nothing. */
export function* ownOperations(repo: Repository, actor: Actor): Generator<OperationRecord> {
  const rolledBack = new Set<string | undefined>()
  for (const record of readOperations(repo)) {
    if (record.tool === ROLLBACK) rolledBack.add(record.status === 'done' ? record.undoes : undefined)
    else if (!rolledBack.has(record.id) && actsAs(actor, record) && (record.pushes || changedAnything(record)))
      yield record
  }
}

/** Reads what the plans of many undos have in common. */
export interface Survey {
  index(repo: Repository): Promise<IndexFile>
  worktrees(repo: Repository): Promise<Worktree[]>
}

/** Reads each thing once, so it serves one plan, or one listing of plans that are never applied. */
export function newSurvey(): Survey {
  const indexes = new Map<string, IndexFile>()
  let worktrees: Promise<Worktree[]> | undefined
  return {
    async index(repo) {
      const index = indexes.get(repo.top) ?? (await IndexFile.read(repo))
      indexes.set(repo.top, index)
      return index
    },
    worktrees: (repo) => (worktrees ??= listWorktrees(repo)),
  }
}

/** Works out how to reverse an operation, or throws with the reason that it cannot be. Changes nothing. */
export async function planUndo(
  anyWorktree: Repository,
  record: OperationRecord,
  actor: Actor,
  snapshotSeconds: number,
  survey: Survey = newSurvey(),
): Promise<Plan<void> & { repo: Repository; changes: PlannedChanges }> {
  requireReversible(anyWorktree, record, snapshotSeconds)
  const repo = await worktreeOf(anyWorktree, record)
  const changes = [...(await standingChanges(repo, record)), ...(await entriesInSnapshot(repo, record))]
  if (changes.length === 0) throw cannotUndo('it changed nothing')
  const index = ofKind(changes, 'entry').length > 0 ? await survey.index(repo) : undefined
  await requireUnchanged(repo, record, changes, index)
  requireRecordOwners(repo, record, actor)
  requireNothingInTheWay(repo, changes, index)
  await requireFolders(repo, record)
  await requireBranchesFree(repo, record, survey)
  return {
    repo,
    changes: plannedReversal(repo, record, changes),
    undoes: record.id,
    apply: (operation) => reverseChanges(operation, record, changes),
  }
}

export function requireReversible(repo: Repository, record: OperationRecord, snapshotSeconds: number): void {
  if (record.pushes) throw cannotUndo('a push has left this machine. Push a revert instead')
  if (record.status === 'running') throw cannotUndo('it is still running')
  const snapshot = new Snapshot(repo, record.id)
  if (snapshot.wasDroppedEarly)
    throw cannotUndo(
      "its snapshot was dropped early, when the operator lowered the repository's total limit (--max-total-snapshot-bytes)",
    )
  if (Date.now() > expiryOf(record, snapshotSeconds) || !entryAt(snapshot.path))
    throw cannotUndo('its snapshot has expired')
  if (changedAnything(record)) return
  throw cannotUndo(record.status === 'interrupted' ? 'nothing can be proved to be its doing' : 'it changed nothing')
}

async function worktreeOf(repo: Repository, { top, index, changes }: OperationRecord): Promise<Repository> {
  if (!index && ofKind(changes, 'file').length === 0) return repo
  const path = resolve(repo.layout.commonDir, top)
  const worktree = await openWorktree(repo, path)
  if (worktree) return worktree
  throw laterWork(`its worktree ${path} has been removed`)
}

/** Of a write that failed, a rollback that failed too may have taken a part back. */
async function standingChanges(repo: Repository, { status, changes }: OperationRecord): Promise<Change[]> {
  if (status === 'done') return changes
  const standing = (await changedSince(repo, changes.map(reversed))).map(reversed)
  return standing.length > 0 ? standing : changes
}

/** Format 1 kept the whole index from before and after. */
async function entriesInSnapshot(repo: Repository, { id, indexInSnapshot }: OperationRecord): Promise<Change[]> {
  if (!indexInSnapshot) return []
  const snapshot = new Snapshot(repo, id)
  const [before, after] = [
    await IndexFile.read(repo, snapshot.indexPath('before')),
    await IndexFile.read(repo, snapshot.indexPath('after')),
  ]
  return entryChanges(before, after)
}

/** Refs that it left alone count too: an index or a checkout only makes sense on the same commit. */
async function requireUnchanged(
  repo: Repository,
  record: OperationRecord,
  changes: Change[],
  index?: IndexFile,
): Promise<void> {
  const moved = await changedSince(repo, [...changes, ...record.watched], index)
  if (moved.length === 0 || (await movedBeside(repo, record, changes, moved))) return
  if ((await changedSince(repo, changes.map(reversed), index)).length === 0)
    throw cannotUndo('what it changed is already as it was before')
  throw laterWork(`${listSome(moved.map(describeThing))} changed since`)
}

/** Whether it changed only files and entries, and all that has happened since is a commit of other files. */
async function movedBeside(
  repo: Repository,
  record: OperationRecord,
  changes: Change[],
  moved: Change[],
): Promise<boolean> {
  const own = ofKind(changes, 'file', 'entry')
  const branch = await headRef(repo)
  if (own.length < changes.length || moved.some(({ kind, name }) => kind !== 'ref' || name !== branch)) return false
  const [then, now] = [headBefore(repo, record), await headOrEmptyTree(repo)]
  if (!(await findObject(repo, then))) return false
  const paths = [...new Set(own.map(({ kind, name }) => (kind === 'entry' ? decodeName(name) : name)))]
  const [old, present] = await Promise.all([then, now].map((commit) => idsInTree(repo, commit, paths)))
  if (old && present) return old.every((id, at) => id === present[at])
  const committed = new Set((await treeChanges(repo, then, now)).map(({ path }) => path))
  return !paths.some((path) => committed.has(path))
}

/** Taking a record away from its owner is for that owner, and so is giving one back. A release is its maker's to undo. */
function requireRecordOwners(repo: Repository, record: OperationRecord, actor: Actor): void {
  const owners = ofKind(record.changes, 'owner')
  const isRelease =
    !record.undoes && owners.every(({ after }) => after?.released) && record.principal === actor.principal
  for (const { name, before } of isRelease ? [] : owners)
    requireOwner(actor, name.replace('/', ' '), readOwners(repo).get(name) ?? before ?? undefined)
}

/** A file or an entry also pushes out those inside a folder of its name, and one that has the name of a folder of its own. */
function requireNothingInTheWay(repo: Repository, changes: Change[], index: IndexFile | undefined): void {
  const othersAround = (kind: 'file' | 'entry', around: (returning: string[]) => string[]): string[] => {
    const own = ofKind(changes, kind)
    const names = new Set(own.map(({ name }) => name))
    return around(own.flatMap(({ name, before }) => (before ? [name] : []))).filter((name) => !names.has(name))
  }
  const files = othersAround('file', (paths) =>
    withAllInTheWay(repo.top, paths).filter((path) => !entryAt(join(repo.top, path))?.isDirectory()),
  )
  if (files.length > 0) throw laterWork(`${listSome(files)} now lies in the way`)
  const entries = othersAround('entry', (paths) =>
    paths.flatMap((path) => [...(index?.below(path) ?? []), ...foldersOf(path).filter((folder) => index?.at(folder))]),
  )
  if (entries.length > 0) throw laterWork(`the staged content of ${listSome(entries.map(decodeName))} changed since`)
}

async function requireFolders(repo: Repository, record: OperationRecord): Promise<void> {
  for (const { name, before } of ofKind(record.changes, 'folder')) {
    if (before && !entryAt(new Snapshot(repo, record.id).folderPath(name)))
      throw laterWork('the worktree was brought back and removed again; undo that later operation')
    // One that an undo brought back is saved again as it is.
    if (before || name !== record.worktree || record.undoes) continue
    const worktree = await openWorktree(repo, resolve(repo.layout.commonDir, name))
    const changed = worktree ? pathsOf((await readStatus(worktree)).entries) : []
    if (changed.length > 0) throw laterWork(`the worktree has uncommitted changes in ${listSome(changed)}`)
  }
}

/** A branch must not move under another worktree, nor be checked out in two. */
async function requireBranchesFree(
  repo: Repository,
  { changes, watched, index, worktree }: OperationRecord,
  survey: Survey,
): Promise<void> {
  const returning = ofKind(changes, 'folder').some(({ before }) => before) ? watched : []
  const needed = ofKind([...changes, ...returning], 'ref')
    .map(({ name, before }) => (name === 'HEAD' ? (before ?? '').slice(SYMBOLIC.length) : name))
    .filter((ref) => ref.startsWith('refs/heads/'))
  if (needed.length === 0 || (index && !hasLinkedWorktrees(repo))) return
  const own = [index && repo.top, worktree && resolve(repo.layout.commonDir, worktree)]
  const holder = (await survey.worktrees(repo)).find(
    ({ path, branch = '' }) => needed.includes(branch) && !own.includes(path),
  )
  if (holder) throw laterWork(`'${shortName(holder.branch ?? '')}' is now checked out at ${holder.path}`)
  const rebased = needed.find((ref) => isBeingRebased(repo, ref, index ? repo.layout.gitDir : undefined))
  if (rebased) throw laterWork(`'${shortName(rebased)}' is being rebased`)
}

function cannotUndo(reason: string): GatewayError {
  return new GatewayError('wrong_state', `It cannot be undone: ${reason}.`)
}

function laterWork(what: string): GatewayError {
  return new GatewayError(
    'would_lose_work',
    `Undoing it would overwrite later work: ${what}. Undo the later operations first. If that work was done with plain git, a person can recover what was replaced by hand, as the manual's page on the journal shows.`,
  )
}
