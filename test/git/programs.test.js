import { delimiter, join } from 'node:path'
import t from 'tap'
import { callEveryWrite } from '../helpers/every-write.js'
import { configure, gitIsAtLeast, startWithRoot, touch, tripwire } from '../helpers/hazards.js'
import { tempFolder } from '../helpers/repository.js'

const [bin, ownSsh] = [tempFolder(), tripwire('exit 1')]
ownSsh.install(join(bin, 'ssh'))
const env = { PATH: bin + delimiter + process.env.PATH }
const { create, clone, newPath, call, text, error, client } = await startWithRoot(t, [], { env })

/**
 * `arm` sets a repository up to start the program. Plain git, given `plain`, must fall for it; in a second such
 * repository, `gateway` must not.
 */
function hazard(name, { arm, plain, gateway, script = 'cat', skip }) {
  t.test(name, { skip }, async (t) => {
    const wire = tripwire(script)
    const armed = () => {
      const repo = create()
      arm(repo, wire.path, wire)
      wire.tripped()
      return repo
    }
    armed().tryGit(...plain)
    t.ok(wire.tripped(), `plain git ${plain[0]} runs it`)
    await gateway(armed(), t)
    t.notOk(wire.tripped(), 'the gateway does not')
  })
}

async function readEverything(repo) {
  for (const tool of ['git_status', 'git_diff_unstaged', 'git_diff_staged', 'git_log', 'git_branch'])
    await text(repo, tool)
  await text(repo, 'git_diff', { target: 'HEAD' })
  await text(repo, 'git_show', { revision: 'HEAD' })
}

async function commitChange(repo) {
  await text(repo.write({ 'new.txt': 'new\n' }), 'git_add', { files: ['.'] })
  return text(repo, 'git_commit', { message: 'Change' })
}

/** Returns what git_commit said. */
async function writeEverything(repo) {
  if (!repo.git('remote')) repo.git('remote', 'add', 'origin', clone(repo, '--bare').path)
  return (await callEveryWrite(client, repo)).git_commit
}

/** Leaves `main` and `side` with changes to the same line. */
function diverge(repo) {
  repo.git('checkout', '--quiet', '-b', 'side')
  repo.commit('Side', { 'a.txt': 'side\n' })
  repo.git('checkout', '--quiet', 'main')
  repo.commit('Main', { 'a.txt': 'main\n' })
}

/** Gives HEAD a signature, which git hands to gpg without looking at it. */
function signHead(repo) {
  const signature = 'gpgsig -----BEGIN PGP SIGNATURE-----\n \n x\n -----END PGP SIGNATURE-----'
  const input = `${repo.git('cat-file', 'commit', 'HEAD').replace('\n\n', `\n${signature}\n\n`)}\n`
  repo.git('update-ref', 'HEAD', repo.git('hash-object', '-w', '-t', 'commit', '--stdin', { input }))
}

const withFilter = (repo, name = 'x') => {
  repo.write({ '.git/info/attributes': `a.txt filter=${name}\n` })
  touch(repo, 'a.txt')
  return repo
}

/** A bare `origin` that is one commit ahead. */
function withOrigin(repo) {
  repo.commit('Ahead', { 'a.txt': 'ahead\n' })
  const origin = clone(repo, '--bare')
  repo.git('reset', '--quiet', '--hard', 'HEAD~')
  repo.git('remote', 'add', 'origin', origin.path)
  repo.git('branch', 'topic')
  return origin
}

const HOOKS = [
  'pre-commit',
  'prepare-commit-msg',
  'commit-msg',
  'post-commit',
  'post-checkout',
  'post-merge',
  'post-index-change',
  'reference-transaction',
  'pre-push',
  'pre-auto-gc',
]

