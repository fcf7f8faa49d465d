import { listingOf } from './caches/kept-listings.js'
import { judgedInFiles } from './patch-secrets.js'
import { splitFields } from './process/records.js'
import type { PathChoice } from './repository/paths.js'
import { pathspec } from './repository/paths.js'
import type { Repository } from './repository/repository.js'
import { emptyTree } from './revisions.js'

/** Two sides to compare. With neither field it is the working tree against the index. */
export interface Comparison {
  /** One id compares the working tree (or with `staged` the index) with it; two compare each other. */
  revisions?: string[]
  staged?: boolean
  /** Relative to the top, and already checked: git would print a path outside the repository. */
  paths?: PathChoice[]
  /** Pathspec patterns to leave out. */
  exclude?: string[]
  /** In a patch, shows even the files that an attribute calls binary. */
  asText?: boolean
}

export interface FileDiff {
  /** A, C, D, M, R, T or U. */
  status: string
  path: string
  /** Differs from `path` for a rename or a copy. */
  oldPath: string
  oldMode: string
  mode: string
  oldId: string
  id: string
}

type Renames = '--find-renames' | '--no-renames'

export const GITLINK_MODE = '160000'
const RAW_LISTING = ['-r', '-z', '--raw', '--no-renames']

export function readsWorkingTree({ revisions = [], staged }: Comparison): boolean {
  return revisions.length < 2 && !staged
}

export function diffArguments(
  repo: Repository,
  { revisions = [], staged, paths = [], exclude = [] }: Comparison,
  renames: Renames = '--find-renames',
): string[] {
  if (revisions.length < 2) repo.requireWorkTree()
  const pathspecs = [...paths.map(pathspec), ...exclude.map((pattern) => `:(exclude)${pattern}`)]
  return [renames, ...(staged ? ['--cached'] : []), ...revisions, '--', ...pathspecs]
}

export function streamPatch(repo: Repository, comparison: Comparison, contextLines = 3): AsyncGenerator<string> {
  const text = comparison.asText ? ['--text'] : []
  return judgedInFiles(
    repo,
    repo.stream('diff', [`--unified=${contextLines}`, ...text, ...diffArguments(repo, comparison)]),
  )
}

/** One character for each byte. Its files come in the order of `listChanges` with renames. */
export function streamPatchBytes(repo: Repository, from: string, to: string): AsyncGenerator<string> {
  return patchBytes(repo, diffArguments(repo, { revisions: [from, to] }))
}

/** One character for each byte, whatever the blobs hold. */
export function streamBlobPatch(repo: Repository, oldId: string, id: string): AsyncGenerator<string> {
  return patchBytes(repo, ['--text', oldId, id])
}

/** An approver must be able to read all that is added. */
function patchBytes(repo: Repository, args: string[]): AsyncGenerator<string> {
  return judgedInFiles(repo, repo.stream('diff', ['--unified=3', ...args], { encoding: 'latin1' }), {
    sparesAdded: true,
  })
}

/** The files that a comparison may show, without comparing lines. In the working tree that includes those only touched. */
export async function listChanges(
  repo: Repository,
  comparison: Comparison,
  renames: Renames = '--no-renames',
): Promise<FileDiff[]> {
  const args = ['-z', '--raw', '--no-abbrev', ...diffArguments(repo, comparison, renames)]
  return parseChanges(await repo.text('diff', args))
}

/** Reads one `--raw -z` entry from `fields` at `at`. */
export function readChange(fields: readonly string[], at: number): { change: FileDiff; next: number } {
  const [oldMode = '', mode = '', oldId = '', id = '', score = ''] = (fields[at] ?? '').replace(/^\n?:/, '').split(' ')
  const status = score.charAt(0)
  const next = at + (status === 'R' || status === 'C' ? 3 : 2)
  return {
    change: { status, oldPath: fields[at + 1] ?? '', path: fields[next - 1] ?? '', oldMode, mode, oldId, id },
    next,
  }
}

export function parseChanges(text: string): FileDiff[] {
  const fields = splitFields(text)
  const changes: FileDiff[] = []
  for (let at = 0; at < fields.length; ) {
    const { change, next } = readChange(fields, at)
    changes.push(change)
    at = next
  }
  return changes
}

/** Every path that differs between two trees or commits; a rename is a deletion and an addition. */
export async function treeChanges(repo: Repository, from: string, to: string): Promise<FileDiff[]> {
  return parseChanges(await listingOf(repo, 'diff-tree', RAW_LISTING, [from, to]))
}

/** The same for a tree that only `env` leads to, which no cache may learn of. */
export async function trialChanges(
  repo: Repository,
  from: string,
  to: string,
  env: Record<string, string>,
): Promise<FileDiff[]> {
  return parseChanges(await repo.text('diff-tree', [...RAW_LISTING, from, to], { env }))
}

/** What each commit changed, against each of its parents. */
export async function commitChanges(repo: Repository, commits: string[]): Promise<FileDiff[]> {
  if (commits.length === 0) return []
  const args = ['--stdin', '--no-commit-id', '--root', '-m', ...RAW_LISTING]
  return parseChanges(await repo.text('diff-tree', args, { input: `${commits.join('\n')}\n` }))
}

/** A commit's files and submodules. Unlike `ls-tree`, this takes patterns. */
export async function filesInCommit(repo: Repository, commit: string, path: PathChoice): Promise<FileDiff[]> {
  return parseChanges(await listingOf(repo, 'diff-tree', RAW_LISTING, [emptyTree(repo), commit], [pathspec(path)]))
}
