import { execFile } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { CLI, startGateway } from '../helpers/gateway.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../helpers/repository.js'

const repo = TestRepository.create({ 'src/a.txt': 'one\n' })

function run(args, env = {}, cwd = repo.path) {
  const options = { cwd, env: { ...cleanEnvironment(), GIT_MCP_PORT: '0', ...env }, timeout: 20_000 }
  return new Promise((resolve) =>
    execFile(process.execPath, [CLI, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  )
}

t.test('--version and --help print and exit 0, even with no repository', async (t) => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'))
  t.same(await run(['--version'], {}, tempFolder()), { code: 0, stdout: `${version}\n`, stderr: '' })
  const { code, stdout } = await run(['--help'], {}, tempFolder())
  t.equal(code, 0)
  for (const part of ['--stdio', '--allow-dir <dir>', '-r, --repository', '(default: 8787)', 'GIT_MCP_AUTH_TOKEN'])
    t.match(stdout, part)
  t.notMatch(stdout, '--auth-token', 'a token on the command line would show in the process list')
})

t.test('a bad setting stops the start with one line that names it', async (t) => {
  const busy = await startGateway(t, ['-r', repo.path, '--workers', '1'])
  const oldGit = tempFolder()
  writeFileSync(join(oldGit, 'git'), '#!/bin/sh\necho git version 2.30.1\n', { mode: 0o755 })
  const cases = [
    [/--mode "write": expected one of read,/, ['--mode', 'write']],
    [/GIT_MCP_TIMEOUT "soon"/, [], { GIT_MCP_TIMEOUT: 'soon' }],
    [/unknown option '--write-access'/, ['--write-access']],
    [/--repository .*not a git repository/, ['-r', tempFolder()]],
    [/--allow-dir or --repository/, [], {}, tempFolder()],
    [/--host 0\.0\.0\.0 .*needs authentication/, ['--host', '0.0.0.0']],
    [/--audit-log/, ['--audit-log', join(tempFolder(), 'no/such/file')]],
    [/--port \d+.*EADDRINUSE/, ['--port', new URL(busy.url).port]],
    [/git is not on the PATH/, [], { PATH: tempFolder() }],
    [/version 2\.30\.1\. Install git 2\.39/, [], { PATH: oldGit }],
  ]
  for (const [message, ...launch] of cases) {
    const { code, stdout, stderr } = await run(...launch)
    t.same([code, stdout, stderr.split('\n').length], [1, '', 2], String(message))
    t.match(stderr, message)
  }
})

t.test('with no flags it serves the repository around the working directory, to read', async (t) => {
  const client = await (await startGateway(t, [], { cwd: join(repo.path, 'src') })).connect()
  for (const repo_path of ['.', '..', repo.path])
    t.match(await client.text('git_status', { repo_path }), 'On branch main')
  t.match(await client.error('git_status', { repo_path: TestRepository.create().path }), 'outside the allowed')
  await t.rejects(client.call('git_add', { repo_path: '.', files: ['.'] }), { code: -32602, message: /in read mode/ })
})

t.test('started in a linked worktree, it reaches the common directory but not the main working tree', async (t) => {
  const cwd = join(tempFolder(), 'linked')
  repo.git('worktree', 'add', '--quiet', cwd)
  const client = await (await startGateway(t, [], { cwd })).connect()
  t.match(await client.text('git_status', { repo_path: cwd }), 'On branch linked')
  t.match(await client.error('git_status', { repo_path: repo.path }), 'outside the allowed')
  t.notMatch(
    (await client.call('git_diff_unstaged', { repo_path: join(repo.write({ 'src/a.txt': 'private\n' }).path, '.git') }))
      .text,
    'private',
  )
})