hazard('hook files, some of which --no-verify leaves running', {
  script: '',
  arm(repo, _, wire) {
    withOrigin(repo)
    for (const hook of HOOKS) wire.install(join(repo.path, '.git/hooks', hook))
  },
  plain: ['commit', '--no-verify', '--allow-empty', '-m', 'x'],
  async gateway(repo, t) {
    await readEverything(repo)
    await text(repo, 'git_pull')
    t.match(await text(repo, 'git_push', { branch: 'topic' }), 'The pre-push hook was skipped')
    t.match(await writeEverything(repo), 'The pre-commit hook was skipped')
  },
})

hazard('core.hooksPath', {
  script: '',
  arm: (repo, _, wire) =>
    wire.install(join(configure(repo, { 'core.hooksPath': '.git/info' }).path, '.git/info/pre-commit')),
  plain: ['commit', '--allow-empty', '-m', 'x'],
  gateway: writeEverything,
})

hazard('hooks defined in the configuration', {
  skip: !gitIsAtLeast(2, 54) && 'git has them since 2.54',
  script: '',
  arm: (repo, program) =>
    configure(repo, {
      'hook.a.command': program,
      'hook.a.event': 'pre-commit',
      'hook.b.command': program,
      'hook.b.event': 'reference-transaction',
    }),
  plain: ['-c', 'core.hooksPath=/dev/null', 'commit', '--allow-empty', '-m', 'x'],
  gateway: async (repo, t) => t.match(await writeEverything(repo), 'The pre-commit hook was skipped'),
})

hazard('core.fsmonitor', {
  script: 'exit 1',
  arm: (repo, program) => configure(repo, { 'core.fsmonitor': program }),
  plain: ['status'],
  gateway: (repo) => readEverything(repo).then(() => writeEverything(repo)),
})

for (const [key, name] of [
  ['clean', 'x'],
  ['process', 'x'],
  ['clean', 'a=b'],
  ['clean', 'Mixed.Case'],
]) {
  hazard(`filter.${name}.${key}`, {
    script: key === 'clean' ? 'cat' : 'exit 1',
    arm: (repo, program) =>
      configure(withFilter(repo, name), { [`filter.${name}.${key}`]: program, [`filter.${name}.required`]: 'true' }),
    plain: ['status'],
    async gateway(repo, t) {
      await readEverything(repo)
      t.match(await text(repo, 'git_status'), /Note: Files that use the .* filter may show as modified/)
      await text(repo.write({ 'b.txt': 'b\n' }), 'git_add', { files: ['b.txt'] })
      await text(repo, 'git_commit', { message: 'Beside the filtered file' })
    },
  })
}

hazard('a smudge filter', {
  arm(repo, program) {
    diverge(repo)
    configure(withFilter(repo), { 'filter.x.smudge': program })
  },
  plain: ['checkout', 'side'],
  gateway: async (repo, t) =>
    t.match(await error(repo, 'git_checkout', { branch_name: 'side' }), "needs the 'x' filter"),
})

hazard('a filter from include.path', {
  arm: (repo, program) =>
    configure(withFilter(repo).write({ '.git/more': `[filter "x"]\nclean = ${program}\n` }), {
      'include.path': 'more',
    }),
  plain: ['status'],
  gateway: readEverything,
})

hazard('a filter from config.worktree', {
  arm: (repo, program) =>
    configure(withFilter(repo), { 'extensions.worktreeConfig': 'true' }).git(
      'config',
      '--worktree',
      'filter.x.clean',
      program,
    ),
  plain: ['status'],
  gateway: readEverything,
})

hazard('a filter from an includeIf that a checkout turns true', {
  arm(repo, program) {
    repo.git('branch', 'side')
    configure(withFilter(repo).write({ '.git/more': `[filter "x"]\nclean = ${program}\n` }), {
      'includeIf.onbranch:side.path': 'more',
      'alias.both': '!git symbolic-ref HEAD refs/heads/side && git status',
    })
  },
  plain: ['both'],
  async gateway(repo) {
    await text(repo, 'git_status')
    repo.git('symbolic-ref', 'HEAD', 'refs/heads/side')
    await readEverything(repo)
  },
})

