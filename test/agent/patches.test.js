import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import fc from 'fast-check'
import t from 'tap'
import { startWithRoot } from '../helpers/hazards.js'
import { holds } from '../helpers/property.js'

const { create, call, text, error } = await startWithRoot(t)
const HEADER = '--- a/f\n+++ b/f\n'

// Few different lines, so that hunks often match in several places, and some that look like a patch's own.
const line = fc.oneof(
  { weight: 2, arbitrary: fc.constantFrom('', '}', 'same', '-- dashes', '++ plus', '@@ at', ' indented', 'größe') },
  { weight: 3, arbitrary: fc.nat(999).map((number) => `line ${number}`) },
)
const edit = fc.record({ at: fc.nat(), removed: fc.nat(2), added: fc.array(line, { maxLength: 2 }) })
const SPOILS = {
  'wrong counts': (patch, seed) =>
    patch.replace(
      /^@@ -(\d+)\S* \+(\d+)\S*/gm,
      (_, old, fresh, at) => `@@ -${old},${(seed + at) % 7} +${fresh},${seed % 5}`,
    ),
  'bare headers': (patch, seed) => patch.replace(/^@@ -.*/gm, (header, at) => ((seed + at) % 3 ? '@@' : header)),
  'no final newline': (patch) => patch.slice(0, -1),
  'blank lines without their space': (patch) => patch.replace(/^ $/gm, ''),
  remarks: (patch, seed) =>
    patch.replace(/(?<!^\+\+\+ b\/f.*\n)^@@( -.*)?$/gm, `${['Then:', '\nAnd now this.\n', '# next'][seed % 3]}\n$&`),
}

t.test('a spoiled patch gives the intended file, or is refused with nothing changed', async (t) => {
  const repo = create({ f: '' })
  let [spoiled, applied] = [0, 0]
  await holds(
    t,
    200,
    fc.array(line, { minLength: 1, maxLength: 30, size: 'max' }),
    fc.array(edit, { minLength: 1, maxLength: 4 }),
    fc.tuple(fc.nat(5), fc.nat(5)),
    fc.nat(3),
    fc.boolean(),
    fc.subarray(Object.keys(SPOILS)),
    fc.nat(1000),
    async (lines, edits, endings, context, byGit, spoils, seed) => {
      const edited = edits.reduce(
        (all, { at, removed, added }) => all.toSpliced(at % (all.length + 1), removed, ...added),
        lines,
      )
      const [old, wanted] = [lines, edited].map((all, side) => all.join('\n') + (endings[side] ? '\n' : ''))
      if (old === wanted) return
      repo.write({ f: old, 'a/f': old, 'b/f': wanted })
      const [program, ...args] = byGit ? ['git', 'diff', '--no-index', '--no-prefix'] : ['diff']
      const clean = spawnSync(program, [...args, `-U${context}`, 'a/f', 'b/f'], {
        cwd: repo.path,
        encoding: 'utf8',
      }).stdout
      const patch = spoils.reduce((all, name) => SPOILS[name](all, seed), clean)
      const result = await call(repo, 'change_files', { patch })
      assert.equal(repo.read('f'), result.isError ? old : wanted, patch)
      if (spoils.length === 0) assert.ok(!result.isError, `${patch}\n${result.text}`)
      else if (context > 1) [spoiled, applied] = [spoiled + 1, applied + Number(!result.isError)]
    },
  )
  t.ok(applied > 0.9 * spoiled, `with two lines of context, ${applied} of ${spoiled} spoiled patches apply`)
})

