import { resolve } from 'node:path'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { describeThing } from '../../journal/changes.js'
import { type OperationRecord, readOperation } from '../../journal/operation-log.js'
import { ownOperations, planUndo, requireReversible } from '../../operations/committing/undo.js'
import { count, listSome } from '../../output/text.js'
import { worded } from '../../writes/plan.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { readPullRequest } from '../pull-requests/read-pull-request.js'
import { optionalCount, optionalNonEmpty, RepoPath } from '../schemas.js'
import { describeChanges } from './describe.js'

export const undoOperation = defineTool({
  name: 'undo_operation',
  description:
    'Reverse one write: refs, index, files and worktrees. Refused when it would overwrite later work. Undoing an undo redoes.',
  effect: 'write',
  hints: { destructive: true },
  input: Type.Object({
    repo_path: RepoPath,
    operation_id: optionalNonEmpty('Default your latest'),
    steps: optionalCount('Reverse your last N writes, all or none', 50, 1),
  }),
  split({ operation_id, steps = 1 }, { repo, caller, settings }) {
    if (steps === 1) return []
    if (operation_id) throw new GatewayError('invalid_value', 'Pass operation_id or steps, not both.')
    const records: OperationRecord[] = []
    for (const record of ownWrites(repo, caller)) if (records.push(record) === steps) break
    if (records.length < steps)
      throw new GatewayError(
        'not_found',
        `You have only ${count(records.length, 'write')} in this repository's log.`,
        'find-operation',
      )
    for (const record of records) {
      try {
        requireReversible(repo, record, settings.snapshotSeconds)
      } catch (error) {
        throw about(record, error)
      }
    }
    return records.map(({ id }) => ({ repo_path: repo.root, operation_id: id }))
  },
  worktree({ operation_id }, context) {
    const record = findOperation(context, operation_id)
    return record && resolve(context.repo.layout.commonDir, record.worktree ?? record.top)
  },
  async run({ operation_id }, context) {
    const { repo, caller, settings } = context
    const record = findOperation(context, operation_id)
    if (!record) {
      const missing = operation_id ? `There is no operation '${operation_id}'` : 'You have no operation to undo'
      const hint = operation_id || caller.session ? '' : " For a session's writes, pass its session_id."
      throw new GatewayError('not_found', `${missing} in this repository.${hint}`, 'find-operation')
    }
    const plan = await planUndo(repo, record, caller, settings.snapshotSeconds).catch((error) => {
      throw about(record, error)
    })
    return worded(plan, () => describeUndo(record))
  },
})

/** The fetch within a read is in the log, but is not what a caller means by its last write. */
function* ownWrites(repo: ToolContext['repo'], caller: ToolContext['caller']): Generator<OperationRecord> {
  for (const record of ownOperations(repo, caller)) if (record.tool !== readPullRequest.name) yield record
}

function about({ tool, id }: OperationRecord, error: unknown): unknown {
  return error instanceof GatewayError
    ? new GatewayError(error.code, `${tool} (${id}): ${error.message}`, error.next)
    : error
}

function findOperation({ repo, caller }: ToolContext, id: string | undefined): OperationRecord | undefined {
  return id === undefined ? ownWrites(repo, caller).next().value : readOperation(repo, id)
}

function describeUndo(record: OperationRecord): string {
  const { refs, files } = describeChanges(record)
  return [
    `Undid ${record.tool} (${record.id}).`,
    ...refs
      .slice(0, 20)
      .map(
        ({ name, before }) => `- ${name}: ${before === null ? 'removed' : `back at ${before.replace(/^ref: /, '')}`}`,
      ),
    ...(files.length > 0 ? [`- ${count(files.length, 'file')}: ${listSome(files)}`] : []),
    ...(record.unclaimed.length > 0
      ? [`Left alone, as it may be someone else's doing: ${listSome(record.unclaimed.map(describeThing))}`]
      : []),
  ].join('\n')
}
