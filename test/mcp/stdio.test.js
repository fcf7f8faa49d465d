import t from 'tap'
import { hold, holdableGit } from '../helpers/held-git.js'
import { cancellation, rpc, toolCall } from '../helpers/http.js'
import { TestRepository } from '../helpers/repository.js'
import { INITIALIZE, startStdio } from '../helpers/stdio.js'

const repo = TestRepository.create({ 'a.txt': 'één\n' })
const show = (id, more) => toolCall('git_show', { repo_path: repo.path, revision: 'HEAD:a.txt', ...more }, id)
const gateway = startStdio(t, ['--max-request-bytes', '2000'], { cwd: repo.path, env: holdableGit() })
await gateway.ask(INITIALIZE)

t.test('a bad line is answered, under its id where it has one, and the next line works', async (t) => {
  t.match(await gateway.ask('{oops'), { id: null, error: { code: -32700 } })
  t.match(await gateway.ask({ id: 4, method: 'ping' }), { id: 4, error: { code: -32600 } })
  const deep = JSON.parse('['.repeat(40) + ']'.repeat(40))
  t.match(await gateway.ask(show(5, { deep })), { id: 5, error: { code: -32600, message: /32 levels/ } })
  const long = show(6, { padding: 'x'.repeat(300_000) })
  t.match(await gateway.ask(long), { id: 6, error: { message: /--max-request-bytes/ } })
  const { id: _, ...rest } = long
  t.match(await gateway.ask({ ...rest, id: 'last' }), { id: 'last', error: { code: -32600 } })
  t.match(await gateway.ask(rpc('no/such', {}, 7)), { id: 7, error: { code: -32601 } })
  t.match(await gateway.ask(`\r\n${JSON.stringify(show(8))}\r`), { id: 8, result: { content: [{ text: 'één\n' }] } })
})

t.test('a batch is answered with a batch', async (t) => {
  const answers = await gateway.ask([
    show(1),
    { jsonrpc: '2.0', method: 'notifications/initialized' },
    rpc('ping', {}, 2),
  ])
  t.match(
    answers.toSorted((a, b) => a.id - b.id),
    [
      { id: 1, result: { content: [{ text: 'één\n' }] } },
      { id: 2, result: {} },
    ],
  )
})

t.test('a cancelled member does not hold back the rest of its batch', async (t) => {
  const held = hold(t, repo)
  gateway.write([toolCall('git_status', { repo_path: repo.path }, 1), rpc('ping', {}, 2)])
  await held.started()
  t.same(await gateway.ask(cancellation(1)), [{ jsonrpc: '2.0', id: 2, result: {} }])
})

t.test('calls that were piped in are answered before the exit', async (t) => {
  gateway.child.stdin.end(JSON.stringify(show(9)))
  t.match(await gateway.next(), { id: 9, result: { content: [{ text: 'één\n' }] } })
  t.same(await gateway.exited, [0, null])
  t.match(gateway.stderr, 'shutting down reason=stdin_eof')
})

t.test('with no repository it stays up and names the flag', async (t) => {
  const rootless = startStdio(t, [])
  t.match(await rootless.ask(show(1)), { result: { isError: true, content: [{ text: /--allow-dir/ }] } })
})
