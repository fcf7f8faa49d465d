import { ConfigError } from '../config/values.js'
import { isWithin } from '../files/paths.js'
import type { PatchFile, PatchPage, PatchRow } from '../operations/reading/paged-patch.js'
import { aligned, byteSize, relativeTime } from '../output/human.js'
import { describeWindow, localClock, localTime } from '../output/local-time.js'
import { count, hangingIndent, listSome, oneLine } from '../output/text.js'
import type { ApprovalView } from '../oversight/actions/approvals.js'
import type { View } from '../oversight/desk.js'
import type { Operator } from './operator.js'

const EVERYTHING = 100_000
const SIGNS = { added: '+', removed: '-', context: ' ', hunk: '', remark: '\\' }

const minuteOf = (iso: string): string => localClock(iso).slice(0, -3)

export async function activity(operator: Operator): Promise<void> {
  const { repo, principal, since, until, limit = since ? EVERYTHING : 50 } = operator.options
  const query = { repository: repo, principal, since, until, limit }
  const { writes, has_more, window, notes } = await operator.desk.ask(operator.client, 'activity', query)
  const rows = writes.map(({ time, repository, principal, tool, status, summary, approval, undone, id }) => [
    minuteOf(time),
    repository.replace(/^\/.*\//, ''),
    principal,
    tool.replace(/^(oversight|task):/, ''),
    (status === 'done' ? summary : `${status}: ${summary}`) + (undone ? ` (undone by ${undone.by})` : ''),
    approval?.approver ?? '-',
    id,
  ])
  const headings = ['TIME', 'REPOSITORY', 'PRINCIPAL', 'TOOL', 'EFFECTS', 'APPROVED BY', 'ID']
  operator.printTable(writes, headings, rows, 'No write matches.')
  if (window) operator.remark(describeWindow(window))
  operator.remark(...notes, ...(has_more ? ['There are older writes. See them with --since or --limit.'] : []))
}

export async function undo(operator: Operator, id: string | undefined): Promise<void> {
  const { desk, client } = operator
  const repo_path = id === undefined ? meantRepository(operator) : await repositoryOfWrite(operator, id)
  const { write, undo: preview } = await desk.ask(client, 'write', { repo_path, id })
  const what = `${write.tool} by ${write.principal} at ${localTime(write.time)} (${write.id})`
  if (preview.obstacle) {
    const blockers = (preview.blockers ?? []).map((later) => `${later.id} (${later.tool} by ${later.principal})`)
    const more =
      blockers.length > 0 ? `In its way: ${blockers.join(', ')}.` : 'The activity command lists the other writes.'
    throw new ConfigError(`${what}: ${preview.obstacle} ${more}`)
  }
  await operator.confirm([`This undoes ${what}:`, ...preview.steps.map((step) => `  ${step}`)])
  const { operation_id, notes } = await desk.ask(client, 'undo', { repo_path, operation_id: write.id })
  operator.print({ undone: write.id, operation_id, steps: preview.steps }, [`Undone. To redo it: undo ${operation_id}`])
  operator.remark(...notes)
}

function meantRepository({ options, policy: { roots, cwdRepository } }: Operator): string {
  const [only] = roots.length === 1 && roots[0]?.isRepository ? roots : []
  const around = cwdRepository && roots.some(({ path }) => isWithin(path, cwdRepository)) ? cwdRepository : undefined
  const meant = options.repo ?? only?.name ?? only?.path ?? around
  if (meant === undefined) throw new ConfigError('Say which repository with --repo, or give the id of a write.')
  return meant
}

async function repositoryOfWrite({ desk, client, options }: Operator, id: string): Promise<string> {
  const [write] = id ? (await desk.ask(client, 'activity', { id, repository: options.repo })).writes : []
  if (!write) throw new ConfigError(`There is no write '${id}'. The activity command lists them.`)
  return write.repository
}

export async function listWorktrees(operator: Operator): Promise<void> {
  const { worktrees, pushed, notes } = await operator.desk.ask(operator.client, 'worktrees', {
    repository: operator.options.repo,
  })
  const rows = worktrees.map((worktree) => [
    ...[worktree.repository.replace(/^\/.*\//, ''), worktree.name, worktree.branch ?? '-', worktree.owner ?? '-'],
    ...[worktree.created, worktree.last_used].map((time) => (time ? relativeTime(time) : '-')),
    ...[byteSize(worktree.size_bytes), worktree.work ?? '-'],
  ])
  const headings = ['REPOSITORY', 'NAME', 'BRANCH', 'OWNER', 'CREATED', 'LAST USED', 'SIZE', 'UNPUSHED']
  operator.printTable(worktrees, headings, rows, 'There are no worktrees.')
  if (pushed.length > 0 && !operator.options.json) {
    const owned = pushed.map(({ repository, name, owner, since }) => [repository, name, owner, relativeTime(since)])
    operator.print(undefined, [''])
    operator.printTable(pushed, ['REPOSITORY', 'PUSHED BRANCH', 'OWNER', 'SINCE'], owned, '')
  }
  operator.remark(...notes)
}

export const releaseWorktree = (operator: Operator, name: string): Promise<void> =>
  changeWorktree(operator, 'release', name)
export const removeWorktree = (operator: Operator, name: string): Promise<void> =>
  changeWorktree(operator, 'remove', name)

async function changeWorktree(operator: Operator, change: 'release' | 'remove', name: string): Promise<void> {
  const { desk, client, options } = operator
  const { worktrees = [], pushed = [] } = name
    ? await desk.ask(client, 'worktrees', { repository: options.repo, name })
    : {}
  const found = change === 'release' ? [...worktrees, ...pushed] : worktrees
  const repositories = [...new Set(found.map(({ repository }) => repository))]
  if (repositories.length > 1)
    throw new ConfigError(`'${name}' is in ${listSome(repositories)}. Say which with --repo.`)
  const repo_path = repositories[0] ?? options.repo
  const other = change === 'release' ? ', and no pushed branch of that name has an owner' : ''
  if (!repo_path) throw new ConfigError(`There is no worktree '${name}'${other}. See: worktrees list.`)
  printChange(operator, await desk.ask(client, change, { repo_path, name }))
}

function printChange(operator: Operator, { text, operation_id, notes }: View<'remove'>): void {
  operator.print({ text, operation_id }, [text, ...(operation_id ? [`To take it back: undo ${operation_id}`] : [])])
  operator.remark(...notes)
}

export async function resync(operator: Operator, repository: string): Promise<void> {
  const { text, confirmationId } = await operator.desk.previewResync(operator.client, repository)
  if (!confirmationId) return operator.print({ text }, [text])
  // It can be undone, so a script is not asked.
  if (process.stdin.isTTY) await operator.confirm([text])
  else operator.remark(text)
  const args = { repo_path: repository, confirmation_id: confirmationId }
  printChange(operator, await operator.desk.ask(operator.client, 'resync', args))
}

export async function listApprovals(operator: Operator): Promise<void> {
  const query = { repository: operator.options.repo, max_past: operator.options.all ? EVERYTHING : 0 }
  const { open, past, notes } = await operator.desk.ask(operator.client, 'approvals', query)
  const approvals = [...open, ...past]
  const rows = approvals.map(({ id, repository, principal, summary, requested, status, decided_by }) => [
    ...[id, repository, principal, summary, relativeTime(requested), decided_by ? `${status} (${decided_by})` : status],
  ])
  const headings = ['ID', 'REPOSITORY', 'PRINCIPAL', 'WANTS TO', 'ASKED', 'STATUS']
  operator.printTable(approvals, headings, rows, 'Nothing waits for approval.')
  operator.remark(...notes)
}

export async function showApproval(operator: Operator, id: string): Promise<void> {
  const { desk, client, options } = operator
  if (options.file) return void process.stdout.write((await desk.download(client, id, options.file)).bytes)
  const { approval, head, tags, commits, commit_count, dropped, dropped_count, diff, pages, notes } =
    await desk.showApproval(client, id, { page: options.page, commit: options.commit })
  const page = Number(options.page ?? 1)
  if (page > pages) throw new ConfigError(`The request has only ${count(pages, 'page')}.`)
  const list = (heading: string, listed: typeof commits): string[] =>
    listed.length === 0
      ? []
      : ['', heading, ...listed.map((one) => `  ${one.id.slice(0, 12)}  ${one.author}  ${hangingIndent(one.message)}`)]
  operator.print({ ...approval, tags, commits, commit_count, dropped, diff }, [
    `${approval.principal} wants to ${approval.summary} in ${approval.repository}.`,
    ...approval.reasons,
    approval.state,
    ...(approval.detail ? [`Git said:\n    ${hangingIndent(approval.detail)}`] : []),
    '',
    ...aligned([
      ['Commit:', head ?? approval.commit ?? 'none'],
      ["Remote's tip:", approval.remote_tip ?? 'none'],
      ...(approval.along ?? []).map(({ ref, commit }) => [
        'Goes out with:',
        `${ref}, ${commit ? `at ${commit}` : 'which is deleted'}`,
      ]),
    ]),
    ...tags.map((tag) => `\nAnnotated tag:\n    ${hangingIndent(tag)}`),
    ...list(`It brings ${count(commit_count, 'commit')}:`, commits),
    ...list(`It takes ${count(dropped_count, 'commit')} off the branch:`, dropped),
    ...(diff ? patchText(diff, id) : []),
    ...(page < pages ? ['', `This is page ${page} of ${pages}. Go on with --page ${page + 1}.`] : []),
  ])
  operator.remark(...notes)
}

function patchText({ files, page, isRedacted }: PatchPage, id: string): string[] {
  const nameOf = ({ path, facts }: PatchFile): string => [path, ...facts].map(oneLine).join(', ')
  const listed = files.map((file) => [' ', `+${file.additions} -${file.deletions}`, `page ${file.page}`, nameOf(file)])
  const textOf = ({ kind, rest, text }: PatchRow): string => (rest ? '>' : SIGNS[kind]) + text.replace(/\r$/, '')
  return [
    ...(page === 1 ? ['', `It changes ${count(files.length, 'file')}:`, ...aligned(listed)] : []),
    ...files.flatMap((file) => {
      const download = file.blob ? [`To save it: approvals show ${id} --file ${file.blob} > FILE`] : []
      return file.rows ? ['', `=== ${nameOf(file)}`, ...download, ...file.rows.map(textOf)] : []
    }),
    ...(isRedacted ? ['', 'Text that looks like a secret is hidden above.'] : []),
  ]
}

export async function approve(operator: Operator, id: string): Promise<void> {
  const approval = await operator.desk.approve(operator.client, id)
  printDecision(operator, approval)
  if (approval.status !== 'sent') process.exitCode = 1
}

export async function reject(operator: Operator, id: string): Promise<void> {
  printDecision(operator, await operator.desk.reject(operator.client, id, operator.options.reason ?? ''))
}

function printDecision(operator: Operator, approval: ApprovalView): void {
  operator.print(approval, [
    `${approval.principal} wanted to ${approval.summary} in ${approval.repository}.`,
    approval.state,
  ])
}
