import assert from 'node:assert/strict'
import { mkdirSync, realpathSync, symlinkSync } from 'node:fs'
import { join, relative } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { realPath } from '../../src/files/paths.js'
import { treeChanges } from '../../src/git/diff.js'
import { parseConfigList } from '../../src/git/files/config.js'
import { decodeName, IndexFile } from '../../src/git/files/index-file.js'
import { readCommit } from '../../src/git/log.js'
import { countChanges } from '../../src/git/numstat.js'
import { listTree } from '../../src/git/objects.js'
import { recordFormat } from '../../src/git/process/records.js'
import { isValidRefName } from '../../src/git/refs.js'
import { repositoryPath } from '../../src/git/repository/paths.js'
import { grantedRoot } from '../../src/git/repository/scope.js'
import { showCommit } from '../../src/git/show.js'
import { readStatus } from '../../src/git/status.js'
import { oneLine } from '../../src/output/text.js'
import { open } from '../helpers/open-repository.js'
import { holds, inChunks, joined } from '../helpers/property.js'
import { TestRepository, tempFolder } from '../helpers/repository.js'

const madeOf = (parts, maxLength) =>
  fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((chosen) => chosen.join(''))

/** Pieces that look like the separators and fields of git's formats. */
const AWKWARD = [
  'a',
  'é',
  '😀',
  ' ',
  '\t',
  '\n',
  '\r',
  '"',
  '\\',
  ':',
  '-',
  '*',
  '# ',
  '? ',
  '1\t2\t',
  ' -> ',
  '\x1e',
  'R100',
  '@@',
  'diff --git ',
]
const name = madeOf(AWKWARD, 4)

t.test('status, index, tree, changes, counts and patches name every file as it is on disk', (t) =>
  holds(t, 10, fc.uniqueArray(name, { minLength: 6, maxLength: 6 }), madeOf(AWKWARD, 12), async (names, body) => {
    const [edited, removed, from, to, added, untracked] = names
    const plain = TestRepository.create({ [edited]: 'one\n', [removed]: 'gone\n', [from]: 'moved\n'.repeat(5) })
    const before = plain.head
    plain
      .write({
        [edited]: 'diff --git a b\n-- x\n',
        [removed]: null,
        [from]: null,
        [to]: 'moved\n'.repeat(5),
        [added]: '\0',
      })
      .git('add', '--all')
    plain.write({ [untracked]: '' })
    const repo = await open(plain)
    const sameRows = (items, row, expected) => assert.deepEqual(items.map(row).sort(), expected.sort())

    sameRows((await readStatus(repo)).entries, ({ code, oldPath = '', path }) => `${code}|${oldPath}|${path}`, [
      `M ||${edited}`,
      `D ||${removed}`,
      `R |${from}|${to}`,
      `A ||${added}`,
      `??||${untracked}`,
    ])
    sameRows((await IndexFile.read(repo)).names(), decodeName, [edited, to, added])
    sameRows(
      await countChanges(repo, { staged: true }),
      (c) => `${c.status}|${c.oldPath}|${c.path}|${c.additions}|${c.deletions}`,
      [`M|${edited}|${edited}|2|1`, `D|${removed}|${removed}|0|1`, `R|${from}|${to}|0|0`, `A|${added}|${added}|0|0`],
    )

    const message = `Subject\n\n${body}.\n`
    const id = plain.git('commit-tree', '-p', before, plain.git('write-tree'), { input: message })
    sameRows(await listTree(repo, id), ({ path }) => path, [edited, to, added])
    sameRows(await treeChanges(repo, before, id), ({ status, path }) => status + path, [
      `M${edited}`,
      `D${removed}`,
      `D${from}`,
      `A${to}`,
      `A${added}`,
    ])
    assert.equal((await readCommit(repo, id)).message, message)
    const shown = await showCommit(repo, id)
    assert.equal(shown.commit.message, message)
    const header = (a, b) => `\n--- ${oneLine(a)}\n+++ ${oneLine(b)}\n`
    const sections = [
      `${header(edited, edited)}@@ -1 +1,2 @@\n-one\n+diff --git a b\n+-- x\n`,
      `${header(removed, '/dev/null')}@@ -1 +0,0 @@\n-gone\n`,
      header(from, to),
      `${header('/dev/null', added)}Binary files differ\n`,
    ]
    const patch = await joined(shown.patch)
    for (const section of sections) assert.ok(patch.includes(section), patch)
    assert.equal(patch.length, sections.join('').length)
  }),
)

