import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { configure, startWithRoot, touch } from '../helpers/hazards.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'

const home = new TestRepository(tempFolder()).write({
  '.gitconfig': '[user]\nname = Host User\nemail = host@example.com\n[core]\nautocrlf = input\n',
  '.config/git/ignore': '.env\n',
}).path
const hostile = {
  GIT_DIR: '/dev/null',
  GIT_EXTERNAL_DIFF: 'false',
  GIT_CONFIG_PARAMETERS: "'diff.context=9'",
  GIT_LITERAL_PATHSPECS: '1',
  LC_ALL: 'de_DE.UTF-8',
}
const [local, shared] = await Promise.all([
  startWithRoot(t, [], { env: { HOME: home, ...hostile } }),
  startWithRoot(t, [], { env: { HOME: home }, token: 'shared' }),
])
const { create, text, error } = local

t.test('settings that change what plain git prints change no result', async (t) => {
  const repo = create({ 'old.txt': 'kept\n'.repeat(9), 'é.txt': 'one\n\ntwo\n', 'a.txt': 'a\n' })
  const first = repo.head
  repo.git('mv', 'old.txt', 'new.txt')
  repo.commit('Rename é', { 'é.txt': 'one\n\n2\n' })
  repo.git('notes', 'add', '-m', 'A note')
  repo.git('branch', 'other')
  repo.write({
    'é.txt': 'one\n\n3\n',
    'a.txt': 'b\n',
    'untracked.txt': '',
    '.git/order': 'é.txt\n',
    '.git/map': 'Other Name <author@example.com>\n',
  })
  const calls = [
    ['git_status'],
    ['git_diff_unstaged'],
    ['git_diff', { target: first }],
    ['git_log'],
    ['git_branch'],
    ['git_show', { revision: 'HEAD' }],
    ['git_show', { revision: first }],
  ]
  const results = () => Promise.all(calls.map(([tool, input]) => text(repo, tool, input)))
  const plain = () => [['status'], ['diff', first], ['log', '-p'], ['branch']].map((args) => repo.git(...args)).join()
  const [expected, plainBefore, config] = [await results(), plain(), repo.read('.git/config')]
  t.equal(
    expected[2],
    `Diff with ${first}:\n${repo.git('-c', 'core.quotePath=false', 'diff', first)}\nNote: A diff leaves out untracked files: untracked.txt. Pass untracked to see them.`,
  )
  const settings = {
    'color.diff': 'always',
    'color.status': 'always',
    'color.branch': 'always',
    'column.ui': 'always',
    'diff.noprefix': 'true',
    'diff.mnemonicPrefix': 'true',
    'diff.suppressBlankEmpty': 'true',
    'diff.context': '0',
    'diff.renames': 'false',
    'diff.orderFile': '.git/order',
    'i18n.logOutputEncoding': 'ISO-8859-1',
    'status.showUntrackedFiles': 'no',
    'status.short': 'true',
    'log.showRoot': 'false',
    'log.date': 'relative',
    'log.decorate': 'full',
    'format.pretty': 'oneline',
    'mailmap.file': '.git/map',
  }
  for (const [key, value] of Object.entries(settings)) {
    configure(repo.write({ '.git/config': config }), { [key]: value })
    t.not(plain(), plainBefore, `plain git follows ${key}`)
  }
  configure(repo.write({ '.git/config': config }), settings)
  t.same(await results(), expected)
})

t.test('replace refs and grafts do not alter history', async (t) => {
  for (const alter of [
    (repo) => repo.git('replace', '--graft', 'HEAD'),
    (repo) => repo.write({ '.git/info/grafts': `${repo.head}\n` }),
  ]) {
    const repo = configure(create(), { 'core.useReplaceRefs': 'true' })
    repo.commit('Second')
    alter(repo)
    t.equal(repo.git('log', '--format=%s'), 'Second')
    t.match(await text(repo, 'git_log'), /Second.*Start/s)
  }
})

t.test('a -diff attribute cannot hide text without the result saying so', async (t) => {
  const repo = create({ '.gitattributes': '*.js -diff\n' })
  repo.commit('Hidden', { 'a.js': 'run()\n' })
  repo.write({ 'a.js': 'other()\n' })
  t.match(repo.git('show'), 'Binary files')
  for (const [tool, input] of [['git_show', { revision: 'HEAD' }], ['git_diff_unstaged']]) {
    t.match(await text(repo, tool, input), /Binary files.*Note: .*attribute.*git_show <commit>:<path>/s, tool)
  }
  t.equal(await text(repo, 'git_show', { revision: 'HEAD:a.js' }), 'run()\n')
})

t.test('a message keeps its separators and its # lines', async (t) => {
  const repo = configure(create(), { 'commit.cleanup': 'strip' })
  const message = 'Fix \x1e and \x1f\n\n#12 is done'
  repo.commit(message)
  t.notMatch(repo.git('log', '-1', '--format=%B'), '#12')
  repo.write({ 'a.txt': 'two\n' }).git('add', '.')
  await text(repo, 'git_commit', { message })
  t.match(await text(repo, 'git_log', { max_count: 1 }), 'Message: Fix \x1e and \x1f\n    \n    #12 is done\n')
})

t.test('a value never becomes an option', async (t) => {
  const [repo, file] = [create(), join(tempFolder(), 'written')]
  const option = `--output=${file}`
  const fields = {
    git_diff: 'target',
    git_show: 'revision',
    git_branch: 'contains',
    git_checkout: 'branch_name',
    git_create_branch: 'branch_name',
    git_fetch: 'remote',
    git_push: 'branch',
  }
  for (const [tool, field] of Object.entries(fields))
    t.match(await error(repo, tool, { [field]: option }), `'${option}' - cannot start with '-'`, tool)
  t.throws(() => statSync(file))
  repo.git('show', option)
  t.match(readFileSync(file, 'utf8'), 'Start', 'plain git writes the file')
})

