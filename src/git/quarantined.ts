import { splitStream } from './process/records.js'
import type { Repository } from './repository/repository.js'

/** The objects in a folder that is not the repository's own, and their size, inflated. */
export async function listQuarantined(repo: Repository, folder: string): Promise<{ ids: Set<string>; bytes: number }> {
  const found = { ids: new Set<string>(), bytes: 0 }
  const flags = ['--batch-all-objects', '--unordered', '--buffer', '--batch-check=%(objectname) %(objectsize)']
  for await (const lines of splitStream(
    repo.stream('cat-file', flags, { env: { GIT_OBJECT_DIRECTORY: folder } }),
    '\n',
  )) {
    for (const [id = '', size] of lines.map((line) => line.split(' '))) {
      found.ids.add(id)
      found.bytes += Number(size)
    }
  }
  return found
}
