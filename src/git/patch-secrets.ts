import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { hasLink } from '../files/paths.js'
import { entryAt } from '../files/stamps.js'
import { hideKeyLikeLines, mayBeKeyLine } from '../output/private-keys.js'
import { Redactor } from '../output/redact.js'
import { findObject } from './caches/resolver.js'
import { readBlob } from './objects.js'
import { LONG_LINE, type PatchLine, patchLines } from './patch-lines.js'
import type { Repository } from './repository/repository.js'

const LARGEST_READ_BYTES = 8 * 1024 * 1024
/** The name that gives a value away stands at most this many lines above it. */
const NEAR_THE_TOP = 5
const NAMELESS_VALUE = /^\W*(?:(?:[vV]alue|default)\W*[:=]|string>)|^\s*(?:["'].{8,}["'][,;)]*|(?=\S*\d)\S{8,})\s*$/

const redactor = new Redactor()

/** Gives a line of a file as it may be shown. */
type Hide = (line: string) => string

/**
 * Hides the secrets that a hunk shows only in part, such as the middle of a key, by judging its lines in their file.
 * A file is read only once one of its lines could be such a part.
 */
export async function* judgedInFiles(
  repo: Repository,
  patch: AsyncIterable<string>,
  { sparesAdded = false } = {},
): AsyncGenerator<string> {
  let ids: string[] = []
  let hide: Hide | undefined
  let depth = 0
  for await (const lines of patchLines(patch, LONG_LINE)) {
    let text = ''
    for (const line of lines) {
      if (line.kind === 'header' && line.raw.startsWith('diff ')) [ids, hide] = [[], undefined]
      if (line.kind === 'header' && line.raw.startsWith('index ')) ids = changedIds(line.raw)
      if (line.kind === 'hunk') depth = 0
      const [front, content] = sparesAdded && line.kind === 'added' ? [line.raw, ''] : partsOf(line)
      const isSuspect = (): boolean => mayBeKeyLine(content) || (depth <= NEAR_THE_TOP && NAMELESS_VALUE.test(content))
      if (!hide && ids.length > 0 && content !== '' && isSuspect()) hide = await hiderFor(repo, ids, line.path)
      if (line.kind !== 'added' && line.kind !== 'removed') depth++
      text += hide && content !== '' ? `${front}${hide(content)}\n` : line.raw
    }
    yield text
  }
}

/** None for a file that is added or deleted, which the patch shows whole. */
function changedIds(header: string): string[] {
  const ids = header.split(/\s/)[1]?.split(/,|\.\./) ?? []
  return ids.length === 2 && ids.some((id) => !/[^0]/.test(id)) ? [] : ids
}

/** What stands before the file's own text in a line of a patch, and that text. A hunk's header quotes a line too. */
function partsOf({ kind, raw, signs }: PatchLine): [string, string] {
  if (kind === 'header' || kind === 'rest' || !raw.endsWith('\n')) return [raw, '']
  const front = kind === 'hunk' ? (/^@@+ .*? @@+ /.exec(raw)?.[0] ?? raw) : signs
  return [front, raw.slice(front.length, -1)]
}

async function hiderFor(repo: Repository, ids: string[], path: string): Promise<Hide> {
  const hidden = new Map<string, string>()
  let isWhole = true
  for (const id of ids) {
    const text = await readVersion(repo, id, path)
    isWhole &&= text !== undefined
    let redacted = ''
    for await (const chunk of redactor.stream([text ?? ''], undefined, true)) redacted += chunk
    const shown = redacted.split('\n')
    for (const [at, line] of (text ?? '').split('\n').entries()) {
      // What a line gives away by itself is left to the redaction of the result, which counts it.
      if (line === shown[at] || redactor.text(line) === shown[at]) continue
      // A hunk's header has the first 80 bytes of its line.
      for (const form of [line, line.slice(0, 80).trimEnd()]) hidden.set(form, shown[at] ?? '')
    }
  }
  return (line) => hidden.get(line) ?? (isWhole ? line : hideKeyLikeLines(line))
}

/** A blob, or the working file whose id git has only computed. Undefined when it cannot be had. */
async function readVersion(repo: Repository, id: string, path: string): Promise<string | undefined> {
  const blob = await findObject(repo, id)
  if (blob?.type === 'blob') return blob.size > LARGEST_READ_BYTES ? undefined : readBlob(repo, blob.id)
  const file = join(repo.top, path)
  const stats = hasLink(repo.top, file) ? undefined : entryAt(file)
  return stats?.isFile() && stats.size <= LARGEST_READ_BYTES ? readFileSync(file, 'utf8') : undefined
}
