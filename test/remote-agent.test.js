import { join } from 'node:path'
import t from 'tap'
import { startGateway } from './helpers/gateway.js'
import { startGitHttpServer } from './helpers/git-http-server.js'
import { TestRepository, tempFolder } from './helpers/repository.js'
import { startAgent } from './helpers/sessions.js'

t.test('a client with nothing but HTTP and a token takes a task from start to end', async (t) => {
  const hosted = tempFolder()
  const origin = TestRepository.create(
    { 'src/retry.js': 'export function retries() {\n  return 1\n}\n' },
    { path: join(hosted, 'api') },
  )
  origin.commit('Retry three times: the database restarts in under a minute', {
    'src/retry.js': 'export function retries() {\n  return 3\n}\n',
  })
  const served = origin.clone()
  served.git('remote', 'set-url', 'origin', `${(await startGitHttpServer(t, hosted)).url}/api`)
  const config = new TestRepository(tempFolder()).write({
    'gateway.yaml': `mode: remote-write\nrepositories:\n  api: { path: "${served.path}" }\n`,
  })
  const gateway = await startGateway(
    t,
    ['--config', join(config.path, 'gateway.yaml'), '--author', 'Agent <agent@example.com>'],
    { env: { GIT_MCP_AUTH_TOKEN: 'token' } },
  )
  const client = await gateway.connect({ token: 'token' })

  const [{ name, default_branch }] = (await client.json('list_repositories')).repositories
  const [, path] = /^(.*?):1:/.exec(await client.text('search_code', { repo_path: name, query: 'function retries' }))
  const { history } = await client.json('line_history', { repo_path: name, path, symbol: 'retries' })
  t.match(history[0].subject, /database restarts/)

  const agent = await startAgent(client, name)
  await agent.worktree('retry', 'agent/retry')
  const repo_path = `${name}/.worktrees/retry`
  const [, expected_blob] = /Blob: (\w+)/.exec(await client.text('read_file', { repo_path, path }))
  await agent.text('edit_file', { repo_path, path, old_text: 'return 3', new_text: 'return 5', expected_blob })
  await agent.text('commit', { working_dir: repo_path, message: 'Retry five times' })

  origin.commit('Make it a setting', { [path]: 'export function retries() {\n  return settings.retries ?? 3\n}\n' })
  await agent.text('git_fetch', { repo_path })
  const base = `origin/${default_branch}`
  t.match(await agent.error('git_rebase', { repo_path, onto: base }), /conflicts in src\/retry\.js/)
  const [, hunk] = /Lines [\d-]+:\n([\s\S]*)\n/.exec(await client.text('list_conflicts', { repo_path }))
  await agent.text('edit_file', { repo_path, path, old_text: hunk, new_text: '  return settings.retries ?? 5' })
  await agent.text('git_add', { repo_path, files: [path] })
  await agent.text('git_continue', { repo_path })
  t.match(
    await client.text('review_branch', { repo_path, branch: 'agent/retry', base }),
    /1 ahead, 0 behind.*\nMerges cleanly[\s\S]*\+ {2}return settings.retries \?\? 5/,
  )

  await agent.text('git_push', { repo_path })
  await agent.text('worktree_remove', { name: 'retry' })
  await agent.text('branch_delete', { branch: 'agent/retry' })
  t.equal(origin.git('log', '--format=%an: %s', 'main..agent/retry'), 'Agent: Retry five times')
  t.equal(served.git('branch'), '* main')
  t.equal(served.git('status', '--short', '--ignored'), '')
  t.match((await client.json('list_repositories')).repositories, [{ last_fetch: /^\d{4}-/ }])
})
