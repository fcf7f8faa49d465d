import type { OperationRecord } from '../../journal/operation-log.js'
import { differences } from '../../journal/state.js'

/** What an operation changed, by name only: the content of a snapshot is never served. */
export function describeChanges({ before, after = before }: OperationRecord): {
  refs: { name: string; before: string | null; after: string | null }[]
  files: string[]
} {
  const refs = differences('ref', before, after).filter(({ name }) => name === 'HEAD' || name.startsWith('refs/'))
  return {
    refs: refs.map((ref) => ({ name: ref.name, before: ref.before ?? null, after: ref.after ?? null })),
    files: differences('file', before, after).map(({ name }) => name),
  }
}
