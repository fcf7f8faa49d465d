import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { IndexCopy } from '../../src/git/files/index-copy.js'
import { decodeName, IndexFile } from '../../src/git/files/index-file.js'
import { open } from '../helpers/open-repository.js'
import { holds } from '../helpers/property.js'
import { TestRepository } from '../helpers/repository.js'

const name = fc
  .array(fc.constantFrom('a', 'a.b', 'ab', 'ü', 'with space', 'x'.repeat(250)), { minLength: 1, maxLength: 20 })
  .map((parts) => `${parts.join('/')}.f`)
const entry = fc.record({
  name,
  mode: fc.constantFrom('100644', '100755', '120000', '160000'),
  stages: fc.constantFrom([0], [0], [0], [1, 2, 3], [2], [1, 3]),
  mark: fc.constantFrom('', '', '--assume-unchanged', '--skip-worktree'),
})
// Past 4,095 bytes an entry no longer holds its name's length.
const LONG_NAME = `${Array(17).fill('y'.repeat(250)).join('/')}.f`

/** In the layout of `git ls-files --stage -v`. */
function rowsOf(index: IndexFile): string[] {
  return [...index.list()].flatMap(([path, stages]) =>
    stages.map(({ mode, id, stage, assumed, skipped }) => {
      const tag = skipped ? 'S' : stage > 0 ? 'M' : 'H'
      return `${assumed ? tag.toLowerCase() : tag} ${mode} ${id} ${stage}\t${decodeName(path)}`
    }),
  )
}

for (const format of ['sha1', 'sha256']) {
  t.test(`an index of any version is read as git lists it, with ${format}`, async (t) => {
    const plain = TestRepository.create({ seed: 'seed\n' }, { init: [`--object-format=${format}`] })
    const [repo, id] = [await open(plain), plain.git('rev-parse', 'HEAD:seed')]
    const listed = (): string[] => plain.git('ls-files', '--stage', '-v', '-z').split('\0').filter(Boolean)
    const entries = fc.uniqueArray(entry, { selector: (each) => each.name, maxLength: 12 })
    await holds(t, 25, entries, fc.constantFrom(2, 3, 4), fc.boolean(), async (all, version, isSplit) => {
      rmSync(join(plain.path, '.git/index'))
      const rows = [...all, { name: LONG_NAME, mode: '100644', stages: [0] }].flatMap(({ name, mode, stages }) =>
        stages.map((stage: number) => `${mode} ${id} ${stage}\t${name}\0`),
      )
      plain.git('update-index', '-z', '--index-info', { input: rows.join('') })
      for (const { name, mark, stages } of all) if (mark && stages[0] === 0) plain.git('update-index', mark, name)
      plain.git('update-index', `--index-version=${version}`, ...(isSplit ? ['--split-index'] : []))
      const [index, expected] = [await IndexFile.read(repo), listed()]
      assert.deepEqual(rowsOf(index), expected)

      const assumed = [...index.list('marked')].flatMap(([path, [first]]) => (first?.assumed ? [path] : []))
      const marked = new IndexCopy(repo, index).assume(true, []).parsed
      new IndexCopy(repo, marked).assume(false, assumed).write(repo.indexPath, Date.now())
      assert.deepEqual(listed(), expected)
    })
  })
}
