import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startGateway } from '../../helpers/gateway.js'
import { touch } from '../../helpers/hazards.js'
import { TestRepository, tempFolder } from '../../helpers/repository.js'

const root = tempFolder()
const gateway = await startGateway(t, ['--allow-dir', root, '--mode', 'read-remote'])
const client = await gateway.connect()
const origin = TestRepository.create({ 'a.txt': '1\n2\n3\n', 'old.txt': 'moved\n' }, { path: join(root, 'origin') })
const repo = origin.clone({ path: join(root, 'clone') })
const start = repo.head
repo.git('checkout', '--quiet', '-b', 'topic', '--track', 'origin/main')
const [first, second] = [repo.commit('First', { 'b.txt': 'b\n' }), repo.commit('Second', { 'c é.txt': 'c\n' })]
repo.git('checkout', '--quiet', 'main')
const ahead = repo.commit('On main', { 'm.txt': 'm\n' })
repo.git('mv', 'old.txt', 'new.txt')
repo.write({ 'a.txt': '1\ntwo \n3\n', 'dir/x.txt': 'x\n', 'dir/y.txt': 'y\n' })
const text = (name, args) => client.text(name, { working_dir: repo.path, ...args })
const json = (name, args) => client.json(name, { working_dir: repo.path, ...args })
const error = (name, args) => client.error(name, { working_dir: repo.path, ...args })

t.test('each mode offers the tools that the manual counts', async (t) => {
  const { tools } = await client.mcp.listTools()
  const readOnly = (await (await (await startGateway(t, ['--allow-dir', root])).connect()).mcp.listTools()).tools
  t.equal(readOnly.length, 40)
  t.ok(JSON.stringify({ tools: readOnly }).length <= 40_000, `${JSON.stringify(readOnly).length} bytes`)
  t.strictSame(
    tools.map(({ name }) => name).filter((name) => !readOnly.some((tool) => tool.name === name)),
    ['fetch', 'remote_list', 'tag_pushed'],
  )
  await t.rejects(text('commit', { message: 'x' }), {
    code: -32602,
    message: /tool 'commit' is not available in read-remote mode/,
  })
})

for (const [layout, flag] of [
  ['whole', '--no-split-index'],
  ['split', '--split-index'],
]) {
  t.test(`a file that was only touched is in no stat, and a ${layout} index stays as it is`, async (t) => {
    const files = { 'touched.png': 'a\0b', 'changed.png': 'c\0d', 'touched.txt': 'text\n' }
    const images = TestRepository.create(files, { path: join(root, `${layout}-index`) })
    images.git('update-index', flag)
    images.write({ 'changed.png': 'e\0f' })
    for (const name of Object.keys(files)) touch(images, name)
    const readIndex = () => readFileSync(join(images.path, '.git/index'))
    const before = readIndex()
    const names = await text('diff', { working_dir: images.path, name_only: true })
    const { data: delta } = await client.json('working_dir_delta', { repo_path: images.path })
    const { data: drift } = await client.json('explain_uncommitted_drift', { repo_path: images.path })
    t.ok(readIndex().equals(before))
    t.equal(names, images.git('diff', '--name-only'))
    t.equal(delta.unstaged.stat, images.git('diff', '--stat').trim())
    t.equal(drift.analysis.files_changed, 1)
  })
}

t.test('status, log and diff', async (t) => {
  const short = repo.git('status', '--short', '--untracked-files=all').replace(/^/gm, '  ')
  t.equal(await text('status'), `Branch: main\nClean: false\n4 changed file(s):\n${short}\n`)
  t.equal(await text('status', { working_dir: origin.path }), 'Branch: main\nClean: true\n')
  t.equal(await text('log', { range: 'main..topic' }), repo.git('log', '--oneline', 'main..topic'))
  t.equal(await text('log', { range: 'main..main' }), 'No commits.')
  t.equal(
    await text('log', { working_dir: TestRepository.create(undefined, { path: join(root, 'unborn') }).path }),
    'No commits.',
  )
  t.equal(await text('diff'), `${repo.git('diff', '--stat').trim()}\n\n${repo.git('diff')}`)
  t.equal(await text('diff', { commit_range: 'main...topic', name_only: true }), 'b.txt\nc é.txt')
  t.equal(
    await text('diff', { commit_range: 'main..topic', name_only: true, max_lines: 1 }),
    'b.txt\n... (truncated, showing 1/3 lines)',
  )
  t.match(
    await text('diff', { max_lines: 2 }),
    /changed.*\n\ndiff --git .*\nindex .*\n\.\.\. \(truncated, showing 2\/9 lines\)$/,
  )
  t.equal(await text('diff', { staged: true, paths: ['a.txt'] }), 'No changes.')
  t.match(
    await error('diff', { staged: true, commit_range: 'HEAD' }),
    /^staged and commit_range cannot be given together/,
  )
  t.match(await error('diff', { paths: ['../origin/a.txt', 'a.txt'] }), /outside the repository/)
  for (const [name, field] of [
    ['diff', 'commit_range'],
    ['log', 'range'],
  ]) {
    t.match(await error(name, { [field]: '--output=x' }), /cannot start with '-'/)
    t.match(await error(name, { [field]: 'main..--output=x' }), /cannot start with '-'/)
  }
})

