import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'
import { stateOf } from '../helpers/state.js'

const { create, clone, text, error, client } = await startWithRoot(t)
const AUTHORED = { author: 'Other Author <other@example.com>', date: '2020-02-03T04:05:06+09:30' }
const subjects = (repo, range = 'origin/main..') => repo.git('log', '--reverse', '--format=%s', range).split('\n')
const authors = (repo) => [...new Set(repo.git('log', '--format=%an %aI', 'origin/main..').split('\n'))]

/** A clone on a branch with the commits A, B and C, each of which adds a file. */
function withTopic() {
  const repo = clone(create({ 'base.txt': 'base\n' }))
  repo.git('checkout', '--quiet', '-b', 'topic')
  const [a, b, c] = ['A', 'B', 'C'].map((name) =>
    repo.commit(`${name}\n\n#1 body of ${name}`, { [name]: `${name}\n` }, AUTHORED),
  )
  return { repo, a, b, c }
}

t.test('amend and fixup fold a change in, keep the authors and leave other work alone', async (t) => {
  const { repo, a } = withTopic()
  await text(repo.write({ C: 'amended\n' }), 'git_commit', { all: true, amend: true })
  t.equal(repo.git('log', '-1', '--format=%B'), 'C\n\n#1 body of C\n')
  await text(repo, 'git_commit', { amend: true, message: 'Reworded' })
  repo.write({ B: 'staged\n' }).git('add', 'B')
  const before = stateOf(repo.write({ A: 'fixed\n', 'base.txt': 'dirty\n' }))
  await text(repo, 'git_commit', { paths: ['A'], fixup: a })
  t.strictSame(subjects(repo), ['A', 'B', 'Reworded'])
  t.strictSame(authors(repo), ['Other Author 2020-02-03T04:05:06+09:30'])
  t.equal(repo.git('show', 'HEAD~2:A'), 'fixed')
  t.equal(repo.git('status', '--short'), 'M  B\n M base.txt')
  await text(repo, 'undo_operation')
  t.strictSame(stateOf(repo), before)
})

t.test("a rewrite is refused when it conflicts, or takes a commit of the remote's default branch", async (t) => {
  const { repo, a, b, c } = withTopic()
  const before = stateOf(repo.write({ C: 'needs C\n' }))
  t.match(await error(repo, 'git_commit', { all: true, fixup: a }), /conflicts with .* in C, so nothing was changed/)
  t.match(await error(repo, 'git_commit', { all: true, fixup: 'origin/main' }), /is on origin\/main/)
  t.strictSame(stateOf(repo), before)
  repo.git('checkout', 'C')
  repo.git('update-ref', 'refs/remotes/origin/main', a)
  const steps = [a, b, c].map((commit) => ({ commit, action: 'pick' }))
  t.match(await error(repo, 'git_rebase', { onto: `${a}^`, steps }), /is on origin\/main/)
  repo.git('update-ref', 'refs/remotes/origin/main', c)
  t.match(await error(repo, 'git_commit', { amend: true, message: 'No' }), /is on origin\/main/)
})

