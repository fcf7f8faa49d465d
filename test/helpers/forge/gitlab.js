import { Reply, StandIn } from './stand-in.js'

const PROJECT = '/projects/{id}'
const MERGE_REQUEST = `${PROJECT}/merge_requests/{iid}`
const ISSUE = `${PROJECT}/issues/{issue_iid}`
const INVALID_PIPELINE = 9000
/** A child pipeline's id is its parent's and this. */
const CHILD = 100_000
const USERS = ['gateway', 'reviewer', 'stranger']
const MERGE_STATES = {
  unsettled: 'checking',
  draft: 'draft_status',
  conflict: 'broken_status',
  check: 'ci_must_pass',
  changes: 'requested_changes',
  approval: 'not_approved',
}

const failure = (status, message) => new Reply(status, { message })
const toUser = (username) => ({ id: USERS.indexOf(username) + 1, username })
const isFork = (id) => id === '2' || id === 'gateway/api'
const toNote = ({ id, author, body }) => ({ id, body, author: toUser(author), system: false, resolvable: false })
const discussionId = ({ id }) => id.toString(16).padStart(40, 'a')

/** GitLab, as far as the gateway uses it, with its project in a subgroup. */
export class GitLabStandIn extends StandIn {
  kind = 'gitlab'
  project = 'acme/platform/api'
  notFound = failure(404, '404 Not found')
  scopes = ['api']
  /** The quick actions, such as `/merge`, that GitLab would have carried out. */
  quickActions = []
  settings = {
    merge_method: 'merge',
    squash_option: 'default_off',
    merge_trains_enabled: false,
    merge_pipelines_enabled: true,
  }
  mayMerge = true

  headRef = (number) => `refs/merge-requests/${number}/head`
  belowApi = (path) => path.replace(/^\/api(\/v4(?!\/graphql))?/, '')

  admit({ method, url, params: { id }, headers }) {
    if (headers.authorization !== `Bearer ${this.token}`) throw failure(401, '401 Unauthorized')
    if (id && id === this.oldProject) {
      if (method !== 'GET')
        throw failure(405, '405 Method Not Allowed - Non GET methods are not allowed for moved projects')
      throw new Reply(301, 'This resource has been moved', { location: url.href.replace(encodeURIComponent(id), '1') })
    }
    if (id && id !== '1' && id !== this.project && !(this.forkRepo && isFork(id)))
      throw failure(404, '404 Project Not Found')
  }

