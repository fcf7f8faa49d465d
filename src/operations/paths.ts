import { join } from 'node:path'
import { GatewayError } from '../errors.js'
import { isWithin } from '../files/paths.js'
import { entryAt } from '../files/stamps.js'
import { idsInTree } from '../git/caches/resolver.js'
import { filesInCommit } from '../git/diff.js'
import { encodeName, IndexFile } from '../git/files/index-file.js'
import { listTrackedFiles, listUntrackedFiles } from '../git/ls-files.js'
import { listTree } from '../git/objects.js'
import { SUBMODULE_ADVICE } from '../git/process/run.js'
import type { PathChoice } from '../git/repository/paths.js'
import { repositoryPath } from '../git/repository/paths.js'
import type { Repository } from '../git/repository/repository.js'
import { readSpecialEntries } from '../git/repository/special-entries.js'
import { count, listSome } from '../output/text.js'

/** Where a read looks: a commit, or with undefined the working tree and the index. */
export type Place = string | undefined

/** Git matches every path against every file. */
const MOST_PATHS = 1000
/** Each takes a git to be sure of, and for a log a walk of the history. */
const MOST_UNMATCHED = 20

export function requireFewPaths(given: string[]): void {
  if (given.length <= MOST_PATHS) return
  throw new GatewayError(
    'too_large',
    `That is ${given.length} paths, more than the limit of ${MOST_PATHS}. Name their folders, or make several calls.`,
  )
}

export const textOf = (choice: PathChoice): string => (typeof choice === 'string' ? choice : choice.glob)

/** A read's path: literal if such a file or folder is in one of the places, and otherwise a glob. */
export async function choosePath(repo: Repository, given: string, places: Place[]): Promise<PathChoice> {
  const path = repositoryPath(repo, given)
  return /[*?[]/.test(path) && !(await matchesFile(repo, path, places)) ? { glob: path } : path
}

/** The same for a list, with a note for those that match nothing. `elsewhere` has the last word on them. */
export async function choosePaths(
  repo: Repository,
  given: string[],
  places: Place[],
  elsewhere?: (path: PathChoice) => Promise<boolean>,
): Promise<PathChoice[]> {
  requireFewPaths(given)
  const paths: PathChoice[] = []
  const unmatched: string[] = []
  for (const text of given) {
    const path = await choosePath(repo, text, places)
    paths.push(path)
    if (unmatched.length === MOST_UNMATCHED) {
      repo.context.note(`After ${MOST_UNMATCHED} paths that match no file, the others were used without that check.`)
      continue
    }
    if ((await matchesFile(repo, path, places)) || (await elsewhere?.(path))) continue
    unmatched.push(`'${textOf(path)}'`)
    for (const sentence of await passedOver(repo, path, places[0])) repo.context.note(sentence)
  }
  if (unmatched.length > 0) repo.context.note(`No file matches ${listSome(unmatched)}.`, 'list-files')
  return paths
}

export async function matchesFile(repo: Repository, path: PathChoice, places: Place[]): Promise<boolean> {
  if (path === '') return true
  for (const place of places) {
    if (await (place ? isInCommit(repo, path, place) : isInWorkingTree(repo, path))) return true
  }
  return false
}

async function isInCommit(repo: Repository, path: PathChoice, commit: string): Promise<boolean> {
  const [id] = (typeof path === 'string' && (await idsInTree(repo, commit, [path]))) || []
  if (id) return true
  return (
    (await (typeof path === 'string' ? listTree(repo, commit, false, path) : filesInCommit(repo, commit, path)))
      .length > 0
  )
}

async function isInWorkingTree(repo: Repository, path: PathChoice): Promise<boolean> {
  repo.requireWorkTree()
  if (typeof path === 'string') {
    const index = await IndexFile.read(repo)
    if (index.at(encodeName(path)) || index.below(encodeName(path)).length > 0) return true
    if (!entryAt(join(repo.top, path))) return false
  }
  return (await listTrackedFiles(repo, path)).length > 0 || (await listUntrackedFiles(repo, [path])).length > 0
}

/** Sentences on what a read of this path cannot see: submodules, and files outside a sparse checkout. */
export async function passedOver(repo: Repository, path: PathChoice, place: Place): Promise<string[]> {
  // A pattern can match anything below the folder that it starts with.
  const folder = typeof path === 'string' ? path : path.glob.replace(/(^|\/)[^/]*[*?[].*$/s, '')
  const overlaps = (name: string): boolean => folder === '' || isWithin(folder, name) || isWithin(name, folder)
  const { submodules, sparse } = await unseenIn(repo, place)
  const [nested, absent] = [submodules.filter(overlaps), sparse.filter(overlaps)]
  return [
    ...(nested.length > 0 ? [`Submodules were passed over: ${listSome(nested)}. ${SUBMODULE_ADVICE}`] : []),
    ...(absent.length > 0
      ? [`This sparse checkout leaves out ${count(absent.length, 'file')}. Pass revision HEAD to read them.`]
      : []),
  ]
}

async function unseenIn(repo: Repository, place: Place): Promise<{ submodules: string[]; sparse: string[] }> {
  if (place) {
    const entries = await listTree(repo, place, true)
    return { submodules: entries.filter(({ type }) => type === 'commit').map(({ path }) => path), sparse: [] }
  }
  const { submodules, skipped } = await readSpecialEntries(repo)
  return { submodules: [...submodules.keys()], sparse: skipped.filter((name) => !entryAt(join(repo.top, name))) }
}

/** A file that a sparse checkout leaves out is not missing, and writing it would replace content that nobody saw. */
export async function requireInsideSparseSet(repo: Repository, path: string): Promise<void> {
  if (entryAt(join(repo.top, path))) return
  if (!(await readSpecialEntries(repo)).skipped.some((name) => isWithin(path, name))) return
  throw new GatewayError(
    'wrong_state',
    `'${path}' is outside this sparse checkout. To read it, pass revision HEAD. It cannot be changed here. 'git sparse-checkout add' widens the checkout.`,
  )
}