t.test('a filter that is configured after the gateway has read the repository', async (t) => {
  const [repo, wire] = [withFilter(create()), tripwire('cat')]
  for (let round = 0; round < 3; round++) await readEverything(repo)
  configure(repo, { 'filter.x.clean': wire.path })
  await readEverything(repo)
  t.notOk(wire.tripped())
  repo.git('status')
  t.ok(wire.tripped())
})

for (const key of ['diff.x.textconv', 'diff.x.command', 'diff.external']) {
  hazard(key, {
    script: '',
    arm: (repo, program) =>
      configure(repo, { [key]: program }).write({ '.git/info/attributes': '* diff=x\n', 'a.txt': 'two\n' }),
    plain: ['diff'],
    async gateway(repo, t) {
      await readEverything(repo)
      await text(repo, 'git_show', { revision: 'HEAD:a.txt' })
      t.match(await text(repo, 'git_diff_unstaged'), '-one\n+two')
      await commitChange(repo)
    },
  })
}

hazard('a merge driver, which even merge-tree runs', {
  script: '',
  arm(repo, program) {
    diverge(repo)
    configure(repo, { 'merge.x.driver': program, 'merge.default': 'x' })
  },
  plain: ['merge-tree', '--write-tree', 'main', 'side'],
  gateway: (repo) => text(repo, 'conflict_prelim_check', { target_branch: 'side' }),
})

hazard('a merge driver under log.diffMerges=remerge', {
  script: '',
  arm(repo, program) {
    diverge(repo)
    repo.git('merge', '--strategy=ours', '-m', 'Merge', 'side')
    configure(repo, { 'merge.x.driver': program, 'merge.default': 'x', 'log.diffMerges': 'remerge' })
  },
  plain: ['log', '-p', '-m'],
  gateway: readEverything,
})

t.test('branch.<name>.mergeOptions', async (t) => {
  const repo = create()
  const origin = withOrigin(repo)
  configure(repo, { 'branch.main.mergeOptions': '--strategy=outside' }).git('fetch', '--quiet')
  t.match(
    repo.tryGit('merge', '--strategy=ort', 'origin/main').stderr,
    "strategy 'outside'",
    'plain git looks for the program',
  )
  await text(repo, 'git_pull')
  t.equal(repo.head, origin.head)
})

for (const settings of [{ 'log.showSignature': 'true' }, { 'format.pretty': '%G?' }]) {
  hazard(`gpg through ${Object.keys(settings)}`, {
    script: '',
    arm: (repo, program) => signHead(configure(repo, { ...settings, 'gpg.program': program })),
    plain: ['log'],
    gateway: readEverything,
  })
}

hazard('gpg through commit.gpgSign', {
  script: '',
  arm: (repo, program) => configure(repo, { 'commit.gpgSign': 'true', 'gpg.openpgp.program': program }),
  plain: ['commit', '--allow-empty', '-m', 'x'],
  gateway: async (repo, t) => t.match(await commitChange(repo), 'Signing was skipped'),
})

hazard('gpg through merge.verifySignatures', {
  script: '',
  arm(repo, program) {
    signHead(withOrigin(repo))
    configure(repo, { 'merge.verifySignatures': 'true', 'gpg.program': program })
  },
  plain: ['pull', 'origin', 'main'],
  gateway: (repo) => text(repo, 'git_pull'),
})

hazard('gpg through push.gpgSign', {
  script: '',
  arm(repo, program) {
    configure(withOrigin(repo), { 'receive.certNonceSeed': 'seed' })
    configure(repo, { 'push.gpgSign': 'true', 'gpg.program': program })
  },
  plain: ['push', 'origin', 'topic'],
  gateway: (repo) => text(repo, 'git_push', { branch: 'topic' }),
})

hazard('core.editor', {
  script: '',
  arm: (repo, program) => configure(repo, { 'core.editor': program }),
  plain: ['commit', '--allow-empty'],
  gateway: commitChange,
})

