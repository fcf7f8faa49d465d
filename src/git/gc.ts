import { join } from 'node:path'
import { GatewayError } from '../errors.js'
import { namesIn } from '../files/disk.js'
import type { Repository } from './repository/repository.js'

const asDate = (time: number): string => new Date(Math.max(time, 86_400_000)).toISOString().replace(/\.\d+Z/, 'Z')

/** How many packs there are and, as git estimates it from one of their 256 folders, how many loose objects. */
export function countClutter({ layout }: Repository): { packs: number; loose: number; hasBitmap: boolean } {
  const names = (folder: string): string[] => namesIn(join(layout.commonDir, 'objects', folder))
  return {
    packs: names('pack').filter((name) => name.endsWith('.pack')).length,
    loose: names('17').length * 256,
    hasBitmap: names('pack').some((name) => name.endsWith('.bitmap')),
  }
}

/** The part of `git gc` that locks refs. Stashes never expire. */
export async function packRefs(repo: Repository, expiry: { reachable: number; unreachable: number }): Promise<void> {
  await repo.run('pack-refs', ['--all', '--prune'])
  await repo.run('reflog', ['expire', '--all'], {
    overrides: [
      ['gc.reflogExpire', asDate(expiry.reachable)],
      ['gc.reflogExpireUnreachable', asDate(expiry.unreachable)],
      ['gc.refs/stash.reflogExpire', 'never'],
      ['gc.refs/stash.reflogExpireUnreachable', 'never'],
    ],
  })
}

/** The rest of `git gc`, which locks no ref: it repacks, and deletes what nothing reaches and is older than `before`. */
export async function packObjectStore(repo: Repository, before: number): Promise<void> {
  if (repo.config.possible.some(({ key }) => key === 'gc.recentobjectshook'))
    throw new GatewayError('unsafe_repository', 'The configuration sets gc.recentObjectsHook. Remove that setting.')
  await repo.run('gc', ['--quiet', '--cruft', `--prune=${asDate(before)}`], {
    overrides: [
      ['gc.packRefs', 'false'],
      ['gc.reflogExpire', 'never'],
      ['gc.reflogExpireUnreachable', 'never'],
      // After a restore to another path, every worktree looks deleted until it is repaired.
      ['gc.worktreePruneExpire', 'never'],
      // They make a clone through the gateway several times cheaper.
      ['repack.writeBitmaps', 'true'],
      ['pack.threads', '1'],
      ['pack.windowMemory', '128m'],
    ],
  })
}
