import { createHash } from 'node:crypto'
import { relative } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { GatewayError } from '../errors.js'
import type { FileLock } from '../files/file-lock.js'
import { tryLockFile } from '../files/file-lock.js'
import { makeFolder } from '../files/folders.js'
import type { Repository } from '../git/repository/repository.js'
import { journalPath } from './storage.js'

/** The lock of a repository's transfers. */
export const TRANSFERS = 'transfer'
/** Merges on the host wait only for each other, so that an approved one is sent once. */
export const MERGES = 'merges'
/** Any other name is a worktree's. */
export const isNetworkLock = (name: string): boolean => name === TRANSFERS || name === MERGES

/** Keeps every local write out, for the moment in which upkeep changes what any of them might. */
const ALL_WRITES = 'all-writes'
const UPKEEP_PATIENCE_MS = 3000

const LONGEST_POLL_MS = 20
/** Gives up this long before the deadline, to say why. */
const MARGIN_MS = 100
const SHARED_STATE_PATIENCE_MS = 30_000

/** A held lock. Git inherits its descriptors, so after a crash it stays held until git has ended too. */
export interface WriteLock {
  name: string
  fds: number[]
  release(): void
}

/** It stays the same when the repository moves. */
export function worktreeLockName(repo: Repository, top: string): string {
  return createHash('sha256').update(relative(repo.layout.commonDir, top)).digest('hex').slice(0, 16)
}

/** The files that make up a lock, in the order they are taken. Every local write shares the one that upkeep takes alone. */
function partsOf(repo: Repository, name: string): { base: string; shared: boolean }[] {
  if (isNetworkLock(name)) return [{ base: journalPath(repo, name), shared: false }]
  if (name === ALL_WRITES) return [{ base: journalPath(repo, 'write'), shared: false }]
  return [
    { base: journalPath(repo, 'locks', name), shared: false },
    { base: journalPath(repo, 'write'), shared: true },
  ]
}

function heldAs(name: string, files: FileLock[]): WriteLock {
  return {
    name,
    get fds() {
      return files.map(({ fd }) => fd)
    },
    release() {
      for (const file of files.splice(0)) file.release()
    },
  }
}

export function tryTakeLock(repo: Repository, name: string): WriteLock | undefined {
  makeFolder(repo.layout.commonDir, journalPath(repo, 'locks'))
  const files: FileLock[] = []
  const lock = heldAs(name, files)
  for (const { base, shared } of partsOf(repo, name)) {
    const file = tryLockFile(`${base}.lock`, { shared })
    if (!file) return void lock.release()
    files.push(file)
  }
  return lock
}

/** Waits for a lock, across processes. */
export async function takeLock(repo: Repository, name: string, deadline: number): Promise<WriteLock> {
  makeFolder(repo.layout.commonDir, journalPath(repo, 'locks'))
  const files: FileLock[] = []
  const lock = heldAs(name, files)
  try {
    for (const { base, shared } of partsOf(repo, name)) {
      // Whoever waits holds the turnstile, so a busy process cannot take the lock again ahead of it.
      const turnstile = await waitFor(repo, () => tryLockFile(`${base}.turnstile`), deadline)
      files.push(
        await waitFor(repo, () => tryLockFile(`${base}.lock`, { shared }), deadline).finally(turnstile.release),
      )
    }
    return lock
  } catch (error) {
    lock.release()
    throw error
  }
}

/** For the moment in which a write changes what all worktrees share: owners, settings, stashes, the worktree list. */
export function withSharedState<Result>(repo: Repository, work: () => Result | Promise<Result>): Promise<Result> {
  return withBriefLock(repo, 'shared', work)
}

/** A lock for a few steps inside a write. */
export async function withBriefLock<Result>(
  repo: Repository,
  name: 'shared' | 'worktree-count' | 'approvals' | 'reviews',
  work: () => Result | Promise<Result>,
): Promise<Result> {
  makeFolder(repo.layout.commonDir, journalPath(repo))
  const path = journalPath(repo, `${name}.lock`)
  const lock = await waitFor(repo, () => tryLockFile(path), Date.now() + SHARED_STATE_PATIENCE_MS)
  try {
    return await work()
  } finally {
    lock.release()
  }
}

/** Does brief work while no write or transfer runs. Gives false, with nothing done, if they do not pause soon. */
export async function whileNothingWrites(repo: Repository, work: () => Promise<void>): Promise<boolean> {
  const { context } = repo
  const { lowPriority } = context
  const held: WriteLock[] = []
  try {
    for (const name of [TRANSFERS, MERGES, ALL_WRITES])
      held.push(await takeLock(repo, name, Date.now() + UPKEEP_PATIENCE_MS))
    // Callers may be waiting now.
    context.lowPriority = false
    await work()
    return true
  } catch (error) {
    if (error instanceof GatewayError && error.code === 'busy') return false
    throw error
  } finally {
    context.lowPriority = lowPriority
    for (const lock of held) lock.release()
  }
}

/** The first thing that `attempt` gives before the deadline. */
export async function waitFor<Result>(
  repo: Repository,
  attempt: () => Result | undefined,
  deadline: number,
  obstacle = (): string => 'another write held it until the deadline.',
): Promise<Result> {
  for (let delay = 1; Date.now() < deadline - MARGIN_MS; delay = Math.min(delay * 2, LONGEST_POLL_MS)) {
    repo.context.control.throwIfStopped()
    const result = attempt()
    if (result) return result
    await sleep(delay)
  }
  throw new GatewayError('busy', `The repository is busy, retry: ${obstacle()} Nothing was changed.`)
}
