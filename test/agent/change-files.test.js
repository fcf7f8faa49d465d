import { existsSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'
import { stateOf } from '../helpers/state.js'

const { create, text, error } = await startWithRoot(t)
const BINARY = Buffer.from([0, 1, 2, 0xff])
const SECRET = ['ghp', 'Zk3Lq9Wm2Xv8Rb4Tn6Yc1Hd5Jf7Gs0Pa3Ue9'].join('_')
const change = (repo, ...changes) => text(repo, 'change_files', { changes })
const replace = (path, old_text, new_text) => ({ action: 'replace', path, old_text, new_text })
const patchOf = (path, hunk) => `--- a/${path}\n+++ b/${path}\n${hunk}`

t.test('the changes apply in order, as one operation that one undo reverses', async (t) => {
  const repo = create({
    'a.txt': 'one\n',
    'dir/b.bin': BINARY,
    'dir/c.txt': 'c\n',
    'old/x': 'x\n',
    '.gitignore': '*.log\n',
  })
  symlinkSync('nowhere', join(repo.path, 'dir/link'))
  const before = stateOf(repo.write({ 'dir/out.log': 'ignored\n' }))
  const answer = await change(
    repo,
    replace('a.txt', 'one', 'two'),
    replace('a.txt', 'two', 'three'),
    { action: 'move', path: 'dir', to: 'new/place' },
    replace('new/place/c.txt', 'c', 'moved'),
    { action: 'delete', path: 'old' },
    { action: 'write', path: 'old', content: '', executable: true },
  )
  t.match(answer, /Left in place, being ignored by git: dir\/out\.log/)
  t.strictSame(Object.keys(stateOf(repo).files).sort(), [
    '.gitignore',
    'a.txt',
    'dir/out.log',
    'new/place/b.bin',
    'new/place/c.txt',
    'new/place/link',
    'old',
  ])
  t.strictSame([repo.read('a.txt'), repo.read('new/place/c.txt')], ['three\n', 'moved\n'])
  t.strictSame(readFileSync(join(repo.path, 'new/place/b.bin')), BINARY)
  t.ok(statSync(join(repo.path, 'old')).mode & 0o100)
  await text(repo, 'undo_operation')
  t.strictSame(stateOf(repo), before)
})

t.test('one bad change stops them all, and each path is held to the rules of the file tools', async (t) => {
  const repo = create({ 'a.txt': 'a\n', 'b.txt': 'b\n', 'dir/c.txt': 'c\n', '.gitignore': '*.log\nbuild/\n' })
  symlinkSync('..', join(repo.path, 'up'))
  const before = stateOf(repo)
  const move = (to, path = 'a.txt') => ({ changes: [replace('b.txt', 'b', 'B'), { action: 'move', path, to }] })
  const adding = (path) => ({
    changes: [replace('b.txt', 'b', 'B')],
    patch: `--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`,
  })
  for (const [args, reason] of [
    [move('.git/hooks/pre-commit'), /Change 2 of 2 failed.*inside \.git/],
    [move('a.log'), /ignored/],
    [move('build', 'dir'), /ignored/],
    [move('up/a.txt'), /link/],
    [move('b.txt'), /exists already/],
    [move('b.txt/below'), /is a file/],
    [move('dir'), /is a folder/],
    [move('dir/inner', 'dir'), /outside the old one/],
    [move('.worktrees/x/a.txt'), /own files/],
    [adding('.git/config'), /\.git/],
    [adding('../outside'), /outside|Invalid patch/],
    [adding('x.log'), /ignored/],
    [adding('up/x'), /link/],
    [{ patch: 'diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+/etc\n' }, /a link/],
    [{ patch: patchOf('a.txt', '@@ -1 +1 @@\n-other\n+A\n') }, /does not apply/],
    [{ patch: 'make it better' }, /not a unified diff/],
    [{ changes: [{ action: 'delete', path: 'a.txt', expected_blob: '0123456789' }] }, /stale/],
    [{ changes: [{ action: 'delete', path: 'a.txt', to: 'b' }] }, /takes no to/],
    [{ changes: [{ action: 'delete', path: '.' }] }, /folder/],
    [{ changes: [{ action: 'restore', path: 'a.txt', from: 'theirs' }] }, /not in conflict/],
  ]) {
    t.match(await error(repo, 'change_files', args), reason, JSON.stringify(args))
  }
  t.strictSame(stateOf(repo), before)
})

t.test('a patch reads as models and editors write it', async (t) => {
  const clean = patchOf('dir/a.txt', '@@ -1,3 +1,4 @@\n 1\n-2\n+two\n+and a half\n 3\n')
  for (const [form, patch, end] of [
    ['wrong counts', clean.replace('-1,3 +1,4', '-1,2 +1,2'), '\n'],
    ['no prefixes and no final newline', clean.replace(/ [ab]\//g, ' ').trimEnd(), '\n'],
    ['saved with CRLF and a byte order mark', `\ufeff${clean.replaceAll('\n', '\r\n')}\r\n`, '\n'],
    ['for a CRLF file', clean, '\r\n'],
  ]) {
    const repo = create({ 'dir/a.txt': ['1', '2', '3', ''].join(end) })
    await text(repo, 'change_files', { patch })
    t.equal(repo.read('dir/a.txt'), ['1', 'two', 'and a half', '3', ''].join(end), form)
  }
})

t.test("git's own patch of renames, modes, binary files and deletions gives git's result", async (t) => {
  const repo = create({ 'a.txt': 'a\n'.repeat(9), 'b.bin': BINARY, 'c d.txt': 'c\n', 'run.sh': 'x\n' })
  repo.git('mv', 'a.txt', 'é.txt')
  repo.write({ 'b.bin': Buffer.from([0, 9]), 'c d.txt': null }).git('add', '--all')
  repo.git('update-index', '--chmod=+x', 'run.sh')
  const [tree, patch] = [repo.git('write-tree'), repo.git('diff', '--cached', '--binary')]
  repo.git('reset', '--quiet', '--hard')
  await text(repo, 'change_files', { patch })
  repo.git('add', '--all')
  t.equal(repo.git('write-tree'), tree)
})

t.test('a patch neither tests a guess at a secret nor loses one, and a move keeps it', async (t) => {
  const content = `token = ${SECRET}\n${'x\n'.repeat(5)}end\n`
  const repo = create({ 'a.txt': content })
  const guess = (token) =>
    error(repo, 'change_files', { patch: patchOf('a.txt', `@@ -1,2 +1,2 @@\n token = ${token}\n-x\n+y\n`) })
  t.equal(await guess(SECRET), await guess(SECRET.toUpperCase()))
  await text(repo, 'change_files', {
    changes: [{ action: 'move', path: 'a.txt', to: 'b.txt' }],
    patch: patchOf('b.txt', '@@ -6,2 +6,2 @@\n x\n-end\n+END\n'),
  })
  t.equal(repo.read('b.txt'), content.replace('end', 'END'))
})

t.test('restore takes a file or a folder back as git checks it out, staged changes included', async (t) => {
  const repo = create({
    '.gitattributes': '*.bat eol=crlf\n',
    'dir/a.bat': 'a\r\n',
    'dir/b.txt': 'b\n',
    'c.txt': 'c\n',
  })
  repo.commit('Second', { 'c.txt': 'C\n' })
  repo.write({ 'dir/a.bat': 'changed\r\n', 'dir/b.txt': null, 'dir/staged.txt': 's\n' }).git('add', '.')
  const before = stateOf(repo.write({ 'dir/untracked.txt': 'u\n' }))
  await change(repo, { action: 'restore', path: 'dir' }, { action: 'restore', path: 'c.txt', from: 'HEAD~1' })
  t.equal(repo.git('status', '--short'), 'M  c.txt\n?? dir/untracked.txt')
  t.strictSame([repo.read('dir/a.bat'), repo.read('c.txt')], ['a\r\n', 'c\n'])
  await text(repo, 'undo_operation')
  t.strictSame(stateOf(repo), before)
})

t.test('ours and theirs resolve conflicts in binary and deleted files', async (t) => {
  const repo = create({ 'a.bin': BINARY, 'gone.txt': 'x\n' })
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Theirs', { 'a.bin': Buffer.from([0, 7]), 'gone.txt': null })
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Ours', { 'a.bin': Buffer.from([0, 8]), 'gone.txt': 'y\n' })
  await error(repo, 'git_merge', { revision: 'side' })
  await change(repo, ...['a.bin', 'gone.txt'].map((path) => ({ action: 'restore', path, from: 'theirs' })))
  await text(repo, 'git_continue')
  t.equal(repo.git('diff', 'side', 'HEAD'), '')
  t.notOk(existsSync(join(repo.path, 'gone.txt')))
})

t.test('replace_all takes every place but those in a secret, and keeps each line ending', async (t) => {
  const repo = create({ 'a.txt': `Zk3 a\r\nZk3Zk3\ntoken = ${SECRET}\nZk3`, 'b.txt': 'aaaaa\n' })
  const everywhere = (...args) => ({ ...replace(...args), replace_all: true })
  t.match(
    await change(repo, everywhere('a.txt', 'Zk3', 'x\ny')),
    /^Edited a.txt in 4 places, from line 1\..*\nOn branch main\.\nNote: .*secret/,
  )
  t.equal(repo.read('a.txt'), `x\r\ny a\r\nx\nyx\ny\ntoken = ${SECRET}\nx\ny`)
  await change(repo, everywhere('b.txt', 'aa', 'a'))
  t.equal(repo.read('b.txt'), 'aaa\n')
  t.match(await error(repo, 'change_files', { changes: [everywhere('b.txt', 'z', '')] }), 'was not found')
  repo.write({ 'b.txt': 'a'.repeat(100_000) })
  t.match(
    await error(repo, 'change_files', { changes: [everywhere('b.txt', 'a', 'b'.repeat(10_000))] }),
    'would pass the limit',
  )
})

t.test('content_base64 writes exactly its bytes, or nothing', async (t) => {
  const repo = create({ 'a.txt': 'one\r\n' })
  const write = (content_base64, more) => ({ action: 'write', path: 'a.txt', content_base64, ...more })
  for (const bytes of [Buffer.from('two\n'), BINARY, Buffer.alloc(0)]) {
    await change(repo, write(bytes.toString('base64').replace(/.{4}/, '$&\n')))
    t.strictSame(readFileSync(join(repo.path, 'a.txt')), bytes)
  }
  for (const wrong of [
    write('data:image/png;base64,AAAA'),
    write('AA==AA=='),
    write('AAAAA'),
    write('AAAA', { content: 'a' }),
  ])
    t.match(await error(repo, 'change_files', { changes: [wrong] }), /is not base64|not both/)
  t.match(await error(repo, 'change_files', { changes: [write(btoa('<REDACTED:GH_TOKEN>'))] }), 'marker')
})

t.test('git_diff names new files, and with untracked shows them as git would once they are added', async (t) => {
  const repo = create({ 'a.txt': 'one\n', 'old.txt': 'moved\n', '.gitignore': '.env\n' })
  repo.write({
    'a.txt': 'two\n',
    'old.txt': null,
    'new/moved.txt': 'moved\n',
    'new/é b': 'new\n',
    empty: '',
    '.env': 'private\n',
  })
  symlinkSync('a.txt', join(repo.path, 'link'))
  const before = [stateOf(repo), repo.git('count-objects')]
  t.match(
    await text(repo, 'git_diff'),
    /\+two[\s\S]*Note: .*untracked files: empty, link, new\/moved.txt, new\/é b\. Pass untracked/,
  )
  const shown = await text(repo, 'git_diff', { untracked: true })
  t.match(await text(repo, 'git_diff', { untracked: true, stat: true, paths: ['new'] }), '2 files')
  t.match(await error(repo, 'git_diff', { untracked: true, staged: true }), 'neither a range nor staged')
  t.strictSame([stateOf(repo), repo.git('count-objects')], before)
  repo.git('add', '--all')
  t.equal(shown, `Diff with HEAD:\n${repo.git('-c', 'core.quotePath=false', 'diff', 'HEAD')}`)
})

t.test('untracked shows no file that was ignored until the caller changed the rules', async (t) => {
  const repo = create({ '.gitignore': 'private.txt\n' }).write({ 'private.txt': 'my own notes\n' })
  await change(
    repo,
    { action: 'write', path: '.gitignore', content: '' },
    { action: 'write', path: 'new.txt', content: 'new\n' },
  )
  const shown = await text(repo, 'git_diff', { untracked: true })
  t.match(shown, '+new')
  t.notMatch(shown, 'my own notes')
})
