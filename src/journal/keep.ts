import { dirname } from 'node:path'
import { existingObjects, findObject } from '../git/caches/resolver.js'
import { listRefs } from '../git/refs.js'
import type { Repository } from '../git/repository/repository.js'
import { commitsOutside } from '../git/rev-list.js'
import type { RefUpdate } from '../git/update-ref.js'
import { updateRefs } from '../git/update-ref.js'
import type { Change } from './changes.js'
import type { OperationRecord } from './operation-log.js'

const PREFIX = 'refs/mcp-gateway/keep/'

type Values = (string | null | undefined)[]

const idsAmong = (values: Values): string[] => [
  ...new Set(values.filter((value): value is string => /^[0-9a-f]+$/.test(value ?? ''))),
]

/** Gives each of these commits and tags a ref, so that `git gc` leaves it for undo. */
export function keepAlive(repo: Repository, operation: string, values: Values): Promise<void> {
  return keepAllAlive(repo, new Map([[operation, values]]))
}

/**
 * Keeps what the refs held before these changes, and `others`. That another branch reaches a commit is no help, since
 * a person may delete it. Only a ref's own new value is, because undo needs that unmoved.
 */
export async function keepReplaced(
  repo: Repository,
  { id, undoes }: Pick<OperationRecord, 'id' | 'undoes'>,
  refs: Change<'ref'>[],
  others: Values,
): Promise<void> {
  // An undo nearly always drops the old commit, and a ref too many does no harm.
  const mayBeReached = ({ name, before, after }: Change<'ref'>): boolean =>
    !undoes && /^refs\/(heads|remotes)\//.test(name) && idsAmong([before, after]).length === 2
  const moved = refs.filter(mayBeReached)
  const [only] = moved
  // The commonest case, a commit that was added, needs no walk of the history.
  const isExtended = only && moved.length === 1 && (await findObject(repo, `${only.after}^`))?.id === only.before
  const olds = isExtended ? [] : idsAmong(moved.map(({ before }) => before))
  const outside =
    olds.length > 0 ? await commitsOutside(repo, olds, idsAmong(moved.map(({ after }) => after))) : undefined
  const replaced = refs.filter((ref) => !mayBeReached(ref)).map(({ before }) => before)
  await keepAlive(repo, id, [...others, ...replaced, ...olds.filter((old) => outside?.has(old))])
}

/** `keepAlive` for many operations at once. */
export async function keepAllAlive(repo: Repository, byOperation: Map<string, Values>): Promise<void> {
  const ids = idsAmong([...byOperation.values()].flat())
  const existing = await existingObjects(repo, ids)
  const kept = [...byOperation].flatMap(([operation, values]) =>
    idsAmong(values)
      .filter((id) => existing.has(id))
      .map((id): RefUpdate => ({ name: `${PREFIX}${operation}/${id}`, after: id })),
  )
  await updateRefs(repo, kept, 'keep for undo')
}

/** Drops the refs of the operations that `isOver` names. */
export async function stopKeeping(repo: Repository, isOver: (operation: string) => boolean): Promise<void> {
  const expired = (await listRefs(repo, [PREFIX])).filter(({ name }) => isOver(dirname(name.slice(PREFIX.length))))
  await updateRefs(
    repo,
    expired.map(({ name }) => ({ name, after: null })),
    'expired',
  )
}
