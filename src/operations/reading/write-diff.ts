import { chmodSync, copyFileSync, mkdirSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { withScratchFolder } from '../../files/scratch.js'
import { entryAt } from '../../files/stamps.js'
import { existingObjects } from '../../git/caches/resolver.js'
import { streamPatch } from '../../git/diff.js'
import { streamFolderPatch } from '../../git/diff-folders.js'
import { decodeName } from '../../git/files/index-file.js'
import { ignoredAmong } from '../../git/ignore.js'
import { mergeBase } from '../../git/merge-base.js'
import { extractBlobs } from '../../git/objects.js'
import { openWorktree } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { emptyTree, findCommit } from '../../git/revisions.js'
import { ofKind } from '../../journal/changes.js'
import { LINK_MODE, readVersions } from '../../journal/file-versions.js'
import { listOperationIds, type OperationRecord } from '../../journal/operation-log.js'
import { Snapshot } from '../../journal/snapshot.js'
import { listSome } from '../../output/text.js'
import { defaultBranchOf } from '../remotes/defaults.js'

const MOST_FILES = 300
const MOST_LATER_SNAPSHOTS = 200

/** Gets a patch whose names begin with this many folders. */
type Reader<Page> = (patch: AsyncIterable<string>, folders: number) => Promise<Page>

interface Versions {
  path: string
  before: string | undefined
  after: string | undefined
}

/** Shows what a write did: to files if it wrote any, else to a branch, else to the index. Undefined when there is nothing to show. */
export async function readWriteDiff<Page>(
  repo: Repository,
  record: OperationRecord,
  read: Reader<Page>,
): Promise<Page | undefined> {
  const files = ofKind(record.changes, 'file').map(({ name, before, after }) => ({
    path: name,
    before: before?.id,
    after: after?.id,
  }))
  const revisions = files.length === 0 || files.length > MOST_FILES ? await commitsOf(repo, record) : undefined
  if (revisions) return read(streamPatch(repo, { revisions, asText: true }), 1)
  const staged = ofKind(record.changes, 'entry').map(({ name, before, after }) => ({
    path: decodeName(name),
    before: before?.[0]?.id,
    after: after?.[0]?.id,
  }))
  const versions = files.length > 0 ? files : staged
  if (versions.length > MOST_FILES) repo.context.note(`Only the first ${MOST_FILES} files are shown.`)
  return versions.length > 0 ? readVersionsDiff(repo, record, versions.slice(0, MOST_FILES), read) : undefined
}

/** The two commits between which it moved a branch, here or on a remote. */
async function commitsOf(repo: Repository, { changes, sent, merged }: OperationRecord): Promise<string[] | undefined> {
  const local = ofKind(changes, 'ref').find(({ name, before }) => name.startsWith('refs/heads/') && before)
  const move = merged ? { before: merged.before, after: merged.head } : (sent?.[0] ?? local)
  if (!move?.after) return undefined
  const start = move.before ?? (await defaultBranchOf(repo))?.ref
  const [from, to] = [start && (await findCommit(repo, start)), await findCommit(repo, move.after)]
  if (!to || (move.before && !from)) return void repo.context.note('Its commits are not in this repository.')
  if (from && move.before && !merged) return [from, to]
  return [(from && (await mergeBase(repo, from, to))) || emptyTree(repo), to]
}

async function readVersionsDiff<Page>(
  repo: Repository,
  record: OperationRecord,
  all: Versions[],
  read: Reader<Page>,
): Promise<Page> {
  const worktree = await openWorktree(repo, resolve(repo.layout.commonDir, record.top))
  const paths = all.map(({ path }) => path)
  // A snapshot can hold files such as .env, which no read serves.
  const ignored = repo.layout.workTree || worktree ? await ignoredAmong(worktree ?? repo, paths) : []
  if (ignored.length > 0) repo.context.note(`Ignored files are not shown: ${listSome(ignored)}.`)
  const versions = all.filter(({ path }) => !ignored.includes(path))
  return withScratchFolder(async (scratch) => {
    for (const folder of ['a', 'b', 'blobs']) mkdirSync(join(scratch, folder))
    const sources = await findContent(repo, record, worktree, versions, join(scratch, 'blobs'))
    const isWhole = ({ before, after }: Versions): boolean => [before, after].every((id) => !id || sources.has(id))
    const lost = versions.filter((version) => !isWhole(version)).map(({ path }) => path)
    if (lost.length > 0) repo.context.note(`The content of these files is no longer kept: ${listSome(lost)}.`)
    for (const { path, before, after } of versions.filter(isWhole)) {
      for (const [side, id] of Object.entries({ a: before, b: after })) {
        if (!id) continue
        mkdirSync(dirname(join(scratch, side, path)), { recursive: true })
        copyFileSync(sources.get(id) as string, join(scratch, side, path))
        chmodSync(join(scratch, side, path), 0o600)
      }
    }
    return read(streamFolderPatch(repo, scratch), 2)
  })
}

/** A file for each blob id. What a write left is in git, still in the worktree, or saved by the write that replaced it. */
async function findContent(
  repo: Repository,
  record: OperationRecord,
  worktree: Repository | undefined,
  versions: Versions[],
  folder: string,
): Promise<Map<string, string>> {
  const ids = [...new Set(versions.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()))]
  const inGit = [...(await existingObjects(repo, ids))]
  await extractBlobs(repo, inGit, folder)
  const sources = new Map(inGit.map((id) => [id, join(folder, id)]))
  const paths = versions.map(({ path }) => path)
  for (const [path, { id, mode }] of worktree ? await readVersions(repo, worktree.top, paths) : [])
    if (mode !== LINK_MODE && !sources.has(id)) sources.set(id, join(worktree?.top ?? '', path))
  const operations = listOperationIds(repo).filter((id) => id >= record.id)
  const snapshots = operations.slice(-MOST_LATER_SNAPSHOTS).map((id) => new Snapshot(repo, id))
  for (const id of ids.filter((wanted) => !sources.has(wanted))) {
    const holder = snapshots.findLast((snapshot) => entryAt(snapshot.filePath(id)))
    if (holder) sources.set(id, holder.filePath(id))
  }
  return sources
}
