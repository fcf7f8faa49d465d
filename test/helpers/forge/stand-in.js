import { join } from 'node:path'
import { text as readText } from 'node:stream/consumers'
import { startGitHttpServer } from '../git-http-server.js'
import { TestRepository, tempFolder } from '../repository.js'
import { FILES } from './scenario.js'

/** A reply other than a plain 200. */
export class Reply {
  constructor(status, body = undefined, headers = {}) {
    Object.assign(this, { status, body, headers })
  }
}

/**
 * What the GitHub and GitLab stand-ins share: a real repository behind `git http-backend`, pull requests that follow
 * its branches, and a `main` that needs the check `ci` and one approval. A subclass adds `routes`, keyed as the host's
 * description keys them.
 */
export class StandIn {
  /** In no known format, so that redaction alone would not hide it. */
  token = ['stand', 'in', 'word', 'of', 'entry'].join('.')
  pulls = []
  checks = []
  issues = []
  /** Those who can push. Anyone else is a stranger. */
  writers = ['gateway', 'reviewer']
  /** Every API request, with the reply that it got. */
  exchanges = []
  /** `(exchange, answer, response)` may return a reply of its own, or `answer()`. With undefined, none is sent. */
  interfere = (_, answer) => answer()
  #lastId = 100

  static async start(t, seed = TestRepository.create(FILES)) {
    const host = new this()
    const root = tempFolder()
    host.seed = seed
    host.root = root
    host.firstCommit = seed.head
    host.repo = seed.clone({ path: join(root, `${host.project}.git`), flags: ['--bare'] })
    const api = (request, response) => host.#serve(request, response)
    // Both hosts serve any commit that they have, by its id.
    host.repo.git('config', 'uploadpack.allowAnySHA1InWant', 'true')
    host.origin = (await startGitHttpServer(t, root, { login: `x-access-token:${host.token}`, api })).url
    host.url = `${host.origin}/${host.project}.git`
    await host.prepare?.(t)
    return host
  }

  finish(_, reply) {
    return reply
  }

  nextId() {
    return ++this.#lastId
  }

  tip(branch, repo = this.repo) {
    return repo.tryGit('rev-parse', '--verify', '--quiet', `refs/heads/${branch}`).stdout.trim()
  }

  /** Throws the host's 404. */
  pull(number) {
    const pull = this.pulls[number - 1]
    if (!pull) throw this.notFound
    if (pull.state === 'open' && !pull.isFork) this.#setHead(pull, this.tip(pull.branch) || pull.head)
    return pull
  }

  issue(number) {
    const issue = this.issues.find((one) => one.number === Number(number))
    if (!issue) throw this.notFound
    return issue
  }

  /** Both hosts refuse a second open pull request of a branch into the same base. */
  hasOpen(branch, base, isFork = false) {
    return this.pulls.some(
      (pull) =>
        pull.state === 'open' && pull.branch === branch && pull.base === base && Boolean(pull.isFork) === isFork,
    )
  }

  /** The fields of a pull request whose branch is in the fork. */
  fromFork(branch) {
    this.repo.git('fetch', '--quiet', this.forkRepo.path, branch)
    return { branch, isFork: true, head: this.tip(branch, this.forkRepo) }
  }

  addReview(pull, author, verdict, body = '') {
    pull.reviews.push({ id: this.nextId(), author, verdict, body, head: pull.head })
    return pull.reviews.at(-1)
  }

  /** The reviewers whose latest verdict is this one. */
  standing({ reviews }, wanted) {
    const latest = new Map(
      reviews.filter(({ verdict }) => verdict !== 'COMMENTED').map(({ author, verdict }) => [author, verdict]),
    )
    return [...latest.keys()].filter((author) => latest.get(author) === wanted)
  }

  addPull(fields) {
    const number = this.pulls.length + 1
    const usual = { state: 'open', author: 'gateway', base: 'main', body: '', draft: false, isSettled: false }
    const pull = {
      number,
      ...usual,
      createdAt: new Date().toISOString(),
      reviewers: [],
      assignees: [],
      labels: [],
      reviews: [],
      threads: [],
      ...fields,
    }
    this.pulls.push(pull)
    this.#setHead(pull, fields.head ?? this.tip(fields.branch))
    return pull
  }

  addThread(pull, author, body, place = undefined) {
    const id = this.nextId()
    pull.threads.push({ id, place: place && { ...place, head: pull.head }, notes: [{ id, author, body }] })
    return pull.threads.at(-1)
  }

  addNote(thread, body) {
    thread.notes.push({ id: this.nextId(), author: 'gateway', body })
    return thread.notes.at(-1)
  }

  checksOf(commit) {
    return this.checks.filter((check) => check.commit === commit)
  }

  /** Both hosts work this out late, so the first look after a push does not tell. */
  obstacle(pull) {
    if (!pull.isSettled) {
      pull.isSettled = true
      return 'unsettled'
    }
    if (pull.draft) return 'draft'
    if (this.repo.tryGit('merge-tree', '--write-tree', pull.base, pull.head).status !== 0) return 'conflict'
    if (pull.base !== 'main') return undefined
    if (!this.checksOf(pull.head).some(({ name, passed }) => name === 'ci' && passed)) return 'check'
    if (this.standing(pull, 'CHANGES_REQUESTED').length > 0) return 'changes'
    return this.standing(pull, 'APPROVED').length === 0 ? 'approval' : undefined
  }