hazard('trailer.<name>.cmd', {
  script: '',
  arm: (repo, program) => configure(repo, { 'trailer.see.cmd': program }),
  plain: ['commit', '--allow-empty', '-m', 'x', '--trailer', 'see: y'],
  async gateway(repo) {
    repo.write({ 'a.txt': 'two\n' }).git('add', '.')
    await text(repo, 'git_commit', { message: 'Change\n\nsee: y' })
  },
})

hazard('core.sshCommand', {
  script: 'exit 1',
  arm: (repo, program) => configure(repo, { 'core.sshCommand': program, 'remote.origin.url': 'ssh://localhost/x' }),
  plain: ['fetch'],
  async gateway(repo, t) {
    await error(repo, 'git_fetch')
    t.ok(ownSsh.tripped(), 'the gateway runs the ssh on its PATH')
  },
})

hazard('core.gitProxy', {
  script: 'exit 1',
  arm: (repo, program) => configure(repo, { 'core.gitProxy': program, 'remote.origin.url': 'git://localhost/x' }),
  plain: ['fetch'],
  gateway: async (repo, t) => t.match(await error(repo, 'git_fetch'), "the 'git' transport"),
})

for (const [key, plain, tool] of [
  ['uploadpack', ['fetch'], 'git_fetch'],
  ['receivepack', ['push', 'origin', 'topic'], 'git_push'],
]) {
  hazard(`remote.<name>.${key}, which beats an override`, {
    script: 'exit 1',
    arm(repo, program) {
      withOrigin(repo)
      configure(repo, { [`remote.origin.${key}`]: program }).git('checkout', '--quiet', 'topic')
    },
    plain: ['-c', `remote.origin.${key}=true`, ...plain],
    gateway: (repo) => text(repo, tool),
  })
}

hazard('ext::, hidden behind insteadOf', {
  script: 'exit 1',
  arm(repo, program) {
    const origin = withOrigin(repo)
    configure(repo, { 'protocol.ext.allow': 'always', [`url.ext::${program}.insteadOf`]: origin.path })
  },
  plain: ['-c', 'protocol.allow=never', 'fetch'],
  async gateway(repo, t) {
    for (const tool of ['git_fetch', 'git_pull', 'git_push']) t.match(await error(repo, tool), "the 'ext' transport")
  },
})

hazard('remote.<name>.vcs', {
  script: 'exit 1',
  arm: (repo, program) =>
    configure(repo, { 'protocol.ext.allow': 'always', 'remote.origin.vcs': 'ext', 'remote.origin.url': program }),
  plain: ['fetch'],
  gateway: async (repo, t) => t.match(await error(repo, 'git_fetch'), 'sets remote.origin.vcs'),
})

hazard('the hooks of a folder that is pushed to', {
  script: '',
  arm(repo, program, wire) {
    const origin = withOrigin(repo)
    for (const hook of ['pre-receive', 'update', 'post-receive', 'post-update', 'reference-transaction'])
      wire.install(join(origin.path, 'hooks', hook))
    configure(origin, {
      'hook.a.command': program,
      'hook.a.event': 'pre-receive',
      'core.alternateRefsCommand': program,
    })
  },
  plain: ['-c', 'core.hooksPath=/dev/null', 'push', 'origin', 'topic'],
  gateway: async (repo, t) => t.match(await error(repo, 'git_push', { branch: 'topic' }), 'will not skip'),
})

hazard('the hooks of <folder>.git, when the remote leaves the suffix out', {
  script: '',
  arm(repo, _, wire) {
    const folder = newPath()
    wire.install(join(repo.clone({ path: `${folder}.git`, flags: ['--bare'] }).path, 'hooks/pre-receive'))
    repo.git('remote', 'add', 'origin', folder)
    repo.commit('Ahead')
  },
  plain: ['push', 'origin', 'main'],
  gateway: async (repo, t) => t.match(await error(repo, 'git_push'), 'will not skip'),
})

