import { chmodSync, mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { seededRandom } from '../helpers/random.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'
import { callConfirmed } from '../helpers/sessions.js'
import { stateOf } from '../helpers/state.js'

// MODEL_SEEDS=0-500 runs more.
const [FIRST_SEED, LAST_SEED] = (process.env.MODEL_SEEDS ?? '0-7').split('-').map(Number)
const WRITES_PER_SEED = 9
const PATHS = [
  'a.txt',
  'b.txt',
  'crlf.txt',
  'dir',
  'dir/c.txt',
  'dir/d é.txt',
  'moved/c.txt',
  'run.sh',
  'out.log',
  '*.txt',
]

const root = tempFolder()
const gateway = await startGateway(t, ['--allow-dir', root, '--mode', 'local-write', '--rate-limit', '0'])

/** Replaces whatever is at a path, or above it, by a file, a link or nothing. */
function mutate(repo, random) {
  const path = random.pick(PATHS)
  const absolute = join(repo.path, path)
  try {
    mkdirSync(dirname(absolute), { recursive: true })
  } catch {
    rmSync(dirname(absolute))
    mkdirSync(dirname(absolute))
  }
  rmSync(absolute, { recursive: true, force: true })
  if (random.chance(0.15)) return path
  if (random.chance(0.1)) symlinkSync('nowhere', absolute)
  else {
    const lines = Array.from({ length: 8 }, (_, line) =>
      random.chance(0.15) ? `${random.below(99)} \xff` : `line ${line}`,
    )
    repo.write({ [path]: Buffer.from(lines.join(random.pick(['\n', '\n', '\r\n'])), 'latin1') })
    chmodSync(absolute, random.pick([0o644, 0o644, 0o755, 0o600]))
  }
  return path
}

const hasReftable = TestRepository.create().tryGit('init', '--ref-format=reftable', 'probe').status === 0
/** The seeds take these in turn: flags for `git init`, and a last command. */
const VARIANTS = [
  {},
  { init: ['--object-format=sha256'], last: ['config', 'core.autocrlf', 'true'] },
  { init: hasReftable ? ['--ref-format=reftable'] : [] },
  { last: ['sparse-checkout', 'set', 'moved'] },
  { last: ['checkout', '--quiet', '--orphan', 'unborn'] },
  { last: ['update-index', '--split-index'] },
]

function randomRepository(seed, random) {
  const { init, last } = VARIANTS[seed % VARIANTS.length]
  const files = {
    '.gitignore': '*.log\n',
    '.gitattributes': 'crlf.txt text eol=crlf\n',
    'a.txt': 'a\n',
    'dir/c.txt': 'c\n'.repeat(9),
  }
  const repo = TestRepository.create(files, { path: join(root, `seed-${seed}`), init })
  for (const branch of ['one', 'two', 'main']) {
    repo.git('checkout', '--quiet', '-B', branch, 'main')
    for (let commits = 0; commits < 2; commits++) {
      for (let changes = 0; changes < 2; changes++) mutate(repo, random)
      if (random.chance(0.3)) repo.tryGit('add', '--force', 'out.log')
      repo.commit(`${branch} ${commits}`)
    }
  }
  if (last) repo.git(...last)
  return repo
}

function dirty(repo, random) {
  for (let changes = random.below(4); changes > 0; changes--) {
    const path = `:(literal)${mutate(repo, random)}`
    if (random.chance(0.4)) repo.tryGit('add', '--', path)
    else if (random.chance(0.1)) repo.tryGit('add', '--intent-to-add', '--', path)
    else if (random.chance(0.12)) repo.tryGit('update-index', '--assume-unchanged', 'a.txt')
  }
}

function randomWrite({ path: repo_path }, random, isUnderWay) {
  const revision = random.pick(['one', 'two', 'main', 'one~1', 'HEAD~1', 'HEAD'])
  const [name, path] = [random.pick(['x', 'y']), random.pick(PATHS)]
  if (isUnderWay && random.chance(0.7)) {
    return random.pick([
      ['git_abort', { repo_path }],
      ['git_continue', { repo_path }],
      ['git_add', { repo_path, files: ['.'] }],
    ])
  }
  return random.pick([
    ['git_add', { repo_path, files: [random.pick(['.', path])] }],
    ['git_commit', { repo_path, message: 'Staged' }],
    ['commit', { working_dir: repo_path, message: 'Some', paths: random.pick([[], [path]]) }],
    ['git_reset', { repo_path }],
    ['git_create_branch', { repo_path, branch_name: `new-${name}` }],
    ['git_checkout', { repo_path, branch_name: revision }],
    ['safe_git_checkout', { repo_path, target: revision, force: true }],
    ['safe_git_reset', { repo_path, target: revision }],
    ['safe_git_reset', { repo_path, target: revision, mode: random.pick(['--soft', '--mixed']) }],
    ['stash_and_isolate', { repo_path }],
    ['restore_stash', { repo_path }],
    ['git_merge', { repo_path, revision }],
    ['git_rebase', { repo_path, onto: revision }],
    ['git_cherry_pick', { repo_path, commits: [random.pick([revision, 'main..two'])] }],
    ['git_revert', { repo_path, commits: [revision] }],
    ['git_tag', { repo_path, name: `v-${name}`, message: random.pick([null, 'Annotated']) }],
    ['write_file', { repo_path, path, content: `written ${random.below(99)}\n` }],
    ['edit_file', { repo_path, path, old_text: 'line 3', new_text: 'edited' }],
    ['remove_file', { repo_path, path }],
    ['worktree_add', { name, branch: `agent/${name}` }],
    ['worktree_remove', { name }],
    ['branch_delete', { branch: `agent/${name}`, force: true }],
  ])
}

const undone = new Set()
for (let seed = FIRST_SEED; seed <= LAST_SEED; seed++) {
  await t.test(`seed ${seed}: each write is undone and redone exactly`, async (t) => {
    const random = seededRandom(seed)
    const repo = randomRepository(seed, random)
    const client = await gateway.connect({ era: 2025 })
    await client.text('session_start', { repo_root: repo.path })
    for (let step = 0; step < WRITES_PER_SEED && t.passing(); step++) {
      if (random.chance(0.6)) dirty(repo, random)
      const before = stateOf(repo)
      const [name, args] = randomWrite(repo, random, before.underWay.length > 0)
      const result = await callConfirmed(client, name, args)
      const after = stateOf(repo)
      const what = `${name} ${JSON.stringify(args)}: ${result.text.slice(0, 200)}`
      t.notMatch(result.text, /Tool execution failed|io error/, what)
      if (JSON.stringify(after) === JSON.stringify(before)) continue
      t.ok(result._meta?.operation_id, `a change is in the log: ${what}`)
      await client.text('undo_operation', { repo_path: repo.path })
      t.strictSame(stateOf(repo), before, `undo of ${what}`)
      await client.text('undo_operation', { repo_path: repo.path })
      t.strictSame(stateOf(repo), after, `redo of ${what}`)
      undone.add(name)
    }
    t.equal(repo.tryGit('fsck', '--no-dangling').status, 0)
  })
}

t.test('the seeds reach many kinds of write', async (t) => {
  t.ok(undone.size >= 12, [...undone].join())
})
