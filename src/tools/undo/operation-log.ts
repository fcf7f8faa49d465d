import { resolve } from 'node:path'
import { type Static, Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { describeThing } from '../../journal/changes.js'
import { type OperationRecord, readOperations } from '../../journal/operation-log.js'
import { newSurvey, planUndo, type Survey } from '../../operations/committing/undo.js'
import { labelOf } from '../../writes/ownership.js'
import { requirePermission } from '../../writes/permission.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { NullableText, optionalCount, optionalText, RepoPath } from '../schemas.js'
import { resolveBounds } from '../time-window.js'
import { describeChanges } from './describe.js'

const MOST_NAMED = 20
const MOST_UNCLAIMED = 200
const Entry = Type.Object({
  operation_id: Type.String(),
  time: Type.String(),
  principal: Type.String(),
  session: Type.Optional(Type.String()),
  tool: Type.String(),
  worktree: Type.String(),
  status: Type.String(),
  refs: Type.Array(Type.Object({ name: Type.String(), before: NullableText, after: NullableText })),
  files: Type.Array(Type.String()),
  files_changed: Type.Integer(),
  undoes: Type.Optional(Type.String()),
  undoable: Type.Boolean(),
  reason: Type.Optional(Type.String()),
})

export const operationLog = defineTool({
  name: 'operation_log',
  description: 'List the writes made through the gateway, newest first, and whether you can undo each.',
  effect: 'read',
  mode: 'local-write',
  session: 'optional',
  input: Type.Object({
    repo_path: RepoPath,
    max_count: optionalCount('Default 20', 10_000),
    principal: optionalText('Only its writes'),
    since: optionalText("Such as '2 hours ago'"),
  }),
  output: Type.Object({ operations: Type.Array(Entry) }),
  async run({ max_count = 20, principal, since }, context) {
    const { since: start = 0, until = Number.POSITIVE_INFINITY } = await resolveBounds(context.repo, since, undefined)
    const operations: Static<typeof Entry>[] = []
    const survey = newSurvey()
    let bytes = 0
    for (const record of readOperations(context.repo)) {
      const time = Date.parse(record.time) / 1000
      if (time < start) break
      if (time >= until + 1 || (principal !== undefined && record.principal !== principal)) continue
      if (operations.length === max_count) return { operations, truncated: true }
      // Checking an entry takes time, which is wasted on one that would be cut.
      if (bytes > context.settings.maxOutputBytes) return { operations, truncated: true }
      operations.push(await entryOf(record, context, survey))
      bytes += JSON.stringify(operations.at(-1)).length
    }
    return { operations }
  },
})

async function entryOf(record: OperationRecord, context: ToolContext, survey: Survey): Promise<Static<typeof Entry>> {
  const { id, time, principal, session, tool, top, status, undoes, worktree, unclaimed } = record
  const { refs, files } = describeChanges(record)
  const reason = await whyNotUndoable(record, context, survey)
  return {
    operation_id: id,
    time,
    principal,
    ...(session && { session: labelOf(record) }),
    tool,
    worktree: resolve(context.repo.layout.commonDir, worktree ?? top),
    status,
    refs: refs.slice(0, MOST_NAMED),
    files: files.slice(0, MOST_NAMED),
    files_changed: files.length,
    ...(refs.length > MOST_NAMED && { refs_changed: refs.length }),
    ...(undoes && { undoes }),
    ...(unclaimed.length > 0 && { unclaimed: unclaimed.slice(0, MOST_UNCLAIMED).map(describeThing) }),
    undoable: reason === undefined,
    ...(reason && { reason }),
  }
}

async function whyNotUndoable(
  record: OperationRecord,
  { repo, caller, settings }: ToolContext,
  survey: Survey,
): Promise<string | undefined> {
  try {
    const plan = await planUndo(repo, record, caller, settings.snapshotSeconds, survey)
    await requirePermission(plan.repo, plan.changes, caller)
    return undefined
  } catch (error) {
    repo.context.control.throwIfStopped()
    if (error instanceof GatewayError) return error.message
    throw error
  }
}
