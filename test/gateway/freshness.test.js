import { execFileSync } from 'node:child_process'
import { cpSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { importCommits } from '../helpers/fast-import.js'
import { connectStdio } from '../helpers/gateway.js'
import { seededRandom } from '../helpers/random.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { until } from '../helpers/wait.js'

const STEPS = 36
/** A file that changed more recently than this is never trusted to stay as it is, so nothing from it is kept. */
const SETTLE_MS = 25

const root = tempFolder()
const origin = TestRepository.create({ 'a.c': 'int a() {\n\n\n\n\n  0;\n}\n' }, { path: join(root, 'origin') })
for (const version of [1, 2, 3]) origin.commit(`Upstream ${version}`, { 'b.txt': `${version}\n` })
const repo = origin.clone({ path: join(root, 'repo'), flags: ['--depth=2'] })
const cache = tempFolder()
const kept = await connectStdio(t, ['--allow-dir', root, '--cache-dir', cache, '--mode', 'local-write'])
const reference = await connectStdio(t, ['--allow-dir', root, '--accelerators', 'no', '--posix-spawn', 'no'])
const random = seededRandom(7)
const source = (step) => `int a() {\n\n\n\n\n  ${step};\n}\n`

const OUTSIDE_CHANGES = [
  (step) => repo.commit(`Commit ${step}`, { 'a.c': source(step) }),
  (step) => repo.git('commit', '--quiet', '--amend', '--allow-empty', '-m', `Amended ${step}`),
  () => repo.tryGit('reset', '--quiet', '--hard', 'HEAD~1'),
  (step) => origin.commit(`Upstream ${step}`, { 'b.txt': `${step}\n` }) && repo.git('fetch', '--quiet'),
  () => repo.git('fetch', '--quiet', '--deepen=1'),
  (step) => repo.git('checkout', '--quiet', '-b', `branch-${step}`),
  () => repo.git('checkout', '--quiet', '--detach'),
  () => repo.git('gc', '--quiet', '--prune=now'),
  () => repo.git('tag', '--force', 'mark'),
  (step) => repo.git('config', 'core.abbrev', String(7 + (step % 5))),
  (step) => repo.git('config', 'diff.interHunkContext', String(step)),
  (step) => repo.write({ '.gitattributes': step % 2 ? '*.c -diff\n' : '*.c  diff\n' }),
  (step) => repo.write({ '.git/info/attributes': step % 2 ? '*.txt binary\n' : '' }),
  (step) => repo.write({ '.mailmap': `Name ${step} <author@example.com>\n` }),
  (step) => repo.write({ 'a.c': source(step % 10) }),
]
const CALLS = [
  ['git_log', { max_count: 50 }],
  ['git_show', { revision: 'HEAD' }],
  ['git_show', { revision: 'mark' }],
  ['git_show', { revision: repo.git('rev-parse', 'HEAD~1') }],
  ['git_show', { revision: 'origin/main' }],
  ['git_diff', { target: 'origin/main' }],
  ['git_branch', { branch_type: 'all' }],
  ['read_file', { path: 'a.c' }],
  ['code_owners', {}],
  ['code_hotspots', {}],
]

const answersOf = (client, { path }) =>
  Promise.all(CALLS.map(async ([name, args]) => (await client.call(name, { repo_path: path, ...args })).text))

t.test('what plain git did a moment ago shows in the next call', async (t) => {
  const seen = new Set()
  for (let step = 0; step < STEPS; step++) {
    await sleep(SETTLE_MS)
    await answersOf(kept, repo)
    // Each kind once, then at random.
    const change = OUTSIDE_CHANGES[step] ?? random.pick(OUTSIDE_CHANGES)
    // Every other change arrives in the middle of the calls, whose answers must not outlive it.
    const during = step % 2 === 1 && answersOf(kept, repo)
    if (during) await sleep(random.pick([0, 2, 5, 10]))
    change(step)
    await during
    const answers = await answersOf(kept, repo)
    // Nothing is kept about a copy at a new path.
    const copy = { path: join(root, `copy-${step}`) }
    cpSync(repo.path, copy.path, { recursive: true })
    t.strictSame(answers, await answersOf(reference, copy), String(change))
    t.strictSame(answers[0].match(/(?<=^Commit: )\w+/gm), repo.git('rev-list', 'HEAD').split('\n'))
    rmSync(copy.path, { recursive: true })
    seen.add(answers.join())
  }
  t.ok(seen.size > STEPS / 2, 'most changes changed an answer')
})

for (const place of ['a loose object', 'a pack']) {
  t.test(`a commit that was pruned from ${place} is no longer shown`, async (t) => {
    repo.git('checkout', '--quiet', '--detach')
    const args = { repo_path: repo.path, revision: repo.commit('Purged', { 'purged.txt': `Purged from ${place}\n` }) }
    const calls = [
      ['git_show', args],
      ['read_file', { ...args, path: 'purged.txt' }],
    ]
    if (place === 'a pack') repo.git('gc', '--quiet')
    repo.git('reset', '--quiet', '--hard', 'HEAD~1')
    await sleep(SETTLE_MS)
    for (const call of calls) t.match(await kept.text(...call), /Purged/)
    repo.git('reflog', 'expire', '--expire=now', '--all')
    repo.git('repack', '-a', '-d', '--quiet')
    repo.git('prune')
    await sleep(SETTLE_MS)
    for (const call of calls) t.match(await kept.error(...call), /invalid revision/)
  })
}

t.test('short ids grow with the repository', async (t) => {
  const growing = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(root, 'growing') })
  const log = () => kept.text('git_log', { repo_path: growing.path, oneline: true })
  await sleep(SETTLE_MS)
  const before = await log()
  // Git adds a digit at 16,384 objects.
  const input = Array.from({ length: 17_000 }, (_, at) => `blob\ndata <<END\n${at}\nEND\n`).join('')
  execFileSync('git', ['fast-import', '--quiet'], { cwd: growing.path, input })
  const line = growing.git('log', '--oneline')
  t.notOk(before.includes(line))
  t.match(await log(), line)
})