t.test("a commit's patch does not depend on how git's output is cut", async (t) => {
  const plain = TestRepository.create({ a: 'one\n', b: 'two' })
  const id = plain.commit('Change', { a: 'diff --git \n', b: 'three', c: '' })
  const repo = await open(plain)
  const stream = repo.stream.bind(repo)
  const expected = await joined((await showCommit(repo, id)).patch)
  t.match(expected, /\+\+\+ a\n.*\+\+\+ b\n.*\+\+\+ c\n$/s)
  await holds(t, 20, fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }), async (lengths) => {
    repo.stream = async function* (...args) {
      yield* inChunks(await joined(stream(...args)), lengths)
    }
    assert.equal(await joined((await showCommit(repo, id)).patch), expected)
  })
})

t.test('records are read the same from any chunks', (t) =>
  holds(
    t,
    200,
    fc.array(
      fc.record(
        { id: fc.stringMatching(/^[0-9a-f]{4}$/), text: fc.oneof(name, fc.constant('')) },
        { noNullPrototype: true },
      ),
    ),
    fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1 }),
    async (records, lengths) => {
      const format = recordFormat({ id: '%H', text: '%B' }, '%x00')
      const output = records.map(({ id, text }) => `${id}\0${text}\0\n`).join('')
      const streamed = []
      for await (const batch of format.read(inChunks(output, lengths))) streamed.push(...batch)
      assert.deepEqual(streamed, records)
      assert.deepEqual(format.parse(output), records)
    },
  ),
)

t.test('configuration is read back as git stored it', (t) => {
  const plain = TestRepository.create()
  return holds(
    t,
    15,
    madeOf(['a', 'B', '.', '=', ' ', '"', 'é'], 5),
    madeOf(
      AWKWARD.filter((part) => part !== '\r'),
      6,
    ),
    async (driver, value) => {
      plain.git('config', '--', `filter.${driver}.clean`, value)
      const entries = parseConfigList(plain.git('config', '--list', '-z', '--show-scope', '--show-origin'), plain.path)
      assert.equal(entries.find(({ key }) => key === `filter.${driver}.clean`)?.value, value)
    },
  )
})

t.test('a ref name is valid exactly when git says so', (t) => {
  const plain = new TestRepository(tempFolder())
  return holds(
    t,
    80,
    madeOf(['a', 'b', 'é', '/', '.', '.lock', '@', '{', '-', ' ', '~', '\\', '\x7f'], 4),
    async (ref) => {
      assert.equal(isValidRefName(ref), plain.tryGit('check-ref-format', `refs/heads/${ref}`).status === 0)
    },
  )
})

t.test('path containment', async (t) => {
  const parent = tempFolder()
  const plain = TestRepository.create({ 'dir/a': '' }, { path: join(parent, 'repo') })
  mkdirSync(join(parent, 'repo-sibling/dir'), { recursive: true })
  symlinkSync('../repo-sibling', join(plain.path, 'out'))
  symlinkSync('../repo/dir', join(parent, 'repo-sibling/in'))
  const repo = await open(plain)
  const segments = [
    '..',
    '.',
    '',
    'dir',
    'a',
    'out',
    'in',
    'repo',
    'repo-sibling',
    '.git',
    '.GIT',
    'git~1',
    '.g\u200cit',
    '.git. ',
    '..a',
  ]
  const path = fc
    .tuple(
      fc.constantFrom('./', `${parent}/`, `${plain.path}/`),
      fc.array(fc.constantFrom(...segments), { maxLength: 5 }),
    )
    .map(([start, rest]) => start + rest.join('/'))

  await holds(t, 1000, path, async (given) => {
    let inside: string
    try {
      inside = repositoryPath(repo, given)
    } catch (error) {
      return assert.equal(error.code, 'path_not_allowed')
    }
    assert.ok(
      inside === '' || inside.split('/').every((part) => !['', '.', '..'].includes(part) && !/g.?it/i.test(part)),
      inside,
    )
  })
  t.equal(repositoryPath(repo, '../repo/dir/../..a'), '..a')

  await holds(t, 1000, path, async (given) => {
    const absolute = given.replace(/^\./, plain.path)
    const real = await Promise.resolve(absolute)
      .then(realpathSync.native)
      .catch(() => undefined)
    fc.pre(real !== undefined)
    assert.equal(
      grantedRoot(repo.context.scope, realPath(absolute)) !== undefined,
      relative(plain.path, real).split('/')[0] !== '..',
    )
  })
})
