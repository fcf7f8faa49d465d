import { type Static, Type } from 'typebox'
import { GatewayError } from '../errors.js'
import { compilePattern } from '../output/redact.js'
import { type Access, Api, once, pathOf } from './api.js'
import { absentIfNotFound, hasStatus, isDenied } from './failures.js'
import type {
  Check,
  Forge,
  LineComment,
  Merge,
  MergeMethod,
  NewReview,
  Place,
  Project,
  PullRequest,
  Readiness,
  Review,
  Source,
  Thread,
  Wording,
} from './forge.js'
import { OBSTACLES, OWN_PULL_REQUEST } from './forge.js'
import * as shape from './gitea-shapes.js'
import { GiteaIssues } from './issues.js'
import { chooseMethod } from './merging.js'
import { Anything, Login, loginOf, toComment, usersAndTeams } from './shapes.js'

interface Pull extends PullRequest {
  commentCount: number
}

const DRAFT_PREFIX = /^(WIP:|\[WIP\])\s*/i
const VERDICTS: Record<string, Review['verdict']> = {
  APPROVED: 'approved',
  REQUEST_CHANGES: 'requested changes',
  COMMENT: 'commented',
}
const STATES: Record<string, Check['state']> = { success: 'passed', skipped: 'skipped', pending: 'pending' }
/** Gitea's ways to merge, each with the setting that allows it. */
const STYLES = [
  { style: 'merge', method: 'merge', setting: 'allow_merge_commits' },
  { style: 'squash', method: 'squash', setting: 'allow_squash_merge' },
  { style: 'rebase', method: 'rebase', setting: 'allow_rebase' },
  { style: 'rebase-merge', method: 'merge', setting: 'allow_rebase_explicit' },
  { style: 'fast-forward-only', method: 'rebase', setting: 'allow_fast_forward_only_merge' },
] as const

/** Gitea, and Forgejo, which keeps its API. */
export class Gitea implements Forge<Pull> {
  readonly issues: GiteaIssues
  readonly #api: Api
  readonly #repo: string

