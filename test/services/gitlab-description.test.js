import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import ts from 'typescript'
import { playGitLabRules } from '../forge/host-rules.js'
import { GitLabStandIn } from '../helpers/forge/gitlab.js'
import { tempFolder } from '../helpers/repository.js'
import { FOLDER, load, recordExchanges, skip, unusedRoutes } from './descriptions.js'

const PROJECT = '/projects/{id}'
const REQUEST = `${PROJECT}/merge_requests/{iid}`

/** The same request through Gitbeaker: its method, and which options it takes as arguments, after the path's. */
const CALLS = {
  'GET /users': ['Users.all'],
  'GET /personal_access_tokens/self': ['PersonalAccessTokens.show'],
  'GET /user': ['Users.showCurrentUser'],
  [`GET ${PROJECT}/members/all`]: ['ProjectMembers.all'],
  [`GET ${PROJECT}/issues`]: ['Issues.all'],
  [`GET ${PROJECT}/issues/{issue_iid}`]: ['Issues.show'],
  [`GET ${PROJECT}/issues/{issue_iid}/notes`]: ['IssueNotes.all'],
  [`POST ${PROJECT}/issues/{issue_iid}/notes`]: ['IssueNotes.create', 'body'],
  [`GET ${PROJECT}/repository/commits/{sha}`]: ['Commits.show'],
  [`GET ${PROJECT}/merge_trains/merge_requests/{iid}`]: ['MergeTrains.showStatus'],
  [`POST ${PROJECT}/merge_trains/merge_requests/{iid}`]: ['MergeTrains.addMergeRequest'],
  [`GET ${REQUEST}/draft_notes`]: ['MergeRequestDraftNotes.all'],
  [`POST ${REQUEST}/draft_notes`]: ['MergeRequestDraftNotes.create', 'note'],
  [`DELETE ${REQUEST}/draft_notes/{draft_note_id}`]: ['MergeRequestDraftNotes.remove'],
  [`POST ${REQUEST}/draft_notes/bulk_publish`]: ['MergeRequestDraftNotes.publishBulk'],
  [`PUT ${REQUEST}/discussions/{discussion_id}`]: ['MergeRequestDiscussions.resolve', 'resolved'],
  [`GET ${PROJECT}`]: ['Projects.show'],
  [`GET ${PROJECT}/repository/branches/{branch}`]: ['Branches.show'],
  [`GET ${PROJECT}/repository/commits/{sha}/statuses`]: ['Commits.allStatuses'],
  [`GET ${PROJECT}/merge_requests`]: ['MergeRequests.all'],
  [`POST ${PROJECT}/merge_requests`]: ['MergeRequests.create', 'sourceBranch', 'targetBranch', 'title'],
  [`GET ${REQUEST}`]: ['MergeRequests.show'],
  [`PUT ${REQUEST}`]: ['MergeRequests.edit'],
  [`PUT ${REQUEST}/merge`]: ['MergeRequests.accept'],
  [`GET ${REQUEST}/approvals`]: ['MergeRequestApprovals.showConfiguration'],
  [`GET ${REQUEST}/reviewers`]: ['MergeRequests.showReviewers'],
  [`GET ${REQUEST}/diffs`]: ['MergeRequests.allDiffs'],
  [`GET ${REQUEST}/discussions`]: ['MergeRequestDiscussions.all'],
  [`POST ${REQUEST}/discussions`]: ['MergeRequestDiscussions.create', 'body'],
  [`POST ${REQUEST}/discussions/{discussion_id}/notes`]: ['MergeRequestDiscussions.addNote', 'body'],
  [`POST ${REQUEST}/notes`]: ['MergeRequestNotes.create', 'body'],
  [`GET ${PROJECT}/pipelines/{pipeline_id}/jobs`]: ['Jobs.all'],
  [`GET ${PROJECT}/pipelines/{pipeline_id}/bridges`]: ['Jobs.allPipelineBridges'],
  [`GET ${PROJECT}/jobs/{job_id}/trace`]: ['Jobs.showLog'],
}
/** The parts of a path that these take among their options. */
const AS_OPTIONS = {
  'MergeRequests.all': { id: 'projectId' },
  'MergeRequestApprovals.showConfiguration': { iid: 'mergerequestIId' },
  'Issues.all': { id: 'projectId' },
  'Issues.show': { id: 'projectId' },
  'Jobs.all': { pipeline_id: 'pipelineId' },
}