t.test('names that git reads in its own way', async (t) => {
  const repo = create()
  repo.git('tag', 'same')
  repo.git('checkout', '--quiet', '-b', 'same')
  const tip = repo.commit('On the branch')
  repo.git('checkout', '--quiet', 'main')
  t.match(repo.git('rev-parse', '--verify', '^main'), /^\^/)
  await error(repo, 'git_show', { revision: '^main' })
  t.equal(repo.git('check-ref-format', '--branch', '@{-1}'), 'same')
  for (const branch_name of ['@{-1}', 'HEAD', 'refs/heads/x', 'a..b'])
    t.match(await error(repo, 'git_create_branch', { branch_name }), 'Invalid branch name')
  t.not(repo.git('rev-parse', 'same'), tip, 'to plain git a tag beats the branch')
  await text(repo, 'git_create_branch', { branch_name: 'copy', base_branch: 'same' })
  t.equal(repo.git('rev-parse', 'copy'), tip)

  repo.git('tag', 'refs/heads/ghost')
  t.equal(repo.git('rev-parse', 'refs/heads/ghost'), repo.head, 'a tag can even answer to a full branch name')
  t.match(await error(repo, 'git_checkout', { branch_name: 'ghost' }), 'invalid revision')
  await text(repo, 'git_create_branch', { branch_name: 'ghost' })
})

t.test('a file name is never a pathspec', async (t) => {
  const repo = create().write({ 'a[1].txt': '', 'a1.txt': '', ':(top)*': '' })
  t.match(repo.git('add', '--dry-run', ':(top)*'), 'a1.txt')
  await text(repo, 'git_add', { files: ['a[1].txt', ':(top)*'] })
  t.equal(repo.git('diff', '--cached', '--name-only'), ':(top)*\na[1].txt')
})

t.test("author.name in the repository does not replace the caller's identity", async (t) => {
  const repo = configure(create(), { 'author.name': 'Planted', 'committer.name': 'Planted' })
  repo.commit('Plain')
  t.equal(repo.git('log', '-1', '--format=%an'), 'Planted')
  repo.write({ 'a.txt': 'two\n' }).git('add', '.')
  await text(repo, 'git_commit', { message: 'Gateway' })
  t.equal(repo.git('log', '-1', '--format=%an, %cn'), 'Test Author, Test Author')
})

t.test("a local user's identity, ignores and line endings carry over; on a shared gateway nothing does", async (t) => {
  const [mine, theirs] = [local, shared].map((side) => side.create().write({ '.env': 'private\n', 'b.txt': 'b\r\n' }))
  for (const repo of [mine, theirs]) repo.git('config', '--remove-section', 'user')
  t.match(mine.git('add', '--dry-run', '.'), '.env', 'git without the home directory would stage it')
  await text(mine, 'git_add', { files: ['.'] })
  await text(mine, 'git_commit', { message: 'Mine' })
  t.equal(mine.git('show', '--name-only', '--format=%an <%ae>'), 'Host User <host@example.com>\n\nb.txt')
  t.equal(mine.git('show', 'HEAD:b.txt'), 'b')
  await shared.text(theirs, 'git_add', { files: ['.'] })
  t.equal(theirs.git('diff', '--cached', '--name-only'), '.env\nb.txt')
  t.match(await shared.error(theirs, 'git_commit', { message: 'Theirs' }), /No identity.*--author/)
})

t.test('a read never rewrites the index', async (t) => {
  const repo = create()
  touch(repo, 'a.txt')
  const index = () => readFileSync(join(repo.path, '.git/index')).toString('hex')
  const before = index()
  t.equal(await text(repo, 'git_diff_unstaged'), 'Unstaged changes:\n')
  t.equal(await text(repo, 'git_diff', { target: 'HEAD' }), 'Diff with HEAD:\n')
  await text(repo, 'git_status')
  t.equal(index(), before)
  repo.git('diff', { env: { GIT_OPTIONAL_LOCKS: '0' } })
  t.not(index(), before, 'plain git diff does, even without optional locks')
})

t.test("someone else's index.lock is reported and left alone, and reads go on", async (t) => {
  const repo = create().write({ '.git/index.lock': 'theirs', 'a.txt': 'two\n' })
  t.match(await error(repo, 'git_add', { files: ['.'] }), /another git process holds .*index\.lock/)
  t.equal(repo.read('.git/index.lock'), 'theirs')
  t.match(await text(repo, 'git_diff_unstaged'), '+two')
})

t.test('grep settings and log.follow change no search', async (t) => {
  const repo = create({ 'old.txt': 'a.c\nabc\n' })
  repo.git('mv', 'old.txt', 'new.txt')
  repo.commit('Rename')
  const results = () =>
    Promise.all(['search_code', 'search_history'].map((tool) => text(repo, tool, { query: 'a.c', path: 'new.txt' })))
  const plain = () => [repo.git('grep', '-n', 'a.c'), repo.git('log', '--oneline', '--', 'new.txt')]
  const [expected, before] = [await results(), plain()]
  t.match(expected[0], 'a.c')
  t.notMatch(expected[0], 'abc')
  configure(repo, { 'grep.column': 'true', 'grep.patternType': 'perl', 'color.grep': 'always', 'log.follow': 'true' })
  for (const [at, output] of plain().entries()) t.not(output, before[at])
  t.same(await results(), expected)
})
