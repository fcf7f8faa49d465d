import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { pathspecOf, planStaging, stage } from '../../git/add.js'
import { stagedChanges } from '../../git/diff-index.js'
import type { IndexEntry } from '../../git/files/index-file.js'
import { decodeName, encodeName, IndexFile } from '../../git/files/index-file.js'
import { writeBlob } from '../../git/hash-object.js'
import type { TreeEntry } from '../../git/objects.js'
import { listTree, readBlobBytes } from '../../git/objects.js'
import { readTree } from '../../git/read-tree.js'
import { sequenceUnderWay } from '../../git/repository/in-progress.js'
import { literal, repositoryPath } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { headOrEmptyTree } from '../../git/revisions.js'
import { pathsOf, readStatus } from '../../git/status.js'
import { setIndexEntries } from '../../git/update-index.js'
import { scratchIndex } from '../../journal/index-lock.js'
import { listSome } from '../../output/text.js'
import type { WriteContext } from '../context.js'
import { applyPatch, type Patch } from '../editing/patch.js'
import { requireFewPaths, requireInsideSparseSet } from '../paths.js'

/** What is staged first: nothing, everything, or only these paths or hunks, which are then all that is committed. */
export type Staged = 'nothing' | 'everything' | string[] | Patch

/** What goes into a commit. */
export interface Content {
  /** Files whose content git will read. */
  reads: string[]
  /** Files in conflict that would be staged. */
  conflicted: string[]
  /** Sentences on the changes that are not taken. */
  leftOut?: string[]
  /** Stages in `candidate`, which becomes the index. Returns the index to commit, which may hold less. */
  build(candidate: Repository): Promise<Repository>
}

export async function planContent(context: WriteContext, wanted: Staged): Promise<Content> {
  const { repo } = context
  if (wanted === 'nothing') return { reads: [], conflicted: [], build: async (candidate) => candidate }
  const sequence = wanted === 'everything' ? undefined : await sequenceUnderWay(repo)
  if (sequence === 'merge' || sequence === 'cherry-pick')
    throw new GatewayError('wrong_state', `cannot do a partial commit during a ${sequence}.`, 'go-on')
  if (typeof wanted === 'object' && 'strip' in wanted) return planHunks(context, wanted)
  if (wanted === 'everything') {
    const { files, conflicted, changed, pathspecs, leftOut } = await planStaging(repo, [])
    return {
      reads: files,
      conflicted,
      leftOut,
      build: async (candidate) => (changed.length > 0 ? stage(candidate, pathspecs).then(() => candidate) : candidate),
    }
  }
  const named = await planNamed(repo, wanted)
  return {
    ...named,
    build: async (candidate) =>
      withOnly(
        repo,
        await named.build(candidate),
        wanted.map((path) => pathspecOf(repo, path)),
      ),
  }
}

/** Stages these paths beside what is staged already. */
export async function planNamed(repo: Repository, paths: string[]): Promise<Content> {
  requireFewPaths(paths)
  await requireKnown(repo, paths)
  const { files, conflicted, changed, leftOut, areTracked } = await planStaging(
    repo,
    paths.map((path) => pathspecOf(repo, path)),
  )
  return {
    reads: files,
    conflicted,
    leftOut,
    async build(candidate) {
      // By name, since git refuses a pathspec whose file is already staged as deleted.
      if (changed.length > 0) await stage(candidate, changed.map(literal), areTracked)
      return candidate
    },
  }
}

/** HEAD with a patch applied. The working files stay as they are, with whatever other changes they have. */
async function planHunks(context: WriteContext, patch: Patch): Promise<Content> {
  const { repo } = context
  const head = await headOrEmptyTree(repo)
  const inHead = new Map<string, TreeEntry | undefined>()
  const results = await applyPatch(context, patch, async (path) => {
    const [entry] = await listTree(repo, head, false, path)
    inHead.set(path, entry)
    if (entry && !entry.mode.startsWith('100'))
      throw new GatewayError(
        'invalid_value',
        `The patch names '${path}', which is not a plain file. Commit it with paths.`,
      )
    return entry && { bytes: await readBlobBytes(repo, entry.id), executable: entry.mode === '100755' }
  })
  const changed = new Set(pathsOf((await readStatus(repo, [...results.keys()].map(literal))).entries))
  const unchanged = [...results.keys()].filter((path) => !changed.has(path))
  if (unchanged.length > 0)
    throw new GatewayError(
      'wrong_state',
      `${listSome(unchanged)}: no uncommitted change there. This patch only chooses among the changes that the files have; change them first.`,
    )
  return {
    reads: [...results.keys()],
    conflicted: [],
    async build(candidate) {
      const entries: [string, IndexEntry[] | null][] = []
      for (const [path, file] of results)
        entries.push([
          encodeName(path),
          file && [{ mode: file.executable ? '100755' : '100644', id: await writeBlob(repo, file.bytes), stage: 0 }],
        ])
      const [index, partial] = [await IndexFile.read(candidate), scratchIndex(candidate, 'partial')]
      await readTree(partial, head)
      await setIndexEntries(partial, entries)
      // What was staged for a file stays staged. Otherwise its entry follows the commit.
      await setIndexEntries(
        candidate,
        entries.filter(([name]) => index.at(name)?.[0]?.id === inHead.get(decodeName(name))?.id),
      )
      return partial
    },
  }
}

/** An index that holds HEAD and what `candidate` has staged for these pathspecs, or `candidate` if that is all it has. */
async function withOnly(repo: Repository, candidate: Repository, pathspecs: string[]): Promise<Repository> {
  const head = await headOrEmptyTree(candidate)
  const all = await stagedChanges(candidate, head)
  const named = new Set(pathspecs)
  if (all.every(({ path }) => named.has(literal(path)))) return candidate
  const matched = new Set((await stagedChanges(candidate, head, '--no-renames', pathspecs)).map(({ path }) => path))
  // Either name of a staged rename stands for both. Half of it would commit a copy, or lose the file.
  // An edit since `git mv` can make the two too unlike, so the index as it was counts too.
  const renames = await Promise.all([repo, candidate].map((index) => stagedChanges(index, head, '--find-renames')))
  for (const { status, path, oldPath } of renames.flat())
    if (status === 'R' && (matched.has(path) || matched.has(oldPath))) matched.add(path).add(oldPath)
  const chosen = all.filter(({ path }) => matched.has(path))
  if (chosen.length === all.length) return candidate
  const [index, partial] = [await IndexFile.read(candidate), scratchIndex(candidate, 'partial')]
  await readTree(partial, head)
  await setIndexEntries(
    partial,
    chosen.map(({ path }) => [encodeName(path), index.at(encodeName(path))]),
  )
  return partial
}

/** A mistyped path must not give a commit that quietly lacks a file. */
async function requireKnown(repo: Repository, paths: string[]): Promise<void> {
  const absent = paths.filter((name) => !entryAt(join(repo.top, repositoryPath(repo, name))))
  const pathspecs = absent.map((path) => pathspecOf(repo, path))
  const deleted = new Set(absent.length > 0 ? pathsOf((await readStatus(repo, pathspecs)).entries) : [])
  for (const path of absent.filter((name) => !deleted.has(repositoryPath(repo, name)))) {
    if ((await readStatus(repo, [pathspecOf(repo, path)])).entries.length > 0) continue
    await requireInsideSparseSet(repo, repositoryPath(repo, path))
    throw new GatewayError('not_found', `nothing to commit: the path '${path}' matches no file.`)
  }
}
