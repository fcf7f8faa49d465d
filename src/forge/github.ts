import { type Static, Type } from 'typebox'
import { GatewayError } from '../errors.js'
import { withTrailers } from '../output/trailers.js'
import { type Access, Api, MOST_ITEMS, once, pathOf } from './api.js'
import { absentIfHidden, absentIfNotFound, hasStatus } from './failures.js'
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
import { MERGE_METHODS, OBSTACLES, OWN_PULL_REQUEST } from './forge.js'
import { installation } from './github-app.js'
import { GitHubChecks } from './github-checks.js'
import * as shape from './github-shapes.js'
import { askGraph } from './graph.js'
import { GitHubIssues } from './issues.js'
import { chooseMethod } from './merging.js'
import type { GitHubApp } from './settings.js'
import { Anything, CommentShape, loginOf, toComment, usersAndTeams } from './shapes.js'
import type { ForgeCall } from './transport.js'

interface Pull extends PullRequest {
  raw: shape.Pull
}

const VERDICTS: Record<string, Review['verdict']> = {
  APPROVED: 'approved',
  CHANGES_REQUESTED: 'requested changes',
  COMMENTED: 'commented',
  DISMISSED: 'was dismissed',
}
/** `unstable` means that a check which is not required has failed. */
const MERGEABLE = ['clean', 'unstable', 'has_hooks', 'draft']

/** github.com, GitHub Enterprise Cloud and GitHub Enterprise Server. */
export class GitHub implements Forge<Pull> {
  readonly issues: GitHubIssues
  readonly #api: Api
  readonly #repo: string
  readonly #app: GitHubApp | undefined
  readonly #call: ForgeCall

  constructor(access: Access, project: string, app: GitHubApp | undefined) {
    this.#repo = `/repos/${project}`
    this.#api = new Api(access, shape.GITHUB, this.#repo)
    this.#app = app
    this.#call = access.call
    this.issues = new GitHubIssues(this.#api, this.#repo, async () => (await this.#repository()).full_name)
  }

  readonly #repository = once(() => this.#api.get(this.#repo, shape.Repository))

  /** A private repository on the free plan has no rulesets, and says so with a 403. */
  readonly #rules = once(async (base: string) => {
    const path = `${this.#repo}/rules/branches/${pathOf(base)}`
    return (await this.#api.all(path, shape.Rule, { of: 'rules' }).catch(absentIfHidden)) ?? []
  })

