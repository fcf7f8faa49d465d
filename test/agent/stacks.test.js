import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'
import { TestRepository } from '../helpers/repository.js'
import { startTeam } from '../helpers/team.js'

const { create, clone, text, error } = await startWithRoot(t)
const EARLIER = { date: '2020-02-03T04:05:06Z' }
const subjects = (repo, range) => repo.git('log', '--reverse', '--format=%s', range).split('\n')

/** `top`, checked out, on `below`, which has two commits. All three change the same line. */
function withStack(options = {}) {
  const repo = create({ 'a.txt': 'start\n' })
  repo.git('switch', '--quiet', '-c', 'below')
  repo.commit('First', { 'a.txt': 'first\n' }, options)
  const below = repo.commit('Second', { 'a.txt': 'second\n', 'b.txt': 'b\n' }, options)
  repo.git('switch', '--quiet', '-c', 'top')
  repo.commit('Top', { 'a.txt': 'top\n' }, options)
  const on = (branch, ...commands) => {
    repo.git('switch', '--quiet', branch)
    for (const command of commands) typeof command === 'function' ? command() : repo.git(...command.split(' '))
    repo.git('switch', '--quiet', 'top')
  }
  const amend = (flags = '--no-edit') =>
    on('below', () => repo.write({ 'b.txt': 'amended\n' }), `commit -qa --amend ${flags}`)
  const squash = () =>
    on('main', () => repo.commit('Other', { 'c.txt': 'c\n' }), 'merge --squash below', 'commit -qm Squashed')
  return { repo, below, on, amend, squash }
}

t.test('a rebase leaves out what the branch below has landed, in whatever form', async (t) => {
  const ways = {
    squashed: ({ squash }) => [squash(), 'main'],
    'squashed, and deleted': ({ repo, squash }) => [squash(), repo.git('branch', '-D', 'below'), 'main'],
    'extended, then squashed': ({ repo, on, squash }) => [
      on('below', () => repo.commit('Third', { 'b.txt': 'more\n' })),
      squash(),
      'main',
    ],
    amended: ({ amend }) => [amend(), 'below'],
    'amended and reworded': ({ amend }) => [amend('-m Other'), 'below'],
    'amended, and named by its id': ({ repo, amend }) => [amend(), repo.git('rev-parse', 'below')],
    'amended, then squashed': ({ amend, squash }) => [amend(), squash(), 'main'],
  }
  for (const [name, act] of Object.entries(ways)) {
    const stack = withStack()
    const { repo, below } = stack
    const onto = act(stack).at(-1)
    t.match(
      await text(repo, 'git_rebase', { onto }),
      new RegExp(`Left out, .*${below.slice(0, 7)} \\(Second\\)\\.`),
      name,
    )
    t.strictSame(subjects(repo, `${onto}..`), ['Top'], name)
    t.equal(repo.git('diff', '--name-only', onto), 'a.txt', name)
  }
})

t.test('without a reflog, the later of two forms counts', async (t) => {
  const { repo, amend } = withStack(EARLIER)
  amend()
  repo.git('reflog', 'expire', '--expire=now', '--all')
  const [old, newer] = [repo.git('rev-parse', 'top^'), repo.git('rev-parse', 'below')]
  await text(repo, 'git_rebase', { onto: 'below' })
  t.strictSame(subjects(repo, 'below..'), ['Top'])
  repo.git('switch', '--quiet', 'below')
  t.match(
    await error(repo, 'git_rebase', { onto: old }),
    `stopped at ${newer.slice(0, 7)}`,
    'an amendment is not dropped',
  )
})

t.test('work that only looks alike is kept', async (t) => {
  const repo = create()
  repo.commit('Work', { 'mine.txt': 'mine\n' }, EARLIER)
  repo.git('branch', 'topic')
  repo.git('reset', '--quiet', '--hard', 'HEAD~')
  repo.commit('Work', { 'theirs.txt': 'theirs\n' }, EARLIER)
  repo.git('switch', '--quiet', 'topic')
  t.notMatch(await text(repo, 'git_rebase', { onto: 'main' }), 'Left out')
  t.equal(repo.git('diff', '--name-only', 'main'), 'mine.txt')
})

t.test('a commit that the branch below has dropped stays above, and one that it has folded in does not', async (t) => {
  for (const [reset, wanted] of [
    ['--hard', ['Part B', 'Top']],
    ['--soft', ['Top']],
  ]) {
    const repo = create()
    repo.git('switch', '--quiet', '-c', 'below')
    for (const part of ['A', 'B']) repo.commit(`Part ${part}`, { [part]: `${part}\n` }, EARLIER)
    repo.git('switch', '--quiet', '-c', 'top')
    repo.commit('Top', { top: 'top\n' })
    repo.git('switch', '--quiet', 'below')
    repo.git('reset', '--quiet', reset, 'HEAD~')
    repo.write({ A: 'amended\n' }).git('commit', '--quiet', '--all', '--amend', '--message=Reworded')
    repo.git('switch', '--quiet', 'top')
    await text(repo, 'git_rebase', { onto: 'below' })
    t.strictSame([subjects(repo, 'below..'), repo.read('A'), repo.read('B')], [wanted, 'amended\n', 'B\n'], reset)
  }
})

