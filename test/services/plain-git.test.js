import { createHash, randomBytes } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { writer } from '../helpers/clones.js'
import { Sandbox, WORKFLOW } from '../helpers/door.js'
import { startGitea } from '../helpers/gitea.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../helpers/repository.js'
import { GITHUB_TOKEN } from '../helpers/secrets.js'
import { startNginx, startRedis } from '../helpers/servers.js'
import { callTool, cli, freePort, run, startTeam, TeamConfig, writeFile } from '../helpers/team.js'
import { until } from '../helpers/wait.js'

const library = TestRepository.create({ 'sum.js': 'module.exports = (a, b) => a + b\n' })
const seed = TestRepository.create({
  'test.js': "require('node:assert').equal(require('./lib/sum.js')(1, 2), 3)\n",
  '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n',
  '.gitmodules': '[submodule "lib"]\n\tpath = lib\n\turl = ../lib.git\n',
})
seed.git('update-index', '--add', '--cacheinfo', `160000,${library.head},lib`)
seed.git('commit', '--quiet', '--message=Add the library')
const [gitea, redis, port] = await Promise.all([startGitea(t, seed), startRedis(t), freePort()])
await gitea.api('DELETE', '/repos/acme/api/branch_protections/main')
const credentials = { token_file: writeFile('token', gitea.token) }
const config = new TeamConfig({
  mode: 'remote-write',
  rate_limit: 0,
  redis_url: redis.url,
  trust_proxy: '127.0.0.1',
  public_url: `https://127.0.0.1:${port}`,
  repositories: {
    'acme/api': { url: gitea.url, credentials, forge: 'gitea', lfs: true, approval: { paths: ['.github/**'] } },
    'acme/lib': { url: library.path },
  },
  principals: { agent: writer('agent', { clone: true, branches: ['agent/*'] }), maintainer: writer('maintainer') },
})
const replicas = await Promise.all([0, 1].map(() => startTeam(t, config, { env: gitea.env })))
const nginx = await startNginx(t, replicas, port)
for (const name of ['acme+api', 'acme+lib'])
  await until(() => existsSync(join(config.folder, 'data/repositories', name, '.git/mcp-gateway/following.json')))

const HOME = tempFolder()
const env = { HOME, GIT_SSL_CAINFO: nginx.certificate }
await run('git', ['lfs', 'install'], { cwd: HOME, env: cleanEnvironment(HOME) })
const command = (...args) => cli([...args, '--config', config.path], { env: gitea.env })
const tip = (name) => gitea.repo.tryGit('rev-parse', '--verify', '--quiet', name).stdout.trim()
async function call(who, tool, args) {
  const { result } = (
    await callTool(nginx.url, config.tokens[who], tool, { repo_path: 'acme/api', ...args }, nginx.options)
  ).body
  if (result.isError) throw new Error(result.content[0].text)
  return result.content[0].text
}
const urlOf = async (repo_path = 'acme/api') => JSON.parse(await call('agent', 'get_clone_url', { repo_path })).url

t.test('an agent goes from a clone URL to a deleted branch, behind nginx and across two replicas', async (t) => {
  const box = await Sandbox.clone(
    await urlOf(),
    ['--recurse-submodules', `--config=submodule.lib.url=${await urlOf('acme/lib')}`],
    env,
  )
  t.equal((await run(process.execPath, ['test.js'], { cwd: box.path })).code, 0, 'the test runs, with its submodule')
  const film = randomBytes(3e6)
  await box.must('checkout', '-b', 'agent/work')
  box.write({ 'film.bin': film, 'large.dat': randomBytes(3e6) })
  const commit = async (message) => {
    await box.must('add', '--all')
    await box.must('commit', '--message', message)
  }
  await commit('Add a film')
  await box.must('push', 'origin', 'agent/work')
  t.equal(tip('agent/work'), box.head)
  t.match(gitea.repo.git('show', 'agent/work:film.bin'), createHash('sha256').update(film).digest('hex'))
  const second = await Sandbox.clone(await urlOf(), ['--branch=agent/work'], env)
  t.ok(readFileSync(join(second.path, 'film.bin')).equals(film), 'the LFS content went to the host, and comes back')

  const [, number] = /#(\d+)/.exec(
    await call('agent', 'open_pull_request', { branch: 'agent/work', title: 'Add a film' }),
  )
  await gitea.api('POST', '/repos/acme/api/contents/news.txt', { content: btoa('news\n'), message: 'News' })
  await box.must('pull', '--rebase', 'origin', 'main')
  await box.must('push', '--force-with-lease', 'origin', 'agent/work')
  t.equal(tip('agent/work'), box.head)

  box.write({ [WORKFLOW]: 'name: ci\n', 'second.bin': 'sent after the approval\n', 'third.bin': film.subarray(1) })
  await commit('Add a workflow')
  const waiting = box.ask('push', '-o', 'wait', 'origin', 'agent/work')
  const { id } = await until(async () => JSON.parse((await command('approvals', 'list', '--json')).stdout)[0])
  const { stdout } = await command('approvals', 'show', id)
  t.match(stdout, /second.bin, its content in LFS\n.*\n\+sent after the approval/, 'the approver reads what LFS holds')
  t.match(await command('approvals', 'show', id, '--file', /--file (\w+)/.exec(stdout)[1]), { stderr: '' })
  t.match(await command('approvals', 'approve', id), { code: 0 })
  t.match(await waiting, { code: 0 })
  await second.must('pull', '--rebase')
  t.equal(second.read('second.bin'), 'sent after the approval\n')

  await until(() =>
    gitea.api('POST', `/repos/acme/api/pulls/${number}/merge`, { Do: 'squash' }).then(
      () => true,
      () => false,
    ),
  )
  const merged = box.head
  box.commit('Too late')
  t.match((await box.ask('push', 'origin', 'agent/work')).stderr, `remote: warning: Pull request #${number} is merged`)
  await box.must('push', '--force', 'origin', `${merged}:agent/work`)
  await box.must('push', 'origin', ':agent/work')
  t.equal(tip('agent/work'), '')
  for (const replica of replicas) t.ok(replica.audit().some(({ tool }) => tool?.startsWith('git:')))
  t.notMatch(nginx.accessLog(), 'gmc_')
})