  readonly #standing = once(async (number: number) => {
    const variables = { ...(await this.#names()), number }
    return (await askGraph(this.#api, shape.STANDING_QUERY, variables, shape.Standing)).repository.pullRequest
  })

  /** By the id of each one's first comment. Only GraphQL tells whether one is resolved. */
  readonly #reviewThreads = once(async (number: number) => {
    const threads = new Map<string, { id: string; isResolved: boolean }>()
    let after: string | null | undefined
    for (let seen = 0; seen < MOST_ITEMS; seen += 100) {
      const variables = { ...(await this.#names()), number, after }
      const { repository } = await askGraph(this.#api, shape.THREADS_QUERY, variables, shape.Threads)
      const { nodes, pageInfo } = repository.pullRequest.reviewThreads
      for (const node of nodes) threads.set(node.comments.nodes[0]?.fullDatabaseId ?? '', node)
      if (!pageInfo.hasNextPage) break
      after = pageInfo.endCursor
    }
    return threads
  })

  headRef(number: number): string {
    return `refs/pull/${number}/head`
  }

  async missingScopes(writes: boolean): Promise<string[]> {
    if (this.#app) {
      const { permissions } = await installation(this.#app, this.#call)
      const level = writes ? 'write' : 'read'
      return Object.entries({
        contents: level,
        pull_requests: level,
        checks: 'read',
        statuses: 'read',
        actions: 'read',
      })
        .filter(([name, needed]) => permissions[name] !== needed && permissions[name] !== 'write')
        .map(([name, needed]) => `${name}: ${needed}`)
    }
    // Only a classic token is told its scopes.
    const scopes = (await this.#api.send({ method: 'GET', path: '/', isRead: true })).header('x-oauth-scopes')
    return writes && scopes !== undefined && !/(^|[ ,])(public_)?repo(,|$)/.test(scopes) ? ['repo'] : []
  }

  async project(): Promise<Project> {
    const { id, full_name: name, default_branch, permissions } = await this.#repository()
    // `permissions` describes a user's role, which an App does not have.
    return { id, name, defaultBranch: default_branch, mayWrite: this.#app ? undefined : permissions?.push }
  }

  async branchTip(name: string): Promise<string | undefined> {
    const path = `${this.#repo}/git/ref/heads/${pathOf(name)}`
    return (await this.#api.get(path, shape.GitRef).catch(absentIfNotFound))?.object.sha
  }

  async outsiders(names: string[]): Promise<string[]> {
    const found: string[] = []
    // An App is no collaborator, whatever it may do.
    for (const name of names.filter((name) => !name.endsWith('[bot]'))) {
      const path = `${this.#repo}/collaborators/${encodeURIComponent(name)}/permission`
      const role = await this.#api.get(path, shape.Permission).catch(absentIfNotFound)
      if (role?.permission !== 'write' && role?.permission !== 'admin') found.push(name)
    }
    return found
  }

  async *list(state: 'open' | 'ended', source?: Source): AsyncGenerator<Pull> {
    const query = { state: state === 'open' ? 'open' : 'closed', head: source && (await this.#label(source)) }
    for await (const pull of this.#api.each(`${this.#repo}/pulls`, shape.Pull, { of: 'pull requests', query }))
      yield toPull(pull)
  }

  async get(number: number): Promise<Pull> {
    return toPull(await this.#api.get(this.#path({ number }), shape.Pull))
  }

  async roleIn({ number, raw: { assignees } }: Pull): Promise<'author' | 'assignee' | undefined> {
    if ((await this.#standing(number)).viewerDidAuthor) return 'author'
    if (!assignees?.length) return undefined
    const { viewer } = await askGraph(this.#api, shape.VIEWER_QUERY, {}, shape.Viewer)
    return assignees.some((user) => user?.login === viewer.login) ? 'assignee' : undefined
  }

  async readiness(pull: Pull): Promise<Readiness> {
    const state = pull.raw.mergeable_state ?? 'unknown'
    const only = (obstacle: string): Readiness => ({ obstacles: [obstacle] })
    if (state === 'dirty') return only(OBSTACLES.conflicts)
    if (state === 'unknown') return only(OBSTACLES.unsettled)
    const { reviewDecision, isMergeQueueEnabled, isInMergeQueue } = await this.#standing(pull.number)
    if (isInMergeQueue) return only(OBSTACLES.queued)
    if (MERGEABLE.includes(state)) return { obstacles: [] }
    if (state === 'behind' && !isMergeQueueEnabled) return only(OBSTACLES.behind)
    if (reviewDecision === 'REVIEW_REQUIRED') return only(OBSTACLES.approval)
    if (reviewDecision === 'CHANGES_REQUESTED') return only(OBSTACLES.changes)
    // Nobody gets into a queue past its rules, so there the host can be left to refuse.
    if (isMergeQueueEnabled) return { obstacles: [], doubts: ['the merge queue takes it only if every rule is met'] }
    return only(`${OBSTACLES.checks}, or another rule of its base is not met`)
  }

  async reviews(pull: Pull): Promise<Review[]> {
    const reviews = await this.#api.all(`${this.#path(pull)}/reviews`, shape.Review, { of: 'reviews' })
    return reviews.flatMap((review) => {
      const verdict = VERDICTS[review.state]
      return verdict ? [{ ...toComment(review), verdict, isStale: (review.commit_id ?? pull.head) !== pull.head }] : []
    })
  }

  async threads(pull: Pull): Promise<Thread[]> {
    const general = await this.issues.comments(pull.number)
    const onLines = await this.#api.all(`${this.#path(pull)}/comments`, shape.LineComment, { of: 'line comments' })
    const threads = new Map<string, Thread>()
    for (const comment of onLines) {
      const id = String(comment.in_reply_to_id ?? comment.id)
      const isResolved = (await this.#reviewThreads(pull.number)).get(id)?.isResolved === true
      const thread = threads.get(id) ?? { id, comments: [], place: placeOf(comment), isResolved }
      thread.comments.push(toComment(comment))
      threads.set(id, thread)
    }
    return [...threads.values(), ...general.map((comment) => ({ id: comment.id, comments: [comment] }))]
  }

  async activity(pull: Pull): Promise<number> {
    return (pull.raw.comments ?? 0) + (pull.raw.review_comments ?? 0) + (await this.reviews(pull)).length
  }

  async checks({ head, base, state }: Pull): Promise<Check[]> {
    const checks = await new GitHubChecks(this.#api, this.#repo).of(head)
    const required = state === 'open' ? await this.#requiredChecks(base) : []
    const missing = required.filter((name) => !checks.some((check) => check.name === name))
    return [...checks, ...missing.map((name): Check => ({ name, state: 'missing' }))]
  }

  async create(source: Source, base: string, { title, body, isDraft }: Wording): Promise<Pull> {
    const from = source.fork
      ? { head: await this.#label(source), head_repo: source.fork.name }
      : { head: source.branch }
    const fields = { ...from, base, title, body, draft: isDraft }
    return toPull(await this.#api.write('POST', `${this.#repo}/pulls`, fields, shape.Pull))
  }

  async update(pull: Pull, base: string, { title, body, isDraft }: Wording, state: 'open' | 'closed'): Promise<Pull> {
    const fields = { title, body, ...(base !== pull.base && { base }), ...(state !== pull.state && { state }) }
    const updated = toPull(await this.#api.write('PATCH', this.#path(pull), fields, shape.Pull))
    if (isDraft !== pull.isDraft) await this.#mutate(shape.draftMutation(isDraft), { id: pull.raw.node_id })
    return { ...updated, isDraft }
  }

  async requestReviews(pull: Pull, names: string[]): Promise<void> {
    await this.#api.write('POST', `${this.#path(pull)}/requested_reviewers`, usersAndTeams(names), Anything)
  }

  addLabels({ number }: Pull, names: string[]): Promise<string[]> {
    return this.issues.addLabels(number, names)
  }

  comment({ number }: Pull, body: string): Promise<string> {
    return this.issues.comment(number, body)
  }

  commentOnLine(pull: Pull, comment: LineComment): Promise<string> {
    return this.#post(`${this.#path(pull)}/comments`, { ...comment, commit_id: pull.head, side: 'RIGHT' })
  }

  async reply(pull: Pull, body: string, { id, place }: Thread): Promise<string | undefined> {
    return place && this.#post(`${this.#path(pull)}/comments/${id}/replies`, { body })
  }

  async review(pull: Pull, { body, comments, requestsChanges }: NewReview): Promise<string | undefined> {
    const isRefused = requestsChanges && (await this.#standing(pull.number)).viewerDidAuthor
    await this.#post(`${this.#path(pull)}/reviews`, {
      commit_id: pull.head,
      event: requestsChanges && !isRefused ? 'REQUEST_CHANGES' : 'COMMENT',
      body,
      comments: comments.map((comment) => ({ ...comment, side: 'RIGHT' })),
    })
    return isRefused ? OWN_PULL_REQUEST : undefined
  }

  async withdraw(pull: Pull, objections: Review[]): Promise<void> {
    for (const { id } of objections)
      await this.#api.write('PUT', `${this.#path(pull)}/reviews/${id}/dismissals`, { message: 'Withdrawn.' }, Anything)
  }

  async resolve({ number }: Pull, thread: Thread): Promise<boolean> {
    const node = (await this.#reviewThreads(number)).get(thread.id)
    if (node) await this.#mutate(shape.RESOLVE_MUTATION, { id: node.id })
    return node !== undefined
  }

  async prepareMerge(pull: Pull, wanted: MergeMethod | undefined): Promise<Merge> {
    const standing = await this.#standing(pull.number)
    const rules = await this.#rules(pull.base)
    const queue = rules.find(({ type }) => type === 'merge_queue')
    if (queue || standing.isMergeQueueEnabled) {
      const own = MERGE_METHODS.filter((method) => method === queue?.parameters?.merge_method?.toLowerCase())
      if (wanted && own.length === 0) this.#api.note('The merge queue uses its own method, whichever is asked for.')
      return {
        method: own.length > 0 ? chooseMethod(own, wanted) : undefined,
        isQueued: true,
        send: () => this.#mutate(shape.ENQUEUE_MUTATION, { id: pull.raw.node_id, head: pull.head }),
      }
    }
    const variables = { ...(await this.#names()), number: pull.number }
    const merging = (await askGraph(this.#api, shape.MERGING_QUERY, variables, shape.Merging)).repository.pullRequest
    const isLinear =
      merging.baseRef?.refUpdateRule?.requiresLinearHistory ||
      rules.some(({ type }) => type === 'required_linear_history')
    const settings = await this.#repository()
    const isOn = {
      merge: settings.allow_merge_commit !== false && !isLinear,
      squash: settings.allow_squash_merge !== false,
      rebase: settings.allow_rebase_merge !== false,
    }
    const allowed = MERGE_METHODS.filter(
      (method) =>
        isOn[method] && rules.every(({ parameters }) => parameters?.allowed_merge_methods?.includes(method) ?? true),
    )
    const method = chooseMethod(allowed, wanted)
    const send = async (trailers: string[]): Promise<void> => {
      const commit_message = withTrailers(merging.viewerMergeBodyText ?? '', trailers)
      const fields = { sha: pull.head, merge_method: method, commit_message }
      await this.#api.write('PUT', `${this.#path(pull)}/merge`, fields, shape.Merged)
    }
    return { method, isQueued: false, send }
  }

  /** From the branch's protection and from its rulesets. */
  async #requiredChecks(base: string): Promise<string[]> {
    const branch = await this.#api.get(`${this.#repo}/branches/${pathOf(base)}`, shape.Branch).catch(absentIfHidden)
    const own = branch?.protection?.required_status_checks
    const ruled = (await this.#rules(base)).flatMap(({ parameters }) => parameters?.required_status_checks ?? [])
    const names = [
      ...(own && own.enforcement_level !== 'off' ? own.contexts : []),
      ...ruled.map((rule) => rule.context),
    ]
    return [...new Set(names)]
  }

  async #names(): Promise<{ owner: string; name: string }> {
    const [owner = '', name = ''] = (await this.#repository()).full_name.split('/')
    return { owner, name }
  }

  /** `owner:branch`, with the owner that the project has now. */
  async #label({ branch, fork }: Source): Promise<string> {
    return `${(fork ?? (await this.project())).name.split('/')[0]}:${branch}`
  }

  async #post(path: string, fields: object): Promise<string> {
    const { id } = await this.#api.write('POST', path, fields, CommentShape).catch((error) => {
      if (!hasStatus(error, 422) || !/could not be resolved|part of the diff/i.test(error.said)) throw error
      throw new GatewayError(error.code, `${error.message} GitHub takes comments only on lines that the diff shows.`)
    })
    return String(id)
  }

  async #mutate(mutation: string, variables: object): Promise<void> {
    await askGraph(this.#api, mutation, variables, Type.Object({}))
  }

  #path({ number }: { number: number }): string {
    return `${this.#repo}/pulls/${number}`
  }
}

/** GitHub moves a comment along with its line, and has only the original place once that line has changed. */
function placeOf(comment: Static<typeof shape.LineComment>): Thread['place'] {
  const { path, line, original_line, side, subject_type } = comment
  if (subject_type === 'file') return { path, head: comment.commit_id }
  const head = line ? comment.commit_id : comment.original_commit_id
  return { path, line: line ?? original_line ?? undefined, isOldSide: side === 'LEFT', head }
}

function toPull(raw: shape.Pull): Pull {
  const { number, title, head, base, merged_at } = raw
  return {
    number,
    url: raw.html_url,
    title,
    body: raw.body ?? '',
    author: loginOf(raw.user),
    labels: (raw.labels ?? []).map(({ name }) => name),
    state: merged_at ? 'merged' : raw.state,
    openedAt: Date.parse(raw.created_at ?? ''),
    endedAt: Date.parse(raw.closed_at ?? ''),
    isDraft: raw.draft === true,
    branch: head.ref,
    forkId: head.repo?.id === base.repo?.id ? undefined : (head.repo?.id ?? 0),
    base: base.ref,
    head: head.sha,
    // Until the merge, that member names a trial merge.
    mergeCommit: (merged_at && raw.merge_commit_sha) || undefined,
    isUnsettled: (raw.mergeable_state ?? 'unknown') === 'unknown',
    raw,
  }
}
