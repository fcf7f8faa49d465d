import { createReadStream, readFileSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { entryAt, fileStamp, isSettled, SETTLE_MS, Stamps, stampOf } from '../../files/stamps.js'
import { findObject } from '../../git/caches/resolver.js'
import { looksBinary, streamBlob } from '../../git/objects.js'
import { repositoryPath } from '../../git/repository/paths.js'
import { blobId, blobIdOfFile } from '../../journal/file-versions.js'
import { passedOver } from '../../operations/paths.js'
import { decodeFile } from '../../operations/reading/file-text.js'
import { oneLine } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { optionalCount, RepoPath, text } from '../schemas.js'
import { workingFile } from '../working-file.js'
import { commitToBrowse, fileInCommit, notAFile, pastTheEnd, Revision, requireLineOrder } from './revision.js'

const CHUNK_BYTES = 64 * 1024
const READ_AT_ONCE_BYTES = 4 * 1024 * 1024

interface Source {
  path: string
  blob: string
  size: number
  /** One character for each byte. */
  chunks(): AsyncIterable<string>
}

export const readFile = defineTool({
  name: 'read_file',
  description: 'Read a file, or some of its lines, with its blob id.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    path: text('The file'),
    revision: Revision,
    start_line: optionalCount('From 1', 1e9, 1),
    end_line: optionalCount('Included', 1e9, 1),
  }),
  async run({ path, revision, start_line = 1, end_line = Number.POSITIVE_INFINITY }, context) {
    requireLineOrder(start_line, end_line)
    const commit = await commitToBrowse(context.repo, revision)
    const source = await (commit ? fromCommit(context, commit, path, revision) : fromDisk(context, path))
    const range =
      start_line > 1 || Number.isFinite(end_line)
        ? `, lines ${start_line}-${Number.isFinite(end_line) ? end_line : 'end'}`
        : ''
    const heading = `File: ${oneLine(source.path)} (${source.size} bytes${range})\nBlob: ${source.blob}\n\n`
    return { version: heading, text: () => content(source, heading, [start_line, end_line], context) }
  },
})

async function fromCommit(
  { repo }: ToolContext,
  commit: string,
  given: string,
  revision: string | undefined,
): Promise<Source> {
  const { path, id } = await fileInCommit(repo, commit, repositoryPath(repo, given), revision)
  return { path, blob: id, size: (await findObject(repo, id))?.size ?? 0, chunks: () => streamBlob(repo, id) }
}

async function fromDisk(context: ToolContext, given: string): Promise<Source> {
  const { repo, path, absolute } = await workingFile(context, given)
  const stats = entryAt(absolute)
  if (!stats) {
    const missing = `There is no file '${given}' in the working tree.`
    throw new GatewayError('not_found', [missing, ...(await passedOver(repo, path, undefined))].join(' '), 'list-files')
  }
  if (!stats.isFile()) throw notAFile(path)
  // A page is kept under the blob id, so the id must be that of the very bytes that are shown.
  if (stats.size <= READ_AT_ONCE_BYTES) {
    const bytes = readFileSync(absolute)
    return { path, blob: blobId(repo, bytes), size: bytes.length, chunks: () => inChunks(bytes) }
  }
  // A save within a tick of the last one would not show in the file's stamp.
  if (!isSettled(stats, Date.now())) await setTimeout(SETTLE_MS + 1)
  const stamps = new Stamps().add(absolute)
  const blob = await blobIdOfFile(repo, absolute, stats)
  async function* chunks(): AsyncGenerator<string> {
    for await (const chunk of createReadStream(absolute, 'latin1')) {
      requireUnchanged()
      yield chunk
    }
    requireUnchanged()
  }
  const requireUnchanged = (): void => {
    if (!stamps.fresh || fileStamp(absolute) !== stampOf(stats))
      throw new GatewayError('busy', `'${given}' was saved while it was being read. Retry.`)
  }
  requireUnchanged()
  return { path, blob, size: stats.size, chunks }
}

async function* inChunks(bytes: Buffer): AsyncGenerator<string> {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.toString('latin1', at, at + CHUNK_BYTES)
}

/** Lines are chosen after redaction: a range could otherwise start in the middle of a key. */
async function* content(
  source: Source,
  heading: string,
  [start, end]: [number, number],
  { redactLines, note }: ToolContext,
): AsyncGenerator<string> {
  let isNotUtf8 = false
  const text = decodeFile(source.chunks(), (remark) => {
    isNotUtf8 = true
    note(remark)
  })
  let line = 1
  let last = ''
  for await (const chunk of redactLines(text)) {
    // Notes come on the last page, so the first says it too.
    if (last === '')
      yield isNotUtf8 && chunk.includes('\ufffd') ? `${heading.trimEnd()}\nEncoding: not UTF-8\n\n` : heading
    if (last === '' && looksBinary(chunk)) return yield 'A binary file; its content is not shown.'
    last = chunk.at(-1) ?? last
    let from = line >= start ? 0 : chunk.length
    for (let at = chunk.indexOf('\n'); at >= 0; at = chunk.indexOf('\n', at + 1)) {
      if (++line === start) from = at + 1
      if (line > end) return yield chunk.slice(from, at + 1)
    }
    yield chunk.slice(from)
  }
  const lines = last === '\n' || last === '' ? line - 1 : line
  if (start > Math.max(lines, 1)) throw pastTheEnd(start, lines)
}
