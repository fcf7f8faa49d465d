import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { diskSpace, folderBytes, namesIn } from '../../files/disk.js'
import { makeFolder } from '../../files/folders.js'
import { entryAt } from '../../files/stamps.js'
import { countClutter, packObjectStore, packRefs } from '../../git/gc.js'
import type { Repository } from '../../git/repository/repository.js'
import { ofKind } from '../../journal/changes.js'
import { intentPath, listIntents, readIntent } from '../../journal/intent.js'
import { keepAllAlive } from '../../journal/keep.js'
import { whileNothingWrites } from '../../journal/locks.js'
import type { OperationRecord } from '../../journal/operation-log.js'
import { journalPath } from '../../journal/storage.js'
import type { Retention } from '../../journal/sweep.js'
import { forgetPruned } from './purged.js'

const MOST_PACKS = 50
const MOST_LOOSE = 6700
const LONGEST_GAP_SECONDS = 7 * 86_400
/** A write may make objects while it plans, before anything shows that it runs. */
const SHORTEST_GRACE_SECONDS = 30

/** Made when plain git first asks for the clone, which from then on is worth a bitmap. */
export const servedMark = (repo: Repository): string => journalPath(repo, 'served')

/** Repacks and prunes a clone when that is due, and keeps all that undoing `undoable` needs. Gives whether it did. */
export async function repackIfDue(
  repo: Repository,
  undoable: OperationRecord[],
  retention: Retention,
): Promise<boolean> {
  const now = Date.now()
  const mark = journalPath(repo, 'packed')
  const gap = 1000 * Math.min(LONGEST_GAP_SECONDS, retention.snapshotSeconds / 2)
  makeFolder(repo.layout.commonDir, journalPath(repo))
  const last = entryAt(mark)?.mtimeMs
  const { packs, loose, hasBitmap } = countClutter(repo)
  const isCluttered = packs > MOST_PACKS || loose > MOST_LOOSE
  const wantsBitmap = !hasBitmap && (entryAt(servedMark(repo))?.mtimeMs ?? 0) > (last ?? 0)
  // A new clone is packed already. One that cannot be packed is not tried at every sweep.
  if (last === undefined && !isCluttered && !wantsBitmap) writeFileSync(mark, '')
  if (!wantsBitmap && (last === undefined ? !isCluttered : now - last < (isCluttered ? gap / 28 : gap))) return false

  const writesBegan = listIntents(repo).map((name) => readIntent(intentPath(repo, name)).started || now)
  const grace = 1000 * Math.max(retention.snapshotSeconds, SHORTEST_GRACE_SECONDS)
  const before = Math.min(now, ...writesBegan) - grace
  const objects = join(repo.layout.commonDir, 'objects')
  removeAbandonedPacks(join(objects, 'pack'), before)
  if ((diskSpace(objects)?.free ?? Number.POSITIVE_INFINITY) < 2 * (await folderBytes(objects))) return false

  // A commit that a branch still reached when its operation ended may have lost that branch since.
  const needed = undoable.map(({ id, changes, watched }): [string, (string | null)[]] => [
    id,
    ofKind([...changes, ...watched], 'ref').map((ref) => ref.before),
  ])
  await keepAllAlive(repo, new Map(needed))
  const reachable = Math.min(before, now - 1000 * retention.logSeconds)
  if (!(await whileNothingWrites(repo, () => packRefs(repo, { reachable, unreachable: before })))) return false
  writeFileSync(mark, '')
  await packObjectStore(repo, before)
  await forgetPruned(repo)
  return true
}

/** A fetch or a repack that was ended leaves its half-written pack. */
function removeAbandonedPacks(folder: string, before: number): void {
  for (const path of namesIn(folder).flatMap((name) => (/^(tmp_|\.tmp-)/.test(name) ? join(folder, name) : [])))
    if ((entryAt(path)?.mtimeMs ?? before) < before) rmSync(path, { force: true })
}
