import { chownSync, cpSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../helpers/gateway.js'
import { configure, startWithRoot } from '../helpers/hazards.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'

const { root, create, clone, newPath, client, call, text, error } = await startWithRoot(t, [], { token: 'shared' })
const PRIVATE = 'outside-the-root'
const outside = TestRepository.create({ 'a.txt': `${PRIVATE}\n` })
outside.git('gc', '--quiet')
const outsideGit = join(outside.path, '.git')
const blob = outside.git('rev-parse', 'HEAD:a.txt')

function emptyFolder() {
  const repo = new TestRepository(newPath())
  mkdirSync(repo.path)
  return repo
}

function link(repo, name, target) {
  rmSync(join(repo.path, name), { recursive: true, force: true })
  symlinkSync(target, join(repo.path, name))
  return repo
}

/** A repository that the gateway has read before, so that a stale cache would show. */
async function known() {
  const repo = create()
  for (let round = 0; round < 3; round++) await text(repo, 'git_log')
  return repo
}

const ESCAPES = {
  'a .git file': () => emptyFolder().write({ '.git': `gitdir: ${outsideGit}\n` }),
  'a linked .git': async () => link(await known(), '.git', outsideGit),
  commondir: async () => (await known()).write({ '.git/commondir': `${outsideGit}\n` }),
  'a worktree of a repository outside': () => {
    const repo = new TestRepository(newPath())
    outside.git('worktree', 'add', '--quiet', repo.path)
    return repo
  },
  alternates: async () => (await known()).write({ '.git/objects/info/alternates': `${outsideGit}/objects\n` }),
  'alternates of alternates': async () => {
    const middle = create().write({ '.git/objects/info/alternates': `${outsideGit}/objects\n` })
    return (await known()).write({
      '.git/objects/info/alternates': `../../../${middle.path.split('/').at(-1)}/.git/objects\n`,
    })
  },
  'a linked object store': async () => link(await known(), '.git/objects', `${outsideGit}/objects`),
  'linked packs': async () => {
    const repo = await known()
    for (const name of readdirSync(`${outsideGit}/objects/pack`))
      link(repo, `.git/objects/pack/${name}`, `${outsideGit}/objects/pack/${name}`)
    return repo
  },
  'a link whose .. comes after another link': async () =>
    link(link(await known(), 'hop', `${outsideGit}/refs`), '.git/objects', '../hop/../objects'),
  'an alternate whose packs are links': async () => {
    const middle = link(create(), '.git/objects/pack', `${outsideGit}/objects/pack`)
    return (await known()).write({ '.git/objects/info/alternates': `${middle.path}/.git/objects\n` })
  },
  'links in a linked pack folder': async () => {
    const repo = (await known()).write({ 'packs/.keep': '' })
    for (const name of readdirSync(`${outsideGit}/objects/pack`))
      link(repo, `packs/${name}`, `${outsideGit}/objects/pack/${name}`)
    return link(repo, '.git/objects/pack', '../../packs')
  },
  'a link to the repository itself': () => {
    const repo = new TestRepository(newPath())
    symlinkSync(outside.path, repo.path)
    return repo
  },
}

for (const [name, make] of Object.entries(ESCAPES)) {
  t.test(name, async (t) => {
    const repo = await make()
    t.equal(repo.git('cat-file', 'blob', blob), PRIVATE, 'plain git reads the other repository')
    const refusal = await error(repo, 'git_show', { revision: blob })
    t.match(refusal, /outside the allowed|does not point back/)
    t.notMatch(refusal, outside.path)
  })
}

t.test('an alternate whose .. comes after a link, which git versions read differently', async (t) => {
  const repo = link(create(), 'hop', `${outsideGit}/refs`).write({
    '.git/objects/info/alternates': '../../hop/../objects\n',
  })
  t.match(await error(repo, 'git_show', { revision: blob }), 'an alternate object store')
})

t.test('alternates that name each other many times are read once', async (t) => {
  const [one, other] = [create(), create()]
  one.write({ '.git/objects/info/alternates': `${other.path}/.git/objects\n`.repeat(100) })
  other.write({ '.git/objects/info/alternates': `${one.path}/.git/objects\n`.repeat(100) })
  t.match(await text(one, 'git_log'), 'Start')
})

t.test('core.worktree', async (t) => {
  const repo = configure(await known(), { 'core.worktree': outside.path })
  t.match(repo.git('diff'), PRIVATE)
  t.match(await error(repo, 'git_diff_unstaged'), 'through its working tree (core.worktree)')
})

t.test("a .git file that claims another worktree's index", async (t) => {
  const [repo, real] = [create(), newPath()]
  repo.git('worktree', 'add', '--quiet', '-b', 'theirs', real)
  const impostor = emptyFolder()
  cpSync(join(real, '.git'), join(impostor.path, '.git'))
  t.equal(impostor.git('branch', '--show-current'), 'theirs')
  t.match(await error(impostor, 'git_status'), 'does not point back')
  t.match(await text({ path: real }, 'git_status'), 'On branch theirs')
})

t.test('on a shared gateway, a file outside that the configuration names', async (t) => {
  const folder = new TestRepository(tempFolder()).write({ config: `[user]\nname = ${PRIVATE}\n`, 'sub/.keep': '' }).path
  for (const path of [`${folder}/config`, '../hop/../config', `%(prefix)/${folder}/config`]) {
    const repo = configure(link(create(), 'hop', `${folder}/sub`), { 'include.path': path })
    t.equal(repo.git('config', 'user.name'), PRIVATE, path)
    t.match(await error(repo, 'git_status'), /a file that its configuration names|write it in full/)
  }
  t.match(
    await error(configure(create(), { 'core.excludesFile': `~${userInfo().username}/none` }), 'git_status'),
    'write it in full',
  )
})

t.test('a path outside gets the same answer whether or not it exists', async (t) => {
  const sibling = TestRepository.create(undefined, { path: `${root}-sibling` }).path
  for (const repo_path of [
    outside.path,
    `${outside.path}-none`,
    sibling,
    `${root}/../${sibling.split('/').at(-1)}`,
    '/',
  ]) {
    t.equal(
      await client.error('git_status', { repo_path }),
      `Repository path '${repo_path}' is outside the allowed repository '${root}'`,
    )
  }
})

t.test('discovery does not climb above the root', async (t) => {
  const above = TestRepository.create({ 'allowed/a.txt': 'a\n' })
  const repo_path = join(above.path, 'allowed')
  t.equal(new TestRepository(repo_path).head, above.head)
  const narrow = await (await startGateway(t, ['--allow-dir', repo_path, '--workers', '1'])).connect()
  t.match(await narrow.error('git_log', { repo_path }), 'not a git repository')
})

t.test(
  "another user's repository in an allowed root opens",
  { skip: process.getuid() !== 0 && 'only root can make one' },
  async (t) => {
    const repo = create()
    chownSync(repo.path, 12_345, 12_345)
    t.match(repo.tryGit('status').stderr, 'dubious ownership')
    t.match(await text(repo, 'git_status'), 'On branch main')
  },
)

t.test('a path outside turns plain git diff into --no-index', async (t) => {
  const [repo, file] = [create(), join(outside.path, 'a.txt')]
  t.match(repo.tryGit('diff', '--', 'a.txt', file).stdout, PRIVATE)
  for (const [tool, input] of [
    ['git_diff', { target: file }],
    ['git_show', { revision: `HEAD:${file}` }],
    ['git_add', { files: [file] }],
  ]) {
    t.notMatch(await error(repo, tool, input), PRIVATE, tool)
  }
})

t.test('a tracked folder that became a link', async (t) => {
  const repo = link(create({ 'docs/a.txt': 'one\n' }), 'docs', outside.path)
  t.match(repo.git('grep', 'outside'), PRIVATE)
  t.notMatch(await text(repo, 'git_diff_unstaged'), PRIVATE)
  const reads = {
    search_code: { query: 'outside' },
    read_file: { path: 'docs/a.txt' },
    line_history: { path: 'docs/a.txt', start_line: 1, end_line: 1 },
  }
  for (const [tool, input] of Object.entries(reads)) t.notMatch((await call(repo, tool, input)).text, PRIVATE, tool)
  t.notMatch(
    (await client.call('diff', { working_dir: repo.path, paths: ['a.txt', join(outside.path, 'a.txt')] })).text,
    PRIVATE,
  )
  await call(repo, 'git_add', { files: ['docs/a.txt'] })
  t.equal(repo.tryGit('cat-file', '-e', blob).status, 1, 'nothing was copied in')
})

t.test('a folder remote outside the root, however it is spelled', async (t) => {
  const hop = create()
  symlinkSync(join(outside.path, '.git/refs'), join(hop.path, 'hop'))
  const suffixed = newPath()
  symlinkSync(outsideGit, `${suffixed}.git`)
  const decoy = create()
  renameSync(join(decoy.path, '.git'), join(decoy.path, 'moved'))
  symlinkSync(outsideGit, join(decoy.path, '.git'))
  const encoded = create()
  symlinkSync(outside.path, `${encoded.path}#x`)
  for (const url of [
    outside.path,
    `file://${outside.path}`,
    `${hop.path}/hop/..`,
    suffixed,
    decoy.path,
    `file://${encoded.path}#x`,
    `file://host${encoded.path}%23x`,
    `file://${hop.path}/hop/..`,
  ]) {
    const repo = configure(create(), { 'remote.origin.url': url })
    t.match(repo.git('ls-remote', 'origin'), outside.head, url)
    for (const tool of ['git_fetch', 'git_push']) t.match(await error(repo, tool), /outside the allowed/, tool)
  }
  const bracketed = TestRepository.create(undefined, { path: `${newPath()}@[x]${outside.path}` })
  const misread = configure(create(), { 'remote.origin.url': `file://${bracketed.path}` })
  t.match(misread.git('ls-remote', 'origin'), outside.head)
  t.match(await error(misread, 'git_fetch'), 'ambiguous to git')
  const rewritten = configure(create(), { 'remote.origin.url': hop.path, [`url.${outside.path}.insteadOf`]: hop.path })
  t.match(rewritten.git('ls-remote', 'origin'), outside.head)
  t.match(await error(rewritten, 'git_fetch'), 'outside the allowed')
})

t.test('blame.ignoreRevsFile', async (t) => {
  const repo = configure(create(), { 'blame.ignoreRevsFile': join(outside.path, 'a.txt') })
  t.match(repo.tryGit('blame', 'a.txt').stderr, PRIVATE, 'plain git quotes the file in its error')
  t.match(await text(repo, 'line_history', { path: 'a.txt', start_line: 1, end_line: 1 }), 'Start')
})

t.test('fsck.skipList, on either side of a transfer', async (t) => {
  const skipping = (side) => ({
    'transfer.fsckObjects': 'true',
    [`${side}.fsck.skipList`]: join(outside.path, 'a.txt'),
  })
  const fetching = configure(create(), { 'remote.origin.url': create({ 'b.txt': 'b\n' }).path, ...skipping('fetch') })
  const pushing = clone(configure(clone(create(), '--bare'), skipping('receive')))
  pushing.commit('Ahead')
  for (const [verb, repo] of Object.entries({ fetch: fetching, push: pushing })) {
    t.match(repo.tryGit(verb).stderr, PRIVATE, `plain git ${verb} quotes the file in its error`)
    t.match(await error(repo, `git_${verb}`), /sets \w+\.fsck\.skiplist/i)
  }
})
