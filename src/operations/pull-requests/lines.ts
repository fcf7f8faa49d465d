import { GatewayError } from '../../errors.js'
import type { Place, PullRequest, Thread } from '../../forge/forge.js'
import { existingObjects, findObject } from '../../git/caches/resolver.js'
import { listChanges, streamPatch } from '../../git/diff.js'
import { trackingPrefix } from '../../git/fetch.js'
import { mergeBase } from '../../git/merge-base.js'
import { looksBinary, readBlob } from '../../git/objects.js'
import { patchLines } from '../../git/patch-lines.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit } from '../../git/revisions.js'
import { fetchObjects } from './commits.js'
import type { Hosted } from './hosted.js'

const MOST_FILES = 100
const MAX_FILE_BYTES = 4 * 1024 ** 2

/** The line that a comment is about. */
export interface Line {
  /** As it was when the comment was made. */
  text: string | undefined
  /** Where it is at the head. Undefined once the file is gone. */
  now: { path: string; line: number; isChanged: boolean } | undefined
}

type RedactLines = (chunks: string[]) => AsyncIterable<string>
type Locate = (line: number) => Line

/** Finds each thread's line with git, so that it reads the same on every host. One that cannot be found is left out. */
export async function findLines(
  hosted: Hosted,
  pull: PullRequest,
  threads: Thread[],
  redactLines: RedactLines,
): Promise<Map<Thread, Line>> {
  const { repo } = hosted
  const lines = new Map<Thread, Line>()
  const onLines = threads.filter(({ place }) => place?.line && /^[0-9a-f]{40,64}$/.test(place.head))
  const heads = await availableHeads(hosted, [...new Set(onLines.map(({ place }) => place?.head ?? ''))])
  const files = new Map<string, Locate | undefined>()
  for (const thread of onLines.toSorted((one, other) => Number(one.isResolved) - Number(other.isResolved))) {
    const { line = 0, ...file } = thread.place as Place
    const key = JSON.stringify(file)
    if (!heads.has(file.head)) continue
    if (!files.has(key) && files.size === MOST_FILES) {
      repo.context.note(`Lines were looked up in the first ${MOST_FILES} commented files only.`)
      continue
    }
    if (!files.has(key)) files.set(key, await locatorOf(hosted, pull, file, redactLines))
    const found = files.get(key)?.(line)
    if (found) lines.set(thread, found)
  }
  return lines
}

/** A head that a forced push replaced is on no branch, but the hosts keep it for its comments. */
async function availableHeads(hosted: Hosted, heads: string[]): Promise<Set<string>> {
  const present = await existingObjects(hosted.repo, heads)
  if (present.size === heads.length) return present
  await fetchObjects(
    hosted,
    heads.filter((id) => !present.has(id)),
  ).catch((error) => {
    if (!(error instanceof GatewayError) || hosted.repo.context.control.stopped) throw error
  })
  return existingObjects(hosted.repo, heads)
}

async function locatorOf(
  { repo, remote }: Hosted,
  pull: PullRequest,
  { path, head, isOldSide }: Omit<Place, 'line'>,
  redactLines: RedactLines,
): Promise<Locate | undefined> {
  const base = isOldSide && pull.state === 'open' && (await findCommit(repo, trackingPrefix(remote) + pull.base))
  const commit = isOldSide ? base && (await mergeBase(repo, base, head)) : head
  const file = commit ? await fileAt(repo, commit, path) : undefined
  if (!file?.text) return undefined
  // A secret is judged in its file: one line of a key does not look like one.
  let redacted = ''
  for await (const chunk of redactLines([file.text])) redacted += chunk
  const texts = redacted.split(/\r?\n/)
  const follow = isOldSide || head === pull.head ? unmoved(path) : await follower(repo, head, pull.head, path)
  return (line) => ({ text: texts[line - 1], now: follow?.(line) })
}

const unmoved = (path: string) => (line: number) => ({ path, line, isChanged: false })

/** Maps the lines of a file from one commit to another, across a rename. */
async function follower(
  repo: Repository,
  from: string,
  to: string,
  path: string,
): Promise<((line: number) => Line['now']) | undefined> {
  const changeOf = async (paths: string[]) =>
    (await listChanges(repo, { revisions: [from, to], paths }, '--find-renames')).find(
      ({ oldPath }) => oldPath === path,
    )
  const own = await changeOf([path])
  const change = own?.status === 'D' ? await changeOf([]) : own
  if (!change) return unmoved(path)
  if (change.status === 'D') return undefined
  const hunks: { first: number; next: number; newFirst: number; newNext: number }[] = []
  for await (const batch of patchLines(streamPatch(repo, { revisions: [change.oldId, change.id], asText: true }, 0))) {
    for (const { raw } of batch.filter(({ kind }) => kind === 'hunk')) {
      const [, start, size = '1', newStart, newSize = '1'] = /-(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?/.exec(raw) ?? []
      // An empty range names the line before it.
      const [first, newFirst] = [Number(start) + Number(size === '0'), Number(newStart) + Number(newSize === '0')]
      hunks.push({ first, next: first + Number(size), newFirst, newNext: newFirst + Number(newSize) })
    }
  }
  return (line) => {
    const hunk = hunks.findLast(({ first }) => first <= line)
    if (!hunk || line >= hunk.next)
      return { path: change.path, line: hunk ? line - hunk.next + hunk.newNext : line, isChanged: false }
    const nearest = Math.min(hunk.newFirst + line - hunk.first, hunk.newNext - 1)
    return { path: change.path, line: Math.max(nearest, 1), isChanged: true }
  }
}

/** Undefined when the commit has no such file. One that is binary or huge has no text. */
export async function fileAt(repo: Repository, commit: string, path: string): Promise<{ text?: string } | undefined> {
  const blob = /^\.{0,2}\/|[\0\n]/.test(path) ? undefined : await findObject(repo, `${commit}:${path}`)
  if (blob?.type !== 'blob') return undefined
  const text = blob.size > MAX_FILE_BYTES ? undefined : await readBlob(repo, blob.id)
  return text === undefined || looksBinary(text) ? {} : { text }
}
