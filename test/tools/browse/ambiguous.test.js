import t from 'tap'
import { startWithRoot } from '../../helpers/hazards.js'

const { create, text } = await startWithRoot(t)
const json = async (...call) => JSON.parse(await text(...call))

t.test('a tag without a v stands among the other versions', async (t) => {
  const repo = create()
  const order = ['0.9.0', 'v4.9.0', 'v4.10.0', '4.16.0-rc.1', '4.16.0', 'v4.16.1', 'v5.0.0', '6.0.0']
  const first = repo.head
  for (const name of order) repo.git('tag', name, repo.commit(name))
  const names = async (input) => (await json(repo, 'list_tags', input)).tags.map(({ name }) => name)
  t.same(await names({ contains: first }), order)
  t.same(await names({}), order.toReversed())
})

t.test('a function beats a local variable of its name, and the answer names both', async (t) => {
  const repo = create()
  const lines = [
    'function find () {',
    '  const send = pick()',
    '}',
    'Reply.prototype.send = function () {',
    '  go()',
    '}',
  ]
  repo.commit('Add', { 'a.js': `${lines.join('\n')}\n` })
  const answer = await json(repo, 'line_history', { path: 'a.js', function: 'send' })
  t.match(answer, { start_line: 4, end_line: 6 })
  t.match(JSON.stringify(answer), 'also defined in lines 2-2')
})

t.test('an empty log says why it is empty', async (t) => {
  const repo = create()
  repo.commit('Second', {}, { date: '2026-03-01T12:00:00Z' })
  t.match(await text(repo, 'git_log', { revision: 'HEAD..HEAD~' }), 'That range is empty')
  t.notMatch(await text(repo, 'git_log', { revision: 'HEAD~..HEAD', author: 'nobody' }), 'That range is empty')
  t.match(await text(repo, 'git_log', { since: '2026-03-01', until: '2026-03-01' }), 'Second')
  t.match(await text(repo, 'git_log', { since: '2026-03-01 9am', until: '2026-03-01 9am' }), 'a single instant')
})

t.test("a connection string's password is hidden, and the working folder is not", async (t) => {
  const repo = create()
  repo.commit('Add', { 'a.ini': `Server=db;Uid=sa;${'Pw'}d=Xk29fjq0Lm;\nPWD=build2\n` })
  t.match(await text(repo, 'read_file', { path: 'a.ini' }), /Uid=sa;Pwd=<REDACTED:SECRET_KV>.*\nPWD=build2/)
})

t.test("a patch's header keeps both names of a file called passwd", async (t) => {
  const repo = create()
  repo.commit('Add', { 't/lib-httpd/passwd': 'nobody\n', 'deploy/K8s-v2/secret': 'none\n' })
  const shown = await text(repo, 'git_show', { revision: 'HEAD' })
  t.match(shown, 'lib-httpd/passwd')
  t.notMatch(shown, 'REDACTED')
  t.notMatch(await text(repo, 'git_diff', { target: 'HEAD~' }), 'REDACTED')
})
