import { LRUCache } from 'lru-cache'
import type { Repository } from '../repository/repository.js'
import { isWholeId } from './resolver.js'

const listings = new LRUCache<string, string>({
  maxSize: 4_000_000,
  maxEntrySize: 500_000,
  sizeCalculation: (text, key) => text.length + key.length,
})

/** A listing of trees, which their ids fix for good. Any other name can move, so its listing is not kept. */
export async function listingOf(
  repo: Repository,
  command: 'ls-tree' | 'diff-tree',
  flags: string[],
  trees: string[],
  pathspecs: string[] = [],
): Promise<string> {
  const args = [...flags, ...trees, '--', ...pathspecs]
  if (!trees.every((tree) => isWholeId(repo, tree))) return repo.text(command, args)
  const key = JSON.stringify([repo.layout.serial, command, args])
  const text = listings.get(key) ?? (await repo.text(command, args))
  listings.set(key, text)
  return text
}
