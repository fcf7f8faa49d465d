import { LRUCache } from 'lru-cache'
import { Stamps } from '../../files/stamps.js'
import { decodeName, IndexFile } from '../files/index-file.js'
import type { Repository } from './repository.js'

/** The index entries that do not stand for an ordinary file. Most repositories have none. */
export interface SpecialEntries {
  /** The commit that each submodule's path records. */
  submodules: Map<string, string>
  /** Marked assume-unchanged. */
  assumed: string[]
  /** Marked skip-worktree, as the files outside a sparse checkout are. */
  skipped: string[]
}

const known = new LRUCache<string, { entries: SpecialEntries; stamps: Stamps }>({ max: 64 })

export async function readSpecialEntries(repo: Repository): Promise<SpecialEntries> {
  const cached = known.get(repo.indexPath)
  if (cached?.stamps.fresh) return cached.entries
  const stamps = new Stamps().add(repo.indexPath)
  const index = await IndexFile.read(repo)
  const submodules = new Map(
    [...index.list('submodules')].map(([name, [entry]]) => [decodeName(name), entry?.id ?? '']),
  )
  const marked = (mark: 'assumed' | 'skipped'): string[] =>
    [...index.list('marked')]
      .filter(([, [entry]]) => entry?.[mark])
      .map(([name]) => decodeName(name))
      .filter((path) => !submodules.has(path))
  const entries = { submodules, assumed: marked('assumed'), skipped: marked('skipped') }
  known.set(repo.indexPath, { entries, stamps })
  return entries
}