t.test('each hunk lands where it was meant', async (t) => {
  for (const [hunks, wanted] of [
    ['@@ -3,0 +4 @@\n+new\n', '1 2 3 new 4 5'],
    ['@@ -0,0 +1 @@\n+new\n', 'new 1 2 3 4 5'],
    ['@@ -1,2 +1,2 @@\n-1\n+one\n 2\n@@\n 4\n-5\n+five\n', 'one 2 3 4 five'],
    ['@@ -4 +4 @@\n-4\n+four\n@@ -2 +2 @@\n-2\n+two\n', '1 two 3 four 5'],
    ['@@ -0,0 +1,3 @@\n+new\n\n+lines\n', 'new  lines 1 2 3 4 5'],
    ['@@ -9,1 +9,2 @@\n 2\n+new\n', '1 2 new 3 4 5'],
    [`@@ -1 +1 @@\n-1\n+one\n${HEADER}@@ -1,2 +1,2 @@\n one\n-2\n+two\n`, 'one two 3 4 5'],
  ]) {
    const repo = create({ f: '1\n2\n3\n4\n5\n' })
    await text(repo, 'change_files', { patch: HEADER + hunks })
    t.equal(repo.read('f'), `${wanted.replaceAll(' ', '\n')}\n`, JSON.stringify(hunks))
  }
})

t.test('a patch that can mean several things, or that would be used in part, is refused with the reason', async (t) => {
  const repo = create({ f: 'a\nsame\nb\nsame\nc' })
  for (const [patch, reason] of [
    [`${HEADER}@@\n-same\n+other\n`, /matches at lines 2, 4/],
    [`${HEADER}@@\n+new\n`, /only adds lines/],
    [`${HEADER}@@ -5,0 +6 @@\n+new\n`, /would join two lines/],
    [`${HEADER}@@ -1,3 +1,3 @@\n-a\n+A\nsame\n-b\n+B\n`, /line 6 seems to be a line of its hunk/],
    [`${HEADER}@@ -1,3 +1,3 @@\n-a\n+A\n\nsame\n-b\n+B\n`, /line 8 is a change outside any hunk/],
    [`${HEADER}@@ -1 +1,2 @@\n-a\n+A\nforgotten\n`, /line 6 seems to be a line of its hunk/],
    [`${HEADER}@@\n-a\n+if (a) {\n}\n`, /line 6 seems to be a line of its hunk/],
    [`${HEADER}@@ -1 +1 @@\n-a\n+if (a) {\n}\n@@ -3 +3 @@\n-b\n+B\n`, /line 6 seems to be a line of its hunk/],
    ['--- /dev/null\n+++ b/n\n@@\n+One line.\nThe last line.\n', /line 5 seems to be a line of its hunk/],
    [`${HEADER}@@ -1 +1 @@\n-a\n+A\n+ also mend the next\n@@ -3 +3 @@\n-b\n+B\n`, /line 6 .* may be a remark/],
    [`${HEADER}@@ -1,0 +2 @@\n+X\n${HEADER}@@ -3,0 +5 @@\n+Y\n`, /only adds lines/],
    [`${HEADER}@@ -1 +1 @@\n-a\n+A\nAnd then:\n  @@ -3 +3 @@\n  -b\n  +B\n`, /line 7 .* is indented or quoted/],
    [`> --- a/g\n> +++ b/g\n> @@\n> +new\n${HEADER}@@ -1 +1 @@\n-a\n+A\n`, /line 3 .* is indented or quoted/],
    [`${HEADER}@@ -1 +1 @@\n-a\n+A\nAnd then:\n\t-b\n\t+B\n`, /line 7 is a change outside any hunk/],
    [`${HEADER}@@ -1 +1 @@\n-a\n+A\nOnly in b: new.txt\n`, /tells of a change without giving it/],
    [`@@ -1 +1 @@\n-a\n+A\n${HEADER}@@ -3 +3 @@\n-b\n+B\n`, /no --- and \+\+\+ lines name its file/],
  ])
    t.match(await error(repo, 'change_files', { patch }), reason)
  t.equal(repo.git('status', '--short'), '')
})

t.test('a commit takes a hunk without context from its place', async (t) => {
  const repo = create({ f: '1\n2\n3\n4\n5\n' }).write({ f: 'first\n1\n2\n3\nnew\n4\n5\n' })
  await text(repo, 'git_commit', { message: 'Part', patch: `${HEADER}@@ -3,0 +5 @@\n+new\n` })
  t.equal(repo.git('show', 'HEAD:f'), '1\n2\n3\nnew\n4\n5')
})
