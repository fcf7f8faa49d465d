import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { serve, startTeam, writeFile } from '../helpers/team.js'
import { startGitHost } from './git-host.js'

const ROT13 = 'tr a-z n-za-m'
const key = join(tempFolder(), 'signing key')
execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key])
const operatorHooks = tempFolder()
chmodSync(writeFile('pre-commit', '#!/bin/sh\necho "the operator says no" >&2\nexit 1\n', operatorHooks), 0o755)
const host = await startGitHost(t, TestRepository.create({ 'a.txt': 'a\n' }))

const settings = {
  plain: {},
  ownHooks: { hooks: true },
  operatorHooks: { hooks: operatorHooks },
  filtered: { filters: { rot: { clean: ROT13, smudge: ROT13 } } },
  signed: { signing_key: key },
  excepted: { check_exceptions: ['fixtures/**'] },
  credentials: { credentials: { token_file: host.tokenFile } },
}
const repos = Object.fromEntries(Object.keys(settings).map((name) => [name, TestRepository.create({ 'a.txt': 'a\n' })]))
const gateway = await startTeam(t, {
  mode: 'remote-write',
  repositories: Object.fromEntries(
    Object.entries(settings).map(([name, extra]) => [name, { path: repos[name].path, ...extra }]),
  ),
  principals: {
    agent: { mode: 'remote-write', repositories: ['*'], author: { name: 'Agent', email: 'agent@example.com' } },
  },
})
const client = await gateway.as('agent')

/** The result of the first step that fails, or of the commit. */
async function commit(repo_path, files) {
  repos[repo_path].write(files)
  const added = await client.call('git_add', { repo_path, files: Object.keys(files) })
  return added.isError ? added : client.call('git_commit', { repo_path, message: 'Change' })
}

t.test('hooks run only where the operator allows them', async (t) => {
  const ran = {}
  const results = {}
  for (const name of ['plain', 'ownHooks', 'operatorHooks']) {
    const mark = join(tempFolder(), 'ran')
    repos[name].write({ '.git/hooks/pre-commit': `#!/bin/sh\nenv > '${mark}'\n` })
    chmodSync(join(repos[name].path, '.git/hooks/pre-commit'), 0o755)
    results[name] = await commit(name, { 'a.txt': 'b\n' })
    ran[name] = existsSync(mark) && readFileSync(mark, 'utf8')
  }
  t.same([ran.plain, ran.operatorHooks], [false, false])
  t.match(results.plain.text, 'pre-commit hook was skipped')
  t.match(results.operatorHooks, { isError: true, text: 'the operator says no' })
  t.match(ran.ownHooks, 'GIT_AUTHOR_NAME=Agent')
  t.notMatch(ran.ownHooks, gateway.config.tokens.agent)
})

t.test("an allowed filter runs the operator's commands, not the repository's", async (t) => {
  const mark = join(tempFolder(), 'ran')
  for (const name of ['plain', 'filtered']) {
    repos[name].write({ '.git/info/attributes': '*.rot filter=rot\n' })
    repos[name].git('config', 'filter.rot.clean', `touch '${mark}'; cat`)
  }
  t.match(await commit('plain', { 'x.rot': 'hello\n' }), { isError: true, text: "needs the 'rot' filter" })
  t.notOk((await commit('filtered', { 'x.rot': 'hello\n' })).isError)
  t.equal(repos.filtered.git('cat-file', 'blob', 'HEAD:x.rot'), 'uryyb')
  await client.text('git_checkout', { repo_path: 'filtered', branch_name: 'HEAD~1' })
  await client.text('git_checkout', { repo_path: 'filtered', branch_name: 'main' })
  t.equal(repos.filtered.read('x.rot'), 'hello\n')
  t.notOk(existsSync(mark))
})

t.test("commits are signed with the operator's key", async (t) => {
  await commit('signed', { 'a.txt': 'b\n' })
  const signers = writeFile('signers', `agent@example.com ${readFileSync(`${key}.pub`, 'utf8')}`)
  const verdict = repos.signed.git('-c', `gpg.ssh.allowedSignersFile=${signers}`, 'log', '-1', '--format=%G? %GS')
  t.equal(verdict, 'G agent@example.com')
})

t.test('an exception lets a secret through at its paths alone', async (t) => {
  const secret = `${['gmg', 'ab'.repeat(32)].join('_')}\n`
  t.notOk((await commit('excepted', { 'fixtures/deep/token.txt': secret })).isError)
  t.match(await commit('excepted', { 'token.txt': secret }), { isError: true, text: /token\.txt/ })
  t.match(await commit('plain', { 'fixtures/token.txt': secret }), { isError: true, text: /token\.txt/ })
})

t.test("the token goes to origin's host, and to no other remote or repository", async (t) => {
  const offered = []
  const other = await serve(t, ({ headers }, response) => {
    offered.push(headers.authorization)
    response.writeHead(401, { 'www-authenticate': 'Basic' }).end()
  })
  for (const name of ['plain', 'credentials']) repos[name].git('remote', 'add', 'origin', host.url)
  repos.credentials.git('remote', 'add', 'fork', `${other.url}/fork.git`)
  await client.text('git_fetch', { repo_path: 'credentials' })
  t.equal(repos.credentials.git('rev-parse', 'origin/main'), host.bare.head)
  t.match(await client.error('git_fetch', { repo_path: 'plain' }), 'could not read Username')
  await client.error('git_fetch', { repo_path: 'credentials', remote: 'fork' })
  t.same(offered, [undefined])
})
