import { resolve } from 'node:path'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Repository } from '../../git/repository/repository.js'
import { describeThing, ofKind } from '../../journal/changes.js'
import {
  changedAnything,
  idPrefix,
  listOperationIds,
  type OperationRecord,
  readOperation,
  readOperations,
} from '../../journal/operation-log.js'
import { planUndo } from '../../operations/committing/undo.js'
import { readPatchPage } from '../../operations/reading/paged-patch.js'
import { readWriteDiff } from '../../operations/reading/write-diff.js'
import { count, listSome, oneLine } from '../../output/text.js'
import { parseTime } from '../../time.js'
import type { ToolContext } from '../../tools/context.js'
import { optionalCount, optionalText, RepoPath, text } from '../../tools/schemas.js'
import { effectsOf } from '../../tools/undo/describe.js'
import { undoOperation } from '../../tools/undo/undo-operation.js'
import { labelOf, worktreeName } from '../../writes/ownership.js'
import { defineAction } from './define.js'
import { fromEach, nameOf, PageNumber, RepositoryFilter } from './shared.js'

const MOST_STEPS = 40

export type WriteView = ReturnType<typeof viewOf>

function viewOf(repo: Repository, record: OperationRecord) {
  const { id, time, principal, session, tool, status, undoes, approval, worktree, top } = record
  return {
    ...{ id, time, repository: nameOf(repo), principal, session: session && labelOf(record), tool, status },
    worktree: worktreeName(repo, resolve(repo.layout.commonDir, worktree ?? top)) || undefined,
    summary: summaryOf(record),
    ...effectsOf(record),
    approval,
    undoes,
  }
}

