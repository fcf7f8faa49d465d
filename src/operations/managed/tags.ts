import { existingObjects } from '../../git/caches/resolver.js'
import { isValidRefName, listRefs } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { type Change, differs, ofKind } from '../../journal/changes.js'
import { knownTags } from '../../journal/following.js'
import type { Operation } from '../../journal/operation.js'
import { listOperationIds, readOperations } from '../../journal/operation-log.js'
import { changedSince } from '../../journal/present.js'
import { applyChanges } from '../../journal/steps.js'

export const TAGS = 'refs/tags/'

export interface TagUpdate {
  /** The remote's tags whose objects must be fetched first. */
  wanted: string[]
  apply(operation: Operation): Promise<void>
}

/** What makes the clone's tags those of the remote. A tag that was made in the clone stays as it is. */
export async function planTagUpdate(repo: Repository, listed: Map<string, string>): Promise<TagUpdate> {
  const remote = new Map([...listed].filter(([name]) => name.startsWith(TAGS) && isValidRefName(name)))
  const local = new Map((await listRefs(repo, [TAGS])).map(({ name, id }) => [name, id]))
  const own = ownTags(repo, local, remote)
  const lastOperation = own.size > 0 ? listOperationIds(repo)[0] : undefined
  const isInOwnWay = (name: string): boolean =>
    [...own.keys()].some((tag) => `${name}/`.startsWith(`${tag}/`) || tag.startsWith(`${name}/`))
  const moves = [...new Set([...local.keys(), ...remote.keys()])]
    .map(
      (name): Change<'ref'> => ({
        kind: 'ref',
        name,
        before: local.get(name) ?? null,
        after: remote.get(name) ?? null,
      }),
    )
    .filter((move) => differs(move) && !isInOwnWay(move.name))
  return {
    wanted: moves.filter(({ after }) => after).map(({ name }) => name),
    async apply(operation) {
      const arrived = await existingObjects(
        repo,
        moves.flatMap(({ after }) => after ?? []),
      )
      // One that moved again during the fetch, there or here, waits for the next.
      const possible = moves.filter(({ after }) => after === null || arrived.has(after))
      const overtaken = await changedSince(
        repo,
        possible.map((move) => ({ ...move, after: move.before })),
      )
      const ready = possible.filter(({ name }) => !overtaken.some((move) => move.name === name))
      // Deletions go first, since `v1/rc` cannot be made beside `v1`.
      for (const isDeletion of [true, false])
        await applyChanges(
          operation,
          ready.filter(({ after }) => (after === null) === isDeletion),
          'scheduled fetch',
        )
      for (const { name, before } of moves)
        if (before && !ready.some((move) => move.name === name)) remote.set(name, before)
      await knownTags.update(repo, () => ({
        remote: Object.fromEntries(remote),
        own: Object.fromEntries(own),
        lastOperation,
      }))
    },
  }
}

/** The tags that differ from the remote's, and of which nothing shows that the remote ever had them so. */
function ownTags(repo: Repository, local: Map<string, string>, remote: Map<string, string>): Map<string, string> {
  const known = knownTags.read(repo)
  const own = new Map([...local].filter(([name, id]) => remote.get(name) !== id && known.remote?.[name] !== id))
  const unexplained = new Set(own.keys())
  const readUpTo = [...own].every(([name, id]) => known.own[name] === id) ? (known.lastOperation ?? '') : ''
  // A caller may have fetched or pushed it since the last scheduled fetch.
  for (const { id, changes, fetches, sent = [] } of own.size > 0 ? readOperations(repo) : []) {
    if (id <= readUpTo || unexplained.size === 0) break
    for (const { ref, after } of sent) if (own.get(ref) === after && unexplained.delete(ref)) own.delete(ref)
    for (const { name, after } of ofKind(changes, 'ref'))
      if (own.get(name) === after && unexplained.delete(name) && fetches?.includes(name)) own.delete(name)
  }
  // An earlier release kept no list. A name that the remote has, and that no caller set, came with the clone.
  for (const name of known.remote ? [] : unexplained) if (remote.has(name)) own.delete(name)
  return own
}
