import { createHash, generateKeyPairSync, verify } from 'node:crypto'
import { serve, writeFile } from '../team.js'
import { Reply, StandIn } from './stand-in.js'

const REPO = '/repos/{owner}/{repo}'
const PULL = `${REPO}/pulls/{pull_number}`
const ISSUE = `${REPO}/issues/{issue_number}`
const MERGE_STATES = {
  unsettled: 'unknown',
  draft: 'draft',
  conflict: 'dirty',
  check: 'blocked',
  changes: 'blocked',
  approval: 'blocked',
}
const SQUASH_BODY = '* The subject of each commit'
const TIME = '2026-01-05T10:00:00Z'

const failure = (status, message) => new Reply(status, { message })
const invalid = (field, message) =>
  new Reply(422, {
    message: 'Validation Failed',
    errors: [{ resource: 'PullRequestReviewComment', code: 'custom', field, message }],
  })
const toComment = ({ id, author, body }) => ({ id, user: { login: author }, body })
/** A check is a job of the first run of one workflow, unless it names another `run`, `workflow` or `event`. */
const runOf = ({ run = 1 }) => run
const conclusionOf = (checks) =>
  checks.some(({ passed }) => passed === undefined)
    ? null
    : checks.every(({ passed }) => passed)
      ? 'success'
      : 'failure'
const toReview = (review) => ({ ...toComment(review), state: review.verdict, commit_id: review.head })

/** GitHub Enterprise Server, as far as the gateway uses it. Its logs are on another origin, as GitHub's are. */
export class GitHubStandIn extends StandIn {
  kind = 'github'
  project = 'acme/api'
  notFound = failure(404, 'Not Found')
  /** The headers of each request that the log server got. */
  logRequests = []
  scopes = ['repo', 'workflow']
  permissions = { contents: 'write', pull_requests: 'write', checks: 'read', statuses: 'read', actions: 'read' }
  tokenLife = 3_600_000
  isFineGrained = false
  /** The rules of the rulesets that apply to every branch. */
  rules = []
  methods = ['merge', 'squash', 'rebase']
  /** Classic branch protection can ask for these too, which only GraphQL shows. */
  protection = { requiresLinearHistory: false, hasQueue: false }
  #appKey

  headRef = (number) => `refs/pull/${number}/head`
  belowApi = (path) =>
    path === '/api/graphql'
      ? '/graphql'
      : path.replace(/^\/api\/v3(?!\/graphql)/, '').replace(/^\/repositories\/1\b/, `/repos/${this.project}`)

  async prepare(t) {
    this.logServer = await serve(t, ({ url, headers }, response) => {
      this.logRequests.push(headers)
      const { log } = this.checks.find(({ id }) => url === `/${id}`)
      const lines = `${log}##[error]Process completed with exit code 1.\nCleaning up orphan processes`
      response.end(lines.replace(/^/gm, '2026-01-05T10:00:00.1234567Z '))
    })
  }

  /** Installs an App, and gives its `credentials`. */
  installApp() {
    const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
    this.#appKey = publicKey
    const private_key_file = writeFile('app.pem', privateKey.export({ type: 'pkcs1', format: 'pem' }))
    return { github_app: { id: 7, installation_id: 42, private_key_file } }
  }