const short = (value: string): string =>
  value.replace(/^ref: refs\/heads\//, '').replace(/^([0-9a-f]{8})[0-9a-f]{32,}$/, '$1')
const shortRef = (name: string): string => name.replace(/^refs\/(heads\/|remotes\/)?/, '')

function describeMove(name: string, before: string | null, after: string | null): string {
  if (after === null) return `deleted ${name}`
  return before === null ? `created ${name} at ${short(after)}` : `${name} ${short(before)} → ${short(after)}`
}

/** Its effects on one line. */
function summaryOf(record: OperationRecord): string {
  const { refs, refs_changed, files, files_changed, remote } = effectsOf(record)
  if (record.merged) return `merged #${record.merged.number} into ${shortRef(record.merged.ref)}`
  if (remote) return describeMove(`${remote.name}/${shortRef(remote.ref)}`, remote.before, remote.after)
  const owners = ofKind(record.changes, 'owner').filter(({ name }) => name.startsWith('worktree/'))
  const staged = ofKind(record.changes, 'entry').length
  const parts = [
    ...owners.map(
      ({ name, after }) => `${after?.released ? 'released' : after ? 'took' : 'removed'} ${name.replace('/', ' ')}`,
    ),
    ...refs.slice(0, 2).map(({ name, before, after }) => describeMove(shortRef(name), before, after)),
    ...(refs_changed > 2 ? [count(refs_changed - 2, 'more ref')] : []),
    ...(files_changed > 2 ? [count(files_changed, 'file')] : files.map(oneLine)),
  ]
  return parts.join(', ') || (staged > 0 ? `${count(staged, 'file')} in the index` : 'no change')
}

function startOf(expression: string): string {
  const moment = parseTime(expression)
  if ('start' in moment) return idPrefix(moment.start * 1000)
  throw new GatewayError(
    'invalid_value',
    `'${expression}' differs between repositories. Give a time such as yesterday.`,
  )
}

/** List the writes of all repositories, newest first. Scheduled fetches show only under their principal. */
export const listActivity = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({
    repository: RepositoryFilter,
    principal: optionalText('Only its writes'),
    since: optionalText('Such as yesterday'),
    until: optionalText('Such as today'),
    before: optionalText('Only those older than this operation'),
    id: optionalText('Only this operation'),
    limit: optionalCount('Default 50', 100_000, 1),
  }),
  async run({ repository, principal, since, until, before, id: only, limit = 50 }, context) {
    const [first, ends] = [since ? startOf(since) : '', [until && startOf(until), before]]
    const isInWindow = (id: string): boolean => id >= first && ends.every((end) => !end || id < end)
    const isWanted = (record: OperationRecord): boolean =>
      principal === undefined ? only !== undefined || record.tool !== 'task:fetch' : record.principal === principal
    const found = await fromEach(context, { only: repository, folder: 'mcp-gateway/operations' }, (repo) => {
      const writes: WriteView[] = []
      for (const id of only === undefined ? listOperationIds(repo).filter(isInWindow) : [only]) {
        const record = readOperation(repo, id)
        if (record && isWanted(record) && writes.push(viewOf(repo, record)) > limit) break
      }
      return writes
    })
    found.sort((a, b) => b.id.localeCompare(a.id))
    return { writes: found.slice(0, limit), has_more: found.length > limit }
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

/** What undoing it would do, a sentence for each thing, or why it cannot be undone. */
async function previewUndo(
  { repo, caller, settings }: ToolContext,
  record: OperationRecord,
): Promise<{ steps: string[]; obstacle?: string }> {
  try {
    await planUndo(repo, record, { ...caller, overridesOwners: true }, settings.snapshotSeconds)
  } catch (error) {
    repo.context.control.throwIfStopped()
    if (error instanceof GatewayError) return { steps: [], obstacle: error.message }
    throw error
  }
  const steps = record.changes.flatMap((change) => {
    const { kind, name, before, after } = change
    if (kind === 'entry' || kind === 'state' || (kind === 'folder' && name !== record.worktree)) return []
    if (kind === 'ref') return before ? `Move ${shortRef(name)} back to ${short(before)}` : `Delete ${shortRef(name)}`
    if (kind === 'file') return `${before ? (after ? 'Restore' : 'Bring back') : 'Delete'} ${oneLine(name)}`
    if (kind === 'folder')
      return `${before ? 'Bring back' : 'Remove'} the worktree ${resolve(repo.layout.commonDir, name)}`
    if (kind === 'owner') return before ? `Give ${name.replace('/', ' ')} back to ${before.principal}` : []
    return `${before ? 'Restore' : 'Remove'} the ${kind === 'config' ? 'settings of the branch' : kind} ${name}`
  })
  const staged = ofKind(record.changes, 'entry').length
  return {
    steps: [
      ...steps.slice(0, MOST_STEPS),
      ...(steps.length > MOST_STEPS ? [`Take back ${count(steps.length - MOST_STEPS, 'more change')}`] : []),
      ...(staged > 0 || record.indexInSnapshot ? ['Restore what was staged'] : []),
      ...(ofKind(record.changes, 'state').length > 0 ? ['Restore the state of the merge or rebase'] : []),
      ...(record.unclaimed.length > 0 ? [`Leave alone ${listSome(record.unclaimed.map(describeThing))}`] : []),
    ],
  }
}

/** Show one write, or the latest that stands, with what undo would do. With page, also its diff. */
export const showWrite = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({ repo_path: RepoPath, id: optionalText("The operation's id"), page: PageNumber }),
  async run({ id, page }, context) {
    const { repo, redactLines } = context
    const record = requireOperation(repo, id)
    const diff = page
      ? await readWriteDiff(repo, record, (patch, folders) => readPatchPage(patch, redactLines, page, folders))
      : undefined
    return { write: viewOf(repo, record), undo: await previewUndo(context, record), diff }
  },
})

/** Undo anyone's write. */
export const undoWrite = defineAction({
  effect: 'write',
  oversight: 'admin',
  input: Type.Object({ repo_path: RepoPath, operation_id: text("The operation's id") }),
  worktree: undoOperation.worktree,
  run: undoOperation.run,
})