t.test("with a principal's token, a relative submodule needs nothing more", async (t) => {
  const url = `${nginx.url.replace('//', `//agent:${config.tokens.agent}@`)}/git/acme/api.git`
  t.equal((await Sandbox.clone(url, ['--recurse-submodules'], env)).read('lib/sum.js'), library.read('sum.js'))
})

t.test('LFS content is checked too, and what the host lacks is not served', async (t) => {
  const box = await Sandbox.clone(await urlOf(), [], env)
  box.write({ 'notes.bin': `\0 token ${GITHUB_TOKEN}\n` })
  await box.must('add', '--all')
  await box.must('commit', '--message=Notes')
  t.match((await box.ask('push', 'origin', 'HEAD:agent/notes')).stderr, 'notes.bin:1: a secret')
  const skipping = await Sandbox.clone(await urlOf(), [], env)
  await skipping.write({ 'absent.bin': 'never uploaded\n' }).must('add', '--all')
  await skipping.must('commit', '--message=Absent')
  t.match(
    (await skipping.ask('push', '--no-verify', 'origin', 'HEAD:agent/absent')).stderr,
    'content of absent.bin was not uploaded',
  )
  const oid = createHash('sha256').update(box.read('notes.bin')).digest('hex')
  // Only the replica that missed the object remembers it, so nginx must not choose.
  const [{ url: replica }] = replicas
  const answer = await fetch(`${replica}/git/acme/api.git/info/lfs/objects/${oid}/${box.read('notes.bin').length}`, {
    headers: { authorization: `Bearer ${config.tokens.agent}` },
  })
  t.strictSame([answer.status, /did not give/.test(await answer.text())], [404, true])
  const uploads = join(config.folder, 'data/repositories/acme+api/.git/mcp-gateway/lfs-uploads/objects')
  t.notOk(existsSync(join(uploads, oid.slice(0, 2), oid.slice(2, 4), oid)), 'a refused push leaves no upload')

  const asking = await Sandbox.clone(
    `${replica.replace('//', `//x:${config.tokens.agent}@`)}/git/acme/api.git`,
    [],
    env,
  )
  const input = box.git('show', 'HEAD:notes.bin')
  const smudge = await run('sh', ['-c', 'echo "$0" | git lfs smudge', input], {
    cwd: asking.path,
    env: cleanEnvironment(HOME),
  })
  t.match(smudge.stderr, /\[404\] The host did not give/, 'the next batch tells the client, which then stops trying')
})

t.test('an LFS file that holds a secret already can be edited', async (t) => {
  const person = await Sandbox.clone(gitea.url.replace('//', `//x:${gitea.token}@`), [], { ...env, ...gitea.env })
  await person.write({ 'old.bin': `${GITHUB_TOKEN}\n` }).must('add', '--all')
  await person.must('commit', '--message=Old')
  await person.must('push', 'origin', 'HEAD:main')
  const box = await Sandbox.clone(await urlOf(), [], env)
  await box.write({ 'old.bin': `${GITHUB_TOKEN}\nharmless\n` }).must('commit', '--all', '--message=Edit')
  await box.must('push', 'origin', 'HEAD:agent/edit')
  t.equal(tip('agent/edit'), box.head)
})

const direct = `${replicas[0].url}/git/acme/lib.git`

t.test('isomorphic-git clones, pushes and reads a refusal', async (t) => {
  const [{ default: git }, { default: http }, fs] = await Promise.all([
    import('isomorphic-git'),
    import('isomorphic-git/http/node'),
    import('node:fs'),
  ])
  const common = {
    fs,
    http,
    dir: tempFolder(),
    url: direct,
    onAuth: () => ({ username: 'agent', password: config.tokens.agent }),
  }
  await git.clone(common)
  fs.writeFileSync(join(common.dir, 'new.txt'), 'new\n')
  await git.add({ ...common, filepath: 'new.txt' })
  const id = await git.commit({ ...common, message: 'New', author: { name: 'Agent', email: 'agent@example.com' } })
  await git.push({ ...common, remoteRef: 'refs/heads/agent/isomorphic' })
  t.equal(library.git('rev-parse', 'agent/isomorphic'), id)
  await t.rejects(git.push({ ...common, remoteRef: 'refs/heads/outside' }), /grant: You may not/)
})

t.test('so does dulwich', async (t) => {
  const [box, url] = [
    new TestRepository(join(tempFolder(), 'clone')),
    direct.replace('//', `//agent:${config.tokens.agent}@`),
  ]
  const dulwich = (cwd, ...args) => run('dulwich', args, { cwd, env: cleanEnvironment() })
  t.match(await dulwich(tempFolder(), 'clone', url, box.path), { code: 0 })
  box.git('config', 'user.name', 'Agent')
  box.git('config', 'user.email', 'agent@example.com')
  const id = box.commit('New', { 'new.txt': 'new\n' })
  await dulwich(box.path, 'push', url, 'refs/heads/main:refs/heads/agent/dulwich')
  t.equal(library.git('rev-parse', 'agent/dulwich'), id)
  const { stdout, stderr } = await dulwich(box.path, 'push', url, 'refs/heads/main:refs/heads/outside')
  t.match(stdout + stderr, 'grant: You may not')
})
