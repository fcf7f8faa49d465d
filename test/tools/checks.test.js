import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { GITHUB_TOKEN, keyBlock } from '../helpers/secrets.js'
import { stateOf } from '../helpers/state.js'

const root = tempFolder()
const create = (name, files) => TestRepository.create(files, { path: join(root, name) })
const client = await (
  await startGateway(t, ['--allow-dir', root, '--mode', 'full', '--max-file-bytes', '5000'])
).connect()
const CONFLICT = ['top', `${'<'.repeat(7)} HEAD`, 'a', '='.repeat(7), 'b', `${'>'.repeat(7)} side`, ''].join('\n')

t.test('a key among 66 staged files is refused with file and line, its value hidden', async (t) => {
  const repo = create('key', { '.gitattributes': '*.cfg -diff\n' })
  repo.write(Object.fromEntries(Array.from({ length: 64 }, (_, index) => [`f${index}.txt`, `${index}\n`])))
  repo.write({ 'deploy/my key.cfg': `a\nb\ntoken = ${GITHUB_TOKEN}\n`, 'id.pem': `\n${keyBlock('RSA PRIVATE KEY')}\n` })
  const before = stateOf(repo)
  const refusals = [await client.error('commit', { working_dir: repo.path, message: 'All' })]
  t.strictSame(stateOf(repo), before, 'commit also takes its staging back')
  repo.git('add', '.')
  refusals.push(await client.error('git_commit', { repo_path: repo.path, message: 'All' }))
  refusals.push(await client.error('generate_smart_commit', { repo_path: repo.path, execute: true }))
  for (const refusal of refusals) {
    t.match(refusal, 'deploy/my key.cfg:3: a secret (GH_TOKEN)')
    t.match(refusal, 'id.pem:2: a secret (PEM)')
    t.notMatch(refusal, GITHUB_TOKEN)
  }
  t.equal(repo.git('rev-list', '--count', 'HEAD'), '1')
})

t.test('conflict markers and oversized files are refused; headings, guesses and renames are not', async (t) => {
  const repo = create('markers', { 'old.txt': `${GITHUB_TOKEN}\n`, 'old.bin': 'x'.repeat(6000) })
  const commit = (files) => {
    repo.write(files)
    return client.call('commit', { working_dir: repo.path, message: 'Change', paths: Object.keys(files) })
  }
  t.match(await commit({ 'a.txt': CONFLICT }), { isError: true, text: /a\.txt:2: a conflict marker/ })
  t.match(await commit({ 'crlf.txt': CONFLICT.replaceAll('\n', '\r\n') }), { isError: true, text: /crlf\.txt:6/ })
  t.match(await commit({ 'big.bin': 'y'.repeat(5001) }), { isError: true, text: /big\.bin: 5001 bytes/ })
  t.notOk((await commit({ 'README.md': 'Heading\n=======\n', 'test.js': "password = 'hunter2hunter2'\n" })).isError)
  t.notOk(
    (await commit({ 'old.txt': null, 'new.txt': `${GITHUB_TOKEN}\n`, 'old.bin': null, 'new.bin': 'x'.repeat(6000) }))
      .isError,
  )
})

t.test('a push is refused for a secret in any outgoing commit, but not for one that the remote has', async (t) => {
  const origin = create('origin', { 'fixture.txt': `${GITHUB_TOKEN}\n` })
  const repo = origin.clone({ path: join(root, 'pusher') })
  repo.git('checkout', '--quiet', '-b', 'topic')
  repo.commit('Harmless', { 'a.txt': 'a\n' })
  await client.text('git_push', { repo_path: repo.path })
  const pushed = repo.head
  const leak = repo.commit('Leak', { 'a.txt': `a\n${GITHUB_TOKEN}\n` })
  repo.commit('Hide it', { 'a.txt': 'a\n' })
  t.match(
    await client.error('git_push', { repo_path: repo.path }),
    `a.txt:2: a secret (GH_TOKEN), in commit ${leak.slice(0, 7)}`,
  )

  repo.git('reset', '--quiet', '--hard', pushed)
  repo.git('checkout', '--quiet', '-b', 'side', 'main')
  repo.commit('Other', { 'a.txt': 'b\n' })
  repo.tryGit('merge', 'topic')
  repo.commit('Merge, unresolved')
  t.match(await client.error('git_push', { repo_path: repo.path }), /a\.txt:1: a conflict marker/)
  t.equal(origin.git('for-each-ref', '--format=%(objectname)', 'refs/heads/topic', 'refs/heads/side'), pushed)
})

t.test("an oversized file from a merge's other side hides no secret that the merge itself adds", async (t) => {
  const repo = create('merging', { 'a.txt': 'a\n' })
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Big', { 'big.bin': 'x'.repeat(6000) })
  repo.git('checkout', '--quiet', 'main')
  repo.git('merge', '--quiet', '--no-ff', '--no-commit', 'side')
  repo.write({ 'a.txt': `${GITHUB_TOKEN}\n` }).git('add', '.')
  t.match(
    await client.error('git_continue', { repo_path: repo.path }),
    /would add:\na\.txt:1: a secret \(GH_TOKEN\)\nMend/,
  )
})

t.test('markers of the size that an attribute asks for are listed and refused; other long rows are not', async (t) => {
  const repo = create('marker-size', { '.gitattributes': 'a.txt conflict-marker-size=32\n', 'a.txt': 'base\n' })
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Theirs', { 'a.txt': 'theirs\n' })
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Ours', { 'a.txt': 'ours\n' })
  await client.error('git_merge', { repo_path: repo.path, revision: 'side' })
  t.match(await client.text('list_conflicts', { repo_path: repo.path }), `Lines 1-7:\n${repo.read('a.txt')}`)
  repo.write({ 'quote.txt': `${'>'.repeat(9)} deep in a thread\n` })
  const refusal = await client.error('commit', { working_dir: repo.path, message: 'Merge' })
  t.match(refusal, 'a.txt:1: a conflict marker')
  t.notMatch(refusal, 'quote.txt')
})
