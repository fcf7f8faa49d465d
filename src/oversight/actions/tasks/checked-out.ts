import { relative } from 'node:path'
import { readReflogs, readReflogTail } from '../../../git/files/reflog.js'
import { currentBranch } from '../../../git/refs.js'
import type { Repository } from '../../../git/repository/repository.js'
import { headCommit } from '../../../git/revisions.js'
import { ofKind } from '../../../journal/changes.js'
import type { OperationRecord } from '../../../journal/operation-log.js'

const REFLOG_DEPTH = 2000

export const branchesAmong = (refs: (string | null | undefined)[]): string[] =>
  refs.flatMap((ref) => /^(?:ref: )?refs\/heads\/(.*)/s.exec(ref ?? '')?.[1] ?? [])

/**
 * The branch that each of these writes, oldest first, had checked out. An edit's record does not say, so this follows
 * HEAD through the other records and, in the main checkout, through a person's own switches.
 */
export async function branchesAtWork(repo: Repository, records: OperationRecord[]): Promise<Map<string, string>> {
  const main = relative(repo.layout.commonDir, repo.top)
  const inMain = records.filter(({ top }) => top === main)
  const hasEdits = inMain.some(({ index, changes }) => !index && ofKind(changes, 'file').length > 0)
  const switches = hasEdits ? await switchesIn(repo) : []
  const firstHead = inMain.map(headOf).find(Boolean)
  const first = switches[0]?.from ?? (firstHead ? branchesAmong([firstHead.before])[0] : await currentBranch(repo))
  const checkedOut = new Map([[main, first]])
  const atWork = new Map<string, string>()
  for (const record of records) {
    const { id, time, top, worktree, changes, watched } = record
    // The reflog has whole seconds.
    while (switches[0] && 1000 * (switches[0].time + 1) <= Date.parse(time)) checkedOut.set(main, switches.shift()?.to)
    const head = headOf(record)
    if (head) checkedOut.set(top, branchesAmong([head.after])[0])
    const [ofWorktree] = branchesAmong(ofKind([...changes, ...watched], 'ref').map(({ name }) => name))
    if (worktree && ofWorktree) checkedOut.set(worktree, ofWorktree)
    const branch = checkedOut.get(worktree ?? top)
    if (branch && (worktree || ofKind(changes, 'file', 'entry').length > 0)) atWork.set(id, branch)
  }
  return atWork
}

const headOf = ({ changes, watched }: OperationRecord) =>
  ofKind([...changes, ...watched], 'ref').find(({ name }) => name === 'HEAD')

/** Oldest first. A detached HEAD is the empty name. */
async function switchesIn(repo: Repository): Promise<{ time: number; from: string; to: string }[]> {
  const refs = (await headCommit(repo)) ? ['HEAD'] : []
  const entries = readReflogTail(repo, 'HEAD', REFLOG_DEPTH) ?? (await readReflogs(repo, refs, REFLOG_DEPTH))
  const named = (name: string): string => (/^([0-9a-f]{7,}|HEAD.*|.*[~^].*)$/.test(name) ? '' : name)
  return entries.reverse().flatMap(({ time, message }) => {
    const [, from, to] = /^checkout: moving from (\S+) to (.+)$/.exec(message) ?? []
    return from && to ? { time, from: named(from), to: named(to) } : []
  })
}
