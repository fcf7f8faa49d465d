import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Repository } from '../../git/repository/repository.js'
import {
  changedAnything,
  idPrefix,
  listOperationIds,
  type OperationRecord,
  readOperation,
  readOperations,
} from '../../journal/operation-log.js'
import { readWriteDiff } from '../../operations/reading/write-diff.js'
import { optionalCount, optionalText, RepoPath, text } from '../../tools/schemas.js'
import { undoOperation } from '../../tools/undo/undo-operation.js'
import { defineAction } from './define.js'
import { FILTER, fromEach, nameOf, PageNumber, windowOf } from './shared.js'
import { previewUndo, rescueOr } from './undo-preview.js'
import { operationsFrom, undosAmong, viewOfWrite } from './write-view.js'

/** List the writes of all repositories, newest first. Scheduled fetches show only under their principal. */
export const listActivity = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({
    ...FILTER,
    before: optionalText('Only those older than this operation'),
    id: optionalText('Only this operation'),
    limit: optionalCount('Default 50', 100_000, 1),
  }),
  async run({ before, id: only, limit = 50, ...filter }, context) {
    const { repository, principal } = filter
    const { window, first, next } = await windowOf(context, filter)
    const [lowest, ends] = [idPrefix(first), [next && idPrefix(next), before]]
    const isInWindow = (id: string): boolean => id >= lowest && ends.every((end) => !end || id < end)
    const isWanted = (record: OperationRecord): boolean =>
      principal === undefined ? only !== undefined || record.tool !== 'task:fetch' : record.principal === principal
    let found: { repo: Repository; record: OperationRecord }[] = []
    const isOver = (newest: string): boolean => newest < lowest || newest <= (found[limit]?.record.id ?? '')
    await fromEach(context, { only: repository, folder: 'mcp-gateway/operations', isOver }, (repo) => {
      const writes: typeof found = []
      for (const id of only === undefined ? listOperationIds(repo).filter(isInWindow) : [only]) {
        if (isOver(id)) break
        const record = readOperation(repo, id)
        if (record && isWanted(record) && writes.push({ repo, record }) > limit) break
      }
      found = [...found, ...writes].sort((a, b) => (a.record.id < b.record.id ? 1 : -1)).slice(0, limit + 1)
      return []
    })
    const shown = found.slice(0, limit)
    const oldest = new Map(shown.map(({ repo, record }) => [repo, record.id]))
    const undos = new Map([...oldest].flatMap(([repo, id]) => [...undosAmong(operationsFrom(repo, id))]))
    return {
      writes: shown.map(({ repo, record }) => viewOfWrite(repo, record, undos.get(record.id))),
      has_more: found.length > limit,
      window,
    }
  },
})

/** What a person means by the last write: no fetch, no undo, and nothing that has been undone. */
function latestStanding(repo: Repository): OperationRecord | undefined {
  const undone = new Set<string>()
  for (const record of readOperations(repo)) {
    const isFetch = record.fetches !== undefined && !record.index
    if (undone.has(record.id) || isFetch || record.tool.startsWith('task:')) continue
    if (record.undoes && record.status === 'done') undone.add(record.undoes)
    else if (record.pushes || changedAnything(record)) return record
  }
  return undefined
}

function requireOperation(repo: Repository, id: string | undefined): OperationRecord {
  const record = id === undefined ? latestStanding(repo) : readOperation(repo, id)
  if (record) return record
  const missing = id === undefined ? 'no write to undo' : `no operation '${id}'`
  throw new GatewayError('not_found', `There is ${missing} in ${nameOf(repo)}.`)
}

/** Show one write, or the latest that stands, with what undo would do. With page, also its diff. */
export const showWrite = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({ repo_path: RepoPath, id: optionalText("The operation's id"), page: PageNumber }),
  async run({ id, page }, context) {
    const { repo, redactLines } = context
    const record = requireOperation(repo, id)
    const later = operationsFrom(repo, record.id)
    return {
      write: viewOfWrite(repo, record, undosAmong(later).get(record.id)),
      undo: await previewUndo(context, record, later),
      diff: page ? await readWriteDiff(repo, record, { page, redactLines }) : undefined,
    }
  },
})

/** Undo anyone's write. */
export const undoWrite = defineAction({
  effect: 'write',
  oversight: 'admin',
  input: Type.Object({ repo_path: RepoPath, operation_id: text("The operation's id") }),
  worktree: undoOperation.worktree,
  run: (args, context) =>
    undoOperation
      .run(args, context)
      .catch((error) => rescueOr(context.repo, readOperation(context.repo, args.operation_id), error)),
})
