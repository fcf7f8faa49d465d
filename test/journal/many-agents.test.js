import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { startAgent } from '../helpers/sessions.js'

const root = tempFolder()
const ARGS = ['--allow-dir', root, '--mode', 'local-write']
const clients = await Promise.all([1, 2].map(async () => (await startGateway(t, ARGS)).connect()))
const atOnce = (count, work) =>
  Promise.all(Array.from({ length: count }, (_, index) => work(index, clients[index % 2])))

t.test('thirty-two agents run the whole flow at once through two gateway processes', async (t) => {
  const repo = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(root, 'flow') })
  await atOnce(32, async (index, client) => {
    const agent = await startAgent(client, repo.path)
    const [name, branch] = [`w${index}`, `agent/${index}`]
    const working_dir = await agent.worktree(name, branch)
    new TestRepository(working_dir).write({ [`${name}.txt`]: name })
    await agent.text('commit', { working_dir, message: `Work ${index}` })
    await agent.text('merge', { branch, into_branch: 'main' })
    await agent.text('worktree_remove', { name })
    await agent.text('branch_delete', { branch })
  })
  t.equal(repo.git('rev-list', '--count', '--grep=^Work', 'main'), '32')
  t.equal(repo.git('ls-files').split('\n').length, 33)
  t.equal(repo.git('status', '--short', '--ignored'), '')
  t.equal(repo.git('branch'), '* main')
  t.match(repo.tryGit('fsck', '--strict', '--no-dangling'), { status: 0, stdout: /^$/, stderr: /^$/ })
})

t.test('six agents in one tree each commit their own paths', async (t) => {
  const repo = TestRepository.create({ 'a.txt': 'a\n', 'gone.txt': 'g\n' }, { path: join(root, 'one-tree') })
  repo.write({ 'a.txt': 'staged by someone else\n' }).git('add', '.')
  await atOnce(6, (index, client) => {
    repo.write({ [`${index}.txt`]: 'x\n' })
    return client.text('commit', { working_dir: repo.path, message: `${index}.txt`, paths: [`${index}.txt`] })
  })
  const commits = repo.git('log', '-6', '--format=%x00%s', '--name-only').split('\0').slice(1)
  t.strictSame(
    commits.map((entry) => entry.trim()).sort(),
    [0, 1, 2, 3, 4, 5].map((index) => `${index}.txt\n\n${index}.txt`),
  )
  repo.git('rm', '--quiet', 'gone.txt')
  await clients[0].text('commit', { working_dir: repo.path, message: 'Remove', paths: ['gone.txt'] })
  t.equal(repo.git('status', '--short'), 'M  a.txt')
  t.match(
    await clients[0].error('commit', { working_dir: repo.path, message: 'x', paths: ['a.txt', 'typo.txt'] }),
    /'typo.txt' matches no file/,
  )
  t.match(await clients[0].error('commit', { working_dir: repo.path, message: 'x', paths: [''] }), /cannot be empty/)
  t.equal(
    await clients[0].error('commit', { working_dir: repo.path, message: 'x', paths: ['0.txt'] }),
    'git error: nothing to commit',
  )
})