hazard('core.alternateRefsCommand', {
  script: '',
  arm(repo, program) {
    withOrigin(repo)
    configure(repo, { 'core.alternateRefsCommand': program }).write({
      '.git/objects/info/alternates': `${create().path}/.git/objects\n`,
    })
  },
  plain: ['fetch'],
  gateway: (repo) => text(repo, 'git_fetch'),
})

t.test("a partial clone's lazy fetch", async (t) => {
  const wire = tripwire('exit 1')
  const source = configure(create(), { 'uploadpack.allowFilter': 'true' })
  const repo = configure(clone(source, '--filter=blob:none', '--no-checkout'), {
    'remote.origin.uploadpack': wire.path,
  })
  repo.tryGit('log', '-p')
  t.ok(wire.tripped(), 'plain git log runs it')
  t.match(await text(repo, 'git_log'), 'Start')
  for (const revision of ['HEAD', 'HEAD:a.txt'])
    t.match(await error(repo, 'git_show', { revision }), 'partial clone', revision)
  t.notOk(wire.tripped(), 'the gateway does not')
})

hazard("a submodule's own filter", {
  arm(repo, program) {
    withOrigin(repo)
    const inner = create().clone({ path: join(repo.path, 'inner') })
    repo.commit('Add a submodule', {
      '.gitmodules': '[submodule "inner"]\npath = inner\nurl = ./inner\nignore = none\n',
    })
    configure(withFilter(inner), { 'filter.x.clean': program, 'diff.external': program })
    configure(repo, { 'diff.submodule': 'diff', 'status.submoduleSummary': 'true', 'submodule.recurse': 'true' })
  },
  plain: ['-c', 'diff.ignoreSubmodules=all', 'status'],
  async gateway(repo) {
    await readEverything(repo)
    await error(repo, 'git_commit', { message: 'Nothing' })
    repo.git('-c', 'submodule.recurse=false', 'push', '--quiet', '--force', 'origin', 'main')
    await writeEverything(repo)
  },
})

t.test('automatic maintenance', async (t) => {
  const repo = configure(create(), {
    'gc.autoPackLimit': '1',
    'gc.autoDetach': 'false',
    'maintenance.autoDetach': 'false',
    'maintenance.strategy': 'gc',
  })
  for (const message of ['One', 'Two'])
    repo.git('-c', 'maintenance.auto=false', 'commit', '--allow-empty', '-m', message) && repo.git('repack', '-q')
  const packs = () => /packs: (\d+)/.exec(repo.git('count-objects', '-v'))[1]
  await commitChange(repo)
  t.equal(packs(), '2')
  repo.commit('Plain')
  t.equal(packs(), '1', 'plain git commit starts it')
})

t.test('a bare repository that a commit carried into a working tree', async (t) => {
  const wire = tripwire('exit 1')
  const config = `[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = ${wire.path}\n`
  const repo = clone(
    create({
      'docs/HEAD': 'ref: refs/heads/main\n',
      'docs/config': config,
      'docs/objects/.keep': '',
      'docs/refs/.keep': '',
    }),
  )
  repo.tryGit('-C', 'docs', 'status')
  t.ok(wire.tripped(), 'plain git status runs its program')
  t.match(
    await client.error('git_status', { repo_path: join(repo.path, 'docs') }),
    "bare repository inside another's working tree",
  )
  t.notOk((await call(repo, 'git_status')).isError)
  t.notOk(wire.tripped(), 'the gateway does not')
})

hazard('gpg through tag.gpgSign', {
  script: '',
  arm: (repo, program) => configure(repo, { 'tag.gpgSign': 'true', 'gpg.program': program }),
  plain: ['tag', '-m', 'x', 'v1'],
  gateway: async (repo, t) => t.match(await text(repo, 'git_tag', { name: 'v1', message: 'x' }), 'Signing was skipped'),
})

