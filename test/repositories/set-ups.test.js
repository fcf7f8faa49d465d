import { spawnSync } from 'node:child_process'
import { chmodSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { CLI, connectStdio } from '../helpers/gateway.js'
import { startGitHttpServer } from '../helpers/git-http-server.js'
import { configure, gitIsAtLeast, startWithRoot } from '../helpers/hazards.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../helpers/repository.js'
import { startTeam } from '../helpers/team.js'
import { KINDS, makeOne } from './kinds.js'

const { create, newPath, text, error } = await startWithRoot(t)

t.test('review and the conflict check find the default branch of a remote with another name', async (t) => {
  const repo = makeOne(KINDS['a remote called gitlab, whose default branch is develop'], newPath())
  repo.git('checkout', '--quiet', 'side')
  repo.git('branch', '--delete', '--force', 'develop')
  t.match(await text(repo, 'review_branch', { branch: 'side' }), 'side against gitlab/develop: 1 ahead, 1 behind')
  t.match(await text(repo, 'conflict_prelim_check'), 'side -> gitlab/develop (1 ahead, 1 behind')
})

t.test('the first push to a fork says where later fetches go', async (t) => {
  const repo = makeOne(KINDS['a fork with two remotes'], newPath())
  repo.git('checkout', '--quiet', '-b', 'topic')
  t.match(await text(repo, 'git_push'), 'now tracks fork, so a fetch on it goes there')
  t.equal(repo.git('config', 'branch.topic.remote'), 'fork')
})

t.test('a name that a tag and a branch share means the branch in every tool', async (t) => {
  const repo = makeOne(KINDS['a plain clone'], newPath())
  repo.git('tag', 'v2')
  repo.git('branch', 'v2', 'origin/side')
  const calls = { review_branch: { branch: 'v2' }, git_show: { revision: 'v2' }, git_log: { revision: 'v2' } }
  for (const [tool, input] of Object.entries(calls))
    t.match(await text(repo, tool, input), /Beside.*both a branch and a tag/s, tool)
  t.match(await text(repo, 'git_merge', { revision: 'v2' }), 'both a branch and a tag')
  t.equal(repo.git('rev-parse', 'HEAD^2'), repo.git('rev-parse', 'origin/side'))
})

for (const kind of [
  'a linked worktree',
  'a .bare folder with a .git file',
  'a bare repository with a worktree beside it',
]) {
  t.test(`a gateway that is started in ${kind} makes worktrees`, async (t) => {
    const repo = makeOne(KINDS[kind], newPath())
    const client = await connectStdio(t, ['--mode', 'local-write', '--workers', '1'], { cwd: repo.path })
    const [repo_path] = /\/\S+\/task/.exec(await client.text('worktree_add', { branch: 'task' }))
    await client.text('write_file', { repo_path, path: 'new.txt', content: 'new\n' })
    await client.text('git_commit', { repo_path, message: 'New', all: true })
    t.equal(repo.git('show', 'task:new.txt'), 'new')
  })
}

t.test("a hook manager's hooks run in a new worktree, where it has not put them", async (t) => {
  const repo = TestRepository.create({ '.gitignore': '.husky/_\n' }).write({
    '.husky/_/pre-commit': '#!/bin/sh\necho "refused in $PWD" >&2\nexit 1\n',
  })
  chmodSync(join(repo.path, '.husky/_/pre-commit'), 0o755)
  repo.git('config', 'core.hooksPath', '.husky/_')
  const gateway = await startTeam(t, {
    mode: 'local-write',
    repositories: { web: { path: repo.path, hooks: true } },
    principals: { agent: { mode: 'local-write', repositories: ['*'] } },
  })
  const client = await gateway.as('agent')
  const commit = async (repo_path) => {
    await client.text('write_file', { repo_path, path: 'new.txt', content: 'new\n' })
    return client.call('git_commit', { repo_path, message: 'New', all: true })
  }
  t.ok((await commit('web')).isError, 'the hook runs where it is')
  await client.text('worktree_add', { repo_path: 'web', branch: 'task' })
  t.match((await commit('web/.worktrees/task')).text, /refused in .*\.worktrees\/task$/)
})

t.test("a repository's own ssh command is not used, and a failed fetch says so", async (t) => {
  const home = tempFolder()
  writeFileSync(join(home, '.gitconfig'), '[core]\nsshCommand = false\n')
  const repo = configure(create(), { 'core.sshCommand': 'ssh -i key', 'remote.origin.url': 'git@127.0.0.1:web.git' })
  const client = await connectStdio(t, ['--mode', 'remote-write'], { cwd: repo.path, env: { HOME: home } })
  t.match(await client.error('git_fetch'), 'core.sshcommand was not used')
})

t.test("a local user's credential helper gets the variable that holds their token", async (t) => {
  const [home, served] = [tempFolder(), tempFolder()]
  const upstream = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(served, 'web') })
  const { url } = await startGitHttpServer(t, served, { login: 'me:letmein' })
  const helper = '!f() { echo username=me; echo password=$GH_TOKEN; }; f'
  upstream.git('config', '--file', join(home, '.gitconfig'), 'credential.helper', helper)
  const repo = create()
  repo.git('remote', 'add', 'origin', `${url}/web`)
  const env = { HOME: home, GH_TOKEN: 'letmein' }
  await (await connectStdio(t, ['--mode', 'remote-write'], { cwd: repo.path, env })).text('git_fetch')
  t.equal(repo.git('rev-parse', 'origin/main'), upstream.head)
})

t.test(
  'refs that are kept outside the root',
  { skip: !gitIsAtLeast(2, 54) && 'git has that since 2.54' },
  async (t) => {
    const [outside, path] = [tempFolder(), newPath()]
    create().git('clone', '--quiet', '.', path, { env: { GIT_REFERENCE_BACKEND: `files://${outside}` } })
    t.match(await error({ path }, 'git_create_branch', { branch_name: 'new' }), /outside the allowed roots.*refStorage/)
    t.notOk(existsSync(join(outside, 'refs/heads/new')))
  },
)

t.test('reftable under an older git', { skip: gitIsAtLeast(2, 45) && 'this git reads it' }, async (t) => {
  const repo = create()
  repo.git('config', 'core.repositoryFormatVersion', '1')
  repo.git('config', 'extensions.refStorage', 'reftable')
  t.match(await error(repo, 'git_status'), 'reftable, which needs git 2.45 or later. Upgrade git.')
})

t.test('a machine that cannot run the gateway is told why', async (t) => {
  const { path } = create()
  const start = (node, env) =>
    spawnSync(process.execPath, [...node, CLI, '--stdio'], {
      cwd: path,
      env: { ...cleanEnvironment(), ...env },
      encoding: 'utf8',
    })
  const programs = tempFolder()
  writeFileSync(join(programs, 'git'), '#!/bin/sh\necho "no developer tools were found" >&2\nexit 1\n', { mode: 0o755 })
  const broken = start([], { PATH: programs })
  t.match(broken.stderr, /git does not work.*no developer tools were found/s)
  t.notMatch(broken.stderr, /^\s+at /m)
  const windows = "data:text/javascript,Object.defineProperty(process, 'platform', { value: 'win32' })"
  t.match(start(['--import', windows]).stderr, 'Run it in WSL')
})