  merge(pull, isSquash, message = pull.title) {
    const tree = this.repo.git('merge-tree', '--write-tree', pull.base, pull.head)
    const parents = ['-p', pull.base, ...(isSquash ? [] : ['-p', pull.head])]
    const mergedAs = this.repo.git('commit-tree', ...parents, '-m', message, tree)
    this.repo.git('update-ref', `refs/heads/${pull.base}`, mergedAs)
    Object.assign(pull, { state: 'merged', mergedAs, isSquash })
  }

  /** One page of a list, with the `link` header that both hosts send. */
  page({ query, url }, items, wrap = (some) => some) {
    const [size, number] = [Math.min(Number(query.per_page ?? 20), 100), Number(query.page ?? 1)]
    const next = new URL(url)
    next.searchParams.set('page', number + 1)
    const headers = items.length > number * size ? { link: `<${next}>; rel="next"` } : {}
    return new Reply(200, wrap(items.slice((number - 1) * size, number * size)), headers)
  }

  // The scenario's hands on the host.

  describe(number) {
    const { title, body, reviewers } = this.pull(number)
    return { title, body, reviewers }
  }

  /** One that has neither passed nor failed is still running. */
  check(commit, passed, said = '', name = 'ci') {
    this.checks = this.checks.filter((check) => check.commit !== commit || check.name !== name)
    this.checks.push({ id: this.nextId(), commit, name, passed, log: `Running the tests\n${said}\n` })
    return this.checks.at(-1)
  }

  commentOnLine(number, path, line, body) {
    return this.addThread(this.pull(number), 'reviewer', body, { path, line }).id
  }

  approve(number) {
    this.addReview(this.pull(number), 'reviewer', 'APPROVED')
  }

  commentAs(author, number, body) {
    this.addThread(this.pull(number), author, body)
  }

  openIssue(title, body, labels = []) {
    const number = 500 + this.issues.length
    const notes = [{ id: this.nextId(), author: 'reviewer', body: 'It happens here too.' }]
    this.issues.push({ number, title, body, labels, author: 'stranger', state: 'open', notes })
    return number
  }

  issueComments(number) {
    return this.issue(number).notes.map(({ body }) => body)
  }

  /** What the account has sent as reviews, and whether its request for changes counts. */
  reviewsByGateway(number) {
    const pull = this.pull(number)
    const own = pull.reviews.filter(({ author, isVerdictOnly }) => author === 'gateway' && !isVerdictOnly)
    return { count: own.length, objects: this.standing(pull, 'CHANGES_REQUESTED').includes('gateway') }
  }

  openAsPerson(branch, title) {
    return this.addPull({ branch, title, author: 'reviewer' }).number
  }

  assignToGateway(number) {
    this.pull(number).assignees.push('gateway')
  }

  /** The account's own fork, by its clone URL. */
  fork() {
    this.forkRepo ??= this.repo.clone({ path: join(this.root, 'gateway/api.git'), flags: ['--bare'] })
    return `${this.origin}/gateway/api.git`
  }

  /** Git's address stays, as it does on the hosts. */
  rename(name) {
    this.oldProject ??= this.project
    this.project = this.project.replace(/[^/]+$/, name)
  }

  openFromFork(branch, files) {
    const head = this.seed.commit('Help out', files)
    this.repo.git('fetch', '--quiet', this.seed.path, 'HEAD')
    return this.addPull({ branch, head, title: 'Help out', author: 'reviewer', isFork: true })
  }

  #setHead(pull, head) {
    if (pull.storedHead === head) return
    Object.assign(pull, { head, storedHead: head, isSettled: false })
    this.repo.git('update-ref', this.headRef(pull.number), head)
  }

  async #serve(request, response) {
    const url = new URL(request.url, this.origin)
    const text = await readText(request)
    const { method, headers } = request
    const exchange = { method, headers, url, query: Object.fromEntries(url.searchParams), ...this.#match(method, url) }
    if (text) exchange.body = JSON.parse(text)
    this.exchanges.push(exchange)
    const reply = await this.interfere(exchange, () => (exchange.reply = this.#answer(exchange)), response)
    if (!reply) return
    const isText = typeof reply.body === 'string'
    response.writeHead(reply.status, { 'content-type': isText ? 'text/plain' : 'application/json', ...reply.headers })
    response.end(isText ? reply.body : JSON.stringify(reply.body))
  }

  #match(method, { pathname }) {
    for (const route of Object.keys(this.routes)) {
      // Only GitHub's `ref` may hold a slash that is not escaped.
      const pattern = route.replace(/\{(\w+)\}/g, (_, name) => `(?<${name}>${name === 'ref' ? '.+' : '[^/]+'})`)
      const match = new RegExp(`^${pattern}$`).exec(`${method} ${this.belowApi(pathname)}`)
      const params = Object.entries(match?.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)])
      if (match) return { route, params: Object.fromEntries(params) }
    }
  }

  #answer(exchange) {
    try {
      if (!exchange.route) throw this.notFound
      this.admit(exchange)
      const result = this.routes[exchange.route](exchange)
      return this.finish(exchange, result instanceof Reply ? result : new Reply(200, result))
    } catch (error) {
      if (error instanceof Reply) return error
      throw error
    }
  }
}
