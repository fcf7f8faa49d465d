import { splitFields } from './records.js'
import type { Repository } from './repository.js'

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

export function streamBlob(repo: Repository, id: string): AsyncGenerator<string> {
  return repo.stream('cat-file', ['blob', id])
}

export async function listTree(repo: Repository, tree: string, recursive = false): Promise<TreeEntry[]> {
  const text = await repo.text('ls-tree', ['-z', '--full-tree', ...(recursive ? ['-r'] : []), tree])
  return splitFields(text).map((field) => {
    const tab = field.indexOf('\t')
    const [mode = '', type = '', id = ''] = field.slice(0, tab).split(' ')
    return { mode, type, id, path: field.slice(tab + 1) }
  })
}
