import { Type } from 'typebox'
import { GatewayError } from '../errors.js'
import { withTrailers } from '../output/trailers.js'
import { type Access, Api, once } from './api.js'
import { absentIfHidden, absentIfNotFound, HostError, hasStatus, isDenied, isRefusal } from './failures.js'
import type {
  Check,
  Forge,
  LineComment,
  Merge,
  MergeMethod,
  NewReview,
  Project,
  PullRequest,
  Readiness,
  Review,
  Source,
  Thread,
  Wording,
} from './forge.js'
import { OBSTACLES } from './forge.js'
import { gitlabChecks } from './gitlab-checks.js'
import { GitLabIssues, toIssue } from './gitlab-issues.js'
import * as shape from './gitlab-shapes.js'
import { oldLineOf, toComment, withoutQuickActions } from './gitlab-text.js'
import { askGraph } from './graph.js'
import { chooseMethod } from './merging.js'
import { Anything } from './shapes.js'
import { senderOf } from './signature.js'

interface Pull extends PullRequest {
  raw: shape.MergeRequest
}

const DEVELOPER = 30
const DRAFT_PREFIX = /^(Draft:|\[Draft\]|\(Draft\))\s*/i
const UNSETTLED = ['checking', 'unchecked', 'preparing', 'approvals_syncing']
const REASONS: Record<string, string> = {
  conflict: OBSTACLES.conflicts,
  broken_status: OBSTACLES.conflicts,
  need_rebase: OBSTACLES.behind,
  not_approved: OBSTACLES.approval,
  requested_changes: OBSTACLES.changes,
  ci_must_pass: OBSTACLES.checks,
  ci_still_running: OBSTACLES.checks,
  status_checks_must_pass: OBSTACLES.checks,
  external_status_checks: OBSTACLES.checks,
  commits_status: 'its branch is gone or has no commits of its own',
  merge_request_blocked: 'another pull request must be merged first',
  merge_time: 'it may not be merged before a set time',
  security_policy_violations: 'it breaks a security policy',
  jira_association_missing: 'its title or description must name a Jira issue',
  title_regex: "its title does not match the project's pattern",
  locked_paths: 'it changes files that someone has locked',
  locked_lfs_files: 'it changes files that someone has locked',
  discussions_not_resolved: 'it has unresolved comments',
}

/** gitlab.com and self-managed GitLab, from 15.7 on. It calls a pull request a merge request. */
export class GitLab implements Forge<Pull> {
  readonly issues: GitLabIssues
  readonly #api: Api
  readonly #project: string

  constructor(access: Access, project: string) {
    this.#project = `/projects/${encodeURIComponent(project)}`
    this.#api = new Api(access, { page: ['per_page', 100] }, this.#project)
    this.issues = new GitLabIssues(this.#api, this.#project)
  }

  readonly #settings = once(() => this.#api.get(this.#project, shape.Project))
  readonly #account = once(() => this.#api.get('/user', shape.User))
  readonly #diffs = once((number: number) =>
    this.#api.all(`${this.#path({ number })}/diffs`, shape.Diff, { of: 'changed files' }),
  )

  headRef(number: number): string {
    return `refs/merge-requests/${number}/head`
  }

