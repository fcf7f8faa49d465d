import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { listingOf } from './caches/kept-listings.js'
import { readSmallBlob } from './caches/resolver.js'
import { streamObjects } from './cat-file.js'
import { splitFields } from './process/records.js'
import { literal } from './repository/paths.js'
import type { Repository } from './repository/repository.js'

export interface TreeEntry {
  mode: string
  type: string
  id: string
  path: string
}

/** Git's own test: a NUL byte near the start. */
export function looksBinary(start: string | Buffer): boolean {
  return start.slice(0, 8000).includes('\0')
}

export async function readBlob(repo: Repository, id: string): Promise<string> {
  return (await readBlobBytes(repo, id)).toString()
}

export async function readBlobBytes(repo: Repository, id: string): Promise<Buffer> {
  const small = await readSmallBlob(repo, id)
  return small === undefined ? (await repo.run('cat-file', ['blob', id])).bytes : Buffer.from(small, 'latin1')
}

/** One character for each byte. */
export async function* streamBlob(repo: Repository, id: string): AsyncGenerator<string> {
  const small = await readSmallBlob(repo, id)
  if (small === undefined) yield* repo.stream('cat-file', ['blob', id], { encoding: 'latin1' })
  else if (small !== '') yield small
}

export async function listTree(repo: Repository, tree: string, recursive = false, path = ''): Promise<TreeEntry[]> {
  const flags = ['-z', '--full-tree', ...(recursive ? ['-r'] : [])]
  const text = await listingOf(repo, 'ls-tree', flags, [tree], path ? [literal(path)] : [])
  return splitFields(text).map((field) => {
    const tab = field.indexOf('\t')
    const [mode = '', type = '', id = ''] = field.slice(0, tab).split(' ')
    return { mode, type, id, path: field.slice(tab + 1) }
  })
}

/** Writes each blob's raw bytes to `<folder>/<id>`. */
export async function extractBlobs(repo: Repository, ids: string[], folder: string): Promise<void> {
  let previous: string | undefined
  for await (const { id, text, isLast } of streamObjects(repo, ids)) {
    writeFileSync(join(folder, id), text, { encoding: 'latin1', flag: id === previous ? 'a' : 'w' })
    previous = isLast ? undefined : id
  }
}
