import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir, userInfo } from 'node:os'
import { join } from 'node:path'
import { Agent, fetch } from 'undici'
import { FILES } from './forge/scenario.js'
import { TestRepository } from './repository.js'
import { makeCertificate, startServer } from './servers.js'
import { freePort } from './team.js'
import { until } from './wait.js'

const isRoot = process.getuid() === 0
const USER = isRoot ? 'nobody' : userInfo().username
const PASSWORD = 'not-a-real-password'
const REPO = '/repos/acme/api'

const settings = (folder, port, scheme) => `RUN_USER = ${USER}
[server]
PROTOCOL = ${scheme}
CERT_FILE = ${folder}/cert.pem
KEY_FILE = ${folder}/key.pem
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${scheme}://127.0.0.1:${port}/
LOCAL_ROOT_URL = ${scheme}://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[repository]
ROOT = ${folder}/repositories
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[api]
MAX_RESPONSE_ITEMS = 20
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[log]
LEVEL = warn
`

/** The `gitea` on the PATH, on loopback and unless `isPlain` over HTTPS, as the host of the scenario in test/forge. */
export async function startGitea(t, seed = TestRepository.create(FILES), { isPlain = false } = {}) {
  const scheme = isPlain ? 'http' : 'https'
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'gateway-gitea-')), await freePort()]
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }))
  makeCertificate(folder)
  writeFileSync(join(folder, 'app.ini'), settings(folder, port, scheme))
  // Gitea will not run as root.
  if (isRoot) execFileSync('chown', ['-R', '65534:65534', folder])
  const asUser = isRoot ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'] : []
  const command = [
    '-C',
    folder,
    `HOME=${folder}`,
    `USER=${USER}`,
    ...asUser,
    'gitea',
    '-c',
    join(folder, 'app.ini'),
    '-w',
    folder,
  ]
  const gitea = (args) => execFileSync('env', [...command, ...args.split(' ')], { stdio: 'pipe' })
  gitea('migrate')
  gitea(`admin user create --admin --username owner --password ${PASSWORD} --email owner@example.com`)
  const server = await startServer(t, port, 'env', [...command, 'web'])

  const origin = `${scheme}://127.0.0.1:${port}`
  const env = { GIT_SSL_CAINFO: join(folder, 'cert.pem') }
  const dispatcher = new Agent({ connect: { ca: readFileSync(env.GIT_SSL_CAINFO) } })
  t.teardown(() => dispatcher.destroy())
  const api = async (method, path, body, user = 'owner') => {
    const headers = { authorization: `Basic ${btoa(`${user}:${PASSWORD}`)}`, 'content-type': 'application/json' }
    const response = await fetch(`${origin}/api/v1${path}`, { method, headers, body: JSON.stringify(body), dispatcher })
    const text = await response.text()
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`)
    return text && JSON.parse(text)
  }
  const tokenOf = async (user, scopes) =>
    (await api('POST', `/users/${user}/tokens`, { name: scopes.join(), scopes }, user)).sha1
  const push = (from, project, user, refspec) =>
    from.git('push', '--quiet', `${scheme}://${user}:${PASSWORD}@127.0.0.1:${port}/${project}.git`, refspec, { env })

  await api('POST', '/orgs', { username: 'acme' })
  await api('POST', '/orgs/acme/repos', { name: 'api', private: true, default_branch: 'main' })
  for (const username of ['gateway', 'reviewer', 'stranger']) {
    const account = { username, password: PASSWORD, email: `${username}@example.com`, must_change_password: false }
    await api('POST', '/admin/users', account)
    await api('PUT', `${REPO}/collaborators/${username}`, { permission: username === 'stranger' ? 'read' : 'write' })
  }
  push(seed, 'acme/api', 'owner', 'main')
  await until(async () => !(await api('GET', REPO)).empty)
  const rules = { required_approvals: 1, enable_status_check: true, status_check_contexts: ['ci'] }
  await api('POST', `${REPO}/branch_protections`, { rule_name: 'main', ...rules })

  /** Plays a runner of Gitea's Actions, which takes the next job, sends a log and reports a failure. */
  const failJob = async (lines) => {
    const headers = { 'content-type': 'application/json' }
    const ask = async (method, message) => {
      const url = `${origin}/api/actions/runner.v1.RunnerService/${method}`
      const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(message), dispatcher })
      if (!response.ok) throw new Error(`${method}: ${await response.text()}`)
      return response.json()
    }
    const { token } = await api('POST', `${REPO}/actions/runners/registration-token`)
    const { runner } = await ask('Register', { name: 'test', token, labels: ['test'] })
    Object.assign(headers, { 'x-runner-uuid': runner.uuid, 'x-runner-token': runner.token })
    const { id } = await until(async () => (await ask('FetchTask', {})).task)
    const time = new Date().toISOString()
    await ask('UpdateLog', { taskId: id, rows: lines.map((content) => ({ time, content })), noMore: true })
    await ask('UpdateTask', { state: { id, result: 'RESULT_FAILURE', stoppedAt: time } })
  }
  const review = (number, fields) => api('POST', `${REPO}/pulls/${number}/reviews`, fields, 'reviewer')
  const forks = {}
  const forkAs = (user) => (forks[user] ??= api('POST', `${REPO}/forks`, {}, user))
  const bare = new TestRepository(folder)
  const inBare = ['--git-dir', join(folder, 'repositories/acme/api.git')]
  return {
    kind: 'gitea',
    url: `${origin}/acme/api.git`,
    token: await tokenOf('gateway', ['write:repository', 'write:issue']),
    env,
    seed,
    api,
    tokenOf,
    review,
    failJob,
    server,
    // Named outright, since git will not find a repository that another user owns.
    repo: { git: (...args) => bare.git(...inBare, ...args), tryGit: (...args) => bare.tryGit(...inBare, ...args) },
    async describe(number) {
      const { title, body, requested_reviewers } = await api('GET', `${REPO}/pulls/${number}`)
      return { title, body, reviewers: (requested_reviewers ?? []).map(({ login }) => login) }
    },
    check: (commit, passed, description, context = 'ci') =>
      api('POST', `${REPO}/statuses/${commit}`, {
        context,
        state: passed === undefined ? 'pending' : passed ? 'success' : 'failure',
        description,
      }),
    async commentOnLine(number, path, line, body) {
      const { id } = await review(number, { event: 'COMMENT', comments: [{ path, body, new_position: line }] })
      return (await api('GET', `${REPO}/pulls/${number}/reviews/${id}/comments`))[0].id
    },
    /** Signs in as the reviewer, and sends the form of a reply to their first review. */
    async replyInBrowser(number, path, line, content) {
      const cookies = new Map()
      const visit = async (page, fields) => {
        const body = fields && new URLSearchParams({ ...fields, _csrf: cookies.get('_csrf') })
        const headers = { cookie: [...cookies].map((pair) => pair.join('=')).join('; ') }
        const options = { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual', dispatcher }
        const response = await fetch(origin + page, options)
        for (const cookie of response.headers.getSetCookie()) cookies.set(.../^([^=]+)=([^;]*)/.exec(cookie).slice(1))
        await response.text()
      }
      await visit('/user/login')
      await visit('/user/login', { user_name: 'reviewer', password: PASSWORD })
      await visit(`/acme/api/pulls/${number}`)
      const [{ id: reply, commit_id: latest_commit_id }] = await api('GET', `${REPO}/pulls/${number}/reviews`)
      const fields = { origin: 'timeline', side: 'proposed', single_review: true, reply, latest_commit_id }
      await visit(`/acme/api/pulls/${number}/files/reviews/comments`, { ...fields, path, line, content })
    },
    approve: (number) => review(number, { event: 'APPROVED' }),
    commentAs: (user, number, body) => api('POST', `${REPO}/issues/${number}/comments`, { body }, user),
    async openIssue(title, body, labels = []) {
      const { number } = await api('POST', `${REPO}/issues`, { title, body }, 'stranger')
      for (const name of labels) await api('POST', `${REPO}/labels`, { name, color: '#ff0000' })
      if (labels.length > 0) await api('POST', `${REPO}/issues/${number}/labels`, { labels })
      await this.commentAs('reviewer', number, 'It happens here too.')
      return number
    },
    issueComments: async (number) => (await api('GET', `${REPO}/issues/${number}/comments`)).map(({ body }) => body),
    async reviewsByGateway(number) {
      const reviews = await api('GET', `${REPO}/pulls/${number}/reviews`)
      const own = reviews.filter(({ user, state }) => user.login === 'gateway' && state !== 'REQUEST_REVIEW')
      const objects = own.some(
        ({ state, official, dismissed }) => state === 'REQUEST_CHANGES' && official && !dismissed,
      )
      return { count: own.length, objects }
    },
    openAsPerson: async (head, title) =>
      (await api('POST', `${REPO}/pulls`, { head, base: 'main', title }, 'reviewer')).number,
    assignToGateway: (number) => api('PATCH', `${REPO}/pulls/${number}`, { assignees: ['gateway'] }, 'reviewer'),
    async fork() {
      await forkAs('gateway')
      return `${origin}/gateway/api.git`
    },
    async rename(name) {
      await api('PATCH', REPO, { name })
      inBare[1] = join(folder, `repositories/acme/${name}.git`)
    },
    async openFromFork(branch, files) {
      await forkAs('reviewer')
      const head = seed.commit('Help out', files)
      push(seed, 'reviewer/api', 'reviewer', `+HEAD:refs/heads/${branch}`)
      const fields = { head: `reviewer:${branch}`, base: 'main', title: 'Help out' }
      return { number: (await api('POST', `${REPO}/pulls`, fields, 'reviewer')).number, head }
    },
  }
}
