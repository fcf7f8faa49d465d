import t from 'tap'
import { importCommits } from '../../helpers/fast-import.js'
import { linesOf, startTelemetry } from '../../helpers/telemetry.js'

const START = 1_600_000_000
const DAY = 86_400
const [ONE, TWO] = ['One <one@example.com>', 'Two <two@example.com>']
const { client, newRepo, newPath } = await startTelemetry(t)

const ask = (name, repo, input) => client.json(name, { repo_path: repo.path, ...input })

/** Each step is an author and the files to which it adds a line, or a commit as `importCommits` takes it. */
function history(steps) {
  const lengths = {}
  const grow = (name) => {
    lengths[name] = (lengths[name] ?? 19) + 1
    return [name, linesOf(name, lengths[name])]
  }
  const commits = steps.map((step, at) => ({
    time: START + DAY * at,
    ...(Array.isArray(step) ? { author: step[0], files: Object.fromEntries(step.slice(1).map(grow)) } : step),
  }))
  return importCommits(newRepo(), commits)
}
const times = (count, step) => Array(count).fill(step)

t.test('a bot with 50 commits does not outrank a person with 5', async (t) => {
  const bot = 'dependabot[bot] <1+dependabot[bot]@users.example.com>'
  const repo = history([...times(5, [ONE, 'deps']), ...times(50, [bot, 'deps'])])
  const answer = await ask('code_owners', repo, { path: 'deps' })
  t.same(answer.reviewers, ['One'])
  t.same(answer.owners, [
    { name: 'One', email: 'one@example.com', commits: 5, share: 1, last_active: '2020-09-17T12:26:40+00:00' },
  ])
  t.match(answer, { left_out: { bot_commits: 50 }, notes: [/50 commits by bots: dependabot\[bot\]/] })
})

t.test('bots are told from people whose names end alike', async (t) => {
  const names = ['Talbot', 'Botond', 'release-bot', 'BuildBot', 'Renovate Bot', 'github-actions']
  const repo = history(names.map((name, at) => [`${name} <someone-${at}@example.com>`, 'file']))
  t.same(
    (await ask('code_owners', repo)).owners.map(({ name }) => name),
    ['Botond', 'Talbot'],
  )
})

t.test('one address is one person, and a coding agent is no reviewer', async (t) => {
  const repo = history([
    ['Uno <ONE@example.com>', 'shared'],
    ['One <old@example.com>', 'shared'],
    [ONE, 'shared'],
    ...times(4, ['Claude <noreply@anthropic.com>', 'made']),
    ['Claude Monet <monet@example.com>', 'made'],
    ['First <>', 'made'],
    ['Second <>', 'made'],
  ])
  const answer = await ask('code_owners', repo)
  t.strictSame(
    answer.owners.map(({ name, commits }) => `${name} ${commits}`),
    ['Claude 4', 'One 3', 'Claude Monet 1', 'First 1', 'Second 1'],
  )
  t.strictSame(answer.reviewers, ['One', 'Second', 'First'])
  t.strictSame(answer.single_owner_files, [{ file: 'shared', owner: 'One', commits: 3 }])
})

t.test('owners follow the mailmap, and reviewers favour recent work', async (t) => {
  const repo = history([
    ...times(4, [ONE, 'lib/old', 'lib/shared']),
    ['Uno <uno@example.com>', 'lib/old'],
    [TWO, 'library'],
    { time: START + 900 * DAY, author: TWO, files: { 'lib/shared': 'rewritten\n' } },
  ])
  repo.write({ '.mailmap': `${ONE} <uno@example.com>\n` })
  const answer = await ask('code_owners', repo, { path: 'lib' })
  t.same(
    answer.owners.map(({ name, commits, share }) => [name, commits, share]),
    [
      ['One', 5, 0.83],
      ['Two', 1, 0.17],
    ],
  )
  t.same(answer.reviewers, ['Two', 'One'])
  t.same(answer.single_owner_files, [{ file: 'lib/old', owner: 'One', commits: 5 }])
})

t.test('hotspots go by current names, without bulk commits and deleted files', async (t) => {
  const repo = history([
    ...times(3, [ONE, 'old', 'gone']),
    [ONE, 'calm', ...Array.from({ length: 60 }, (_, at) => `vendor/${at}`)],
    [TWO, 'calm'],
    { files: { old: null, 'src/new': linesOf('old', 22) } },
    { files: { gone: null } },
  ])
  const answer = await ask('code_hotspots', repo)
  const rows = ({ files }) =>
    files.map(({ file, commits, additions, deletions }) => [file, commits, additions, deletions])
  t.same(rows(answer), [
    ['src/new', 4, 22, 0],
    ['calm', 1, 1, 0],
  ])
  t.has(answer, { left_out: { bulk_commits: 1, deleted_files: 1 }, history_complete: true })
  t.same(rows(await ask('code_hotspots', repo, { path: 'src', until: `@${START + DAY}` })), [['src/new', 2, 21, 0]])
  t.has(await ask('code_hotspots', repo, { max_files: 100, limit: 1 }), { total_files: 62, files: { length: 1 } })
  t.match(await ask('code_hotspots', repo, { path: 'old' }), { total_files: 0, notes: [/current names/] })
})

t.test('coupling counts shared commits against those of either file', async (t) => {
  const repo = history([...times(4, [ONE, 'a', 'b']), ...times(2, [ONE, 'b', 'c']), [ONE, 'c', 'd'], [ONE, 'c']])
  t.same((await ask('change_coupling', repo)).pairs, [
    { a: 'a', b: 'b', together: 4, strength: 0.67, commits_a: 4, commits_b: 6 },
    { a: 'b', b: 'c', together: 2, strength: 0.25, commits_a: 6, commits_b: 4 },
  ])
  t.same((await ask('change_coupling', repo, { path: 'c' })).pairs, [
    { a: 'c', b: 'b', together: 2, strength: 0.25, commits_a: 4, commits_b: 6 },
  ])
})

t.test('incomplete history, no history and bad input', async (t) => {
  const repo = history(times(5, [ONE, 'a']))
  const shallow = repo.clone({ path: newPath(), flags: ['--depth=2'] })
  for (const name of ['code_hotspots', 'change_coupling', 'code_owners']) {
    t.match(await ask(name, shallow), { history_complete: false, commits_analysed: 1, notes: [/shallow/] })
    t.has(await ask(name, newRepo()), { history_complete: true, commits_analysed: 0 })
  }
  t.match(await client.error('code_owners', { repo_path: repo.path, path: '../x' }), /outside the repository/)
  t.match(await client.error('code_hotspots', { repo_path: repo.path, since: 'last sprint' }), /Cannot read/)
})
