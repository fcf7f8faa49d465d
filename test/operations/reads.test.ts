import t from 'tap'
import { patchLines } from '../../src/git/patch-lines.js'
import { diffOf } from '../../src/operations/reading/diff.js'
import { logOf, logRange } from '../../src/operations/reading/log.js'
import { longStatusOf, statusOf } from '../../src/operations/reading/status.js'
import { open } from '../helpers/open-repository.js'
import { inChunks, joined } from '../helpers/property.js'
import { TestRepository } from '../helpers/repository.js'

t.test('status', async (t) => {
  const repo = TestRepository.create({ '.gitattributes': '*.bin filter=x\n', 'a*': 'a\n', ab: 'b\n' })
  repo.write({ 'a*': 'changed\n', ab: 'changed\n' })
  repo.git('config', 'filter.x.clean', 'cat')
  const notes = []
  const opened = await open(repo, notes)
  const { branch, head, entries } = await statusOf(opened, { paths: ['a*'] })
  t.same([branch, head, entries.map(({ path }) => path)], ['main', repo.head, ['a*']], 'a path is not a pattern')
  await statusOf(opened, { presented: ({ conflicted }) => conflicted })
  t.same(notes, [])
  await statusOf(opened, { presented: () => true })
  t.match(notes, ['the x filter'])
  t.equal(await joined(await longStatusOf(opened, true)), `${repo.git('status')}\n`)

  const bare = await open(repo.clone({ flags: ['--bare'] }))
  await t.rejects(statusOf(bare), { code: 'wrong_state' })
  t.same((await statusOf(bare, { allowBare: true })).entries, [])
})

t.test('diff', async (t) => {
  const repo = TestRepository.create({ a: '-- a/fake\nkept\n', b: 'b\n' })
  repo.write({ a: `++ b/fake\nkept\n${'x'.repeat(300_000)}\nlast\n`, b: 'staged\n' }).git('add', 'b')
  const diff = diffOf(await open(repo), {})
  t.equal(await joined(diff.patch(1)), `${repo.git('diff', '-U1')}\n`)
  t.equal(await diff.totals(), repo.git('diff', '--shortstat').trim())
  t.match(await diff.stat(), /^a \| 4 /)
  t.same(await diff.files(), [{ status: 'M', path: 'a', oldPath: 'a', additions: 3, deletions: 1 }])
  const changed = []
  await diff.scan(3, ({ kind, path, text }) => kind !== 'other' && changed.push(`${kind} ${path} ${text}`))
  t.same(changed, ['removed a -- a/fake', 'added a ++ b/fake', `added a ${'x'.repeat(499)}`, 'added a last'])
})

t.test('a patch reads the same however it is cut, and its pieces add up to it', async (t) => {
  const repo = TestRepository.create({ a: 'one\ntwo\n' }).write({ a: `one\n${'diff @@ '.repeat(40)}\ntwo\nthree` })
  const patch = `${repo.git('diff')}\n`
  for (const length of [1, 7, 8, 1000]) {
    const lines = []
    for await (const batch of patchLines(inChunks(patch, [length]), 80)) lines.push(...batch)
    t.equal(lines.map(({ raw }) => raw).join(''), patch)
    const added = lines.filter(({ kind }) => kind === 'added').map(({ path, number }) => `${path}:${number}`)
    t.same(added, ['a:2', 'a:4'])
  }
})

t.test('log', async (t) => {
  const repo = TestRepository.create()
  t.equal(await logRange(await open(repo)), undefined, 'before the first commit')
  const ids = ['One', 'Two', 'Three', 'Four'].map((message) => repo.commit(message)).reverse()
  const opened = await open(repo)
  const log = logOf(opened, { revisions: [ids[0], `^${ids[3]}`] })
  const { commits, total } = await log.sample(2)
  t.same([commits.map(({ id }) => id), total], [ids.slice(0, 2), 3])
  t.same(await logRange(opened, 'HEAD~3..'), { from: ids[3], to: ids[0], symmetric: false })
  await t.rejects(logRange(opened, 'nope'), { code: 'not_found' })
})
