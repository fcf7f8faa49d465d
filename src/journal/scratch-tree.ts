import { copyFileSync, lutimesSync, mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { OvertakenError, systemErrorCode } from '../errors.js'
import { removeEmptyFolders } from '../files/atomic-file.js'
import { makeFolder } from '../files/folders.js'
import { hasLink } from '../files/paths.js'
import { entryAt, fileStamp, SETTLE_MS } from '../files/stamps.js'
import { attributeFiles } from '../git/attributes.js'
import { GITLINK_MODE } from '../git/diff.js'
import { hasEntrySince, IndexCopy } from '../git/files/index-copy.js'
import { decodeName, encodeName, IndexFile } from '../git/files/index-file.js'
import { type HookedWork, runsHooksIn } from '../git/hooks.js'
import { ignoredAmong } from '../git/ignore.js'
import type { Repository } from '../git/repository/repository.js'
import { refreshIndex, rewriteIndex } from '../git/update-index.js'
import { isSame } from './changes.js'
import { type FileVersion, matchesEntry, readVersions, versionInIndex } from './file-versions.js'
import type { Operation } from './operation.js'
import { presentFiles, replaceableChanges } from './replaceable.js'
import { writeFiles } from './write-files.js'

export interface ScratchOptions {
  /** Names the reflog entries of a git that may move refs. */
  action?: string | undefined
  /** What git does. If an allowed hook runs in that, git works in the real tree. */
  work?: HookedWork[]
  /** Files whose local changes are to go. Each becomes what git writes for it, or nothing. */
  discards?: Set<string>
  /** Git changes files without their entries, as when it applies a stash, so it gets a copy of each planned file. */
  copiesAll?: boolean
}

const treeOf = ({ layout }: Repository): string => join(layout.gitDir, 'mcp-gateway/tree')

/** Returns whether there was one, which after a crash means that git's files were not all published. */
export function removeScratchTree(repo: Repository): boolean {
  const tree = treeOf(repo)
  const existed = entryAt(tree) !== undefined
  for (const path of [`${tree}.index`, `${tree}.index.lock`, tree]) rmSync(path, { recursive: true, force: true })
  return existed
}

/**
 * Runs a git that writes files. Git checks a file and overwrites it later, which loses a save in between, so it is
 * given an empty folder and an index that calls every file unchanged. What it writes there is then published by
 * compare-and-swap. Files with local changes are copied in, so that git refuses for them as it always does.
 */
export async function runInScratchTree<Result>(
  operation: Operation,
  run: (git: Repository) => Promise<Result>,
  options: ScratchOptions = {},
): Promise<Result> {
  const { repo } = operation
  if (runsHooksIn(repo, ...(options.work ?? []))) return operation.runGit(options.action, run)
  const tree = treeOf(repo)
  const git = repo.withIndex(`${tree}.index`).withScratchTree(tree)
  const { before, asOf } = await readSettledIndex(repo)
  const present = presentFiles(operation, before)
  removeScratchTree(repo)
  mkdirSync(tree)
  try {
    const copies = copyIn(repo, await filesToCopy(repo, before, present, options))
    const watched = [...copies.keys()].filter((name) => present.has(name)).map(encodeName)
    new IndexCopy(repo, before).assume(true, watched).writeScratch(git.indexPath)
    if (watched.length > 0) await refreshIndex(git)
    const result = await operation.runGit(options.action, run, git)

    const left = await IndexFile.read(git)
    const keepsMark = (name: string): boolean => before.at(name)?.[0]?.assumed === true && isAlike(before, left, name)
    const index = new IndexCopy(repo, left).assume(false, [...before.list('marked').keys()].filter(keepsMark))
    const after = index.parsed
    const changed = before.differences(after)
    const written = filesIn(tree)
    const { discards = new Set<string>() } = options
    const wanted = await wantedFiles(repo, { before, after, changed, written, copies, discards })
    const cleared = new Set([...copies.keys(), ...discards])
    const files = await replaceableChanges(operation, before, present, wanted, cleared)
    await writeFiles(operation, files, { tree })
    placeSubmoduleFolders(repo, before, after, changed)

    // The times that git noted are those of the scratch tree's files.
    for (const name of [...written, ...copies.keys()].map(encodeName))
      if (isAlike(before, after, name)) index.copyTimes(name, before)
    for (const { name, after: version } of files)
      if (version && !options.copiesAll) index.takeTimes(encodeName(name), join(repo.top, name))
    index.write(repo.indexPath, asOf)
    if (before.storedVersion) await rewriteIndex(repo, before.storedVersion)
    return result
  } finally {
    removeScratchTree(repo)
  }
}

/**
 * The index, with the time that its successor may bear. Git reads a file that is as young as the index, whatever its
 * entry says, and a later time would hide a change to it.
 */
async function readSettledIndex(repo: Repository): Promise<{ before: IndexFile; asOf: number }> {
  const timeOf = (): number => entryAt(repo.indexPath)?.mtimeMs ?? 0
  const now = Date.now() - SETTLE_MS
  if (now - timeOf() > 1000 && hasEntrySince(await IndexFile.read(repo), timeOf())) await refreshIndex(repo)
  const before = await IndexFile.read(repo)
  return { before, asOf: hasEntrySince(before, timeOf()) ? Math.min(now, timeOf()) : now }
}

function isAlike(one: IndexFile, other: IndexFile, name: string): boolean {
  const [own, theirs] = [one, other].map((index) => index.at(name)?.map(({ mode, id, stage }) => mode + id + stage))
  return own !== undefined && own.join() === theirs?.join()
}

/** Ignored files stay out, since git would overwrite them without a word. */
async function filesToCopy(
  repo: Repository,
  index: IndexFile,
  present: Map<string, FileVersion | null>,
  { discards, copiesAll }: ScratchOptions,
): Promise<string[]> {
  const differing = [...present]
    .filter(([name, found]) => found && !discards && (copiesAll || !matchesEntry(repo, found, index, name)))
    .map(([name]) => name)
  const untracked = differing.filter((name) => !index.at(encodeName(name)))
  const ignored = new Set(await ignoredAmong(repo, untracked))
  // Git takes the attributes that it does not find on disk from the index, which lacks their local changes.
  const rules = attributeFiles(repo, [...present.keys()])
    .map((path) => relative(repo.top, path))
    .filter((name) => /(^|\/)\.gitattributes$/.test(name) && !name.startsWith('../') && !present.has(name))
  const changedRules = [...(await readVersions(repo, repo.top, rules))]
    .filter(([name, found]) => !matchesEntry(repo, found, index, name))
    .map(([name]) => name)
  return [...differing.filter((name) => !ignored.has(name)), ...changedRules]
}

/** Gives the stamp of each copy. Its time is long past, so the stamp changes if git writes the file. */
function copyIn(repo: Repository, names: string[]): Map<string, string> {
  const copies = new Map<string, string>()
  for (const name of names) {
    const [from, to] = [join(repo.top, name), join(treeOf(repo), name)]
    makeFolder(treeOf(repo), dirname(to))
    try {
      if (entryAt(from)?.isSymbolicLink()) symlinkSync(readlinkSync(from, 'buffer'), to)
      else copyFileSync(from, to)
    } catch (error) {
      throw systemErrorCode(error) === 'ENOENT' ? new OvertakenError(`file ${name}`) : error
    }
    lutimesSync(to, 1, 1)
    copies.set(name, fileStamp(to))
  }
  return copies
}

function filesIn(top: string, folder = ''): string[] {
  return readdirSync(join(top, folder), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(top, `${folder}${entry.name}/`) : folder + entry.name,
  )
}

interface Outcome {
  before: IndexFile
  after: IndexFile
  /** The paths whose entries differ, read as `latin1`. */
  changed: string[]
  /** The files in the scratch tree. */
  written: string[]
  copies: Map<string, string>
  discards: Set<string>
}

/** What git has made of each file that it touched; null for one that it removed. */
async function wantedFiles(
  repo: Repository,
  { before, after, changed, written, copies, discards }: Outcome,
): Promise<Map<string, FileVersion | null>> {
  const tree = treeOf(repo)
  const wanted = new Map<string, FileVersion | null>()
  // Of a conflict, git leaves our side's file as it is unless it has something to merge into it.
  const hasFile = (index: IndexFile, name: string): boolean =>
    index.at(name)?.some(({ mode, stage, skipped }) => mode !== GITLINK_MODE && stage !== 1 && !skipped) ?? false
  const dropped = changed.filter((name) => hasFile(before, name) && !hasFile(after, name)).map(decodeName)
  for (const name of [...dropped, ...copies.keys(), ...discards]) wanted.set(name, null)
  for (const name of written) wanted.delete(name)
  const fresh = written.filter((name) => !copies.has(name) || copies.get(name) !== fileStamp(join(tree, name)))
  const versions = await readVersions(repo, tree, fresh)
  for (const name of fresh) {
    // No version is found under a name that is not UTF-8, and such a write is refused later.
    const version = versions.get(name) ?? { mode: 0, id: '' }
    const isAsBefore =
      !copies.has(name) &&
      !discards.has(name) &&
      matchesEntry(repo, version, before, name) &&
      isSame(versionInIndex(before, encodeName(name)), versionInIndex(after, encodeName(name)))
    if (!isAsBefore) wanted.set(name, version)
  }
  return wanted
}

/** Git gives a submodule an empty folder, and takes that away again if it is still empty. */
function placeSubmoduleFolders(repo: Repository, before: IndexFile, after: IndexFile, changed: string[]): void {
  const has = (index: IndexFile, name: string): boolean =>
    index.at(name)?.some(({ mode, skipped }) => mode === GITLINK_MODE && !skipped) ?? false
  for (const name of changed.filter((each) => has(before, each) || has(after, each))) {
    const path = join(repo.top, decodeName(name))
    if (hasLink(repo.top, path)) continue
    if (has(after, name)) makeFolder(repo.top, path)
    else removeEmptyFolders(repo.top, decodeName(name))
  }
}