/** A reply may leave members out, but may have none that the type does not name. */
const PRELUDE = `
type Known<T> = T extends (infer Item)[] ? Known<Item>[]
  : T extends object ? { [Key in keyof T as string extends Key ? never : Key]?: Known<T[Key]> } : T
declare function answers<T>(call: Promise<T>, reply: NoInfer<Known<T>>): void
declare const note: Promise<import('${FOLDER}/node_modules/@gitbeaker/core').MergeRequestDiscussionNoteSchema>
declare const api: InstanceType<typeof import('${FOLDER}/node_modules/@gitbeaker/core').Gitlab<false>>
`

/** Gitbeaker's types lack these, which GitLab's own pages on discussions and projects document. */
const UNTYPED = ['resolved', 'merge_trains_enabled', 'merge_pipelines_enabled']

/** Its types also take a line for a string, and know no manual job among a commit's statuses. */
const asTyped = (value) =>
  JSON.stringify(value, (key, member) =>
    UNTYPED.includes(key) || member === 'manual' ? undefined : /^(new|old)(_l|L)ine$/.test(key) ? `${member}` : member,
  )

function callOf({ route, params, query, body }) {
  const { camelizeKeys } = load('xcase')
  const [name, ...leading] = CALLS[route]
  const typed = (fields) =>
    Object.entries(fields).map(([key, text]) => [key, /^\d{1,9}$/.test(text) ? Number(text) : text])
  // GitLab pages every list, which Gitbeaker's types say only of some.
  const { page, per_page, ...filters } = query
  const options = camelizeKeys({ ...Object.fromEntries(typed(filters)), ...body })
  if (name === 'ProjectMembers.all') options.includeInherited = true
  const args = []
  for (const [key, value] of typed(params)) {
    if (AS_OPTIONS[name]?.[key]) options[AS_OPTIONS[name][key]] = value
    else args.push(value)
  }
  for (const key of leading) {
    args.push(options[key])
    delete options[key]
  }
  return { name, args: Object.keys(options).length > 0 ? [...args, options] : args }
}

function typeErrors(lines) {
  const file = join(tempFolder(), 'exchanges.ts')
  writeFileSync(file, PRELUDE + lines.join('\n'))
  const options = {
    strict: true,
    skipLibCheck: true,
    noEmit: true,
    types: [],
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.Preserve,
  }
  return ts
    .getPreEmitDiagnostics(ts.createProgram([file], options))
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' '))
}

t.test("the adapter and the stand-in keep to Gitbeaker's addresses and types", { skip }, async (t) => {
  const host = await GitLabStandIn.start(t)
  const { exchanges } = await recordExchanges(t, host, playGitLabRules)
  t.strictSame(unusedRoutes(host), [])
  let sent
  const record = (method, base) => async (path) => {
    sent = `${method} ${join(new URL(base).pathname, path)}`
    return { body: [], headers: {}, status: 200 }
  }
  const requesterFn = ({ url }) => ({
    get: record('GET', url),
    post: record('POST', url),
    put: record('PUT', url),
    delete: record('DELETE', url),
  })
  const api = new (load('@gitbeaker/core').Gitlab)({ host: host.origin, token: 'unused', requesterFn })
  const lines = new Set()
  // Gitbeaker does not describe GitLab's GraphQL API.
  for (const exchange of exchanges.filter(({ reply, route }) => reply.status < 300 && route !== 'POST /graphql')) {
    const { name, args } = callOf(exchange)
    const [resource, method] = name.split('.')
    await api[resource][method](...args)
    t.equal(`${exchange.method} ${exchange.url.pathname}`, sent)
    // Gitbeaker types a discussion's notes as an issue's, and has another type for those of a merge request.
    const reply = structuredClone(exchange.reply.body)
    for (const note of [reply].flat().flatMap(({ notes }) => notes?.splice(0) ?? []))
      lines.add(`answers(note, ${asTyped(note)})`)
    lines.add(`answers(api.${name}(${args.map(asTyped)}), ${reply === '' ? 'undefined!' : asTyped(reply)})`)
  }
  const wrong = 'answers(api.MergeRequests.accept(1, 1, { made: 1 }), {}); answers(api.Projects.show(1), { up: 1 })'
  t.strictSame(typeErrors([...lines]), [])
  t.equal(typeErrors([wrong]).length, 2, 'a wrong request and a wrong reply are found')
})