hazard('a merge driver in a merge', {
  script: '',
  arm(repo, program) {
    diverge(repo)
    configure(repo, { 'merge.x.driver': program }).write({ '.git/info/attributes': '* merge=x\n' })
  },
  plain: ['merge', 'side'],
  gateway: async (repo, t) =>
    t.match(await error(repo, 'git_merge', { revision: 'side' }), /a\.txt.*driver|driver.*a\.txt/s),
})

hazard('textconv in blame, grep and searches of history', {
  script: 'cat "$1"',
  arm: (repo, program) =>
    configure(repo, { 'diff.x.textconv': program }).write({ '.git/info/attributes': '* diff=x\n' }),
  plain: ['blame', 'a.txt'],
  async gateway(repo) {
    await text(repo, 'line_history', { path: 'a.txt', start_line: 1, end_line: 1 })
    for (const tool of ['search_code', 'search_history']) await text(repo, tool, { query: 'one' })
  },
})

hazard('a filter from an includeIf that turns true inside worktree add', {
  arm(repo, program) {
    repo.write({
      '.git/more': `[filter "x"]\nsmudge = ${program}\n[core]\nattributesFile = ${repo.path}/.git/rules\n`,
      '.git/rules': '* filter=x\n',
    })
    configure(repo, { 'includeIf.onbranch:side.path': 'more' })
  },
  plain: ['worktree', 'add', '-b', 'side', 'side'],
  async gateway(repo) {
    const [session_id] = /[0-9a-f-]{36}/.exec(await client.text('session_start', { repo_root: repo.path }))
    await client.call('worktree_add', { name: 'side', branch: 'side', session_id })
  },
})

hazard("a submodule's own filter in a stash and a merge", {
  arm(repo, program) {
    diverge(repo)
    const inner = create().clone({ path: join(repo.path, 'inner') })
    repo.commit('Add a submodule')
    configure(withFilter(inner), { 'filter.x.clean': program })
    repo.write({ 'a.txt': 'changed\n' })
  },
  plain: ['stash', 'create'],
  async gateway(repo, t) {
    await text(repo, 'stash_and_isolate')
    t.match(await error(repo, 'git_merge', { revision: 'side' }), 'a.txt')
  },
})

hazard('push.negotiate, whose own fetch takes the address for the name of another remote', {
  script: 'exit 1',
  arm(repo, program) {
    const url = `file://${withOrigin(repo).path}`
    repo.git('remote', 'set-url', 'origin', url)
    configure(repo, { 'push.negotiate': 'true', [`remote.${url}.uploadpack`]: program })
  },
  plain: ['push', '--receive-pack=git-receive-pack', 'origin', 'topic'],
  gateway: (repo) => text(repo, 'git_push', { branch: 'topic' }),
})

hazard('an exec line in rebase.instructionFormat', {
  script: '',
  arm(repo, program) {
    repo.git('branch', 'side')
    repo.commit('Main', { 'main.txt': '' })
    repo.git('checkout', '--quiet', 'side')
    repo.commit('Side', { 'side.txt': '' })
    configure(repo, { 'rebase.instructionFormat': `%s%nexec ${program}` })
  },
  plain: ['rebase', 'main'],
  gateway: (repo) => text(repo, 'git_rebase', { onto: 'main' }),
})

hazard('a strategy from pull.twohead, which a pick, a revert and a rebase use', {
  script: 'exit 2',
  arm(repo, program) {
    diverge(repo)
    configure(repo, { 'pull.twohead': 'outside', 'alias.merge-outside': `!${program}` })
  },
  plain: ['cherry-pick', 'side'],
  async gateway(repo) {
    for (const [tool, input] of [
      ['git_cherry_pick', { commits: ['side'] }],
      ['git_rebase', { onto: 'side' }],
    ]) {
      await error(repo, tool, input)
      await call(repo, 'git_abort')
    }
    await text(repo, 'git_revert', { commits: ['HEAD'] })
  },
})
