import { symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { gitIsAtLeast, startWithRoot } from '../helpers/hazards.js'
import { TestRepository } from '../helpers/repository.js'

const { create, clone, newPath, text, error } = await startWithRoot(t)

/** Reads, stages and commits through the gateway, with git as the oracle. `asked` is what the caller names. */
async function works(t, repo, asked = repo) {
  repo.write({ 'a.txt': 'changed\n' })
  t.equal(await text(asked, 'git_status'), `Repository status:\n${repo.git('status')}`)
  t.equal(await text(asked, 'git_diff_unstaged'), `Unstaged changes:\n${repo.git('diff')}`)
  t.equal(await text(asked, 'git_branch'), repo.git('branch'))
  await text(asked, 'git_add', { files: [join(repo.path, 'a.txt')] })
  t.equal(await text(asked, 'git_diff_staged'), `Staged changes:\n${repo.git('diff', '--cached')}`)
  t.equal(
    await text(asked, 'git_commit', { message: 'Change' }),
    `Changes committed successfully with hash ${repo.head}`,
  )
  t.match(await text(asked, 'git_log'), `Commit history:\nCommit: ${repo.head}\n`)
  t.match(await text(asked, 'git_show', { revision: 'HEAD' }), '+changed\n')
}

t.test('a linked worktree', async (t) => {
  const [main, linked] = [create(), new TestRepository(newPath())]
  main.git('worktree', 'add', '--quiet', '-b', 'side', linked.path)
  await works(t, linked)
  t.not(main.head, linked.head)
})

t.test('a worktree of a bare repository', async (t) => {
  const linked = new TestRepository(newPath())
  clone(create(), '--bare').git('worktree', 'add', '--quiet', linked.path, 'main')
  await works(t, linked)
})

t.test('a subdirectory, a file, .git or a link as repo_path', async (t) => {
  const alias = newPath()
  for (const suffix of ['/sub/', '/sub/b.txt', '/.git', undefined]) {
    const repo = create({ 'a.txt': 'one\n', 'sub/b.txt': 'b\n' })
    if (!suffix) symlinkSync(repo.path, alias)
    t.equal(await text({ path: suffix ? repo.path + suffix : alias }, 'git_show', { revision: 'HEAD:a.txt' }), 'one\n')
  }
})

t.test('a bare repository answers from history, and says what it lacks', async (t) => {
  const bare = clone(create(), '--bare')
  t.match(await text(bare, 'git_log'), bare.head)
  t.equal(await text(bare, 'git_show', { revision: 'main:a.txt' }), 'one\n')
  await text(bare, 'git_create_branch', { branch_name: 'side' })
  t.equal(await text(bare, 'git_branch'), '* main\n  side')
  const needTree = {
    git_status: {},
    git_diff_unstaged: {},
    git_diff_staged: {},
    git_diff: { target: 'main' },
    git_add: { files: ['.'] },
    git_commit: { message: 'x' },
    git_reset: {},
    git_checkout: { branch_name: 'side' },
    git_pull: {},
  }
  for (const [tool, input] of Object.entries(needTree)) t.match(await error(bare, tool, input), 'bare repository', tool)
})

t.test('a submodule, from inside and from above', async (t) => {
  const above = create()
  above.git('-c', 'protocol.file.allow=always', 'submodule', '--quiet', 'add', create().path, 'inner')
  above.commit('Add a submodule')
  const inner = new TestRepository(join(above.path, 'inner'))
  inner.git('config', 'user.name', 'Test Author')
  inner.git('config', 'user.email', 'author@example.com')
  await works(t, inner)
  await text(above, 'git_add', { files: ['inner'] })
  await works(t, above)
  t.match(await text(above, 'git_show', { revision: 'HEAD' }), `+Subproject commit ${inner.head}`)
  t.match(await error(above, 'git_show', { revision: 'HEAD:inner' }), 'submodule')
})

t.test('a shallow clone says that history is cut, until it is deepened', async (t) => {
  const source = create()
  source.commit('Second', { 'b.txt': 'b\n' })
  const repo = clone(source, '--depth=1')
  t.match(await text(repo, 'git_log'), 'Note: This is a shallow clone')
  t.match(await text(repo, 'git_show', { revision: 'HEAD' }), 'Note: This is a shallow clone')
  t.match(await error(repo, 'git_show', { revision: 'HEAD~1' }), 'shallow clone')
  repo.git('fetch', '--quiet', '--unshallow')
  t.match(await text(repo, 'git_log'), /Message: Start\n$/)
  t.notMatch(await text(repo, 'git_show', { revision: 'HEAD' }), 'a.txt')
})

t.test('SHA-256', (t) => works(t, create(undefined, ['--object-format=sha256'])))

t.test('reftable', { skip: !gitIsAtLeast(2, 45) && 'git has it since 2.45' }, (t) =>
  works(t, create(undefined, ['--ref-format=reftable'])),
)

t.test('a format that this git does not know is named', async (t) => {
  const repo = create().write({ '.git/config': '[core]\nrepositoryformatversion = 1\n[extensions]\nfuture = yes\n' })
  t.match(await error(repo, 'git_status'), /unknown repository extension.*future/s)
})

t.test('a detached HEAD', async (t) => {
  const repo = create()
  repo.git('checkout', '--quiet', '--detach')
  await works(t, repo)
})

t.test('an unborn HEAD', async (t) => {
  const repo = create(null).write({ 'a.txt': 'one\n' })
  t.equal(await text(repo, 'git_log'), 'Commit history:\n')
  t.equal(await text(repo, 'git_reset'), 'All staged changes reset')
  for (const [tool, input] of [
    ['git_show', { revision: 'HEAD' }],
    ['git_diff', { target: 'HEAD' }],
    ['git_create_branch', { branch_name: 'x' }],
  ]) {
    t.match(await error(repo, tool, input), 'no commits yet', tool)
  }
  await works(t, repo)
})

t.test('any file name', async (t) => {
  const names = [
    'é b.txt',
    '日本語',
    'tab\there',
    'line\nbreak',
    'quote"back\\slash',
    ' lead and trail ',
    '*',
    ':!x',
    '$(x)',
    'diff --git a b',
    '-dash',
  ]
  const repo = TestRepository.create({ 'a.txt': 'one\n' }, { path: `${newPath()} é:'$x` })
  repo.write(Object.fromEntries(names.map((name) => [name, `${name.length}\n`])))
  await text(repo, 'git_add', { files: names.map((name) => (name.startsWith('-') ? `./${name}` : name)) })
  await text(repo, 'git_commit', { message: 'Odd names' })
  t.same(repo.git('show', '--name-only', '-z', '--format=').split('\0').slice(0, -1).sort(), names.toSorted())
  const shown = await text(repo, 'git_show', { revision: 'HEAD' })
  for (const name of names) {
    t.match(shown, `\n+++ ${/[\t\n]/.test(name) ? JSON.stringify(name) : name}\n@@ -0,0 +1 @@\n+${name.length}\n`)
    const revision = `HEAD:${name}`
    if (/[\t\n]/.test(name)) t.match(await error(repo, 'git_show', { revision }), 'cannot contain control characters')
    else t.equal(await text(repo, 'git_show', { revision }), `${name.length}\n`)
  }
})

t.test('a file name that is not UTF-8', { skip: process.platform !== 'linux' && 'only Linux allows it' }, async (t) => {
  const repo = create()
  writeFileSync(Buffer.from(`${repo.path}/caf\xe9`, 'latin1'), 'x\n')
  await text(repo, 'git_add', { files: ['.'] })
  await text(repo, 'git_commit', { message: 'Latin-1' })
  t.equal(repo.git('show', '--name-only', '--format='), '"caf\\351"')
  t.match(await text(repo, 'git_show', { revision: 'HEAD' }), '+++ caf\ufffd\n')
})
