import assert from 'node:assert/strict'
import fc from 'fast-check'
import t from 'tap'
import { importCommits } from '../helpers/fast-import.js'
import { gitTotals, linesOf, startTelemetry } from '../helpers/telemetry.js'

const START = 1_700_000_000
const DAY = 86_400
const AUTHORS = ['One <one@example.com>', 'Two <two@example.com>', 'tool[bot] <tool@example.com>']
const NAME_SHAPES = ['f#.js', 'dir/f#', 'é #.txt', 'a\tb\n#', '{x => y}#', `${'a'.repeat(39)}#`, ':100644 R#']

const step = fc.record({
  action: fc.constantFrom(
    'add',
    'edit',
    'edit',
    'side',
    'side',
    'rename',
    'rename',
    'reuse',
    'delete',
    'merge',
    'none',
  ),
  pick: fc.nat(20),
  // Independent of the order of the commits, so that most dates are skewed.
  time: fc.integer({ min: START, max: START + 10 * DAY }),
  zone: fc.constantFrom('+0000', '-0930', '+1345'),
  author: fc.constantFrom(...AUTHORS),
})

/** Commits on a main line and a side branch. Each file has an identity, which its name and content follow. */
function build(steps) {
  const first = new Map([0, 1].map((id) => [id, { name: `start${id}`, content: linesOf(`file${id}`) }]))
  const commits = [{ time: START, tree: first, parents: [] }]
  const lastNames = new Map([...first].map(([id, { name }]) => [id, name]))
  const vacated = []
  let [main, side] = [0, 0]
  for (const [number, { action, pick, ...stamp }] of steps.entries()) {
    const parents = action === 'side' ? [side] : action === 'merge' && side !== main ? [main, side] : [main]
    const tree = new Map(commits[parents[0]].tree)
    const [id, file] = [...tree][pick % tree.size]
    const name = NAME_SHAPES[pick % NAME_SHAPES.length].replace('#', number)
    if (action === 'edit' || action === 'side') {
      tree.set(id, { ...file, content: file.content.replace(/.*\n/, '') + linesOf(`edit${number}`, 1 + (pick % 3)) })
    } else if (action === 'add' || action === 'reuse') {
      const content = (pick % 5 === 0 ? '\0' : '') + linesOf(`new${number}`)
      tree.set(number + 2, { name: (action === 'reuse' && vacated.pop()) || name, content })
    } else if (action === 'rename') {
      vacated.push(file.name)
      tree.set(id, { ...file, name })
    } else if (action === 'delete' && tree.size > 1) tree.delete(id)
    commits.push({ ...stamp, tree, parents })
    if (action === 'side' || action === 'merge') side = commits.length - 1
    if (action === 'side') continue
    main = commits.length - 1
    for (const [id, { name }] of tree) lastNames.set(id, name)
  }
  commits.push({ time: START + 5 * DAY, tree: commits[main].tree, parents: [...new Set([main, side])] })
  return { commits, lastNames }
}

/** Git's counts for each commit, added up under the last name of each file. */
function expectedFiles(repo, { commits, lastNames }, filter) {
  const totals = new Map()
  const log = repo.git('log', '-z', '--numstat', '--find-renames', '--format=%x01%s', ...filter)
  for (const [, number, rows] of log.matchAll(/Commit (\d+)\0(.*?)(?=\cA|$)/gs)) {
    const { tree, parents } = commits[number]
    for (const [, added, deleted, path] of rows.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?([^\0]+)\0/g)) {
      const [id] = [...tree, ...(commits[parents[0]]?.tree ?? [])].find(([, { name }]) => name === path)
      const file = lastNames.get(id)
      const { additions = 0, deletions = 0, touches = 0 } = totals.get(file) ?? {}
      totals.set(file, {
        file,
        additions: additions + (Number(added) || 0),
        deletions: deletions + (Number(deleted) || 0),
        touches: touches + 1,
      })
    }
  }
  const churn = ({ additions, deletions }) => additions + deletions
  return [...totals.values()].sort((a, b) => churn(b) - churn(a) || (a.file < b.file ? -1 : 1)).slice(0, 10)
}

t.test('velocity equals git over generated histories', async (t) => {
  const { ask, newRepo } = await startTelemetry(t)
  const window = fc.record({
    since: fc.oneof(fc.constant(START), fc.integer({ min: START, max: START + 8 * DAY })),
    length: fc.option(fc.nat(6 * DAY), { freq: 2 }),
    author: fc.option(fc.constantFrom('One', 'tool[bot]'), { freq: 2 }),
  })
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 3, maxLength: 30, size: 'max' }),
    fc.array(window, { minLength: 3, maxLength: 3 }),
    async (steps, windows) => {
      const model = build(steps)
      const filesOf = (tree) => Object.fromEntries([...tree.values()].map(({ name, content }) => [name, content]))
      const commits = model.commits.map((commit) => ({ ...commit, whole: true, files: filesOf(commit.tree) }))
      const repo = importCommits(newRepo(), commits)
      for (const { since, length, author } of windows) {
        const until = length === null ? null : `@${since + length}`
        const filter = [
          `--since-as-filter=@${since} +0000`,
          ...(until ? [`--until=${until} +0000`] : []),
          ...(author ? ['--fixed-strings', `--author=${author}`] : []),
        ]
        const answer = await ask('get_developer_velocity', repo, { since: `@${since}`, until, author })
        const { total_commits, total_additions, total_deletions } = answer
        assert.deepEqual({ total_commits, total_additions, total_deletions }, gitTotals(repo, ...filter))
        const days = {}
        for (const day of repo.git('log', '--format=%cs', ...filter).match(/.+/g) ?? [])
          days[day] = (days[day] ?? 0) + 1
        assert.deepEqual(answer.commits_by_day, days)
        assert.equal(answer.confidence, 1)
        // Without the rename in the window, an edit on an old branch cannot be told from one to the path's new file.
        const namesAreKnown = !until && (since === START || !steps.some(({ action }) => action === 'reuse'))
        if (namesAreKnown) assert.deepEqual(answer.top_files, expectedFiles(repo, model, filter))
      }
    },
  )
  await t.resolves(fc.assert(property, { seed: 3, numRuns: 30, interruptAfterTimeLimit: 120_000 }))
})