t.test('upstream says where the own commits begin, as for git rebase --onto', async (t) => {
  for (const steps of [
    undefined,
    [
      { commit: 'HEAD~', action: 'pick' },
      { commit: 'HEAD', action: 'pick' },
    ],
  ]) {
    const { repo } = withStack()
    const upstream = repo.head
    for (const name of ['x', 'y']) repo.commit(name, { [name]: '\n' })
    const oracle = clone(repo)
    oracle.git('rebase', '--quiet', '--onto', 'origin/main', upstream)
    await text(repo, 'git_rebase', { onto: 'main', upstream, steps })
    t.equal(repo.git('log', '--format=%s %T'), oracle.git('log', '--format=%s %T'))
  }
})

t.test('a fetch drops only the tracking refs that are in the way', async (t) => {
  const origin = create()
  for (const name of ['feat/x', 'feat/deep/y', 'fix', 'gone']) origin.git('branch', name)
  const repo = clone(origin)
  origin.git('branch', '-D', 'feat/x', 'feat/deep/y', 'fix', 'gone')
  origin.commit('More')
  for (const name of ['feat', 'fix/one/two']) origin.git('branch', name)
  const answer = await text(repo, 'git_fetch')
  t.match(answer, 'Note: Dropped origin/feat/deep/y, origin/feat/x, origin/fix,')
  t.match(answer, /-> origin\/feat\n[\s\S]*-> origin\/main/)
  t.strictSame(repo.git('for-each-ref', '--format=%(refname:lstrip=3)', 'refs/remotes').split('\n'), [
    'HEAD',
    'feat',
    'fix/one/two',
    'gone',
    'main',
  ])
})

t.test('a push and a reworded commit say what happened', async (t) => {
  const repo = clone(clone(create(), '--bare'))
  const push = () => text(repo, 'git_push', { force_with_lease: true })
  repo.git('switch', '--quiet', '-c', 'topic')
  t.match(await push(), /Created origin\/topic at \w+ \(Start\), which origin had already\./)
  for (const name of ['x', 'y']) repo.commit(name, { [name]: '\n' })
  await push()
  repo.git('reset', '--quiet', '--hard', 'HEAD~')
  t.match(await push(), /Moved origin\/topic to \w+ \(x\), which drops 1 commit\./)
  t.match(await text(repo, 'git_commit', { amend: true, message: 'Better' }), /\nReworded \w+ \(x\), /)
  t.match(await push(), 'Pushed 1 commit to origin/topic, in place of 1 commit.')
})

t.test("the advice works when a hook refuses a merge's message", async (t) => {
  const repo = TestRepository.create({ 'a.txt': 'a\n' })
  const principals = { agent: { repositories: ['*'], mode: 'local-write', toolsets: ['agent'] } }
  const gateway = await startTeam(t, {
    mode: 'local-write',
    repositories: { api: { path: repo.path, hooks: true } },
    principals,
  })
  const agent = await gateway.as('agent')
  for (const [branch, file] of [
    ['clean', 'b.txt'],
    ['clashing', 'a.txt'],
    ['squashed', 'c.txt'],
  ]) {
    repo.git('switch', '--quiet', '-c', branch, 'main')
    repo.commit(branch, { [file]: `${branch}\n` })
  }
  repo.git('switch', '--quiet', 'main')
  repo.commit('Main', { 'a.txt': 'main\n' })
  repo.write({
    '.git/hooks/commit-msg': '#!/bin/sh\ngrep -q ^chore: "$1" || { echo "Start with chore:" >&2; exit 1; }\n',
  })
  chmodSync(join(repo.path, '.git/hooks/commit-msg'), 0o755)
  const follow = async (refusal, parents) => {
    t.match(refusal, /Start with chore:\s+git_commit with a message that the hook accepts/)
    await agent.text('git_commit', { message: 'chore: merge', all: true })
    t.strictSame([repo.git('rev-parse', 'HEAD^@').split('\n').length, repo.git('status', '--short')], [parents, ''])
  }
  await follow(await agent.error('git_merge', { revision: 'clean' }), 2)
  await agent.error('git_merge', { revision: 'clashing' })
  repo.write({ 'a.txt': 'both\n' })
  await follow(await agent.error('git_continue', { paths: ['a.txt'] }), 2)
  const squash = { revision: 'squashed', squash: true }
  t.equal(await agent.error('git_merge', squash), 'git commit: Start with chore:', 'it has changed nothing')
  await agent.text('git_merge', { ...squash, message: 'chore: squash' })
})
