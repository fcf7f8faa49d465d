import { existsSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { importCommits } from '../helpers/fast-import.js'
import { allEnded } from '../helpers/held-git.js'
import { cleanEnvironment, TestRepository, tempFolder } from '../helpers/repository.js'
import { gitTotals, linesOf, secondsAgo, startTelemetry } from '../helpers/telemetry.js'
import { until } from '../helpers/wait.js'

const START = 1_700_000_000
const ALL = { since: '2000-01-01' }
const shared = await startTelemetry(t)

const manyCommits = (length) =>
  Array.from({ length }, (_, at) => ({ time: START + 60 * at, files: { [`f${at % 7}`]: linesOf(at, 1 + (at % 5)) } }))
const segmentsIn = (cache) =>
  readdirSync(cache, { recursive: true })
    .filter((name) => name.endsWith('.segment'))
    .map((name) => join(cache, name))

async function equalsGit(t, { ask }, repo, message) {
  t.has(await ask('get_developer_velocity', repo, ALL), { ...gitTotals(repo), confidence: 1 }, message)
}

async function commitsIndexed({ gateway }) {
  const metrics = await (await fetch(`${gateway.url}/metrics`)).text()
  return Number(/^git_mcp_index_commits_indexed_total\S* (\d+)/m.exec(metrics)[1])
}

/** An environment whose git runs a shell snippet before each `diff-tree`. */
function gitWith(snippet) {
  const { PATH } = cleanEnvironment()
  const folder = tempFolder()
  const script = `#!/bin/sh\nPATH='${PATH}'\nif [ "$1" = diff-tree ]; then ${snippet}; fi\nexec git "$@"\n`
  writeFileSync(join(folder, 'git'), script, { mode: 0o755 })
  return { PATH: `${folder}:${PATH}` }
}

t.test('follows new commits, rewrites and pruning', async (t) => {
  const repo = importCommits(shared.newRepo(), manyCommits(10))
  await equalsGit(t, shared, repo, 'cold')
  repo.commit('More', { f1: linesOf('more') })
  await equalsGit(t, shared, repo, 'a new commit')
  repo.git('reset', '--hard', 'HEAD~5')
  repo.git('reflog', 'expire', '--expire=now', '--all')
  repo.git('gc', '--quiet', '--prune=now')
  repo.commit('Instead', { other: linesOf('other') })
  await equalsGit(t, shared, repo, 'a rewrite whose old tip is gone')
})

t.test('follows attributes and configuration that change the counts', async (t) => {
  const repo = shared.newRepo({ 'a.svg': linesOf('a'), 'docs/b.gen': linesOf('b', 7), 'c.dat': 'x\0\ny\n' })
  await equalsGit(t, shared, repo, 'no attributes')
  repo.write({ '.gitattributes': '*.svg binary\n' })
  await equalsGit(t, shared, repo, 'an uncommitted rule')
  repo.write({ 'docs/.gitattributes': '*.gen binary\n' })
  await equalsGit(t, shared, repo, 'an untracked rule in a folder')
  repo.commit('Hide', { 'docs/.gitattributes': '*.gen -diff\n' })
  await equalsGit(t, shared, repo, 'a nested rule')
  repo.write({ 'docs/.gitattributes': null })
  await equalsGit(t, shared, repo, 'a rule whose file is gone')
  repo.write({ '.gitattributes': '*.svg diff=picture\n', '.git/info/attributes': '*.dat diff\n' })
  await equalsGit(t, shared, repo, 'a rule outside the tree')
  repo.write({ '.gitattributes': '[attr]opaque -diff\n*.gen opaque\n*.svg diff=picture\n' })
  await equalsGit(t, shared, repo, 'a macro')
  repo.git('config', 'diff.picture.binary', 'true')
  await equalsGit(t, shared, repo, 'a binary driver')
})

t.test('applies the mailmap as it is now', async (t) => {
  const repo = shared.newRepo()
  repo.commit('One', { a: '1\n' }, { author: 'Old Name <old@example.com>' })
  repo.commit('Two', { a: '2\n' }, { author: 'New Name <new@example.com>' })
  const byNewName = async () =>
    (await shared.ask('get_developer_velocity', repo, { ...ALL, author: 'new name' })).total_commits
  t.equal(await byNewName(), 1)
  repo.write({ '.mailmap': 'New Name <new@example.com> <old@example.com>\n' })
  t.equal(await byNewName(), 2)
})

t.test('a shallow clone is flagged until it is deepened', async (t) => {
  const origin = importCommits(shared.newRepo(), manyCommits(10))
  const clone = origin.clone({ path: shared.newPath(), flags: ['--depth=3'] })
  const cut = await shared.ask('get_developer_velocity', clone, ALL)
  t.has(cut, { ...gitTotals(origin, '--max-count=2'), total_commits: 3, confidence: 0.7 }, 'the cut adds no lines')
  t.match(cut.partial_reasons, [/shallow/])
  t.has(await shared.ask('get_developer_velocity', clone, { since: `@${START + 60 * 8}` }), { confidence: 1 })
  clone.git('fetch', '--quiet', '--unshallow')
  await equalsGit(t, shared, clone, 'deepened')
})

t.test('a partial clone says what it lacks', async (t) => {
  const origin = importCommits(shared.newRepo(), manyCommits(20))
  origin.git('config', 'uploadpack.allowFilter', 'true')
  const clone = origin.clone({ path: shared.newPath(), flags: ['--filter=blob:none'] })
  const answer = await shared.ask('get_developer_velocity', clone, ALL)
  t.match(answer, { total_commits: 20, partial_reasons: [/partial clone/] })
  t.ok(answer.confidence < 1)
})

t.test('reads bare, SHA-256, linked and empty repositories, and odd commits', async (t) => {
  const repo = importCommits(shared.newRepo(undefined, ['--object-format=sha256']), [
    ...manyCommits(200),
    { time: START, author: '<>', files: { f1: 'nameless\n' } },
  ])
  await equalsGit(t, shared, repo, 'SHA-256')
  await equalsGit(t, shared, repo.clone({ path: shared.newPath(), flags: ['--bare'] }), 'bare')
  const linked = new TestRepository(shared.newPath())
  repo.git('worktree', 'add', '--detach', linked.path, 'HEAD~9')
  await equalsGit(t, shared, linked, 'linked')
  t.has(await shared.ask('get_developer_velocity', shared.newRepo(), ALL), { total_commits: 0, avg_commits_per_day: 0 })
})

t.test('counts only the window, shares work, and survives restarts and damage', async (t) => {
  const first = await startTelemetry(t, ['--workers', '2'])
  const { root, cache } = first
  const repo = importCommits(first.newRepo(), manyCommits(400))
  await first.ask('get_developer_velocity', repo, { since: `@${START + 60 * 390}` })
  t.equal(await commitsIndexed(first), 10)
  await Promise.all(Array.from({ length: 6 }, () => equalsGit(t, first, repo, 'at once')))
  // A caller that lacks at most 48 commits counts them itself rather than wait.
  t.ok((await commitsIndexed(first)) <= 400 + 5 * 48, 'one caller filled the index for all')

  const second = await startTelemetry(t, [], { root, cache })
  await equalsGit(t, second, repo, 'from disk')
  t.equal(await commitsIndexed(second), 0)

  const [shortened, flipped] = segmentsIn(cache)
  truncateSync(shortened, 100)
  const bytes = readFileSync(flipped)
  bytes[bytes.length - 9] ^= 1
  writeFileSync(flipped, bytes)
  const third = await startTelemetry(t, [], { root, cache })
  await equalsGit(t, third, repo, 'after damage')
  rmSync(cache, { recursive: true })
  repo.commit('More', { f1: 'more\n' })
  await equalsGit(t, third, repo, 'after the cache was deleted')
})

t.test('segments are compacted', async (t) => {
  const own = await startTelemetry(t, ['--workers', '1'])
  const repo = importCommits(own.newRepo(), manyCommits(30))
  for (let at = 29; at >= 0; at--) await own.ask('get_developer_velocity', repo, { since: `@${START + 60 * at}` })
  t.ok(segmentsIn(own.cache).length < 10)
  const next = await startTelemetry(t, [], own)
  await equalsGit(t, next, repo, 'after a restart')
  t.equal(await commitsIndexed(next), 0)
})

t.test('the cache stays under its cap', async (t) => {
  const own = await startTelemetry(t, ['--max-cache-bytes', '50000'])
  for (let made = 0; made < 3; made++) await equalsGit(t, own, importCommits(own.newRepo(), manyCommits(200)))
  const bytes = segmentsIn(own.cache).reduce((sum, file) => sum + readFileSync(file).length, 0)
  t.ok(bytes > 0 && bytes <= 50_000, `${bytes} bytes`)
})

t.test('an unusable cache directory costs only speed', async (t) => {
  const cache = tempFolder()
  writeFileSync(join(cache, 'commit-index'), '')
  const own = await startTelemetry(t, [], { cache })
  const repo = importCommits(own.newRepo(), manyCommits(60))
  t.match(await own.ask('get_developer_velocity', repo, ALL), { ...gitTotals(repo), notes: [/could not be saved/] })
})

t.test('a deadline gives a partial answer with progress, and the work is kept', async (t) => {
  // Every process but the first hangs.
  const env = gitWith(`mkdir '${tempFolder()}/taken' 2>/dev/null || sleep 60`)
  const slow = await startTelemetry(t, ['--timeout', '4'], { env })
  const repo = importCommits(slow.newRepo(), manyCommits(400))
  const reports = []
  const options = { onprogress: (report) => reports.push(report) }
  const { text } = await slow.client.call('get_developer_velocity', { repo_path: repo.path, ...ALL }, options)
  const { data, confidence_score } = JSON.parse(text)
  t.match(data, { total_commits: 400, partial_reasons: [/unfinished.* of 400 commits/] })
  t.ok(confidence_score < 1 && data.total_additions > 0 && data.total_additions < gitTotals(repo).total_additions)
  t.match(reports[0], { total: 400 })

  const next = await startTelemetry(t, [], slow)
  await equalsGit(t, next, repo, 'the next call finishes')
  t.equal((await commitsIndexed(slow)) + (await commitsIndexed(next)), 400)
})

t.test('a cancelled fill ends its git, and the next caller takes the work over', async (t) => {
  const folder = tempFolder()
  const [hang, pids] = [join(folder, 'hang'), join(folder, 'pids')]
  writeFileSync(hang, '')
  const own = await startTelemetry(t, [], { env: gitWith(`[ ! -e '${hang}' ] || { echo $$ >> '${pids}'; sleep 60; }`) })
  const repo = importCommits(own.newRepo(), manyCommits(400))
  const controller = new AbortController()
  const cancelled = t.rejects(
    own.client.call('get_developer_velocity', { repo_path: repo.path, ...ALL }, { signal: controller.signal }),
  )
  await until(() => existsSync(pids))
  controller.abort()
  await cancelled
  await allEnded(readFileSync(pids, 'utf8').trim().split('\n').map(Number))
  rmSync(hang)
  await equalsGit(t, own, repo, 'the next call')
})

t.test("a caller's fill runs at normal priority, and does not wait for the gateway's own", async (t) => {
  const folder = tempFolder()
  const [starved, config] = [join(folder, 'starved'), join(folder, 'gateway.yaml')]
  // A git at the lowest priority gets nowhere, as on a busy machine.
  const env = gitWith(`sleep 0.5; [ "$(nice)" != 19 ] || { touch '${starved}'; sleep 120; }`)
  const recent = manyCommits(400).map((commit, at) => ({ ...commit, time: secondsAgo(1000 - at) }))
  const repo = importCommits(TestRepository.create(), recent)
  writeFileSync(config, JSON.stringify({ repositories: { named: { path: repo.path } } }))
  const own = await startTelemetry(t, ['--config', config], { env })
  await until(() => existsSync(starved))
  await equalsGit(t, own, repo, 'while the fill for the gauges stands still')
})