  constructor(access: Access, project: string) {
    this.#repo = `/repos/${project}`
    this.#api = new Api(access, { page: ['limit', 50], nullIsEmpty: true }, this.#repo)
    this.issues = new GiteaIssues(this.#api, this.#repo)
  }

  readonly #repository = once(() => this.#api.get(this.#repo, shape.Repository))
  readonly #branch = once((name: string) =>
    this.#api.get(`${this.#repo}/branches/${pathOf(name)}`, shape.Branch).catch(absentIfNotFound),
  )
  readonly #reviews = once(async (number: number) => {
    const reviews = await this.#api.all(`${this.#path({ number })}/reviews`, shape.Review, { of: 'reviews' })
    return reviews.filter(({ state }) => state in VERDICTS)
  })
  readonly #statuses = once((head: string) =>
    this.#api.all(`${this.#repo}/commits/${head}/status`, shape.Status, { of: 'checks', under: 'statuses' }),
  )

  headRef(number: number): string {
    return `refs/pull/${number}/head`
  }

  /** Gitea does not tell a token's scopes, so only the right to read can be tried. */
  async missingScopes(writes: boolean): Promise<string[]> {
    const missing: string[] = []
    for (const [scope, path] of Object.entries({ repository: '/repos/search', issue: '/repos/issues/search' })) {
      await this.#api.get(path, Anything, { limit: 1 }).catch((error) => {
        if (!hasStatus(error, 403)) throw error
        missing.push(`${writes ? 'write' : 'read'}:${scope}`)
      })
    }
    return missing
  }

  async project(): Promise<Project> {
    const { id, full_name: name, default_branch, permissions } = await this.#repository()
    return { id, name, defaultBranch: default_branch, mayWrite: permissions?.push }
  }

  async branchTip(name: string): Promise<string | undefined> {
    return (await this.#branch(name))?.commit.id
  }

  /** Only an administrator may ask for a user's rights. Those who can be assigned are the nearest that others get. */
  async outsiders(names: string[]): Promise<string[]> {
    const insiders = (await this.#api.get(`${this.#repo}/assignees`, Type.Array(Login))).map(loginOf)
    return names.filter((name) => !insiders.includes(name))
  }

  async *list(state: 'open' | 'ended'): AsyncGenerator<Pull> {
    const query = { state: state === 'open' ? 'open' : 'closed' }
    for await (const pull of this.#api.each(`${this.#repo}/pulls`, shape.Pull, { of: 'pull requests', query }))
      yield toPull(pull)
  }

  async get(number: number): Promise<Pull> {
    const pull = toPull(await this.#api.get(this.#path({ number }), shape.Pull))
    if (pull.state === 'open') return pull
    // The head of one that has ended goes on following its branch, and its ref does not.
    const refs = await this.#api.get(`${this.#repo}/git/${this.headRef(number)}`, shape.GitRefs).catch(absentIfNotFound)
    return { ...pull, head: refs?.find(({ ref }) => ref === this.headRef(number))?.object.sha ?? pull.head }
  }

  /** Asking for the account's name takes a scope of its own, but a search knows who is asking. */
  async roleIn({ number, author }: Pull): Promise<'author' | 'assignee' | undefined> {
    const { id, full_name } = await this.#repository()
    const search = (role: 'created' | 'assigned'): AsyncGenerator<Static<typeof shape.Found>> => {
      const query = { [role]: 'true', type: 'pulls', state: 'all', owner: full_name.split('/')[0] }
      return this.#api.each('/repos/issues/search', shape.Found, { of: 'pull requests', query })
    }
    const { value: own } = await search('created').next()
    if (own && loginOf(own.user) === author) return 'author'
    for await (const found of search('assigned'))
      if (found.repository.id === id && found.number === number) return 'assignee'
    return undefined
  }

  /** Only an administrator may read a branch's rules in full. The rest show when a merge is tried. */
  async readiness(pull: Pull): Promise<Readiness> {
    const base = await this.#branch(pull.base)
    if (!base) return { obstacles: ['its base is gone'] }
    const counted = (await this.#reviews(pull.number)).filter(({ official, dismissed }) => official && !dismissed)
    const approvals = counted.filter(({ state }) => state === 'APPROVED')
    const checks = base.enable_status_check ? await this.checks(pull) : []
    const required = (await this.#requiredChecks(pull)).flatMap((pattern) => matching(pattern, checks))
    const obstacles = [
      pull.isUnsettled && `${OBSTACLES.conflicts}, or the host has not finished checking it`,
      required.some(({ state }) => state !== 'passed' && state !== 'skipped') && OBSTACLES.checks,
      approvals.length < base.required_approvals && OBSTACLES.approval,
      !base.user_can_merge && OBSTACLES.account,
    ]
    const doubts = [
      approvals.filter(({ stale }) => !stale).length < base.required_approvals &&
        'an approval is of an earlier head, and may not count',
      counted.some(({ state }) => state === 'REQUEST_CHANGES') && OBSTACLES.changes,
    ]
    return { obstacles: obstacles.filter((one) => one !== false), doubts: doubts.filter((one) => one !== false) }
  }

  async reviews({ number }: Pull): Promise<Review[]> {
    return (await this.#reviews(number)).flatMap((review) => {
      const verdict = review.dismissed ? 'was dismissed' : VERDICTS[review.state]
      return verdict ? [{ ...toComment(review), verdict, isStale: review.stale }] : []
    })
  }

  /** As on Gitea's own pages, the comments on one line are one thread. */
  async threads(pull: Pull): Promise<Thread[]> {
    const onLines: (Static<typeof shape.LineComment> & { head: string })[] = []
    for (const review of await this.#reviews(pull.number))
      for (const comment of review.comments_count > 0 ? await this.#commentsOf(pull, review) : [])
        onLines.push({ ...comment, head: review.commit_id || pull.head })
    const threads = new Map<string, Thread>()
    // A reply made in the browser joins its author's first review, so only the ids tell the order.
    for (const comment of onLines.sort((one, other) => one.id - other.id)) {
      const { id, path, position, original_position, resolver, head } = comment
      const key = JSON.stringify([path, position, original_position])
      const place = { path, line: position || original_position, isOldSide: position === 0, head }
      const thread = threads.get(key) ?? { id: String(id), comments: [], place, isResolved: Boolean(resolver) }
      thread.comments.push(toComment(comment))
      threads.set(key, thread)
    }
    const general = await this.issues.comments(pull.number)
    return [...threads.values(), ...general.map((comment) => ({ id: comment.id, comments: [comment] }))]
  }

  async activity({ number, commentCount }: Pull): Promise<number> {
    return (await this.#reviews(number)).reduce((sum, review) => sum + 1 + review.comments_count, commentCount)
  }

  async checks(pull: Pull): Promise<Check[]> {
    const checks = (await this.#statuses(pull.head)).map(
      ({ context, status, description, target_url: url }): Check => ({
        name: context,
        state: STATES[status] ?? 'failed',
        summary: description,
        url: url?.startsWith('/') ? this.#api.origin + url : url,
        readLog: url && /\/actions\/runs\/\d+\/jobs\/\d+$/.test(url) ? () => this.#jobLog(pull.head, url) : undefined,
      }),
    )
    const missing = (await this.#requiredChecks(pull)).filter((pattern) => matching(pattern, checks).length === 0)
    return [...checks, ...missing.map((name): Check => ({ name, state: 'missing' }))]
  }

  async create({ branch, fork }: Source, base: string, wording: Wording): Promise<Pull> {
    const head = fork ? `${fork.name.split('/')[0]}:${branch}` : branch
    return toPull(
      await this.#api.write('POST', `${this.#repo}/pulls`, { head, base, ...fieldsOf(wording) }, shape.Pull),
    )
  }

  async update(pull: Pull, base: string, wording: Wording, state: 'open' | 'closed'): Promise<Pull> {
    const fields = { ...fieldsOf(wording), ...(base !== pull.base && { base }), ...(state !== pull.state && { state }) }
    return toPull(await this.#api.write('PATCH', this.#path(pull), fields, shape.Pull))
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

  async commentOnLine(pull: Pull, comment: LineComment): Promise<string> {
    await this.#requireChanged(pull, [comment])
    return this.#sendOne(pull, comment.body, comment)
  }

  async reply(pull: Pull, body: string, { place }: Thread): Promise<string | undefined> {
    return place && this.#sendOne(pull, body, place)
  }

  async review(pull: Pull, { body, comments, requestsChanges }: NewReview): Promise<string | undefined> {
    await this.#requireChanged(pull, comments)
    const isRefused = requestsChanges && (await this.roleIn(pull)) === 'author'
    await this.#sendReview(pull, {
      event: requestsChanges && !isRefused ? 'REQUEST_CHANGES' : 'COMMENT',
      body,
      comments: comments.map(({ path, line, body }) => ({ path, body, new_position: line })),
    })
    return isRefused ? OWN_PULL_REQUEST : undefined
  }

  /** Only an administrator may dismiss a review. For any other, asking for a new one makes the last stop counting. */
  async withdraw(pull: Pull, objections: Review[]): Promise<void> {
    for (const { id, author } of objections) {
      const path = `${this.#path(pull)}/reviews/${id}/dismissals`
      await this.#api.write('POST', path, { message: 'Withdrawn.' }, Anything).catch((error) => {
        if (!isDenied(error)) throw error
        return this.requestReviews(pull, [author])
      })
    }
  }

  /** Gitea 1.25 has no such address. */
  async resolve(_: Pull, { id }: Thread): Promise<boolean> {
    try {
      await this.#api.write('POST', `${this.#repo}/pulls/comments/${id}/resolve`, undefined, Anything)
      return true
    } catch (error) {
      if (hasStatus(error, 404, 405)) return false
      throw error
    }
  }

  async prepareMerge(pull: Pull, wanted: MergeMethod | undefined): Promise<Merge> {
    const settings = await this.#repository()
    const allowed = STYLES.filter(({ setting }) => settings[setting])
    const usual = wanted ? [] : allowed.filter(({ style }) => style === settings.default_merge_style)
    const choices = [...usual, ...allowed]
    const method = chooseMethod(
      choices.map((choice) => choice.method),
      wanted,
    )
    const send = async (trailers: string[]): Promise<void> => {
      const fields = {
        Do: choices.find((choice) => choice.method === method)?.style,
        MergeMessageField: trailers.join('\n') || undefined,
        head_commit_id: pull.head,
        force_merge: false,
        delete_branch_after_merge: false,
      }
      await this.#api.write('POST', `${this.#path(pull)}/merge`, fields, Anything)
    }
    return { method, isQueued: false, send }
  }

  /** The patterns of their names. One with more than `*` in it is left to the host. */
  async #requiredChecks({ base, state }: Pull): Promise<string[]> {
    const branch = state === 'open' ? await this.#branch(base) : undefined
    const patterns = branch?.enable_status_check ? (branch.status_check_contexts ?? []) : []
    return patterns.filter((pattern) => !/[?[{\\]/.test(pattern))
  }

  /** Gitea takes a comment on any path, and then shows it nowhere in the diff. */
  async #requireChanged(pull: Pull, comments: LineComment[]): Promise<void> {
    const unseen = new Set(comments.map(({ path }) => path))
    if (unseen.size === 0) return
    for await (const file of this.#api.each(`${this.#path(pull)}/files`, shape.ChangedFile, { of: 'changed files' }))
      if (unseen.delete(file.filename) && unseen.size === 0) return
    throw new GatewayError('not_found', `Pull request #${pull.number} does not change ${[...unseen].join(', ')}.`)
  }

  /** A line comment can only be sent as a review that holds it. */
  async #sendOne(pull: Pull, body: string, { path, line, isOldSide }: Omit<Place, 'head'>): Promise<string> {
    const comments = [{ path, body, [isOldSide ? 'old_position' : 'new_position']: line }]
    const review = await this.#sendReview(pull, { event: 'COMMENT', comments })
    // The comment is there by now, so failing to learn its id must not look like a failure to send it.
    const [sent] = await this.#commentsOf(pull, review).catch(() => [])
    return sent ? String(sent.id) : `in review ${review.id}`
  }

  #sendReview(pull: Pull, fields: object): Promise<shape.Review> {
    return this.#api.write('POST', `${this.#path(pull)}/reviews`, { ...fields, commit_id: pull.head }, shape.Review)
  }

  #commentsOf(pull: Pull, { id }: shape.Review): Promise<Static<typeof shape.LineComment>[]> {
    return this.#api.get(`${this.#path(pull)}/reviews/${id}/comments`, Type.Array(shape.LineComment))
  }

  #path({ number }: { number: number }): string {
    return `${this.#repo}/pulls/${number}`
  }

  /** A status names the page of its job, whose numbers are not the ids that the API takes. Only an owner may list runs. */
  async #jobLog(head_sha: string, page: string): Promise<string | undefined> {
    const actions = `${this.#repo}/actions`
    const ending = (url: string): string => url.slice(url.lastIndexOf('/actions/runs/'))
    const runs = await this.#api
      .all(`${actions}/runs`, shape.Run, { of: 'runs', under: 'workflow_runs', query: { head_sha } })
      .catch(absentIfNotFound)
    const run = runs?.find(({ html_url }) => ending(page).startsWith(`${ending(html_url)}/`))
    const jobs =
      run && (await this.#api.all(`${actions}/runs/${run.id}/jobs`, shape.Run, { of: 'jobs', under: 'jobs' }))
    const job = jobs?.find(({ html_url }) => ending(html_url) === ending(page))
    return job && this.#api.log(`${actions}/jobs/${job.id}/logs`)
  }
}

function matching(pattern: string, checks: Check[]): Check[] {
  const compiled = compilePattern(pattern.replace(/[.+^$()|\]}]/g, '\\$&').replaceAll('*', '.*'))
  return checks.filter(({ name }) => compiled.matches(name))
}

function fieldsOf({ title, body, isDraft }: Wording): object {
  return { title: isDraft ? `WIP: ${title.replace(DRAFT_PREFIX, '')}` : title, body }
}

function toPull(pull: shape.Pull): Pull {
  const { number, title, head, base } = pull
  const isDraft = pull.draft === true || DRAFT_PREFIX.test(title)
  return {
    number,
    url: pull.html_url,
    title: title.replace(DRAFT_PREFIX, ''),
    body: pull.body ?? '',
    author: loginOf(pull.user),
    state: pull.merged ? 'merged' : pull.state,
    labels: (pull.labels ?? []).map(({ name }) => name),
    openedAt: Date.parse(pull.created_at),
    endedAt: Date.parse(pull.closed_at ?? ''),
    commentCount: pull.comments,
    isDraft,
    branch: head.label,
    forkId: head.repo_id === base.repo_id ? undefined : Math.max(head.repo_id, 0),
    base: base.label,
    head: head.sha,
    mergeCommit: pull.merge_commit_sha ?? undefined,
    // One flag stands for a draft, a conflict and a check that is still running.
    isUnsettled: !pull.mergeable && !isDraft,
  }
}
