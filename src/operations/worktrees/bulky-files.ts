import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { folderBytes } from '../../files/disk.js'
import { listIgnored } from '../../git/ignore.js'
import type { Repository } from '../../git/repository/repository.js'
import { noRoom, roomWithin } from '../../journal/snapshot-room.js'
import { listSome } from '../../output/text.js'

/** Build output may fill this share of the snapshots' room, so that it never keeps an edit from being saved. */
const IGNORED_SHARE = 0.5
/** A smaller ignored file or folder, such as `.env`, is left out only if there is no other way. */
const BULKY_BYTES = 1024 * 1024

/**
 * The ignored files and folders that a removed worktree's snapshot leaves out, which takes the caller's `consent`.
 * Throws when the snapshot could not be kept. `changed` are the other files that git cannot give back.
 */
export async function bulkyFilesToDrop(
  worktree: Repository,
  changed: string[],
  limit: number,
  consent: boolean,
): Promise<string[]> {
  const sizesOf = async (paths: string[]): Promise<{ path: string; bytes: number }[]> => {
    const sizes = []
    for (const path of new Set(paths))
      sizes.push({ path, bytes: await folderBytes(join(worktree.top, path.replace(/\/$/, ''))) })
    return sizes.sort((one, other) => other.bytes - one.bytes)
  }
  const sum = (sizes: { bytes: number }[]): number => sizes.reduce((total, { bytes }) => total + bytes, 0)
  const room = await roomWithin(worktree, limit)
  const work = sum(await sizesOf(changed))
  if (work > Math.max(0, room)) throw noRoom(work, limit)
  const ignored = await sizesOf(outermost(await listIgnored(worktree)))
  const spare = Math.max(room - work - limit * (1 - IGNORED_SHARE), Math.min(BULKY_BYTES, room - work), 0)
  let kept = sum(ignored)
  if (!consent && kept > spare) {
    const largest = listSome(
      ignored.map(({ path }) => path),
      5,
    )
    throw new GatewayError(
      'would_lose_work',
      `The worktree has ${kept} bytes of ignored files (${largest}), and undo has room for ${Math.floor(spare)} ` +
        '(--max-total-snapshot-bytes). Nothing was changed. To delete the bulky ones for good, pass discard_ignored.',
    )
  }
  const dropped: string[] = []
  for (const { path, bytes } of consent ? ignored : []) {
    if (kept <= spare && bytes < BULKY_BYTES) break
    kept -= bytes
    dropped.push(path)
  }
  return dropped
}

/** Git lists a folder that holds only ignored files, and then those files too. */
function outermost(sorted: string[]): string[] {
  let folder: string | undefined
  return sorted.filter((path) => {
    if (folder && path.startsWith(folder)) return false
    folder = path.endsWith('/') ? path : undefined
    return true
  })
}
