import { appendFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { GatewayError } from '../errors.js'
import { listingOf } from './caches/kept-listings.js'
import { MOST_AT_ONCE, readSmallBlob } from './caches/resolver.js'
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

/** Writes each blob's raw bytes to `<folder>/<id>`. It starts one git at most. */
export async function extractBlobs(repo: Repository, ids: string[], folder: string): Promise<void> {
  const small = ids.length > MOST_AT_ONCE ? [] : await Promise.all(ids.map((id) => readSmallBlob(repo, id)))
  for (const [at, id] of ids.entries()) {
    const content = small[at]
    if (content !== undefined) writeFileSync(join(folder, id), content, 'latin1')
  }
  const others = ids.filter((_, at) => small[at] === undefined)
  if (others.length > 0) await extractInBatch(repo, others, folder)
}

async function extractInBatch(repo: Repository, ids: string[], folder: string): Promise<void> {
  let pending = ''
  let current: { path: string; left: number } | undefined
  // In Latin-1 each byte is one character.
  for await (const chunk of repo.stream('cat-file', ['--batch'], {
    input: `${ids.join('\n')}\n`,
    encoding: 'latin1',
  })) {
    pending += chunk
    while (current ? pending !== '' : pending.includes('\n')) {
      if (!current) {
        const header = pending.slice(0, pending.indexOf('\n'))
        const [id = '', type, size] = header.split(' ')
        if (type !== 'blob') throw new GatewayError('not_found', `Git no longer has the blob ${id}.`)
        // A newline follows the content.
        current = { path: join(folder, id), left: Number(size) + 1 }
        pending = pending.slice(header.length + 1)
        continue
      }
      const taken = Math.min(current.left, pending.length)
      appendFileSync(current.path, pending.slice(0, Math.min(taken, current.left - 1)), 'latin1')
      pending = pending.slice(taken)
      current.left -= taken
      if (current.left === 0) current = undefined
    }
  }
}
