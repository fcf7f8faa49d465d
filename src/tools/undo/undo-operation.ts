import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { type OperationRecord, readOperation, readOperations } from '../../journal/operation-log.js'
import { actsAs } from '../../journal/owners.js'
import { changedKeys } from '../../journal/state.js'
import { planUndo } from '../../journal/undo.js'
import { count, listSome } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { optionalNonEmpty, RepoPath } from '../schemas.js'
import { describeChanges } from './describe.js'

export const undoOperation = defineTool({
  name: 'undo_operation',
  description:
    'Reverse one write: refs, index, files and worktrees. Refused when it would overwrite later work. Undoing an undo redoes.',
  effect: 'write',
  hints: { destructive: true },
  input: Type.Object({
    repo_path: RepoPath,
    operation_id: optionalNonEmpty('From operation_log; default your latest'),
  }),
  async run({ operation_id }, context) {
    const { repo, caller, settings } = context
    const record = operation_id === undefined ? latestOwn(context) : readOperation(repo, operation_id)
    if (!record) {
      const missing = operation_id ? `There is no operation '${operation_id}'` : 'You have no operation to undo'
      const hint = operation_id || caller.session ? '' : " For a session's writes, pass its session_id."
      throw new GatewayError('not_found', `${missing} in this repository.${hint} See operation_log.`)
    }
    const plan = await planUndo(repo, record, caller, settings.snapshotSeconds).catch((error) => {
      throw error instanceof GatewayError
        ? new GatewayError(error.code, `${record.tool} (${record.id}): ${error.message}`)
        : error
    })
    return {
      ...plan,
      undoes: record.id,
      async apply(snapshot) {
        await plan.apply(snapshot)
        const { refs, files } = describeChanges(record)
        const restored = [
          ...refs
            .slice(0, 20)
            .map(
              ({ name, before }) =>
                `- ${name}: ${before === null ? 'removed' : `back at ${before.replace(/^ref: /, '')}`}`,
            ),
          ...(files.length > 0 ? [`- ${count(files.length, 'file')}: ${listSome(files)}`] : []),
        ]
        return [`Undid ${record.tool} (${record.id}).`, ...restored].join('\n')
      },
    }
  },
})

/** The latest that changed something. */
function latestOwn({ repo, caller }: ToolContext): OperationRecord | undefined {
  for (const record of readOperations(repo)) {
    const { before, after = before, pushes } = record
    if (actsAs(caller, record) && (pushes || changedKeys(before, after).length > 0)) return record
  }
  return undefined
}
