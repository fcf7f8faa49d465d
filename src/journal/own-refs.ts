import { findObject } from '../git/caches/resolver.js'
import type { ReflogEntry } from '../git/files/reflog.js'
import { readReflogs, readReflogTail } from '../git/files/reflog.js'
import { checkedOutRefs } from '../git/refs.js'
import type { Repository } from '../git/repository/repository.js'
import type { Change } from './changes.js'
import type { OperationRecord } from './operation-log.js'
import { isSymbolic, readRef } from './present.js'

const FIRST_DEPTH = 8

/** The part of an operation's id that its reflog entries carry. */
export const markOf = ({ id }: OperationRecord): string => id.slice(-6)

/**
 * How this operation's git moved HEAD and the branches, as their reflogs tell. `expected` holds in `after` what each
 * would be had git left it alone.
 */
export async function learnRefMoves(
  repo: Repository,
  record: OperationRecord,
  expected: Change<'ref'>[],
): Promise<Change<'ref'>[]> {
  const known = new Map<string, string | null | undefined>(expected.map(({ name, after }) => [name, after]))
  // Someone may have switched branches just before git started.
  for (const name of await checkedOutRefs(repo)) if (!known.has(name)) known.set(name, undefined)
  const moves: Change<'ref'>[] = []
  for (const [name, was] of known) {
    if (name !== 'HEAD' && !name.startsWith('refs/heads/')) continue
    const now = await readRef(repo, name)
    if (now === null || now === was || (isSymbolic(now) && isSymbolic(was ?? null))) continue
    const run = await ownRun(repo, name, record)
    if (!run) continue
    const { newest, earlier } = run
    // Someone else moved it after the write had looked, and git went on from there.
    const wasOvertaken =
      earlier && earlier.time >= Math.floor(Date.parse(record.time) / 1000) && !isSymbolic(was ?? null)
    const before = wasOvertaken || was === undefined ? (earlier?.id ?? null) : was
    moves.push({ kind: 'ref', name, before, after: newest.position === 0 && isSymbolic(now) ? now : newest.id })
  }
  return moves
}

/** The last entry that the operation made, and the one before its last unbroken run of entries. */
async function ownRun(
  repo: Repository,
  ref: string,
  record: OperationRecord,
): Promise<{ newest: ReflogEntry; earlier: ReflogEntry | undefined } | undefined> {
  const since = Math.floor(Date.parse(record.time) / 1000)
  for (let depth = FIRST_DEPTH; ; depth *= 16) {
    const entries =
      readReflogTail(repo, ref, depth) ?? ((await findObject(repo, ref)) ? await readReflogs(repo, [ref], depth) : [])
    // The one kind of step for which git ignores GIT_REFLOG_ACTION.
    const isOwn = ({ mark, message }: ReflogEntry, at: number): boolean =>
      mark === markOf(record) ||
      (message === 'rebase: fast-forward' &&
        entries.slice(at).find((entry) => entry.message !== message)?.mark === markOf(record))
    const first = entries.findIndex(isOwn)
    const earlier = first < 0 ? undefined : entries.find((entry, at) => at > first && !isOwn(entry, at))
    const isAll = entries.length < depth || (entries.at(-1)?.time ?? 0) < since
    const isSettled = earlier !== undefined && earlier.message !== 'rebase: fast-forward' && first === 0
    if (isAll || isSettled) return entries[first] && { newest: entries[first], earlier }
  }
}
