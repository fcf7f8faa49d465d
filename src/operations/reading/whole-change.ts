import { isBlobMode, isNothing, isTreeMode, type Touch, touchesOf } from '../../git/brought.js'
import { objectSizes } from '../../git/caches/resolver.js'
import { type FileDiff, GITLINK_MODE, listChanges, streamBlobPatch, streamPatchBytes } from '../../git/diff.js'
import { streamBlob } from '../../git/objects.js'
import { patchLines } from '../../git/patch-lines.js'
import type { Repository } from '../../git/repository/repository.js'
import { kindOfContent, readableLines, spellBytes, spellWideLine } from '../../output/spelled-bytes.js'
import { withLfsContent } from './lfs-content.js'
import { type FileHeading, type PatchItem, type PatchRow, rowOf } from './paged-patch.js'

const LINK_MODE = '120000'
const MOST_READ_BYTES = 64 * 1024 ** 2

type Change = Pick<FileDiff, 'path' | 'oldPath' | 'mode' | 'oldMode' | 'id' | 'oldId'>

/**
 * All that differs between two commits, with nothing cut and no text passing as binary. Then, for the commits on the
 * way, what they held that is gone at the end.
 */
export function wholeChange(
  repo: Repository,
  from: string,
  to: string,
  onTheWay: string[] = [],
): AsyncGenerator<PatchItem[]> {
  return withLfsContent(repo, changeInGit(repo, from, to, onTheWay))
}

async function* changeInGit(
  repo: Repository,
  from: string,
  to: string,
  onTheWay: string[],
): AsyncGenerator<PatchItem[]> {
  const changes = await listChanges(repo, { revisions: [from, to] }, '--find-renames')
  // Git prints a change of type as a deletion and an addition.
  const sections = changes.flatMap((change) => (change.status === 'T' ? [change, undefined] : [change]))
  let [at, isPlain] = [-1, false]
  let heading: FileHeading | undefined
  for await (const lines of patchLines(streamPatchBytes(repo, from, to))) {
    let items: PatchItem[] = []
    for (const line of lines) {
      if (line.kind !== 'header') {
        if (isPlain) items.push(spelled(rowOf(line), spellBytes))
        continue
      }
      const isStart = line.raw.startsWith('diff --git ')
      const change = sections[isStart ? ++at : at]
      if (isStart) {
        isPlain = change?.status !== 'T' && change !== undefined
        heading = change && { path: change.path, facts: factsOf(change) }
        if (heading) items.push(heading)
      }
      if (change && heading && ((isStart && !isPlain) || (isPlain && line.raw.startsWith('Binary files ')))) {
        yield items
        items = []
        yield* contentOf(repo, change, heading)
      }
    }
    yield items
  }
  yield* goneAtTheEnd(repo, changes, onTheWay)
}

function factsOf({ path, oldPath, mode, oldMode }: Change): string[] {
  const kindOf = (of: string): string =>
    of === LINK_MODE ? 'symbolic link' : of === GITLINK_MODE ? 'submodule' : 'file'
  const [was, is, isExecutable] = [kindOf(oldMode), kindOf(mode), mode === '100755']
  if (isNothing(mode)) return [`deleted ${was}`]
  const facts = [
    path !== oldPath && `renamed from ${oldPath}`,
    isNothing(oldMode) ? `new ${is}` : was !== is ? `was a ${was}, and is now a ${is}` : is !== 'file' && is,
    isExecutable && mode !== oldMode && (isNothing(oldMode) ? 'executable' : 'made executable'),
    oldMode === '100755' && mode === '100644' && 'no longer executable',
    mode === LINK_MODE && 'its line is the path that it points to',
  ]
  return facts.filter((fact) => fact !== false)
}

const spelled = (row: PatchRow, spell: (bytes: string) => string): PatchRow => ({
  ...row,
  text: row.kind === 'hunk' || row.kind === 'remark' ? spellBytes(row.text) : spell(row.text),
})

async function bytesOf(repo: Repository, id: string, mode: string): Promise<string> {
  if (mode === GITLINK_MODE) return `Subproject commit ${id}\n`
  let bytes = ''
  for await (const chunk of isBlobMode(mode) ? streamBlob(repo, id) : []) {
    bytes += chunk
    if (bytes.length > MOST_READ_BYTES) break
  }
  return bytes
}