t.test('the tools that return JSON', async (t) => {
  const own = [
    { hash: second, message: 'Second' },
    { hash: first, message: 'First' },
  ]
  t.strictSame(await json('branch_status', { branch: 'topic', base: 'main' }), {
    ahead: 2,
    behind: 1,
    up_to_date: false,
    common_ancestor: start,
    ahead_commits: own,
    behind_commits: [{ hash: ahead, message: 'On main' }],
  })
  t.strictSame(await json('unpushed_commits', { branch: 'topic' }), { count: 2, remote_head: start, commits: own })
  repo.git('branch', 'fresh', first)
  t.match(await json('unpushed_commits', { branch: 'fresh' }), { count: 1, remote_head: null, notes: [/never pushed/] })
  t.strictSame(await json('is_pushed', { commit: start }), { pushed: true, refs: ['refs/remotes/origin/main'] })
  t.strictSame(await json('is_pushed', { commit: 'topic' }), { pushed: false, refs: [] })
  t.strictSame(await json('reset_target', { steps_back: 1, from: 'topic' }), {
    target_hash: first,
    target_subject: 'First',
    linear: true,
  })
  t.equal(
    await error('reset_target', { steps_back: 2 }),
    'git error: history too shallow: requested 2 steps, only 2 commits reachable',
  )
  t.strictSame(await json('worktree_state', { branch: 'topic' }), {
    clean: false,
    ahead: 2,
    behind: 0,
    tracking: 'origin/main',
    uncommitted: 4,
  })
  t.match(await json('worktree_state', { branch: 'fresh' }), { ahead: 0, tracking: null })
})

t.test('fetch writes only tracking refs and new tags, whatever its refspec', async (t) => {
  const upstream = origin.commit('Upstream')
  origin.git('branch', 'gone')
  origin.git('tag', 'v1.0')
  origin.git('update-ref', 'refs/pull/7/head', upstream)
  repo.git('tag', 'local-only')
  t.strictSame(await json('tag_pushed', { tag: 'v1.0' }), { pushed: true, remote_refs: ['refs/tags/v1.0'] })
  t.strictSame(await json('tag_pushed', { tag: 'local-only' }), { pushed: false, remote_refs: [] })
  t.match(await error('tag_pushed', { tag: 'v*' }), /Invalid tag/)
  for (const refspec of [
    '+main:refs/heads/topic',
    'main:topic',
    '+refs/heads/main:refs/tags/local-only',
    '--upload-pack=x',
  ]) {
    t.match(await error('fetch', { refspec }), /^git error: invalid refspec/)
  }
  t.match(await error('fetch', { remote: origin.path }), /^git error: invalid remote name/)
  t.match(await text('fetch'), /main\s+-> origin\/main/)
  await text('fetch', { refspec: 'refs/pull/7/head' })
  t.equal(repo.git('rev-parse', 'origin/pull/7/head'), upstream)
  origin.git('branch', '-D', 'gone')
  await text('fetch', { refspec: 'refs/tags/*', prune: true })
  t.match(await text('fetch', { prune: true }), /deleted.*origin\/gone/)
  t.equal(await text('fetch'), 'fetch completed (no output)')
  t.equal(repo.git('tag'), 'local-only\nv1.0')
  t.equal(repo.git('rev-parse', 'topic'), second)

  repo.git('remote', 'set-url', 'origin', `https://me:${'pw'.repeat(4)}@example.com/r.git`)
  repo.git('config', 'remote.origin.partialclonefilter', 'blob:none')
  t.equal(
    await text('remote_list'),
    '2 remote(s):\n  origin https://example.com/r.git (fetch)\n  origin https://example.com/r.git (push)\n',
  )
})