  async missingScopes(writes: boolean): Promise<string[]> {
    const token = await this.#api.get('/personal_access_tokens/self', shape.Token).catch((error) => {
      // These are the answers to an OAuth token, and to a fine-grained one that may not read itself.
      if (!hasStatus(error, 400) && !(isDenied(error) && error.said.includes('granular'))) throw error
    })
    const needed = writes ? 'api' : 'read_api'
    // A fine-grained token has the one scope `granular`, and does not tell its permissions.
    return !token || token.scopes.some((scope) => ['api', 'granular', needed].includes(scope)) ? [] : [needed]
  }

  async project(): Promise<Project> {
    const { id, path_with_namespace: name, default_branch, permissions } = await this.#settings()
    const levels = [permissions?.project_access, permissions?.group_access].flatMap((role) => role?.access_level ?? [])
    return {
      id,
      name,
      defaultBranch: default_branch,
      mayWrite: levels.length > 0 ? Math.max(...levels) >= DEVELOPER : undefined,
    }
  }

  async branchTip(name: string): Promise<string | undefined> {
    const path = `${this.#project}/repository/branches/${encodeURIComponent(name)}`
    return (await this.#api.get(path, shape.Branch).catch(absentIfNotFound))?.commit.id
  }

  async outsiders(names: string[]): Promise<string[]> {
    const found: string[] = []
    for (const name of names) {
      const listing = { of: 'members', query: { query: name } }
      const members = await this.#api.all(`${this.#project}/members/all`, shape.Member, listing)
      if (!members.some(({ username, access_level }) => username === name && access_level >= DEVELOPER))
        found.push(name)
    }
    return found
  }

  async *list(state: 'open' | 'ended', source?: Source): AsyncGenerator<Pull> {
    const listing = {
      of: 'pull requests',
      query: { state: state === 'open' ? 'opened' : undefined, source_branch: source?.branch },
    }
    for await (const raw of this.#api.each(`${this.#project}/merge_requests`, shape.MergeRequest, listing))
      if (state === 'open' || raw.state !== 'opened') yield toPull(raw)
  }

  async get(number: number): Promise<Pull> {
    return toPull(await this.#api.get(this.#path({ number }), shape.MergeRequest))
  }

  async roleIn({ raw: { author, assignees } }: Pull): Promise<'author' | 'assignee' | undefined> {
    const { id } = await this.#account()
    return author?.id === id ? 'author' : assignees?.some((user) => user.id === id) ? 'assignee' : undefined
  }

  async readiness(pull: Pull): Promise<Readiness> {
    const { detailed_merge_status: status, user } = pull.raw
    if (await this.#isOnTrain(pull)) return { obstacles: [OBSTACLES.queued] }
    const reason = pull.isUnsettled ? OBSTACLES.unsettled : (REASONS[status] ?? `the host reports ${status}`)
    const obstacles = status === 'mergeable' || status === 'draft_status' ? [] : [reason]
    return { obstacles: user?.can_merge === false ? [...obstacles, OBSTACLES.account] : obstacles }
  }

  /** What a reviewer writes is a comment here, so these have no text. */
  async reviews(pull: Pull): Promise<Review[]> {
    const { approved_by } = await this.#api.get(`${this.#path(pull)}/approvals`, shape.Approvals)
    const reviewers = await this.#api.all(`${this.#path(pull)}/reviewers`, shape.Reviewer, { of: 'reviewers' })
    const by = (verdict: Review['verdict'], people: { user: { id: number; username: string } }[]): Review[] =>
      people.map(({ user }) => ({ id: String(user.id), author: user.username, verdict, body: '' }))
    const objecting = reviewers.filter(({ state }) => state === 'requested_changes')
    return [...by('requested changes', objecting), ...by('approved', approved_by)]
  }

  async threads(pull: Pull): Promise<Thread[]> {
    const discussions = await this.#api.all(`${this.#path(pull)}/discussions`, shape.Discussion, { of: 'discussions' })
    return discussions.flatMap(({ id, notes }): Thread[] => {
      const written = notes.filter(({ system }) => !system)
      if (!written[0]) return []
      const { position: at, resolvable, resolved } = written[0]
      const line = at?.new_line ?? at?.old_line ?? undefined
      return [
        {
          id,
          comments: written.map(toComment),
          place: at
            ? {
                path: at.new_path ?? at.old_path ?? '',
                line,
                isOldSide: !at.new_line && !!line,
                head: at.head_sha ?? '',
              }
            : undefined,
          isResolved: resolvable ? resolved === true : undefined,
        },
      ]
    })
  }

  async activity(pull: Pull): Promise<number> {
    return (pull.raw.user_notes_count ?? 0) + (await this.reviews(pull)).length
  }

  async checks({ raw }: Pull): Promise<Check[]> {
    const checks = await gitlabChecks(this.#api, this.#project, raw)
    const isMissing = checks.length === 0 && raw.detailed_merge_status === 'ci_must_pass'
    return isMissing ? [{ name: 'pipeline', state: 'missing' }] : checks
  }

  /** That of a fork is opened in the fork. */
  async create({ branch, fork }: Source, target_branch: string, wording: Wording): Promise<Pull> {
    const target = fork && { target_project_id: (await this.#settings()).id }
    const fields = { source_branch: branch, target_branch, ...target, ...fieldsOf(wording) }
    const path = `${fork ? `/projects/${fork.id}` : this.#project}/merge_requests`
    return toPull(await this.#api.write('POST', path, fields, shape.MergeRequest))
  }

  update(pull: Pull, base: string, wording: Wording, state: 'open' | 'closed'): Promise<Pull> {
    return this.#edit(pull, {
      ...fieldsOf(wording),
      ...(base !== pull.base && { target_branch: base }),
      ...(state !== pull.state && { state_event: state === 'open' ? 'reopen' : 'close' }),
    })
  }

  async addLabels(pull: Pull, names: string[]): Promise<string[]> {
    return (await this.#edit(pull, { add_labels: names.join(',') })).labels
  }

  async requestReviews(pull: Pull, names: string[]): Promise<void> {
    // The list is replaced as a whole.
    const ids = new Set(pull.raw.reviewers?.map(({ id }) => id))
    for (const username of names) {
      const [user] = await this.#api.get('/users', Type.Array(shape.User), { username })
      if (!user) throw new GatewayError('not_found', `${this.#api.origin} has no user '${username}'.`)
      ids.add(user.id)
    }
    const { reviewers } = (await this.#edit(pull, { reviewer_ids: [...ids] })).raw
    // Those without access are dropped in silence, as are all but one on the free tier.
    const dropped = names.filter(
      (name) => !reviewers?.some(({ username }) => username.toLowerCase() === name.toLowerCase()),
    )
    if (dropped.length > 0)
      throw new GatewayError('forge_refused', `${this.#api.origin} left out ${dropped.join(', ')}.`)
  }

  comment(pull: Pull, body: string): Promise<string> {
    return this.#note(`${this.#path(pull)}/notes`, body)
  }

  async commentOnLine(pull: Pull, comment: LineComment): Promise<string> {
    const fields = { body: withoutQuickActions(comment.body), position: await this.#position(pull, comment) }
    const { notes } = await this.#api.write('POST', `${this.#path(pull)}/discussions`, fields, shape.Discussion)
    return String(notes[0]?.id)
  }

  reply(pull: Pull, body: string, { id }: Thread): Promise<string> {
    return this.#note(`${this.#path(pull)}/discussions/${id}/notes`, body)
  }

  /** A review is all the account's draft notes, published at once. */
  async review(pull: Pull, { body, comments, requestsChanges }: NewReview): Promise<string | undefined> {
    const drafts = `${this.#path(pull)}/draft_notes`
    const notes: object[] = []
    for (const comment of comments)
      notes.push({ note: withoutQuickActions(comment.body), position: await this.#position(pull, comment) })
    const leftOver = await this.#api.get(drafts, Type.Array(shape.DraftNote))
    if (leftOver.some(({ note }) => senderOf(note) === undefined))
      throw new GatewayError('wrong_state', "Nothing was sent: it would publish the account's unfinished review too.")
    for (const { id } of leftOver) await this.#api.write('DELETE', `${drafts}/${id}`, undefined, Anything)
    for (const note of [...notes, { note: withoutQuickActions(body) }])
      await this.#api.write('POST', drafts, note, shape.DraftNote)
    await this.#api.write('POST', `${drafts}/bulk_publish`, undefined, Anything)
    if (!requestsChanges) return undefined
    try {
      // Only a reviewer has a verdict.
      const { id, username } = await this.#account()
      if (!pull.raw.reviewers?.some((user) => user.id === id)) await this.requestReviews(pull, [username])
      await this.#giveVerdict(pull, 'mergeRequestRequestChanges')
      return undefined
    } catch (error) {
      if (isRefusal(error)) return error.message
      throw error
    }
  }

  withdraw(pull: Pull): Promise<void> {
    return this.#giveVerdict(pull, 'mergeRequestDestroyRequestedChanges')
  }

  async resolve(pull: Pull, { id }: Thread): Promise<boolean> {
    await this.#api.write('PUT', `${this.#path(pull)}/discussions/${id}`, { resolved: true }, Anything)
    return true
  }

  /** The project's settings decide, and GitLab would merge in their way without a word. */
  async prepareMerge(pull: Pull, wanted: MergeMethod | undefined): Promise<Merge> {
    const { merge_method, squash_option } = await this.#settings()
    const whole: MergeMethod[] = squash_option === 'always' ? [] : [merge_method === 'ff' ? 'rebase' : 'merge']
    const squashed: MergeMethod[] = squash_option === 'never' ? [] : ['squash']
    const usuallySquashes = squash_option === 'default_on' || pull.raw.squash
    const method = chooseMethod(usuallySquashes ? [...squashed, ...whole] : [...whole, ...squashed], wanted)
    const [squash, sha, isQueued] = [method === 'squash', pull.head, await this.#hasTrains()]
    const send = async (trailers: string[]): Promise<void> => {
      // The merge call ignores `squash: false`, and follows the request's own box.
      if (!squash && pull.raw.squash) await this.#edit(pull, { squash })
      const squash_commit_message = await this.#squashMessage(pull, trailers)
      const fields = { sha, squash, squash_commit_message, should_remove_source_branch: false }
      // The merge call would go past the train.
      const sent = isQueued
        ? this.#api.write('POST', this.#trainPath(pull), { sha, squash }, Anything)
        : this.#api.write('PUT', `${this.#path(pull)}/merge`, fields, Anything)
      await sent.catch((error) => {
        // Here 401 is about the account's role: the same token has just read the merge request.
        throw hasStatus(error, 401) ? new HostError('forge_refused', error.message, 405, OBSTACLES.account) : error
      })
    }
    return { method, isQueued, send }
  }

  async #squashMessage(pull: Pull, trailers: string[]): Promise<string | undefined> {
    if (trailers.length === 0) return undefined
    const { project } = await askGraph(
      this.#api,
      shape.SQUASH_MESSAGE_QUERY,
      await this.#ids(pull),
      shape.SquashMessage,
    )
    return withTrailers(project.mergeRequest.defaultSquashCommitMessage ?? pull.title, trailers)
  }

  /** Trains run only with merged results pipelines. */
  async #hasTrains(): Promise<boolean> {
    const { merge_trains_enabled, merge_pipelines_enabled } = await this.#settings()
    return merge_trains_enabled === true && merge_pipelines_enabled !== false
  }

  async #isOnTrain(pull: Pull): Promise<boolean> {
    if (!(await this.#hasTrains())) return false
    return (await this.#api.get(this.#trainPath(pull), shape.TrainCar).catch(absentIfHidden)) !== undefined
  }

  async #giveVerdict(pull: Pull, name: Parameters<typeof shape.verdictMutation>[0]): Promise<void> {
    const { outcome } = await askGraph(this.#api, shape.verdictMutation(name), await this.#ids(pull), shape.Outcome)
    if (outcome.errors.length > 0)
      throw new GatewayError('forge_refused', `${this.#api.origin} refused it: ${outcome.errors.join('; ')}`)
  }

  async #position({ number, raw: { diff_refs } }: Pull, { path, line }: LineComment): Promise<object> {
    if (!diff_refs?.head_sha)
      throw new GatewayError('wrong_state', `The host has not made the diff of #${number} yet. Try again shortly.`)
    const file = (await this.#diffs(number)).find(({ new_path }) => new_path === path)
    if (!file) throw new GatewayError('not_found', `Pull request #${number} does not change ${path}.`)
    const lines = { new_line: line, old_line: oldLineOf(file.diff, line) }
    return { position_type: 'text', ...diff_refs, old_path: file.old_path, new_path: path, ...lines }
  }

  async #edit(pull: Pull, fields: object): Promise<Pull> {
    return toPull(await this.#api.write('PUT', this.#path(pull), fields, shape.MergeRequest))
  }

  /** How GraphQL names a merge request. */
  async #ids({ number }: Pull): Promise<object> {
    return { project: (await this.#settings()).path_with_namespace, iid: String(number) }
  }

  #trainPath({ number }: Pull): string {
    return `${this.#project}/merge_trains/merge_requests/${number}`
  }

  async #note(path: string, body: string): Promise<string> {
    return String((await this.#api.write('POST', path, { body: withoutQuickActions(body) }, shape.Note)).id)
  }

  #path({ number }: { number: number }): string {
    return `${this.#project}/merge_requests/${number}`
  }
}

function fieldsOf({ title, body, isDraft }: Wording): object {
  return {
    title: isDraft ? `Draft: ${title.replace(DRAFT_PREFIX, '')}` : title,
    description: body && withoutQuickActions(body),
  }
}

function toPull(raw: shape.MergeRequest): Pull {
  return {
    ...toIssue(raw),
    title: raw.title.replace(DRAFT_PREFIX, ''),
    openedAt: Date.parse(raw.created_at ?? ''),
    endedAt: Date.parse(raw.merged_at ?? raw.closed_at ?? ''),
    isDraft: raw.draft,
    branch: raw.source_branch,
    forkId: raw.source_project_id === raw.target_project_id ? undefined : (raw.source_project_id ?? 0),
    base: raw.target_branch,
    head: raw.sha ?? '',
    // A fast-forward makes no commit.
    mergeCommit: (raw.state === 'merged' && (raw.merge_commit_sha ?? raw.squash_commit_sha ?? raw.sha)) || undefined,
    isUnsettled: UNSETTLED.includes(raw.detailed_merge_status),
    raw,
  }
}