t.test('steps reorder, reword, fold and drop, and must name each own commit once', async (t) => {
  const { repo, a, b, c } = withTopic()
  const step = (action, commit, message) => ({ action, commit, message })
  for (const steps of [[step('pick', b), step('pick', c)], [a, b, c, c].map((id) => step('pick', id))])
    t.match(await error(repo, 'git_rebase', { steps }), /each of the branch's own commits once/)
  await text(repo, 'git_rebase', { steps: [step('reword', c, '#7 First'), step('pick', a), step('squash', b)] })
  t.equal(repo.git('log', '--format=%B', 'origin/main..'), 'A\n\n#1 body of A\n\nB\n\n#1 body of B\n\n#7 First\n')
  t.strictSame(authors(repo), ['Other Author 2020-02-03T04:05:06+09:30'])
  t.equal(repo.git('diff', c), '')
  await text(repo, 'undo_operation')
  await text(repo, 'git_rebase', { steps: [step('pick', a), step('drop', b), step('fixup', c)] })
  t.strictSame([subjects(repo), repo.git('ls-files')], [['A'], 'A\nC\nbase.txt'])
})

t.test('a stop is passed with paths or skip, and an applied commit leaves nothing under way', async (t) => {
  const { repo, a, b } = withTopic()
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Main', { A: 'main\n', B: 'main\n' })
  repo.git('checkout', '--quiet', 'topic')
  await error(repo, 'git_rebase', { onto: 'main' })
  t.match(await error(repo, 'git_continue', { paths: ['A'] }), /A:1: a conflict marker/)
  t.match(await error(repo.write({ A: 'both\n' }), 'git_continue', { paths: ['A'] }), /conflicts in B/)
  await text(repo, 'git_continue', { skip: true })
  t.strictSame([subjects(repo, 'main..'), repo.read('B')], [['A', 'C'], 'main\n'])

  repo.git('checkout', '--quiet', '--detach', a)
  t.match(await text(repo, 'git_cherry_pick', { commits: [a, b], record_origin: true }), /\(A\) was passed over/)
  t.strictSame(stateOf(repo).underWay, [])
  t.match(repo.git('log', '-1', '--format=%B'), `(cherry picked from commit ${b})`)
})

t.test('a squash makes one plain commit, also through a conflict', async (t) => {
  const { repo, c } = withTopic()
  repo.git('checkout', '--quiet', 'main')
  await text(repo, 'git_merge', { revision: 'topic', squash: true })
  t.equal(
    repo.git('log', '--format=%B', 'origin/main..'),
    "Squash branch 'topic'\n\n- A\n- B\n- C\n\nCo-authored-by: Other Author <other@example.com>\n",
  )
  t.equal(repo.git('diff', c), '')
  repo.commit('Main', { A: 'main\n' })
  const before = stateOf(repo)
  const squash = () => error(repo, 'git_merge', { revision: 'topic', squash: true, message: 'Mine' })
  t.match(await squash(), /conflicts in A/)
  await text(repo, 'git_abort')
  t.strictSame(stateOf(repo), before)
  await squash()
  await text(repo.write({ A: 'both\n' }), 'git_continue', { paths: ['A'] })
  t.match(repo.git('log', '-1', '--format=%B%P'), /^Mine\n\nCo-authored-by: Other .*\n\w+$/)
})

t.test('undo takes several steps back across worktrees, all or none', async (t) => {
  const repo = create()
  const before = stateOf(repo)
  const repo_path = /Path: (.*)/.exec(await text(repo, 'worktree_add', { branch: 'task' }))[1]
  await client.text('write_file', { repo_path, path: 'b.txt', content: 'b\n' })
  await client.text('git_commit', { repo_path, all: true, message: 'Add' })
  await text(repo, 'git_tag', { name: 'v1', revision: 'task' })
  repo.write({ '.worktrees/task/mine.txt': 'mine\n' })
  const blocked = stateOf(repo)
  t.match(await error(repo, 'undo_operation', { steps: 4 }), /Step 4 of 4.*mine\.txt.*None of the steps was taken/)
  t.strictSame(stateOf(repo), blocked)
  repo.write({ '.worktrees/task/mine.txt': null })
  await client.text('undo_operation', { repo_path, steps: 4 })
  t.strictSame(stateOf(repo), before)
  const logged = async (args) => JSON.parse(await text(repo, 'operation_log', args)).operations.length
  t.strictSame(
    [
      await logged({ principal: 'other' }),
      await logged({ since: 'yesterday', max_count: 2 }),
      await logged({ principal: 'local', since: '1 hour ago' }),
    ],
    [0, 2, 14],
  )
})

t.test('a new branch is made and left, and deleted only once it is merged', async (t) => {
  const repo = create()
  await text(repo, 'git_checkout', { branch_name: 'side', create: true })
  repo.commit('Side', { 'b.txt': 'b\n' })
  repo.git('checkout', '--quiet', 'main')
  t.match(await error(repo, 'branch_delete', { branch: 'side' }), /pass unowned/)
  t.match(await error(repo, 'branch_delete', { branch: 'side', unowned: true, force: true }), /only once it is merged/)
  await text(repo, 'git_merge', { revision: 'side', squash: true })
  await text(repo, 'branch_delete', { branch: 'side', unowned: true })
  t.equal(repo.git('branch', '--format=%(refname:short)'), 'main')
})

t.test('a squash credits the other authors, once each', async (t) => {
  const { repo, a, b, c } = withTopic()
  const d = repo.commit(
    'D\n\nCo-authored-by: Pair <pair@example.com>',
    { D: 'D\n' },
    { author: 'Third <third@example.com>' },
  )
  const credited = () =>
    repo.git('log', '-1', '--format=%(trailers:key=Co-authored-by,valueonly,separator=%x2C)').split(',')
  const steps = [a, b, c, d].map((commit, at) => ({ commit, action: at === 0 ? 'pick' : 'fixup' }))
  await text(repo, 'git_rebase', { steps })
  t.strictSame(credited(), ['Third <third@example.com>', 'Pair <pair@example.com>'])
  repo.git('checkout', '--quiet', 'main')
  await text(repo, 'git_merge', { revision: d, squash: true, message: 'All\n\nCo-authored-by: P <PAIR@example.com>' })
  t.strictSame(credited(), ['P <PAIR@example.com>', 'Other Author <other@example.com>', 'Third <third@example.com>'])
})