  admit({ route, method, url, params, headers }) {
    const token = headers.authorization?.replace('Bearer ', '')
    if (route.includes('/app/') ? !this.#isApp(token) : token !== this.token) throw failure(401, 'Bad credentials')
    const project = params.repo && `${params.owner}/${params.repo}`
    if (project && project === this.oldProject) {
      const location = url.href.replace(`/repos/${project}`, '/repositories/1')
      throw new Reply(method === 'GET' ? 301 : 307, { message: 'Moved Permanently' }, { location })
    }
    if (project && project !== this.project && !(this.forkRepo && project === 'gateway/api')) throw this.notFound
  }

  finish({ method, headers }, reply) {
    if (method !== 'GET' || reply.status !== 200) return reply
    const etag = `"${createHash('sha256').update(JSON.stringify(reply)).digest('hex')}"`
    return headers['if-none-match'] === etag
      ? new Reply(304, '')
      : new Reply(200, reply.body, { ...reply.headers, etag })
  }

  routes = {
    'GET /': () => new Reply(200, {}, { 'x-oauth-scopes': this.scopes.join(', ') }),
    'POST /app/installations/{installation_id}/access_tokens': ({ params }) =>
      params.installation_id === '42'
        ? new Reply(201, {
            token: this.token,
            expires_at: new Date(Date.now() + this.tokenLife).toISOString(),
            permissions: this.permissions,
          })
        : this.notFound,
    [`GET ${REPO}`]: ({ params: { owner, repo } }) => ({
      id: owner === 'gateway' ? 2 : 1,
      full_name: `${owner}/${repo}`,
      default_branch: 'main',
      permissions: { push: true },
      allow_merge_commit: this.methods.includes('merge'),
      allow_squash_merge: this.methods.includes('squash'),
      allow_rebase_merge: this.methods.includes('rebase'),
    }),
    [`GET ${REPO}/git/ref/{ref}`]: ({ params }) => {
      const sha = this.tip(params.ref.replace('heads/', ''), params.owner === 'gateway' ? this.forkRepo : this.repo)
      return sha ? { object: { sha } } : this.notFound
    },
    [`GET ${REPO}/branches/{branch}`]: ({ params: { branch } }) => {
      const [enforcement_level, contexts] = branch === 'main' ? ['everyone', ['ci']] : ['off', []]
      return { protection: { required_status_checks: { enforcement_level, contexts } } }
    },
    [`GET ${REPO}/rules/branches/{branch}`]: (request) => this.page(request, this.rules),
    [`GET ${REPO}/collaborators/{username}/permission`]: ({ params }) => ({
      permission: this.writers.includes(params.username) ? 'write' : 'read',
    }),
    [`GET ${REPO}/pulls`]: (request) => {
      const { state, head } = request.query
      const pulls = this.pulls
        .filter((pull) => (pull.state === 'open') === (state === 'open'))
        .filter((pull) => !head || head === `${pull.isFork ? pull.author : 'acme'}:${pull.branch}`)
      return this.page(request, pulls.reverse(), (some) => some.map((pull) => this.#toPull(pull)))
    },
    [`POST ${REPO}/pulls`]: ({ body: { head, head_repo: _, ...fields } }) => {
      const source = head.startsWith('gateway:') ? this.fromFork(head.split(':')[1]) : { branch: head }
      if (this.hasOpen(source.branch, fields.base, source.isFork)) return failure(422, 'Validation Failed')
      return new Reply(201, this.#toPull(this.addPull({ ...source, ...fields })))
    },
    [`GET ${PULL}`]: ({ params }) => {
      const pull = this.pull(params.pull_number)
      const count = (isOnLine) =>
        pull.threads.filter(({ place }) => Boolean(place) === isOnLine).flatMap(({ notes }) => notes).length
      return {
        ...this.#toPull(pull),
        comments: count(false),
        review_comments: count(true),
        mergeable_state: MERGE_STATES[this.obstacle(pull)] ?? 'clean',
      }
    },
    [`PATCH ${PULL}`]: ({ params, body }) => this.#toPull(Object.assign(this.pull(params.pull_number), body)),
    [`POST ${PULL}/requested_reviewers`]: ({ params, body }) => {
      if (body.reviewers.some((name) => name !== 'reviewer'))
        return failure(422, 'Reviews may only be requested from collaborators.')
      return new Reply(201, this.#toPull(Object.assign(this.pull(params.pull_number), { reviewers: body.reviewers })))
    },
    [`GET ${PULL}/reviews`]: (request) =>
      this.page(request, this.pull(request.params.pull_number).reviews.map(toReview)),
    [`POST ${PULL}/reviews`]: ({ params, body: { event, body, comments, commit_id } }) => {
      const pull = this.pull(params.pull_number)
      if (event !== 'COMMENT' && pull.author === 'gateway')
        return new Reply(422, {
          message: 'Unprocessable Entity',
          errors: ['Can not request changes on your own pull request'],
        })
      if (!comments.every((comment) => this.#isInDiff(pull, commit_id, comment)))
        return new Reply(422, { message: 'Unprocessable Entity', errors: ['Line could not be resolved'] })
      for (const { path, line, body } of comments) this.addThread(pull, 'gateway', body, { path, line })
      const verdict = { COMMENT: 'COMMENTED', REQUEST_CHANGES: 'CHANGES_REQUESTED', APPROVE: 'APPROVED' }[event]
      return toReview(this.addReview(pull, 'gateway', verdict, body))
    },
    [`PUT ${PULL}/reviews/{review_id}/dismissals`]: ({ params }) => {
      const review = this.pull(params.pull_number).reviews.find(({ id }) => id === Number(params.review_id))
      return toReview(Object.assign(review, { verdict: 'DISMISSED' }))
    },
    [`GET ${PULL}/comments`]: (request) => {
      const pull = this.pull(request.params.pull_number)
      const comments = pull.threads.flatMap(({ id, place, notes }) =>
        (place ? notes : []).map((note) => ({
          ...toComment(note),
          ...(note.id !== id && { in_reply_to_id: id }),
          ...(place.head === pull.head && { line: place.line }),
          path: place.path,
          commit_id: place.head,
          original_commit_id: place.head,
          original_line: place.line,
          side: 'RIGHT',
          subject_type: 'line',
        })),
      )
      return this.page(request, comments)
    },
    [`POST ${PULL}/comments`]: ({ params, body: { body, path, line, commit_id } }) => {
      const pull = this.pull(params.pull_number)
      if (!this.#isInDiff(pull, commit_id, { path, line }))
        return invalid('pull_request_review_thread.line', 'could not be resolved')
      return new Reply(201, toComment(this.addThread(pull, 'gateway', body, { path, line }).notes[0]))
    },
    [`POST ${PULL}/comments/{comment_id}/replies`]: ({ params, body }) => {
      const thread = this.pull(params.pull_number).threads.find(
        ({ id, place }) => place && id === Number(params.comment_id),
      )
      return thread ? new Reply(201, toComment(this.addNote(thread, body.body))) : this.notFound
    },
    // Pull requests are issues too.
    [`GET ${REPO}/issues`]: (request) =>
      this.page(request, [...this.issues, ...this.pulls].filter(({ state }) => state === 'open').map(this.#toIssue)),
    'GET /search/issues': (request) => {
      const { q } = request.query
      const words = [...q.matchAll(/"([^"]*)"/g)].map(([, word]) => word.toLowerCase())
      const projects = [...q.replace(/"[^"]*"/g, '').matchAll(/repo:(\S+)/g)].map(([, name]) => name)
      const found = this.issues.filter(
        ({ title, body, project = this.project }) =>
          projects.includes(project) && words.every((word) => `${title} ${body}`.toLowerCase().includes(word)),
      )
      return this.page(request, found.map(this.#toIssue), (items) => ({ total_count: found.length, items }))
    },
    [`GET ${ISSUE}`]: ({ params }) => this.#toIssue(this.#either(params)),
    [`GET ${ISSUE}/comments`]: (request) => {
      const { notes, threads } = this.#either(request.params)
      return this.page(request, (notes ?? threads.flatMap(({ place, notes }) => (place ? [] : notes))).map(toComment))
    },
    [`POST ${ISSUE}/comments`]: ({ params, body: { body } }) => {
      const subject = this.#either(params)
      return new Reply(
        201,
        toComment(subject.notes ? this.addNote(subject, body) : this.addThread(subject, 'gateway', body).notes[0]),
      )
    },
    [`POST ${ISSUE}/labels`]: ({ params, body }) => {
      const pull = this.pull(params.issue_number)
      pull.labels = [...new Set([...pull.labels, ...body.labels])]
      return pull.labels.map((name) => ({ name }))
    },
    [`GET ${REPO}/commits/{ref}/check-runs`]: (request) => {
      if (this.isFineGrained) return failure(403, 'Resource not accessible by personal access token')
      const runs = this.checksOf(request.params.ref)
        .filter(({ isUnstarted }) => !isUnstarted)
        .map((check) => ({
          ...this.#toJob(check),
          check_suite: { id: runOf(check) },
          output: { title: null, summary: null },
          app: { slug: 'github-actions' },
        }))
      return this.page(request, runs, (check_runs) => ({ total_count: runs.length, check_runs }))
    },
    [`GET ${REPO}/commits/{ref}/status`]: () => ({ state: 'pending', statuses: [] }),
    [`GET ${REPO}/actions/runs`]: (request) => {
      const checks = this.checksOf(request.query.head_sha)
      const runs = [...new Set(checks.map(runOf))].map((id) => {
        const jobs = checks.filter((check) => runOf(check) === id)
        const { workflow = 1, event = 'pull_request' } = jobs[0]
        return { id, name: 'Tests', workflow_id: workflow, event, check_suite_id: id, conclusion: conclusionOf(jobs) }
      })
      return this.page(request, runs, (workflow_runs) => ({ total_count: runs.length, workflow_runs }))
    },
    [`GET ${REPO}/actions/runs/{run_id}/jobs`]: ({ params }) => ({
      jobs: this.checks.filter((check) => runOf(check) === Number(params.run_id)).map(this.#toJob),
    }),
    [`GET ${REPO}/actions/jobs/{job_id}/logs`]: ({ params }) =>
      new Reply(302, undefined, { location: `${this.logServer.url}/${params.job_id}` }),
    [`PUT ${PULL}/merge`]: ({ params, body }) => {
      const pull = this.pull(params.pull_number)
      if (body.sha !== pull.head) return failure(409, 'Head branch was modified. Review and try the merge again.')
      if (this.obstacle(pull)) return failure(405, 'Pull Request is not mergeable')
      if (this.#hasQueue) return failure(405, 'Changes must be made through the merge queue')
      const isLinear =
        this.protection.requiresLinearHistory || this.rules.some(({ type }) => type === 'required_linear_history')
      const lists = [
        this.methods,
        ...this.rules.map(({ parameters }) => parameters?.allowed_merge_methods ?? this.methods),
      ]
      if ((isLinear && body.merge_method === 'merge') || !lists.every((list) => list.includes(body.merge_method)))
        return failure(405, 'That method is not allowed on this repository')
      this.merge(pull, body.merge_method === 'squash', `${pull.title}\n\n${body.commit_message ?? SQUASH_BODY}`)
      return { merged: true, sha: pull.mergedAs }
    },
    'POST /graphql': ({ body }) => ({ data: this.#graph(body) }),
  }

  get #hasQueue() {
    return this.protection.hasQueue || this.rules.some(({ type }) => type === 'merge_queue')
  }

  #either({ issue_number }) {
    return this.pulls[issue_number - 1] ?? this.issue(issue_number)
  }

  /** GitHub takes a comment only on a line that the diff shows. */
  #isInDiff({ base }, head, { path, line }) {
    const hunks = this.repo.git('diff', `${base}...${head}`, '--', path).matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm)
    return [...hunks].some(([, first, size = 1]) => line >= first && line < Number(first) + Number(size))
  }

  #toJob = (check) => ({
    id: check.id,
    name: check.name,
    conclusion: conclusionOf([check]),
    html_url: `${this.origin}/acme/api/actions/runs/1/job/${check.id}`,
  })

  #toIssue = ({ number, title, body, author, state, labels, branch, project = this.project }) => ({
    number,
    html_url: `${this.origin}/${project}/issues/${number}`,
    repository_url: `${this.origin}/api/v3/repos/${project}`,
    title,
    body,
    user: { login: author },
    state: state === 'open' ? 'open' : 'closed',
    labels: labels.map((name) => ({ name })),
    ...(branch && { pull_request: {} }),
  })

  #mutate(mutation, { id, head }) {
    const [, kind, number] = /^(\w+)_(\d+)$/.exec(id)
    if (kind === 'THREAD')
      this.pulls.flatMap(({ threads }) => threads).find((thread) => thread.id === Number(number)).isResolved = true
    else if (mutation === 'enqueuePullRequest') this.pull(number).isQueued = head === this.pull(number).head
    else this.pull(number).draft = mutation.startsWith('convert')
    return { [mutation]: { clientMutationId: null } }
  }

  #graph({ query, variables }) {
    const [, mutation] = /^mutation[^{]*{\s*(\w+)/.exec(query) ?? []
    if (mutation) return this.#mutate(mutation, variables)
    if (query.includes('viewer {')) return { viewer: { login: 'gateway' } }
    const { number, after } = variables
    const pull = this.pull(number)
    const { threads } = pull
    if (query.includes('refUpdateRule')) {
      const baseRef = { refUpdateRule: { requiresLinearHistory: this.protection.requiresLinearHistory } }
      return { repository: { pullRequest: { viewerMergeBodyText: SQUASH_BODY, baseRef } } }
    }
    if (query.includes('reviewDecision')) {
      const verdicts = ['CHANGES_REQUESTED', 'APPROVED'].filter((verdict) => this.standing(pull, verdict).length > 0)
      const pullRequest = {
        reviewDecision: verdicts[0] ?? 'REVIEW_REQUIRED',
        viewerDidAuthor: pull.author === 'gateway',
        isMergeQueueEnabled: this.#hasQueue,
        isInMergeQueue: pull.isQueued === true,
      }
      return { repository: { pullRequest } }
    }
    const [start, onLines] = [Number(after ?? 0), threads.filter(({ place }) => place)]
    const nodes = onLines.slice(start, start + 100).map(({ id, isResolved = false }) => ({
      id: `THREAD_${id}`,
      isResolved,
      comments: { nodes: [{ fullDatabaseId: String(id) }] },
    }))
    const pageInfo = { hasNextPage: onLines.length > start + 100, endCursor: String(start + 100) }
    return { repository: { pullRequest: { reviewThreads: { pageInfo, nodes } } } }
  }

  #isApp(jwt = '') {
    const [header, claims, signature] = jwt.split('.')
    if (
      !this.#appKey ||
      !verify('sha256', Buffer.from(`${header}.${claims}`), this.#appKey, Buffer.from(signature, 'base64url'))
    )
      return false
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, 'base64url'))
    const now = Date.now() / 1000
    return String(iss) === '7' && iat <= now && exp > now && exp <= now + 600
  }

  #toPull({ number, title, body, author, state, draft, branch, base, head, isFork, mergedAs, ...rest }) {
    return {
      number,
      node_id: `PR_${number}`,
      html_url: `${this.origin}/acme/api/pull/${number}`,
      title,
      body: body || null,
      user: { login: author },
      state: state === 'open' ? 'open' : 'closed',
      labels: rest.labels.map((name) => ({ name })),
      assignees: rest.assignees.map((login) => ({ login })),
      created_at: rest.createdAt,
      draft,
      merged_at: mergedAs ? TIME : null,
      // Before the merge, GitHub names a trial merge here.
      merge_commit_sha: mergedAs ?? 'f'.repeat(40),
      head: { ref: branch, sha: head, repo: { id: isFork ? (author === 'gateway' ? 2 : 3) : 1 } },
      base: { ref: base, sha: this.firstCommit, repo: { id: 1 } },
    }
  }
}
