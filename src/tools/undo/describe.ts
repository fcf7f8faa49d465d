import { ofKind } from '../../journal/changes.js'
import type { OperationRecord } from '../../journal/operation-log.js'
import type { Effects } from '../task.js'

const MOST_NAMED = 50

/** What an operation changed, by name only. */
export function describeChanges({ changes }: OperationRecord): {
  refs: { name: string; before: string | null; after: string | null }[]
  files: string[]
} {
  const refs = ofKind(changes, 'ref').filter(({ name }) => name === 'HEAD' || name.startsWith('refs/'))
  return { refs: refs.map(({ kind: _, ...ref }) => ref), files: ofKind(changes, 'file').map(({ name }) => name) }
}

/** Of one operation, or of the several that one call made. */
export function effectsOf(...records: OperationRecord[]): Effects {
  const changes = records.map(describeChanges)
  const [refs, files] = [changes.flatMap((change) => change.refs), changes.flatMap((change) => change.files)]
  const { sent, merged } = records.at(-1) ?? {}
  const moves = (sent ?? (merged ? [merged] : [])).map(({ remote: name, ref, before, after }) => ({
    name,
    ref,
    before,
    after,
  }))
  return {
    refs: refs.slice(0, MOST_NAMED),
    refs_changed: refs.length,
    files: files.slice(0, MOST_NAMED),
    files_changed: files.length,
    remote: moves[0],
    remote_refs: moves.length > 1 ? moves.slice(0, MOST_NAMED) : undefined,
    pull_request: merged?.number,
  }
}