  routes = {
    'GET /users': ({ query }) => USERS.filter((name) => name === query.username).map(toUser),
    'GET /personal_access_tokens/self': () => ({ scopes: this.scopes }),
    'GET /user': () => toUser('gateway'),
    [`GET ${PROJECT}`]: ({ params }) => ({
      id: isFork(params.id) ? 2 : 1,
      path_with_namespace: isFork(params.id) ? 'gateway/api' : this.project,
      default_branch: 'main',
      ...this.settings,
      permissions: { project_access: { access_level: 40 } },
    }),
    [`GET ${PROJECT}/members/all`]: (request) =>
      this.page(
        request,
        this.writers
          .filter((name) => name.includes(request.query.query))
          .map((name) => ({ ...toUser(name), access_level: 30 })),
      ),
    [`GET ${PROJECT}/issues`]: (request) => {
      const { state, search = '' } = request.query
      const found = this.issues
        .filter((issue) => !state || issue.state === 'open')
        .filter(({ title, body }) =>
          search.split(' ').every((word) => `${title} ${body}`.toLowerCase().includes(word.toLowerCase())),
        )
      return this.page(request, found.map(this.#toIssue))
    },
    [`GET ${ISSUE}`]: ({ params }) => this.#toIssue(this.issue(params.issue_iid)),
    [`GET ${ISSUE}/notes`]: (request) => {
      const event = { ...toNote({ id: 1, author: 'reviewer', body: 'changed the description' }), system: true }
      const notes = [event, ...this.issue(request.params.issue_iid).notes.map(toNote)]
      return this.page(request, request.query.sort === 'asc' ? notes : notes.reverse())
    },
    [`POST ${ISSUE}/notes`]: ({ params, body }) =>
      new Reply(201, toNote(this.addNote(this.issue(params.issue_iid), this.#obey(body.body)))),
    [`GET ${PROJECT}/repository/commits/{sha}`]: ({ params }) => ({
      parent_ids: this.repo.git('rev-parse', `${params.sha}^@`).split('\n'),
    }),
    [`GET ${PROJECT}/repository/branches/{branch}`]: ({ params }) => {
      const id = this.tip(params.branch, isFork(params.id) ? this.forkRepo : this.repo)
      return id ? { commit: { id } } : failure(404, '404 Branch Not Found')
    },
    [`GET ${PROJECT}/merge_requests`]: (request) => {
      const { state = 'all', source_branch } = request.query
      const pulls = this.pulls.filter(
        (pull) => (state === 'all' || pull.state === 'open') && (!source_branch || pull.branch === source_branch),
      )
      return this.page(request, pulls.reverse(), (some) => some.map((pull) => this.#toListed(pull)))
    },
    [`POST ${PROJECT}/merge_requests`]: ({ params, body }) => {
      const source =
        isFork(params.id) && body.target_project_id === 1
          ? this.fromFork(body.source_branch)
          : { branch: body.source_branch }
      if (this.hasOpen(source.branch, body.target_branch, source.isFork))
        return failure(409, ['Another open merge request already exists for this source branch'])
      return new Reply(201, this.#toListed(this.#edit(this.addPull(source), body)))
    },
    [`GET ${MERGE_REQUEST}`]: ({ params }) => {
      const pull = this.pull(params.iid)
      return {
        ...this.#toListed(pull),
        detailed_merge_status: MERGE_STATES[this.obstacle(pull)] ?? 'mergeable',
        diff_refs: this.#diffRefs(pull.head),
        head_pipeline: this.#toPipeline(pull),
        user: { can_merge: this.mayMerge },
      }
    },
    [`PUT ${MERGE_REQUEST}`]: ({ params, body }) => this.#toListed(this.#edit(this.pull(params.iid), body)),
    [`GET ${MERGE_REQUEST}/approvals`]: ({ params }) => ({
      approved_by: this.standing(this.pull(params.iid), 'APPROVED').map((name) => ({ user: toUser(name) })),
    }),
    [`GET ${MERGE_REQUEST}/reviewers`]: ({ params }) => {
      const pull = this.pull(params.iid)
      const objecting = this.standing(pull, 'CHANGES_REQUESTED')
      return pull.reviewers.map((name) => ({
        user: toUser(name),
        state: objecting.includes(name) ? 'requested_changes' : 'unreviewed',
      }))
    },
    [`GET ${MERGE_REQUEST}/draft_notes`]: ({ params }) => this.drafts(params.iid).map(({ id, note }) => ({ id, note })),
    [`POST ${MERGE_REQUEST}/draft_notes`]: ({ params, body: { note, position } }) => {
      this.drafts(params.iid).push({ id: this.nextId(), note, position })
      return new Reply(201, { id: this.drafts(params.iid).at(-1).id, note })
    },
    [`DELETE ${MERGE_REQUEST}/draft_notes/{draft_note_id}`]: ({ params }) => {
      this.pull(params.iid).drafts = this.drafts(params.iid).filter(({ id }) => id !== Number(params.draft_note_id))
      return new Reply(204, '')
    },
    [`POST ${MERGE_REQUEST}/draft_notes/bulk_publish`]: ({ params }) => {
      const pull = this.pull(params.iid)
      // A draft's position is checked only now, and one that is wrong is dropped.
      for (const { note, position } of this.drafts(params.iid).splice(0))
        if (!position || this.#isPosition(pull, position))
          this.addThread(
            pull,
            'gateway',
            this.#obey(note),
            position && { path: position.new_path, line: position.new_line },
          )
      this.addReview(pull, 'gateway', 'COMMENTED')
      return new Reply(204, '')
    },
    [`PUT ${MERGE_REQUEST}/discussions/{discussion_id}`]: ({ params, body }) => {
      const thread = this.pull(params.iid).threads.find((thread) => discussionId(thread) === params.discussion_id)
      return this.#toDiscussion(Object.assign(thread, { isResolved: body.resolved }))
    },
    'POST /graphql': ({ body: { query, variables } }) => {
      if (variables.project !== this.project) return { data: { project: null } }
      const pull = this.pull(variables.iid)
      if (query.startsWith('query'))
        return { data: { project: { mergeRequest: { defaultSquashCommitMessage: pull.title } } } }
      if (!pull.reviewers.includes('gateway')) return { data: { outcome: { errors: ['Reviewer not found'] } } }
      const verdict = query.includes('mergeRequestRequestChanges') ? 'CHANGES_REQUESTED' : 'DISMISSED'
      this.addReview(pull, 'gateway', verdict).isVerdictOnly = true
      return { data: { outcome: { errors: [] } } }
    },
    [`GET ${MERGE_REQUEST}/diffs`]: (request) => {
      const { base, head } = this.pull(request.params.iid)
      const paths = this.repo.git('diff', '--name-only', `${base}...${head}`).split('\n')
      const diffOf = (path) => this.repo.git('diff', `${base}...${head}`, '--', path).replace(/^[^@]*/, '')
      return this.page(
        request,
        paths.map((path) => ({ old_path: path, new_path: path, diff: diffOf(path) })),
      )
    },
    [`GET ${MERGE_REQUEST}/discussions`]: (request) => {
      const event = { id: 1, body: 'added 1 commit', author: toUser('gateway'), system: true, resolvable: false }
      const threads = this.pull(request.params.iid).threads.map((thread) => this.#toDiscussion(thread))
      return this.page(request, [{ id: discussionId(event), notes: [event] }, ...threads])
    },
    [`POST ${MERGE_REQUEST}/discussions`]: ({ params, body: { body, position } }) => {
      const pull = this.pull(params.iid)
      if (!this.#isPosition(pull, position)) return failure(400, 'Note {:line_code=>["must be a valid line code"]}')
      const place = { path: position.new_path, line: position.new_line }
      return new Reply(201, this.#toDiscussion(this.addThread(pull, 'gateway', this.#obey(body), place)))
    },
    [`POST ${MERGE_REQUEST}/discussions/{discussion_id}/notes`]: ({ params, body }) => {
      const thread = this.pull(params.iid).threads.find((thread) => discussionId(thread) === params.discussion_id)
      if (!thread) return this.notFound
      this.addNote(thread, this.#obey(body.body))
      return new Reply(201, this.#toDiscussion(thread).notes.at(-1))
    },
    [`POST ${MERGE_REQUEST}/notes`]: ({ params, body }) =>
      new Reply(
        201,
        this.#toDiscussion(this.addThread(this.pull(params.iid), 'gateway', this.#obey(body.body))).notes[0],
      ),
    [`GET ${PROJECT}/pipelines/{pipeline_id}/jobs`]: (request) => {
      if (Number(request.params.pipeline_id) === INVALID_PIPELINE) return this.page(request, [])
      const toJob = (check) => ({
        ...this.#toStatus(check),
        web_url: `${this.origin}/${this.project}/-/jobs/${check.id}`,
      })
      return this.page(request, this.#jobsOf(request.params.pipeline_id).map(toJob))
    },
    // A trigger job succeeds once its pipeline exists.
    [`GET ${PROJECT}/pipelines/{pipeline_id}/bridges`]: ({ params: { pipeline_id } }) => {
      const id = Number(pipeline_id) + CHILD
      const jobs = this.#jobsOf(id)
      const downstream_pipeline = {
        id,
        status: jobs.every(({ passed }) => passed) ? 'success' : 'failed',
        ...(jobs[0]?.project && { project_id: jobs[0].project }),
      }
      return jobs.length > 0
        ? [{ id, name: 'trigger', status: 'success', allow_failure: false, downstream_pipeline }]
        : []
    },
    [`GET ${PROJECT}/jobs/{job_id}/trace`]: ({ params }) => {
      const { log } = this.checks.find(({ id }) => id === Number(params.job_id))
      return `section_start:1700000000:step_script[collapsed=true]\r\x1b[0K\x1b[32;1m${log}\x1b[0;msection_end:1700000009:step_script\r\x1b[0K`
    },
    // It leaves child pipelines out.
    [`GET ${PROJECT}/repository/commits/{sha}/statuses`]: (request) =>
      this.page(
        request,
        this.checksOf(request.params.sha)
          .filter(({ depth }) => !depth)
          .map(this.#toStatus),
      ),
    [`GET ${PROJECT}/merge_trains/merge_requests/{iid}`]: ({ params }) =>
      this.pull(params.iid).isQueued ? { status: 'fresh' } : this.notFound,
    [`POST ${PROJECT}/merge_trains/merge_requests/{iid}`]: ({ params, body }) => {
      const pull = this.pull(params.iid)
      if (body.sha !== pull.head) return failure(409, 'Failed to merge')
      pull.isQueued = true
      return new Reply(201, {})
    },
    // It merges at once, past any train.
    [`PUT ${MERGE_REQUEST}/merge`]: ({ params, body }) => {
      const pull = this.pull(params.iid)
      if (body.sha !== pull.head) return failure(409, `SHA does not match HEAD of source branch: ${pull.head}`)
      if (this.obstacle(pull)) return failure(405, '405 Method Not Allowed')
      // `squash: false` is ignored.
      this.merge(pull, body.squash || pull.squash, body.squash_commit_message)
      return this.#toListed(pull)
    },
  }

  /** The account's draft notes. */
  drafts(number) {
    this.pull(number).drafts ??= []
    return this.pull(number).drafts
  }

  /** A pipeline has the id of its first check. A check with a `depth` is in a child pipeline, that many down. */
  #jobsOf(pipeline) {
    const first = this.checks.find(({ id }) => id === pipeline % CHILD)
    return this.checksOf(first?.commit).filter(({ depth = 0 }) => depth === Math.floor(pipeline / CHILD))
  }

  #toIssue = ({ number, title, body, author, state, labels }) => ({
    iid: number,
    web_url: `${this.origin}/${this.project}/-/issues/${number}`,
    title,
    description: body,
    author: toUser(author),
    labels,
    state: state === 'open' ? 'opened' : state,
  })

  #obey(text) {
    this.quickActions.push(...(text.replaceAll('\r', '').match(/^\/(merge|approve|close|target_branch)\b/gim) ?? []))
    return text
  }

  #edit(pull, { title, description, target_branch, reviewer_ids, add_labels, state_event, squash }) {
    if (add_labels) pull.labels = [...new Set([...pull.labels, ...add_labels.split(',')])]
    if (state_event) pull.state = state_event === 'close' ? 'closed' : 'open'
    if (squash !== undefined) pull.squash = squash
    if (title) Object.assign(pull, { title, draft: title.startsWith('Draft:') })
    if (description !== undefined) pull.body = this.#obey(description)
    if (target_branch) pull.base = target_branch
    if (reviewer_ids) pull.reviewers = reviewer_ids.map((id) => USERS[id - 1])
    return pull
  }

  /** An added line has only its new number, and an unchanged one has both. Git's blame says which it is. */
  #isPosition({ base, head }, { head_sha, new_path, new_line, old_line }) {
    const blame = this.repo.tryGit('blame', '--porcelain', `-L${new_line},+1`, `${base}..${head}`, '--', new_path)
    const before = /^boundary$/m.test(blame.stdout) ? Number(blame.stdout.split(' ')[1]) : undefined
    return blame.status === 0 && head_sha === head && old_line === before
  }

  /** A pull request with `yamlErrors` has a pipeline that failed before it had jobs. A `mergedResult` outlasts a push. */
  #toPipeline({ number, head, branch, yamlErrors, mergedResult }) {
    const own = {
      project_id: 1,
      sha: mergedResult ?? head,
      ref: mergedResult ? `refs/merge-requests/${number}/merge` : branch,
    }
    const [check] = this.checksOf(own.sha)
    if (yamlErrors) return { ...own, id: INVALID_PIPELINE, status: 'failed', yaml_errors: yamlErrors }
    return check ? { ...own, id: check.id, status: this.#toStatus(check).status } : null
  }

  #diffRefs(head_sha) {
    return { base_sha: this.firstCommit, start_sha: this.firstCommit, head_sha }
  }

  #toStatus({ id, name, passed, isManual, mayFail = false }) {
    const status = isManual ? 'manual' : passed === undefined ? 'running' : passed ? 'success' : 'failed'
    return { id, name, status, allow_failure: mayFail }
  }

  #toDiscussion(thread) {
    const { place, notes, isResolved = false } = thread
    const position = place && {
      ...this.#diffRefs(place.head),
      old_path: place.path,
      new_path: place.path,
      new_line: place.line,
    }
    return {
      id: discussionId(thread),
      notes: notes.map((note) => ({
        ...toNote(note),
        resolvable: Boolean(place),
        ...(place && { resolved: isResolved, position }),
      })),
    }
  }

  #toListed({ number, title, body, author, reviewers, state, draft, branch, base, head, isFork, mergedAs, ...rest }) {
    return {
      iid: number,
      web_url: `${this.origin}/${this.project}/-/merge_requests/${number}`,
      title,
      description: body || null,
      author: toUser(author),
      reviewers: reviewers.map(toUser),
      assignees: rest.assignees.map(toUser),
      labels: rest.labels,
      created_at: rest.createdAt,
      user_notes_count: rest.threads.flatMap(({ notes }) => notes).length,
      squash: rest.squash === true,
      state: state === 'open' ? 'opened' : state,
      draft,
      source_branch: branch,
      target_branch: base,
      source_project_id: isFork ? (author === 'gateway' ? 2 : 3) : 1,
      target_project_id: 1,
      sha: head,
      merge_commit_sha: mergedAs ?? null,
      squash_commit_sha: null,
      detailed_merge_status: 'unchecked',
    }
  }
}
