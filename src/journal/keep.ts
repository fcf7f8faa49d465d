import { dirname } from 'node:path'
import { findObject } from '../git/caches/resolver.js'
import { readLooseBranch } from '../git/files/head-file.js'
import { listRefs } from '../git/refs.js'
import type { Repository } from '../git/repository/repository.js'
import { commitsOnNoRef } from '../git/rev-list.js'
import type { RefUpdate } from '../git/update-ref.js'
import { updateRefs } from '../git/update-ref.js'
import type { Change } from './changes.js'
import type { OperationRecord } from './operation-log.js'

const PREFIX = 'refs/mcp-gateway/keep/'

type Values = (string | null | undefined)[]

/** Gives a ref to each of these that is a tag object, or a commit that no branch or tag reaches, so that `git gc` leaves it for undo. */
export function keepAlive(
  repo: Repository,
  operation: string,
  values: Values,
  options: { evenIfReachable?: boolean } = {},
): Promise<void> {
  return keepAllAlive(repo, new Map([[operation, values]]), options)
}

/** Keeps what the refs held before these changes, and `others`. The two commonest cases need no walk of the history. */
export async function keepReplaced(
  repo: Repository,
  { id, undoes }: Pick<OperationRecord, 'id' | 'undoes'>,
  refs: Change<'ref'>[],
  others: Values,
): Promise<void> {
  const dropped: Values = []
  const unsure = [...others]
  const moved = refs.filter(({ name, before, after }) => name.startsWith('refs/heads/') && before && after)
  for (const ref of refs) {
    if (moved.length > 1 || ref !== moved[0]) unsure.push(ref.before)
    // A commit was added, so the branch still reaches the old one.
    else if (
      (await findObject(repo, `${ref.after}^`))?.id === ref.before &&
      readLooseBranch(repo, ref.name) === ref.after
    )
      continue
    // An undo nearly always drops it, and a ref too many does no harm.
    else (undoes ? dropped : unsure).push(ref.before)
  }
  await keepAlive(repo, id, dropped, { evenIfReachable: true })
  await keepAlive(repo, id, unsure)
}

/** `keepAlive` for many operations at once. */
export async function keepAllAlive(
  repo: Repository,
  byOperation: Map<string, Values>,
  { evenIfReachable = false } = {},
): Promise<void> {
  const idsAmong = (values: Values): string[] => [
    ...new Set(values.filter((value): value is string => /^[0-9a-f]+$/.test(value ?? ''))),
  ]
  const ids = idsAmong([...byOperation.values()].flat())
  if (ids.length === 0) return
  const needy = evenIfReachable ? new Set(ids) : await commitsOnNoRef(repo, ids)
  for (const id of ids) if (!needy.has(id) && (await findObject(repo, id))?.type === 'tag') needy.add(id)
  const kept = [...byOperation].flatMap(([operation, values]) =>
    idsAmong(values)
      .filter((id) => needy.has(id))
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
