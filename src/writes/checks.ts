import picomatch from 'picomatch'
import { GatewayError } from '../errors.js'
import { foldersOf } from '../files/paths.js'
import { readAttribute } from '../git/attributes.js'
import { isBlobMode, isNothing, type Touch } from '../git/brought.js'
import { objectSizes } from '../git/caches/resolver.js'
import { stagedChanges } from '../git/diff-index.js'
import { readStateFile } from '../git/repository/in-progress.js'
import type { Repository } from '../git/repository/repository.js'
import { headOrEmptyTree } from '../git/revisions.js'
import { mapStrings } from '../output/redact.js'
import { oneLine } from '../output/text.js'
import { type Find, scanObjects, secretsIn } from './scan.js'

const MOST_SHOWN = 20

export interface CheckContext {
  settings: { maxFileBytes: number }
  findSecrets(text: string): { start: number; end: number; kind: string; sure: boolean }[]
}

/** What one commit adds that it must not, and the LFS content that it points to. */
export interface Findings {
  problems: string[]
  pointers: { path: string; oid: string }[]
}

/** Refuses to commit a secret, conflict markers or an oversized file from the index. */
export async function checkCommit(repo: Repository, context: CheckContext): Promise<void> {
  const parents = [await headOrEmptyTree(repo), ...(readStateFile(repo, 'MERGE_HEAD')?.match(/^[0-9a-f]+$/gm) ?? [])]
  let touches: Touch[] | undefined
  const moved = new Set<string>()
  // A merge adds only what neither side has.
  for (const parent of parents) {
    const changes = await stagedChanges(repo, parent)
    const before = touches && new Map(touches.map(({ path, earlier }) => [path, earlier]))
    for (const { oldId } of changes) moved.add(oldId)
    touches = changes
      .filter(({ path }) => before?.has(path) ?? true)
      .map(({ path, mode, id, oldId, oldMode }) => ({
        path,
        mode,
        id,
        earlier: [...(before?.get(path) ?? []), ...(isBlobMode(oldMode) ? [oldId] : [])],
      }))
  }
  const [{ problems = [] } = {}] = await findProblems(repo, context, [touches ?? []], (id) => !moved.has(id))
  if (problems.length > 0)
    throw new GatewayError('check_failed', describeProblems('commit', problems, 'Mend the files and stage them again'))
}

/** A message leaves with its commit or tag, and is hard to take out later. */
export function refuseSecretMessages(args: Record<string, unknown>): void {
  mapStrings(args, (text, key) => {
    const [secret] = key === 'message' ? secretsIn(text) : []
    if (!secret) return text
    throw new GatewayError(
      'check_failed',
      `Nothing was done: the message holds a secret (${secret.kind}). Take it out.`,
    )
  })
}

/** The findings of each commit, given as the paths that it touches. Only the blobs that `isNew` names are read. */
export async function findProblems(
  repo: Repository,
  { settings: { maxFileBytes } }: CheckContext,
  commits: Touch[][],
  isNew: (blob: string) => boolean,
): Promise<Findings[]> {
  const isExcepted = exceptionsOf(repo)
  const isChecked = ({ path, mode, id }: Touch): boolean => isBlobMode(mode) && isNew(id) && !isExcepted(path)
  const blobs = [...new Set(commits.flatMap((touches) => touches.filter(isChecked).map(({ id }) => id)))]
  const sizes = await objectSizes(repo, blobs)
  const oversized = new Map(
    blobs.map((id, at) => [id, Number(sizes[at])] as const).filter(([, size]) => size > maxFileBytes),
  )
  const found = await scanObjects(
    repo,
    blobs.filter((id) => !oversized.has(id)),
  )
  // What a file held before is not added, and neither is what the commit moves there from another file.
  const earlierOf = (touches: Touch[]): string[] =>
    touches.some(({ id }) => found.get(id)?.some(({ what }) => what !== 'pointer'))
      ? touches.flatMap(({ earlier }) => earlier)
      : []
  const foundEarlier = await scanObjects(repo, commits.flatMap(earlierOf))
  const findsIn = (ids: string[]): Find[] => ids.flatMap((id) => foundEarlier.get(id) ?? [])
  const all: Findings[] = []
  for (const touches of commits) {
    const { problems, pointers } = all[all.push({ problems: [], pointers: [] }) - 1] as Findings
    const known = new Set(findsIn(earlierOf(touches)).map(({ text }) => text))
    for (const touch of touches) {
      const { path, id, earlier } = touch
      const [named] = isNothing(id) || earlier.length > 0 || isExcepted(path) ? [] : secretsIn(path)
      if (named) problems.push(`${oneLine(path)}: a secret (${named.kind}) in the name`)
      if (!isChecked(touch)) continue
      if (oversized.has(id))
        problems.push(`${oneLine(path)}: ${oversized.get(id)} bytes, more than the limit of ${maxFileBytes}`)
      // A file that shows conflict markers on purpose can get a real conflict too.
      const markers = findsIn(earlier).map(({ text }) => text)
      for (const find of found.get(id) ?? []) {
        const place = `${oneLine(path)}:${find.line}`
        if (find.what === 'pointer') pointers.push({ path, oid: find.text })
        else if (find.what === 'secret')
          problems.push(...(known.has(find.text) ? [] : [`${place}: a secret (${find.kind})`]))
        else if (markers.includes(find.text)) markers.splice(markers.indexOf(find.text), 1)
        else if (await isMarkerSize(repo, path, find.size)) problems.push(`${place}: a conflict marker`)
        if (problems.length > 50 * MOST_SHOWN) break
      }
    }
  }
  return all
}

/** As a pathspec: `*` reaches into folders, `**` may stand for none, and a folder covers all that is in it. */
function exceptionsOf({ settings: { check_exceptions: patterns = [] } }: Repository): (path: string) => boolean {
  const matchers = [false, true].map((bash) =>
    picomatch(
      patterns.map((pattern) => pattern.replace(/\/$/, '')),
      { bash, dot: true, nonegate: true },
    ),
  )
  return (path) =>
    patterns.length > 0 && [path, ...foldersOf(path)].some((name) => matchers.some((matches) => matches(name)))
}

/** A longer row counts only where an attribute makes git write its markers so. */
async function isMarkerSize(repo: Repository, path: string, size: number): Promise<boolean> {
  return size === 7 || size === Number((await readAttribute(repo, 'conflict-marker-size', [path])).get(path))
}

export function describeProblems(action: 'commit' | 'push', problems: string[], advice: string): string {
  const more = problems.length > MOST_SHOWN ? [`and ${problems.length - MOST_SHOWN} more`] : []
  const lines = [`The ${action} was refused. It would add:`, ...problems.slice(0, MOST_SHOWN), ...more]
  return `${lines.join('\n')}\n${advice}. Only the operator can make an exception (check_exceptions).`
}
