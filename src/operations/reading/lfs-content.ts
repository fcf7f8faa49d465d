import { createReadStream } from 'node:fs'
import { entryAt } from '../../files/stamps.js'
import { findLfsContent } from '../../git/lfs.js'
import { splitStream } from '../../git/process/records.js'
import type { Repository } from '../../git/repository/repository.js'
import { type ContentKind, kindOfContent, spellBytes, spellWideLine } from '../../output/spelled-bytes.js'
import type { FileHeading, PatchItem } from './paged-patch.js'

const POINTER_LINE = /^oid sha256:([0-9a-f]{64})$/

/** Follows each LFS pointer that a patch adds with the content that it points to. */
export async function* withLfsContent(
  repo: Repository,
  patch: AsyncIterable<PatchItem[]>,
): AsyncGenerator<PatchItem[]> {
  let path = ''
  let oid: string | undefined
  for await (const batch of patch) {
    let start = 0
    for (const [at, item] of batch.entries()) {
      if (!('path' in item)) {
        if (item.kind === 'added' && repo.settings.lfs) oid ??= POINTER_LINE.exec(item.text)?.[1]
        continue
      }
      if (oid) {
        yield batch.slice(start, at)
        start = at
        yield* contentOf(repo, path, oid)
      }
      ;[path, oid] = [item.path, undefined]
    }
    yield batch.slice(start)
  }
  if (oid) yield* contentOf(repo, path, oid)
}

async function* contentOf(repo: Repository, path: string, oid: string): AsyncGenerator<PatchItem[]> {
  const file = findLfsContent(repo, oid)
  const heading: FileHeading = { path, facts: ['its content in LFS', ...(file ? [] : ['only on the LFS server'])] }
  yield [heading]
  if (!file) return
  let kind: ContentKind = 'text'
  for await (const start of createReadStream(file, { encoding: 'latin1', end: 65_535 })) kind = kindOfContent(start)
  if (kind === 'binary') {
    heading.facts.push(`binary, ${entryAt(file)?.size} bytes, SHA-256 ${oid}`)
    heading.blob = oid
    return
  }
  const order = kind
  async function* closed(): AsyncGenerator<string> {
    let last = ''
    for await (last of createReadStream(file as string, 'latin1')) yield last
    if (!last.endsWith('\n')) yield '\n'
  }
  yield [{ kind: 'hunk', text: '@@ -0 +1 @@' }]
  for await (const lines of splitStream(closed(), '\n')) {
    repo.context.control.throwIfStopped()
    yield lines.map((line) => ({
      kind: 'added',
      text: order === 'text' ? spellBytes(line) : spellWideLine(line, order),
    }))
  }
}