/** The lines of one file that git's patch did not give. */
async function* contentOf(
  repo: Repository,
  { id, mode, oldId, oldMode }: Change,
  heading: FileHeading,
): AsyncGenerator<PatchItem[]> {
  const [old, now] = [await bytesOf(repo, oldId, oldMode), await bytesOf(repo, id, mode)]
  const [oldKind, kind] = [kindOfContent(old), kindOfContent(now)]
  const shown = isNothing(mode) ? oldId : id
  if ((isNothing(mode) ? oldKind : kind) === 'binary' || now.length > MOST_READ_BYTES) {
    heading.facts.push(`binary, ${(await objectSizes(repo, [shown]))[0]} bytes, blob ${shown}`)
    heading.blob = shown
    const readable = readableLines(now)
    if (readable.length > 0) heading.facts.push('with the lines of it that read as text')
    yield readable.flatMap(({ number, text }): PatchRow[] => [
      { kind: 'hunk', text: `@@ -0 +${number} @@` },
      { kind: 'added', text },
    ])
    return
  }
  if (kind === 'le' || kind === 'be') heading.facts.push('UTF-16')
  if (oldKind === 'binary') heading.facts.push('was binary')
  const spell = (row: PatchRow): PatchRow => {
    const order = row.kind === 'removed' ? oldKind : kind
    return spelled(row, order === 'le' || order === 'be' ? (bytes) => spellWideLine(bytes, order) : spellBytes)
  }
  if (
    isBlobMode(oldMode) &&
    isBlobMode(mode) &&
    oldKind !== 'binary' &&
    (oldMode === LINK_MODE) === (mode === LINK_MODE)
  ) {
    for await (const lines of patchLines(streamBlobPatch(repo, oldId, id)))
      yield lines.filter((line) => line.kind !== 'header').map((line) => spell(rowOf(line)))
    return
  }
  const rows = (bytes: string, as: 'added' | 'removed'): PatchRow[] =>
    linesOf(bytes).map((text) => spell({ kind: as, text }))
  const [removed, added] = [oldKind === 'binary' ? [] : rows(old, 'removed'), rows(now, 'added')]
  const range = ({ length }: PatchRow[]): string => `${Math.min(1, length)},${length}`
  yield [{ kind: 'hunk', text: `@@ -${range(removed)} +${range(added)} @@` }, ...removed, ...added]
}

const linesOf = (bytes: string): string[] => (bytes === '' ? [] : bytes.replace(/\n$/, '').split('\n'))

/** Whoever fetches the push gets these versions too, though the diff between its ends has nothing of them. */
async function* goneAtTheEnd(repo: Repository, changes: FileDiff[], commits: string[]): AsyncGenerator<PatchItem[]> {
  if (commits.length < 2) return
  const byPath = new Map<string, (Touch & { commit: string })[]>()
  for (const [commit, touches] of [...(await touchesOf(repo, commits))].reverse())
    for (const touch of touches.filter(({ mode }) => !isTreeMode(mode)))
      byPath.set(touch.path, (byPath.get(touch.path) ?? []).concat({ ...touch, commit }))
  const atTheEnd = new Map(changes.map((change) => [change.path, change]))
  for (const [path, versions] of byPath) {
    const last = atTheEnd.get(path)
    // Where both ends agree, the last version is the one that they have.
    const passing = (last ? versions : versions.slice(0, -1)).filter(
      ({ id, mode }) => id !== last?.id || mode !== last.mode,
    )
    if (passing.length === 0) continue
    const ends = last ? [await bytesOf(repo, last.id, last.mode), await bytesOf(repo, last.oldId, last.oldMode)] : []
    const known = new Set(ends.flatMap(linesOf))
    for (const { commit, id, mode, earlier } of passing) {
      const unknown = linesOf(await bytesOf(repo, id, mode)).filter((line) => !known.has(line))
      if (last && unknown.length === 0 && (mode === last.mode || mode === last.oldMode || isNothing(mode))) continue
      for (const line of unknown) known.add(line)
      const [oldId = ''] = earlier
      const change = {
        path,
        oldPath: path,
        id,
        mode,
        oldId,
        oldMode: !oldId ? '000000' : isBlobMode(mode) ? mode : '100644',
      }
      const heading = { path, facts: [`only in commit ${commit.slice(0, 8)}, and gone at the tip`, ...factsOf(change)] }
      yield [heading]
      yield* contentOf(repo, change, heading)
    }
  }
}
