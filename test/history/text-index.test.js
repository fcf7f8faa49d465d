import { existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { importCommits } from '../helpers/fast-import.js'
import { metric } from '../helpers/http.js'
import { tempFolder } from '../helpers/repository.js'
import { GITHUB_TOKEN, keyBlock } from '../helpers/secrets.js'
import { linesOf, startTelemetry } from '../helpers/telemetry.js'
import { indexed, searchAll, storedText, textSegments } from '../helpers/text-index.js'
import { until } from '../helpers/wait.js'
import { watchedGit } from '../helpers/watched-git.js'

const FILLS = 'git_mcp_calls_total{tool="task:text_index",outcome="ok"}'
const history = (length, lines = 1) =>
  Array.from({ length }, (_, at) => ({
    time: 1_700_000_000 + 60 * at,
    author: at % 3 === 0 ? 'Émile Test <emile@example.com>' : 'Other <other@example.com>',
    files: { [`f${at}`]: `${at % 7 === 0 ? 'needle' : 'hay'} ${at}\n${linesOf((at * 7919).toString(36), lines)}` },
  }))
const ofGit = (repo, ...args) => repo.git('log', '--format=%H', '-Gneedle', ...args).split('\n')
const idsOf = async (client, repo, args) =>
  (await searchAll(client, { repo_path: repo.path, query: 'needle', ...args })).map(({ commit }) => commit)

async function start(t, args = [], snippet = '', shared = {}) {
  const git = watchedGit(snippet)
  return { ...(await startTelemetry(t, args, { ...shared, env: git.env })), git }
}

t.test('a search has the index filled, which is private, outlives a restart and follows new commits', async (t) => {
  const own = await start(t)
  const repo = importCommits(own.newRepo(), history(60))
  const short = importCommits(own.newRepo(), history(10))
  t.strictSame(await idsOf(own.client, short), ofGit(short))
  await indexed(own, repo)
  const folders = new Set(textSegments(own.cache).map(dirname))
  t.equal(folders.size, 1, 'a short history gets none')
  for (const folder of folders) t.equal(statSync(folder).mode & 0o777, 0o700)
  for (const file of textSegments(own.cache)) t.equal(statSync(file).mode & 0o777, 0o600)

  const next = await start(t, [], '', own)
  t.strictSame(await idsOf(next.client, repo), ofGit(repo))
  t.strictSame(
    next.git.takeRuns().filter((run) => /^(diff-tree|rev-list)/.test(run)),
    [],
    'git neither walks nor compares',
  )
  for (let at = 0; at < 18; at++) {
    repo.commit('More', { more: `needle ${at}\n` })
    t.strictSame(await idsOf(next.client, repo), ofGit(repo))
    await indexed(next, repo)
  }
  t.ok(textSegments(own.cache).length < 16, 'small segments are merged')
  t.strictSame(await idsOf(next.client, repo), ofGit(repo))
})

t.test('a deleted index is filled again, and names and letters match as people mean them', async (t) => {
  const own = await start(t)
  const repo = importCommits(own.newRepo(), history(30))
  const street = repo.commit('Map', { '.mailmap': 'Real Name <real@example.com> <emile@example.com>\n', el: 'ΟΔΟΣ\n' })
  const asPeopleMeanThem = async () => {
    for (const author of ['real@', 'Émile']) {
      t.strictSame(await idsOf(own.client, repo, { author }), ofGit(repo, '--author=Real Name'))
      const log = await own.client.text('git_log', { repo_path: repo.path, author, max_count: 100 })
      t.strictSame(log.match(/[0-9a-f]{40}/g), repo.git('log', '--format=%H', '--author=Real Name').split('\n'))
    }
    t.strictSame(await idsOf(own.client, repo, { query: 'οδοσ', ignore_case: true }), [street])
  }
  await asPeopleMeanThem()
  await indexed(own, repo)
  await asPeopleMeanThem()
  for (const name of readdirSync(own.cache)) rmSync(join(own.cache, name), { recursive: true })
  t.strictSame(await idsOf(own.client, repo), ofGit(repo))
  await until(() => textSegments(own.cache).length > 0)
})

t.test('a damaged or half-written segment is rebuilt, never believed', async (t) => {
  const first = await start(t)
  const repo = importCommits(first.newRepo(), history(40))
  await indexed(first, repo)
  await first.gateway.stop()
  const overwrite = (place, bytes) => (file) => {
    const content = readFileSync(file)
    bytes.copy(content, place(content))
    writeFileSync(file, content)
  }
  const damages = {
    'cut short': (file) => truncateSync(file, statSync(file).size - 1),
    empty: (file) => truncateSync(file, 0),
    'its length': overwrite(() => 0, Buffer.alloc(4, 0xff)),
    'its header': overwrite(() => 30, Buffer.from('damage')),
    'its filter': overwrite((content) => 4 + content.readUInt32LE(), Buffer.alloc(5000)),
    'its text': overwrite((content) => content.length - 40, Buffer.from('damage')),
  }
  for (const [name, damage] of Object.entries(damages)) {
    const [file] = textSegments(first.cache)
    const sound = readFileSync(file)
    damage(file)
    const draft = join(dirname(file), 'left-by-a-crash.draft')
    writeFileSync(draft, 'half')
    const own = await start(t, [], '', first)
    t.strictSame(await idsOf(own.client, repo), ofGit(repo), name)
    await until(() => existsSync(file) && readFileSync(file).equals(sound))
    t.notOk(existsSync(draft))
    await own.gateway.stop()
  }
})

t.test('commits that no ref reaches leave the index, also one that was filled under other attributes', async (t) => {
  const own = await start(t)
  const repo = importCommits(own.newRepo(), history(30))
  repo.commit('Regret it', { leak: 'hush-hush\n' })
  await indexed(own, repo)
  repo.write({ '.git/info/attributes': '*.bin binary\n' })
  await indexed(own, repo)
  t.equal(storedText(own.cache).match(/hush-hush/g).length, 2)
  repo.git('reset', '--quiet', '--hard', 'HEAD~')
  repo.commit('Again', { clean: 'needle\n' })
  await indexed(own, repo)
  t.notMatch(storedText(own.cache), /hush-hush|Regret it/)
  t.equal(storedText(own.cache).match(/needle 28\n/g).length, 2, 'the others stay')
  t.strictSame(await idsOf(own.client, repo), ofGit(repo))
})

t.test('the index stays within max_cache_bytes, and git searches the rest', async (t) => {
  const own = await start(t, ['--max-cache-bytes', '200000'])
  const repo = importCommits(own.newRepo(), history(400, 300))
  t.strictSame(await idsOf(own.client, repo), ofGit(repo))
  await until(async () => metric(own.gateway, FILLS))
  const sizes = readdirSync(own.cache, { recursive: true }).map((name) => statSync(join(own.cache, name)))
  t.ok(sizes.filter((entry) => entry.isFile()).reduce((sum, { size }) => sum + size, 0) <= 200_000)
  const held = storedText(own.cache).match(/^Commit \d+$/gm).length
  t.ok(held > 0 && held < 400, `it holds ${held} commits`)
  t.strictSame(await idsOf(own.client, repo, { max_count: 9 }), ofGit(repo))
})

t.test('a fill that its deadline stops keeps its work and goes on', async (t) => {
  const once = join(tempFolder(), 'once')
  // The first git of the fill prints the start of its output and hangs.
  const own = await start(
    t,
    ['--transfer-timeout', '8'],
    `case "$*" in *-G*) ;; *--unified=1*) if mkdir '${once}' 2>/dev/null; then git "$@" | head -c 3000; sleep 60; fi;; esac`,
  )
  const repo = importCommits(own.newRepo(), history(40, 20))
  await indexed(own, repo)
  t.ok(textSegments(own.cache).length > 1)
  t.strictSame(await idsOf(own.client, repo, { query: ' 19' }), repo.git('rev-list', 'HEAD').split('\n'))
})

t.test('without a usable cache folder git answers', async (t) => {
  const own = await start(t)
  writeFileSync(join(own.cache, 'commit-index'), '')
  const repo = importCommits(own.newRepo(), history(30))
  for (const _ of [1, 2]) t.strictSame(await idsOf(own.client, repo), ofGit(repo))
})

t.test('a match inside a secret is dropped, with the index and without', async (t) => {
  const own = await start(t)
  const repo = importCommits(own.newRepo(), history(25))
  const key = keyBlock('PRIVATE KEY', 40).split('\n')
  const token = repo.commit(`Use ${GITHUB_TOKEN} now`, { conf: `token=${GITHUB_TOKEN} here\n` })
  repo.commit('Key', { key: `${key.join('\n')}\n` })
  const changed = `${'Zq'.repeat(8)}${key[30].slice(16)}`
  repo.commit('Change its middle', { key: `${key.with(30, changed).join('\n')}\n` })
  repo.commit('Remove it', { key: null })
  const start8 = GITHUB_TOKEN.slice(0, 8)
  for (const state of ['empty', 'filled']) {
    for (const query of [start8, `token=${start8}`, 'ZqZqZq', key[30].slice(0, 12), 'REDACTED'])
      t.strictSame(await searchAll(own.client, { repo_path: repo.path, query }), [], `${state}: ${query}`)
    // Each would match a marker or a line cut at the secret, and so tell that the guess before it is right.
    for (const tell of ['REDACTED', 'token=$', 'token=\\B', '(?m)token=$', '^ here', 'token=.* here']) {
      const args = { repo_path: repo.path, query: `${start8}|${tell}`, regex: true }
      t.strictSame(await searchAll(own.client, args), [], `${state}: ${tell}`)
      t.match(await own.client.text('search_code', args), /^No matches/)
    }
    for (const query of ['^token=.*', 'here$', '\\Qtoken=', `${start8}|here`]) {
      t.strictSame(await idsOf(own.client, repo, { query, regex: true }), [token], `${state}: ${query}`)
      t.match(await own.client.text('search_code', { repo_path: repo.path, query, regex: true }), /^conf:1: /)
    }
    await indexed(own, repo)
  }
})

t.test('a line far from both ends of a secret is part of it', async (t) => {
  const own = await start(t, ['--redact-pattern', 'OPEN[\\s\\S]*SHUT'])
  const filler = 'some words\n'.repeat(9000)
  const key = keyBlock('PRIVATE KEY', 1500).split('\n').with(1490, 'Zq'.repeat(32)).join('\n')
  const repo = own.newRepo({ custom: `OPEN\n${filler}ZqZq\n${filler}SHUT\n`, key })
  t.strictSame(await idsOf(own.client, repo, { query: 'ZqZq' }), [])
  const open = repo.commit('Outside', { custom: `${repo.read('custom')}ZqZq after\n` })
  t.strictSame(await idsOf(own.client, repo, { query: 'ZqZq' }), [open])
})

t.test('a submodule, a link, a message that is not UTF-8 and an empty one are searched as git does', async (t) => {
  const own = await start(t)
  const repo = importCommits(own.newRepo(), history(25))
  const commit = (message, entry, ...config) => {
    if (entry) repo.git('update-index', '--add', '--cacheinfo', entry)
    repo.git(...config, 'commit', '--quiet', '--allow-empty', '--allow-empty-message', '--file=-', { input: message })
    return repo.head
  }
  const [added, moved] = ['1', '2'].map((digit) => commit('', `160000,${digit.repeat(40)},sub`))
  const link = commit('', `120000,${repo.git('hash-object', '-w', '--stdin', { input: 'target' })},f1`)
  const latin = commit(Buffer.from('Café\n', 'latin1'), undefined, '-c', 'i18n.commitEncoding=ISO-8859-1')
  for (const state of ['empty', 'filled']) {
    t.strictSame(await idsOf(own.client, repo, { query: 'commit 1111' }), [moved, added], state)
    t.strictSame(await idsOf(own.client, repo, { query: 'target' }), [link], state)
    t.strictSame(await idsOf(own.client, repo, { query: 'Café' }), [latin], state)
    await indexed(own, repo)
  }
})

t.test('a commit that git cannot compare within its memory is named, and does not stop the fill', async (t) => {
  const own = await start(t, ['--max-git-memory-bytes', String(24 * 1024 * 1024), '--timeout', '120'])
  const large = Array.from({ length: 1_500_000 }, (_, at) => `${at}\n`).join('')
  const commits = history(25)
  commits[11].files.large = 'start\n'
  commits[12].files.large = large
  const repo = importCommits(own.newRepo(), commits)
  const args = { repo_path: repo.path, query: 'needle' }
  await own.client.json('search_history', args)
  await until(() => metric(own.gateway, FILLS))
  t.equal(new Set(storedText(own.cache).match(/^Commit \d+$/gm)).add('Commit 12').size, 25)
  const { commits: hits, notes } = await own.client.json('search_history', args)
  t.strictSame(
    hits.map(({ commit }) => commit),
    ofGit(repo),
  )
  t.match(notes, [`The changes of ${repo.git('rev-parse', '--short', 'HEAD~12')} were not searched`])
})

t.test('author, a bad pattern, and several repositories', async (t) => {
  const own = await start(t)
  const [one, two] = [30, 22].map((length) => importCommits(own.newRepo(), history(length)))
  for (const state of ['empty', 'filled']) {
    for (const author of ['éMILE', '<emile@'])
      t.strictSame(await idsOf(own.client, one, { author, max_count: 1 }), ofGit(one, '--author=emile'), state)
    await indexed(own, one)
  }
  t.match(
    await own.client.error('search_history', { repo_path: one.path, query: '(?=a)', regex: true }),
    'Invalid regular expression',
  )

  const named = (repo) => ofGit(repo).map((commit) => `${repo.path} ${commit}`)
  for (const max_count of [1, 5, 20]) {
    const hits = await searchAll(own.client, { query: 'needle', repositories: ['*'], max_count })
    t.strictSame(
      hits.map(({ repository, commit }) => `${repository} ${commit}`),
      [...named(one), ...named(two)],
    )
  }
  await until(() => new Set(textSegments(own.cache).map(dirname)).size === 2)
  one.git('branch', 'only-here')
  const both = { query: 'needle', repositories: [two.path, one.path] }
  const partly = await own.client.json('search_history', { ...both, revision: 'only-here' })
  t.equal(partly.commits.length, ofGit(one).length)
  t.match(partly.notes, [`${two.path} was not searched`, 'Searched 1 of 2 repositories.'])
  const { cursor, notes } = await own.client.json('search_history', { ...both, max_count: 1 })
  t.match(notes, [`Not searched, since the list was full: ${one.path}.`])
  t.match(await own.client.error('search_history', { ...both, repositories: ['*'], cursor }), 'The content changed')
})
