import { readlinkSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { withScratchFolder } from '../../files/scratch.js'
import { entryAt } from '../../files/stamps.js'
import { existingObjects } from '../../git/caches/resolver.js'
import { GITLINK_MODE } from '../../git/diff.js'
import { decodeName, encodeName } from '../../git/files/index-file.js'
import { ignoredAmong } from '../../git/ignore.js'
import { makeTree, storeFiles, treeMode } from '../../git/make-tree.js'
import { mergeBase } from '../../git/merge-base.js'
import { openWorktree } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { emptyTree, findCommit } from '../../git/revisions.js'
import { ofKind } from '../../journal/changes.js'
import { type FileVersion, LINK_MODE, readVersions } from '../../journal/file-versions.js'
import { listOperationIds, type OperationRecord } from '../../journal/operation-log.js'
import { Snapshot } from '../../journal/snapshot.js'
import { listSome } from '../../output/text.js'
import { defaultBranchOf } from '../remotes/defaults.js'
import { type Paging, type PatchPage, pagePatch } from './paged-patch.js'
import { wholeChange } from './whole-change.js'

const MOST_FILES = 1000

type Version = { mode: string; id: string } | null

interface Versions {
  path: string
  before: Version
  after: Version
}

/** Shows what a write did: to files if it wrote any, else to a branch, else to the index. Undefined when there is nothing to show. */
export async function readWriteDiff(
  repo: Repository,
  record: OperationRecord,
  paging: Paging,
): Promise<PatchPage | undefined> {
  const inTree = (file: FileVersion | null): Version => file && { id: file.id, mode: treeMode(file.mode) }
  const files = ofKind(record.changes, 'file').map(({ name, before, after }) => ({
    path: name,
    before: inTree(before),
    after: inTree(after),
  }))
  const commits = files.length === 0 || files.length > MOST_FILES ? await commitsOf(repo, record) : undefined
  if (commits) return pagePatch(wholeChange(repo, ...commits), paging)
  const staged = ofKind(record.changes, 'entry').map(({ name, before, after }) => ({
    path: decodeName(name),
    before: before?.[0] ?? null,
    after: after?.[0] ?? null,
  }))
  const versions = files.length > 0 ? files : staged
  if (versions.length > MOST_FILES) repo.context.note(`Only the first ${MOST_FILES} files are shown.`)
  return readVersionsDiff(repo, record, versions.slice(0, MOST_FILES), paging)
}

/** The two commits between which it moved a branch, here or on a remote. */
async function commitsOf(
  repo: Repository,
  { changes, sent, merged }: OperationRecord,
): Promise<[string, string] | undefined> {
  const local = ofKind(changes, 'ref').find(({ name, before }) => name.startsWith('refs/heads/') && before)
  const move = merged ? { before: merged.before, after: merged.head } : (sent?.[0] ?? local)
  if (!move?.after) return undefined
  const start = move.before ?? (await defaultBranchOf(repo))?.ref
  const [from, to] = [start && (await findCommit(repo, start)), await findCommit(repo, move.after)]
  if (!to || (move.before && !from)) return void repo.context.note('Its commits are not in this repository.')
  if (from && move.before && !merged) return [from, to]
  const fork = from && (await mergeBase(repo, from, to))
  // Once a new branch is merged, the default branch no longer tells where it began.
  const base = fork === to ? await findCommit(repo, `${to}~${sent?.[0]?.commits ?? 0}`) : fork
  return [base || emptyTree(repo), to]
}

/** Both sides become trees in a throw-away store, so that they read like any other change. */
async function readVersionsDiff(
  repo: Repository,
  record: OperationRecord,
  all: Versions[],
  paging: Paging,
): Promise<PatchPage | undefined> {
  if (all.length === 0) return undefined
  const worktree = await openWorktree(repo, resolve(repo.layout.commonDir, record.top))
  const paths = all.map(({ path }) => path)
  // A snapshot can hold files such as .env, which no read serves.
  const ignored = repo.layout.workTree || worktree ? await ignoredAmong(worktree ?? repo, paths) : []
  if (ignored.length > 0) repo.context.note(`Ignored files are not shown: ${listSome(ignored)}.`)
  const versions = all.filter(({ path }) => !ignored.includes(path))
  return withScratchFolder(async (folder) => {
    const scratch = repo.withScratchObjects(folder)
    const missing = await gatherContent(scratch, record, worktree, versions, folder)
    const isWhole = ({ before, after }: Versions): boolean => [before, after].every((one) => !missing.has(one?.id))
    const lost = versions.filter((version) => !isWhole(version)).map(({ path }) => path)
    if (lost.length > 0) repo.context.note(`The content of these files is no longer kept: ${listSome(lost)}.`)
    if (lost.length === versions.length) return undefined
    const treeOf = (side: 'before' | 'after'): Promise<string> =>
      makeTree(
        scratch,
        emptyTree(repo),
        versions.filter(isWhole).map((version) => [encodeName(version.path), version[side]]),
      )
    return pagePatch(wholeChange(scratch, await treeOf('before'), await treeOf('after')), paging)
  })
}

/**
 * Stores the blobs that git lacks, and gives those that are nowhere. They can be in the write's snapshot, in that of a
 * later write, or in the worktree, which may itself have been removed into a snapshot.
 */
async function gatherContent(
  scratch: Repository,
  record: OperationRecord,
  worktree: Repository | undefined,
  versions: Versions[],
  folder: string,
): Promise<Set<string | undefined>> {
  const blobs = versions.flatMap(({ before, after }) => [before ?? [], after ?? []].flat())
  const missing = new Set(blobs.filter(({ mode }) => mode !== GITLINK_MODE).map(({ id }) => id))
  for (const id of await existingObjects(scratch, [...missing])) missing.delete(id)
  const sources = new Map<string, string>()
  const lookIn = async (top: string): Promise<void> => {
    const paths = versions.map(({ path }) => path)
    for (const [path, { id, mode }] of await readVersions(scratch, top, paths)) {
      if (!missing.has(id)) continue
      if (mode === LINK_MODE) writeFileSync(join(folder, id), readlinkSync(join(top, path), 'buffer'))
      sources.set(id, mode === LINK_MODE ? join(folder, id) : join(top, path))
    }
  }
  if (worktree && missing.size > 0) await lookIn(worktree.top)
  const operations = listOperationIds(scratch).filter((id) => id >= record.id)
  for (const snapshot of operations.reverse().map((id) => new Snapshot(scratch, id))) {
    if (sources.size === missing.size) break
    for (const id of missing)
      for (const path of [snapshot.filePath(id), snapshot.writtenPath(id)]) if (entryAt(path)) sources.set(id, path)
    if (entryAt(snapshot.folderPath(record.top))) await lookIn(snapshot.folderPath(record.top))
  }
  for (const id of await storeFiles(scratch, [...sources.values()])) missing.delete(id)
  return missing
}
