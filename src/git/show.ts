import { oneLine } from '../output/text.js'
import { findObject } from './caches/resolver.js'
import { type FileDiff, readChange, treeChanges } from './diff.js'
import { COMMIT_FORMAT, type Commit } from './log.js'
import { LONG_LINE, type PatchLine, patchLines } from './patch-lines.js'
import { judgedInFiles } from './patch-secrets.js'
import type { PathChoice } from './repository/paths.js'
import { pathspec } from './repository/paths.js'
import type { Repository } from './repository/repository.js'
import { emptyTree, findCommit } from './revisions.js'

const COMMIT_FIELDS = COMMIT_FORMAT.format.split('%x00').length - 1
const MAX_LOADED_BYTES = 64 * 1024 * 1024
const FILE_HEADER =
  /^(?:diff --git |index |--- |\+\+\+ |similarity index |(?:rename|copy) (?:from|to) |(?:new|deleted) file mode )/

export interface ShownCommit {
  commit: Commit
  changes: FileDiff[]
  /** For each file `\n--- <old path>\n+++ <new path>\n`, then its hunks. */
  patch: AsyncGenerator<string>
}

/**
 * A commit with its patch against the first parent, from one process. Read `patch` to its end, or return it.
 * Unless it is told which files to leave out, it fails with `too_large` at one that git would load whole.
 */
export async function showCommit(
  repo: Repository,
  id: string,
  paths: PathChoice[] = [],
  without?: string[],
): Promise<ShownCommit> {
  const format = `--format=${COMMIT_FORMAT.format}`
  const diff = ['--diff-merges=first-parent', '--find-renames', '--raw', '--patch', '--unified=3', '-z']
  const excluded = (without ?? []).map((path) => `:(exclude,literal)${path}`)
  // `--sparse` keeps a commit all of whose files are left out.
  const args = [
    '--max-count=1',
    '--no-mailmap',
    '--full-history',
    '--sparse',
    format,
    ...diff,
    id,
    '--',
    ...paths.map(pathspec),
    ...excluded,
  ]
  const chunks = repo.stream('log', args, { maxAllocation: without ? undefined : MAX_LOADED_BYTES })
  // NUL-terminated fields come first: the commit, an empty one, the changes, and another empty one.
  const fields: string[] = []
  let rest = ''
  let done = false
  while (!done) {
    const next = await chunks.next()
    if (next.done) break
    rest += next.value
    let from = 0
    for (let end = rest.indexOf('\0'); end >= 0 && !done; end = rest.indexOf('\0', from)) {
      done = end === from && fields.length > COMMIT_FIELDS
      if (!done) fields.push(rest.slice(from, end))
      from = end + 1
    }
    rest = rest.slice(from)
  }
  const [commit] = COMMIT_FORMAT.parse(`${fields.slice(0, COMMIT_FIELDS).join('\0')}\0`)
  if (!commit) throw new Error(`git log printed nothing for ${id}`)
  const changes: FileDiff[] = []
  for (let at = COMMIT_FIELDS + 1; at < fields.length; ) {
    const { change, next } = readChange(fields, at)
    changes.push(change)
    at = next
  }
  return { commit, changes, patch: withPlainHeaders(repo, rest, chunks, changes) }
}

/** Git loads an added or deleted file whole, even one that it then calls binary. */
export async function filesTooLargeToShow(repo: Repository, id: string): Promise<string[]> {
  const changes = await treeChanges(repo, (await findCommit(repo, `${id}^`)) ?? emptyTree(repo), id)
  const [before, after] = [new Set(changes.map(({ oldId }) => oldId)), new Set(changes.map((change) => change.id))]
  const paths: string[] = []
  for (const change of changes) {
    // A file that was only moved is never loaded.
    const blob =
      change.status === 'A'
        ? !before.has(change.id) && change.id
        : change.status === 'D' && !after.has(change.oldId) && change.oldId
    if (blob && ((await findObject(repo, blob))?.size ?? 0) >= MAX_LOADED_BYTES) paths.push(change.path)
  }
  return paths
}

/** Replaces git's header of each file. The names come from the raw list, where git does not quote them. */
async function* withPlainHeaders(
  repo: Repository,
  first: string,
  chunks: AsyncGenerator<string>,
  changes: FileDiff[],
): AsyncGenerator<string> {
  const headers = changes.flatMap(plainHeaders).values()
  const convert = ({ kind, raw }: PatchLine): string => {
    if (kind !== 'header') return raw
    if (raw.startsWith('diff --git ')) return headers.next().value ?? ''
    return FILE_HEADER.test(raw) ? '' : raw.startsWith('Binary files ') ? 'Binary files differ\n' : raw
  }
  async function* whole(): AsyncGenerator<string> {
    yield first
    yield* chunks
  }
  try {
    for await (const lines of patchLines(judgedInFiles(repo, whole()), LONG_LINE)) yield lines.map(convert).join('')
  } finally {
    await chunks.return(undefined)
  }
}

function plainHeaders({ status, oldPath, path }: FileDiff): string[] {
  const header = (from: string, to: string): string => `\n--- ${oneLine(from)}\n+++ ${oneLine(to)}\n`
  // A file that becomes a link is shown as deleted, then added.
  if (status === 'T') return [header(path, '/dev/null'), header('/dev/null', path)]
  return [header(status === 'A' ? '/dev/null' : oldPath, status === 'D' ? '/dev/null' : path)]
}
