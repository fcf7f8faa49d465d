import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'
import { callConfirmed } from '../helpers/sessions.js'
import { stateOf } from '../helpers/state.js'

const { create, client, call, text, error } = await startWithRoot(t)
const RULES = { '.gitignore': '.env\nbuild/\n' }
const PRIVATE = { '.env': 'kept to myself\n', 'build/deep/out.txt': 'kept to myself\n' }

/** `side` adds these files, and `main` ignores them. `removal` is a commit of `main` that took them out. */
function withIncoming(files) {
  const repo = create({ 'a.txt': 'a\n', ...files })
  const removal = repo.commit(
    'Remove',
    Object.fromEntries(Object.keys(files).map((name) => [name.split('/')[0], null])),
  )
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Side', files)
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Ignore', RULES)
  return { repo: repo.write(PRIVATE), removal }
}

for (const files of [
  { '.env': 'theirs\n' },
  { build: 'a file for a folder\n' },
  { '.env/inner': 'a folder for a file\n' },
]) {
  t.test(`no write replaces an ignored file with ${Object.keys(files)}`, async (t) => {
    const { repo, removal } = withIncoming(files)
    const before = stateOf(repo)
    for (const [tool, args] of [
      ['git_merge', { revision: 'side' }],
      ['git_merge', { revision: 'side', squash: true }],
      ['git_rebase', { onto: 'side' }],
      ['git_cherry_pick', { commits: ['side'] }],
      ['git_revert', { commits: [removal] }],
      ['git_checkout', { branch_name: 'side' }],
      ['safe_git_checkout', { target: 'side', force: true }],
      ['safe_git_reset', { target: 'side', mode: '--hard' }],
    ]) {
      const result = await callConfirmed(client, tool, { repo_path: repo.path, ...args })
      t.match(
        result,
        { isError: true, text: /ignored files would be overwritten: (\.env|build\/deep\/out\.txt)/ },
        tool,
      )
      t.strictSame(stateOf(repo), before, tool)
    }
  })
}

t.test('nor with one that follows a renamed folder', async (t) => {
  const repo = create({ 'old/a.txt': 'a\n'.repeat(20), '.gitignore': 'new/local\n' })
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Add', { 'old/local': 'theirs\n' })
  repo.git('checkout', '--quiet', 'main')
  repo.git('mv', 'old', 'new')
  repo.commit('Move')
  const before = stateOf(repo.write({ 'new/local': 'mine\n' }))
  t.match(await error(repo, 'git_cherry_pick', { commits: ['side'] }), 'ignored files would be overwritten: new/local')
  t.strictSame(stateOf(repo), before)
})

t.test('a rebase through commits that add an ignored file and take it out again leaves it alone', async (t) => {
  const repo = create()
  repo.git('branch', 'base')
  repo.commit('Oops', { '.env': 'committed\n' })
  repo.commit('Mend', { '.env': null, ...RULES })
  repo.git('checkout', '--quiet', 'base')
  repo.commit('Base', { 'b.txt': 'b\n' })
  repo.git('checkout', '--quiet', 'main')
  await text(repo.write(PRIVATE), 'git_rebase', { onto: 'base' })
  t.equal(repo.read('.env'), PRIVATE['.env'])
})

const UNIGNORING = {
  'an older branch': ['git_checkout', { branch_name: 'older' }],
  'empty rules': ['write_file', { path: '.gitignore', content: '' }],
  'an exception': ['write_file', { path: '.gitignore', content: '!.env\n!build/\n' }],
  'moved rules': ['change_files', { changes: [{ action: 'move', path: '.gitignore', to: 'rules' }] }],
  'a revert': ['git_revert', { commits: ['HEAD'] }],
}
for (const [name, [tool, args]] of Object.entries(UNIGNORING)) {
  t.test(`ignored files stay private after ${name}, until a person adds them`, async (t) => {
    const repo = create()
    repo.git('branch', 'older')
    repo.commit('Ignore', RULES)
    await text(repo.write(PRIVATE), tool, args)
    for (const path of Object.keys(PRIVATE)) {
      t.match(await error(repo, 'read_file', { path }), 'is ignored')
      await error(repo, 'change_files', { changes: [{ action: 'move', path, to: 'elsewhere' }] })
      await call(repo, 'git_add', { files: [path] })
    }
    for (const [reader, input] of [['search_code', { query: 'kept' }], ['working_dir_delta'], ['git_diff']])
      t.notMatch((await call(repo, reader, input)).text, 'to myself', reader)
    await text(repo, 'write_file', { path: 'build/own.txt', content: 'own\n' })
    t.match(await text(repo, 'git_commit', { all: true, message: 'All' }), 'until a person adds them: .env')
    t.strictSame(repo.git('ls-files', '.env', 'build'), 'build/own.txt')
    await call(repo, 'stash_and_isolate')
    t.equal(repo.read('.env'), PRIVATE['.env'])
    repo.git('add', '.env')
    t.match(await text(repo, 'read_file', { path: '.env' }), 'kept to myself')
  })
}

t.test(
  "a caller's own file is open again once the caller stops ignoring it, unless a person has filled it",
  async (t) => {
    const repo = create()
    for (const path of ['own', 'filled']) await text(repo, 'write_file', { path, content: 'mine\n' })
    await text(repo, 'write_file', { path: '.gitignore', content: 'own\nfilled\n' })
    await text(repo.write({ filled: 'kept to myself\n' }), 'undo_operation')
    t.match(await text(repo, 'read_file', { path: 'own' }), 'mine')
    t.match(await error(repo, 'read_file', { path: 'filled' }), 'is ignored')
  },
)

t.test('a reset does not make an ignored file tracked', async (t) => {
  const { repo } = withIncoming({ '.env': 'theirs\n' })
  const result = await callConfirmed(client, 'safe_git_reset', {
    repo_path: repo.path,
    target: 'side',
    mode: '--mixed',
  })
  t.match(result, { isError: true, text: 'ignored files would be tracked: .env' })
})
