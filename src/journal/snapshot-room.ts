import { appendFileSync, writeFileSync } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { GatewayError } from '../errors.js'
import { replaceFile } from '../files/atomic-file.js'
import { folderBytes } from '../files/disk.js'
import { entryAt, readIfFile } from '../files/stamps.js'
import type { Repository } from '../git/repository/repository.js'
import { listOperationIds } from './operation-log.js'
import { Snapshot } from './snapshot.js'
import { journalPath } from './storage.js'

// The tally spares a write the measuring of every snapshot. Its first line is the limit at the last sweep, and the
// others add up to at least what the snapshots hold.
const tallyPath = (repo: Repository): string => journalPath(repo, 'snapshot-bytes')
const readTally = (repo: Repository): number[] | undefined => readIfFile(tallyPath(repo))?.match(/\d+/g)?.map(Number)

/** What all of a repository's snapshots hold. */
export async function snapshotBytes(repo: Repository): Promise<number> {
  let total = 0
  for (const [at, id] of listOperationIds(repo).entries()) {
    if (at % 32 === 31) await setImmediate()
    repo.context.control.throwIfStopped()
    total += await folderBytes(new Snapshot(repo, id).path)
  }
  return total
}

/** The limit under which the present snapshots were promised. */
export function limitAtLastSweep(repo: Repository): number | undefined {
  return readTally(repo)?.[0]
}

export function restartTally(repo: Repository, limit: number, bytes: number): void {
  replaceFile(tallyPath(repo), (temporary) => writeFileSync(temporary, `${limit}\n${bytes}\n`))
}

export async function addToTally(repo: Repository, snapshot: Snapshot): Promise<void> {
  const bytes = await folderBytes(snapshot.path)
  if (bytes > 0 && entryAt(tallyPath(repo))) appendFileSync(tallyPath(repo), `${bytes}\n`)
}

/** How many more bytes the snapshots may hold within `limit`. */
export async function roomWithin(repo: Repository, limit: number): Promise<number> {
  const tallied = readTally(repo)?.slice(1)
  return limit - (tallied ? tallied.reduce((sum, bytes) => sum + bytes, 0) : await snapshotBytes(repo))
}

export function noRoom(bytes: number, limit: number): GatewayError {
  return new GatewayError(
    'would_lose_work',
    `Undo would need ${bytes} more bytes, and this repository's snapshots may hold ${limit} in all ` +
      '(--max-total-snapshot-bytes). Nothing was changed. Have the operator raise that limit, or wait until older snapshots expire.',
  )
}
