import { resolve } from 'node:path'
import type { Repository } from '../../git/repository/repository.js'
import { ofKind } from '../../journal/changes.js'
import { listOperationIds, type OperationRecord, readOperation } from '../../journal/operation-log.js'
import { count, oneLine } from '../../output/text.js'
import { effectsOf } from '../../tools/undo/describe.js'
import { labelOf, worktreeName } from '../../writes/ownership.js'
import { nameOf } from './shared.js'

export type WriteView = ReturnType<typeof viewOfWrite>

/** `undo` is the operation that has taken it back. */
export function viewOfWrite(repo: Repository, record: OperationRecord, undo?: OperationRecord) {
  const { id, time, principal, session, tool, status, undoes, approval, worktree, top } = record
  return {
    id,
    time,
    repository: nameOf(repo),
    principal,
    session: session && labelOf(record),
    tool,
    status,
    worktree: worktreeName(repo, resolve(repo.layout.commonDir, worktree ?? top)) || undefined,
    summary: summaryOf(record),
    ...effectsOf(record),
    approval,
    undoes,
    undone: undo && { id: undo.id, by: undo.principal, time: undo.time },
  }
}

/** Newest first, down to and with the operation `id`. */
export function operationsFrom(repo: Repository, id: string): OperationRecord[] {
  return listOperationIds(repo).flatMap((later) => (later >= id && readOperation(repo, later)) || [])
}

/** For each write that stands undone, its undo. An undo that was undone in turn does not count. */
export function undosAmong(newestFirst: OperationRecord[]): Map<string, OperationRecord> {
  const undos = new Map<string, OperationRecord>()
  for (const record of newestFirst)
    if (record.undoes && record.status === 'done' && !undos.has(record.id)) undos.set(record.undoes, record)
  return undos
}

export const shortValue = (value: string): string =>
  value.replace(/^ref: refs\/heads\//, '').replace(/^([0-9a-f]{8})[0-9a-f]{32,}$/, '$1')
export const shortRef = (name: string): string => name.replace(/^refs\/(heads\/|remotes\/)?/, '')
/** `worktree task`, or for a pushed branch `origin/task`. */
export const ownedThing = (key: string): string =>
  key.startsWith('pushed/') ? key.slice('pushed/'.length) : key.replace('/', ' ')

function describeMove(name: string, before: string | null, after: string | null): string {
  if (after === null) return `deleted ${name}`
  return before === null
    ? `created ${name} at ${shortValue(after)}`
    : `${name} ${shortValue(before)} → ${shortValue(after)}`
}

/** Its effects on one line. */
function summaryOf(record: OperationRecord): string {
  const { refs, refs_changed, files, files_changed, remote } = effectsOf(record)
  if (record.merged) return `merged #${record.merged.number} into ${shortRef(record.merged.ref)}`
  if (remote) {
    const more = (record.sent?.length ?? 1) - 1
    const move = describeMove(`${remote.name}/${shortRef(remote.ref)}`, remote.before, remote.after)
    return more > 0 ? `${move}, ${count(more, 'more ref')}` : move
  }
  const owners = ofKind(record.changes, 'owner').filter(({ name }) => /^(worktree|pushed)\//.test(name))
  const folder = ofKind(record.changes, 'folder').find(({ name }) => name === record.worktree)
  const staged = ofKind(record.changes, 'entry').length
  const parts = [
    ...(folder
      ? [`${folder.after ? 'added' : 'removed'} worktree ${folder.name.replace(/^.*?\.worktrees\//s, '')}`]
      : owners.map(
          ({ name, after }) => `${after?.released ? 'released' : after ? 'took' : 'removed'} ${ownedThing(name)}`,
        )),
    ...refs.slice(0, 2).map(({ name, before, after }) => describeMove(shortRef(name), before, after)),
    ...(refs_changed > 2 ? [count(refs_changed - 2, 'more ref')] : []),
    ...(files_changed > 2 ? [count(files_changed, 'file')] : files.map(oneLine)),
  ]
  return parts.join(', ') || (staged > 0 ? `${count(staged, 'file')} in the index` : 'no change')
}