t.test('a draft that was saved during a read is never served as the commit', async (t) => {
  const edited = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(root, 'edited') })
  const read = (more) => kept.text('read_file', { repo_path: edited.path, path: 'a.txt', ...more })
  for (let round = 0; round < 40; round++) {
    edited.commit('Next', { 'a.txt': `committed ${round}\n` })
    let isOver = false
    const reading = read().finally(() => (isOver = true))
    for (let saves = 0; !isOver; saves++) {
      edited.write({ 'a.txt': `${saves % 2 ? 'committed' : 'discarded'} ${round}\n` })
      await new Promise(setImmediate)
    }
    await reading
    t.match(await read({ revision: 'HEAD' }), `committed ${round}`)
  }
})

t.test('the commit-graph changes no answer, not even about a submodule that git is told to ignore', async (t) => {
  const history = Array.from({ length: 1100 }, (_, at) => ({
    time: 1_700_000_000 + at,
    files: { [`f${at % 300}`]: `${at}\n` },
  }))
  const long = importCommits(TestRepository.create(undefined, { path: join(root, 'long') }), history)
  long.commit('Modules', { '.gitmodules': '[submodule "sub"]\npath = sub\nurl = ./sub\nignore = all\n' })
  for (const digit of '123456') {
    long.git('update-index', '--add', '--cacheinfo', `160000,${digit.repeat(40)},sub`)
    long.git('commit', '--quiet', '--allow-empty', '--message', `Move ${digit}`)
  }
  const calls = [
    ['git_log', { paths: ['sub'] }],
    ['git_log', { paths: ['f7'] }],
    ['line_history', { path: 'f7' }],
    ['git_branch', { branch_type: 'all', contains: 'HEAD~500' }],
  ]
  const ask = (client) => Promise.all(calls.map(([name, args]) => client.text(name, { repo_path: long.path, ...args })))
  const plain = await ask(reference)
  t.equal(plain[0].match(/Move \d/g).length, 6)
  t.strictSame(await ask(kept), plain)
  await until(() => readdirSync(cache, { recursive: true }).some((name) => name.endsWith('info/commit-graph')))
  t.strictSame(await ask(kept), plain)
})

t.test('a file that was pruned from an alternate is no longer served', async (t) => {
  const lender = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(root, 'lender') })
  const borrower = lender.clone({ path: join(root, 'borrower'), flags: ['--reference', lender.path] })
  const args = { repo_path: borrower.path, path: 'gone.txt', revision: lender.commit('Gone', { 'gone.txt': 'gone\n' }) }
  lender.git('gc', '--quiet')
  await sleep(SETTLE_MS)
  t.match(await kept.text('read_file', args), /\ngone\n/)
  lender.git('reset', '--quiet', '--hard', 'HEAD~')
  lender.git('reflog', 'expire', '--expire=now', '--all')
  lender.git('gc', '--quiet', '--prune=now')
  await sleep(SETTLE_MS)
  t.match(await kept.error('read_file', args), /invalid revision/)
})

t.test('configuration that depends on the branch follows a switch', async (t) => {
  const work = TestRepository.create({ 'a.txt': 'a\n' }, { path: join(root, 'conditional') })
  work.write({ '.git/work.config': '[user]\nemail = work@example.com\n' })
  work.git('config', 'includeIf.onbranch:work.path', 'work.config')
  for (const branch of ['work', 'home']) {
    await sleep(SETTLE_MS)
    await kept.text('git_status', { repo_path: work.path })
    work.write({ 'a.txt': `${branch}\n` }).git('switch', '--quiet', '--create', branch)
    await kept.text('git_commit', { repo_path: work.path, all: true, message: branch })
    t.equal(work.git('log', '-1', '--format=%ae'), work.git('config', 'user.email'))
  }
})
