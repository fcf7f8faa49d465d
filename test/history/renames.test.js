import t from 'tap'
import { importCommits } from '../helpers/fast-import.js'
import { linesOf, startTelemetry } from '../helpers/telemetry.js'

const START = 1_700_000_000
const { ask, newRepo } = await startTelemetry(t)
const [text, edited] = [linesOf('text'), `${linesOf('text')}more\n`]

/** Commits are a minute apart; `from` and `to` are positions among them. */
async function touches(commits, from = 0, to = undefined) {
  const repo = importCommits(
    newRepo(),
    commits.map((commit, at) => ({ time: START + 60 * at, ...commit })),
  )
  const window = { since: `@${START + 60 * from}`, until: to && `@${START + 60 * to}` }
  const { top_files } = await ask('get_developer_velocity', repo, window)
  return Object.fromEntries(top_files.map(({ file, touches }) => [file, touches]))
}

const chain = [{ files: { a: text } }, { files: { a: null, b: text } }, { files: { b: null, c: text } }]
const editBesideRename = [
  { files: { a: text } },
  { files: { a: null, b: text } },
  { parents: [0], files: { a: edited } },
  { parents: [1, 2], files: { b: edited } },
]

t.test('each change counts under the last name of its file', async (t) => {
  t.same(await touches(chain), { c: 3 }, 'a chain')
  t.same(await touches(chain, 0, 1), { b: 2 }, 'a window that has ended keeps the names of its end')
  t.same(await touches([...chain, { files: { c: null, a: text } }]), { a: 4 }, 'there and back')
  t.same(await touches([...chain, { files: { a: linesOf('new') } }]), { c: 3, a: 1 }, 'a new file at the old path')
  t.same(await touches(editBesideRename), { b: 3 }, 'an edit beside the rename')
  t.same(await touches(editBesideRename, 2), { b: 1 }, 'the same, with the rename before the window')
  t.same(
    await touches([{ files: { a: text } }, { files: { a: null, b: text } }, { parents: [0, 1] }]),
    { a: 1, b: 1 },
    'a rename that the merge dropped',
  )
})
